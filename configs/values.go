package configs

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

const (
	// minDiskFree leaves room for what is under way when publishers are blocked, and for freeing space.
	minDiskFree = 64 * MiB
	// minMemory is more than a broker needs that is doing nothing.
	minMemory = 48 * MiB
)

// Secret is text that is never printed.
type Secret string

func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return "(hidden)"
}

func parseSecret(text string) (Secret, error) { return Secret(text), nil }

func parseText(text string) (string, error) { return strings.TrimSpace(text), nil }

func optional(parse func(string) (string, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		if text == "" {
			return "", nil
		}
		return parse(text)
	}
}

func parseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("want true or false")
	}
	return value, nil
}

func countFrom(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least {
			return 0, fmt.Errorf("want a whole number of at least %d", least)
		}
		return n, nil
	}
}

func parseMemoryLimit(text string) (Size, error) {
	size, err := sizeBetween(0, math.MaxInt64)(text)
	if size != 0 && size < minMemory {
		return 0, fmt.Errorf("want 0, or at least %v", minMemory)
	}
	return size, err
}

// parseKeysURL refuses plain HTTP to another machine, on the way to which anybody could put in a key.
func parseKeysURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err == nil && u.Host != "" {
		address, _ := netip.ParseAddr(u.Hostname()) // the zero address is not loopback
		if u.Scheme == "https" || u.Scheme == "http" && (address.IsLoopback() || u.Hostname() == "localhost") {
			return text, nil
		}
	}
	return "", errors.New("want an https URL, or an http one on loopback")
}

// Ranges is a list of IP address ranges.
type Ranges Names

// All returns the ranges.
func (r Ranges) All() (all []netip.Prefix) {
	for _, text := range Names(r).All() {
		all = append(all, netip.MustParsePrefix(text)) // parseRanges wrote it
	}
	return all
}

func parseRanges(text string) (Ranges, error) {
	list, err := parseList(text, func(item string) (string, error) {
		if address, err := netip.ParseAddr(item); err == nil {
			item = fmt.Sprintf("%v/%d", address, address.BitLen())
		}
		if _, err := netip.ParsePrefix(item); err != nil {
			return "", errors.New("want an IP address, or a range such as 10.0.0.0/8")
		}
		return item, nil
	})
	return Ranges(list), err
}

func parsePath(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("want a path")
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", errors.New("holds a control character (in TOML, put a path with backslashes in single quotes)")
	}
	return text, nil
}

func parseKeepAlive(text string) (uint16, error) {
	seconds, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, errors.New("want a number of seconds from 0 to 65535")
	}
	return uint16(seconds), nil
}

func parseLogLevel(text string) (level slog.Level, err error) {
	if level.UnmarshalText([]byte(text)) != nil {
		return 0, errors.New("want debug, info, warn or error")
	}
	return level, nil
}

func parseExposure(text string) (string, error) {
	exposure := strings.ToLower(text)
	if exposure != "none" && exposure != "totals" && exposure != "queues" {
		return "", errors.New("want none, totals or queues")
	}
	return exposure, nil
}

func parseLogFormat(text string) (string, error) {
	format := strings.ToLower(text)
	if format != LogText && format != LogJSON {
		return "", errors.New("want text or json")
	}
	return format, nil
}
