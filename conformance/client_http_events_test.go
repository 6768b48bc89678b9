package conformance

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
)

// eventSource reads server-sent events as a browser does.
type eventSource struct {
	t      *testing.T
	body   io.Closer
	reader *bufio.Reader
	lastID string // what a browser would send as Last-Event-ID
}

// events opens a stream. Its topic filter may be followed by a query.
func (c *httpClient) events(filter string, headers ...string) *eventSource {
	c.t.Helper()
	filter, query, _ := strings.Cut(filter, "?")
	response, err := c.open(http.MethodGet, "/events/"+topicPath(filter)+"?"+query, nil, headers...)
	check(c.t, err)
	s := &eventSource{t: c.t, body: response.Body, reader: bufio.NewReader(response.Body)}
	c.t.Cleanup(s.cut)
	mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	equal(c.t, "status and type", []string{response.Status, mediaType}, []string{"200 OK", "text/event-stream"})
	return s
}

// cut closes the connection, whatever is unread in it.
func (s *eventSource) cut() { _ = s.body.Close() }

// nextEvent skips what a browser does not dispatch: comments, and events without data.
func (s *eventSource) nextEvent() (name, data string) {
	s.t.Helper()
	var lines []string
	for {
		line, err := s.reader.ReadString('\n')
		check(s.t, err)
		line = strings.TrimSuffix(line[:len(line)-1], "\r")
		equal(s.t, "a line has a CR, which would end it", strings.Contains(line, "\r"), false)
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "" && lines != nil:
			return name, strings.Join(lines, "\n")
		case line == "":
			name = ""
		case field == "event":
			name = value
		case field == "id":
			s.lastID = value
		case field == "data":
			lines = append(lines, value)
		}
	}
}

func (s *eventSource) next() (message httpMessage) {
	s.t.Helper()
	name, data := s.nextEvent()
	if name != "" && name != "message" {
		s.t.Fatalf("got the event %q, want a message", name)
	}
	decodeJSON(s.t, data, &message)
	return message.decoded(s.t)
}

func (s *eventSource) expect(bodies ...string) []httpMessage {
	s.t.Helper()
	messages := make([]httpMessage, len(bodies))
	for i, body := range bodies {
		messages[i] = s.next()
		equal(s.t, "body", messages[i].Body, body)
	}
	return messages
}

func (s *eventSource) expectReset() *eventSource {
	s.t.Helper()
	name, _ := s.nextEvent()
	equal(s.t, "event", name, "reset")
	return s
}
