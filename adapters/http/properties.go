package http

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/core/message"
)

const (
	headerPrefix = "Warren-Header-"
	jsonHeaders  = "Warren-Headers"
	// maxHeaderValue keeps an answer's head within what HTTP clients accept.
	maxHeaderValue = 8 << 10
)

var propertyHeaders = []struct {
	property message.Property
	name     string
}{
	{message.ContentType, echo.HeaderContentType}, {message.ContentEncoding, echo.HeaderContentEncoding},
	{message.CorrelationID, "Warren-Correlation-Id"}, {message.ReplyTo, "Warren-Reply-To"}, {message.Expiration, "Warren-Expiration"},
	{message.Priority, "Warren-Priority"}, {message.MessageID, "Warren-Message-Id"}, {message.Timestamp, "Warren-Timestamp"},
	{message.Type, "Warren-Type"}, {message.UserID, "Warren-User-Id"}, {message.AppID, "Warren-App-Id"},
}

func appendProperty(p message.Properties, property message.Property, text string) (message.Properties, error) {
	p, err := p.AppendText(property, []byte(text))
	if err != nil {
		return nil, refusal(http.StatusBadRequest, "the property %v %v", property, err)
	}
	return p, nil
}

// propertiesOf gives like requests the same result, which idempotency relies on.
func propertiesOf(request http.Header) (p message.Properties, err error) {
	var headers map[string]any
	if text := request.Get(jsonHeaders); text != "" {
		if err := decodeJSON([]byte(text), &headers, `{"name":"value"} in `+jsonHeaders); err != nil {
			return nil, err
		}
	}
	for name, values := range request {
		if strings.HasPrefix(name, "Warren-") && (len(values) > 1 || !utf8.ValidString(values[0])) {
			return nil, refusal(http.StatusBadRequest, "give the header %.64q once, and in UTF-8, or else use %s with \\u escapes", name, jsonHeaders)
		}
		if own, found := strings.CutPrefix(name, headerPrefix); found {
			if headers == nil {
				headers = map[string]any{}
			}
			headers[strings.ToLower(own)] = values[0]
		} else if strings.HasPrefix(name, "Warren-") && name != jsonHeaders && !isPropertyHeader(name) {
			return nil, refusal(http.StatusBadRequest, "unknown header %.64q: your own start with %s", name, headerPrefix)
		}
	}
	for _, h := range propertyHeaders {
		if values := request[h.name]; values != nil && err == nil {
			p, err = appendProperty(p, h.property, values[0])
		}
	}
	if len(headers) == 0 || err != nil {
		return p, err
	}
	table, err := tableOf(headers)
	return p.Append(message.Headers, table), err
}

func isPropertyHeader(name string) bool {
	for _, h := range propertyHeaders {
		if h.name == name {
			return true
		}
	}
	return false
}

// setProperties is the reverse of propertiesOf. No value can break the answer.
func setProperties(answer http.Header, m *message.Message) {
	set := func(name, value string) {
		if len(value) <= maxHeaderValue {
			answer.Set(name, value)
		}
	}
	for _, h := range propertyHeaders {
		if value, found := m.Properties().Get(h.property); found {
			text, _ := h.property.Field(value).AppendText(nil)
			// Some frameworks put a character set there, which an HTTP client would try to decompress.
			if h.property == message.ContentEncoding && !slices.Contains([]string{"identity", "gzip", "deflate", "br", "zstd"}, string(text)) {
				h.name = "Warren-" + h.name
			}
			set(h.name, strings.Map(printable, string(text)))
		}
	}
	if headers := m.Properties().Headers(); len(headers) > 0 {
		text, _ := headers.MarshalJSON() // no table can fail
		set(jsonHeaders, asciiJSON(string(text)))
	}
}

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return unicode.ReplacementChar
	}
	return r
}

// asciiJSON escapes what a browser would read as Latin-1.
func asciiJSON(text string) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < 0x7f {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}
