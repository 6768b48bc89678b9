package configs

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
)

// maxNameSize is the longest name that AMQP can carry.
const maxNameSize = 255

// Names is a list, written with commas between its items.
type Names string

// All returns the items.
func (n Names) All() []string {
	return strings.FieldsFunc(string(n), func(r rune) bool { return r == ',' })
}

func parseNames(text string) (Names, error) { return parseList(text, parseName) }

func parseList(text string, parseItem func(string) (string, error)) (list Names, err error) {
	items := Names(text).All()
	for i, item := range items {
		if items[i], err = parseItem(strings.TrimSpace(item)); err != nil {
			return "", fmt.Errorf("%w, with commas between several", err)
		}
	}
	return Names(strings.Join(items, ",")), nil
}

func parseName(text string) (string, error) {
	name := strings.TrimSpace(text)
	if name == "" || len(name) > maxNameSize || strings.ContainsFunc(name, unicode.IsControl) {
		return "", errors.New("want a name of 1 to 255 bytes")
	}
	return name, nil
}

// parseOrigins writes each origin as a browser sends it, whatever was copied from its address bar.
func parseOrigins(text string) (Names, error) {
	return parseList(text, func(origin string) (string, error) {
		if origin == "*" {
			return origin, nil
		}
		origin = strings.ToLower(strings.TrimSuffix(origin, "/"))
		u, err := url.Parse(origin)
		if err != nil || origin != u.Scheme+"://"+u.Host || !isHost(u.Hostname()) {
			return "", errors.New("want * or an origin such as https://app.example.com, in ASCII and without a path")
		}
		return strings.TrimSuffix(origin, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]), nil
	})
}
