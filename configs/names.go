package configs

import (
	"errors"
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

func parseNames(text string) (Names, error) {
	names := Names(text).All()
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
		if names[i] == "" || len(names[i]) > maxNameSize || strings.ContainsFunc(names[i], unicode.IsControl) {
			return "", errors.New("want names of 1 to 255 bytes, with commas between them")
		}
	}
	return Names(strings.Join(names, ",")), nil
}
