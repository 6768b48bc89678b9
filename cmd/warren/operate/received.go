package operate

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

// received is a message as /v1 gives it, and as consume writes it in JSON.
type received struct {
	Body        *string `json:"body"`
	Encoding    string  `json:"encoding"`
	Exchange    string  `json:"exchange"`
	RoutingKey  string  `json:"routing_key"`
	Topic       string  `json:"topic,omitempty"`
	Persistent  *bool   `json:"persistent"`
	Redelivered bool    `json:"redelivered"`
	Retained    bool    `json:"retained,omitempty"`
	ContentType string  `json:"content_type,omitempty"`
	Properties  pairs   `json:"properties,omitempty"`
	Headers     pairs   `json:"headers,omitempty"`
}

func (m *received) body() ([]byte, error) {
	switch {
	case m.Body == nil:
		return nil, errors.New(`it has no "body"`)
	case m.Encoding == "base64":
		return base64.StdEncoding.DecodeString(*m.Body)
	case m.Encoding == "" || m.Encoding == "utf8":
		return []byte(*m.Body), nil
	default:
		return nil, fmt.Errorf("its encoding is %q, and not utf8 or base64", m.Encoding)
	}
}

// layout is how consume writes a message.
type layout struct {
	json, keys, terminal bool
	end                  string
}

func layoutOf(s *remote.Session) layout {
	l := layout{json: s.JSON, keys: s.Flag("keys"), terminal: output.IsTerminal(s.Out), end: "\n"}
	if s.Flag("null") {
		l.end = "\x00"
	} else if s.Flag("raw") {
		l.end = ""
	}
	return l
}

func (l layout) write(to *bytes.Buffer, m *received) error {
	if l.json {
		return output.JSONLine(to, m)
	}
	body, err := m.body()
	if l.keys {
		to.WriteString(output.Escape(cmp.Or(m.Topic, m.RoutingKey)) + "\t")
	}
	if l.terminal {
		body = []byte(output.EscapeLines(string(body)))
	}
	to.Write(body)
	to.WriteString(l.end)
	return err
}
