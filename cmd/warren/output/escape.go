// Package output writes for people and for scripts: tables, JSON and progress.
package output

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Escape writes as Go does whatever could drive a terminal or disguise text: control and
// formatting characters, line breaks, and bytes that are not UTF-8.
func Escape(text string) string {
	if !strings.ContainsFunc(text, isUnsafe) {
		return text
	}
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if isUnsafe(r) {
			quoted := strconv.Quote(text[:size])
			escaped.WriteString(quoted[1 : len(quoted)-1])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// EscapeLines is Escape for text whose line breaks and tabs are its layout.
func EscapeLines(text string) string {
	var escaped strings.Builder
	for {
		at := strings.IndexAny(text, "\n\t")
		if at < 0 {
			return escaped.String() + Escape(text)
		}
		escaped.WriteString(Escape(text[:at]) + text[at:at+1])
		text = text[at+1:]
	}
}

func isUnsafe(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }

// IsTerminal reports whether a stream is one.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Line writes text escaped, and ends the line.
func Line(w io.Writer, text string) error {
	_, err := io.WriteString(w, Escape(text)+"\n")
	return err
}
