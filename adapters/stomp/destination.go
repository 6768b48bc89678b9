package stomp

import (
	"bytes"
	"fmt"
	"net/url"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

const (
	queuePrefix = "/queue/"
	topicPrefix = "/topic/"
	// replyPrefix names a queue that is never created by sending to it.
	replyPrefix = "/reply-queue/"
)

// destination is a queue's name, or a routing key on the topic exchange.
type destination struct {
	topic, reply bool
	name         []byte
}

func parseDestination(text []byte) (destination, error) {
	var d destination
	if d.name, d.topic = bytes.CutPrefix(text, []byte(topicPrefix)); !d.topic {
		if d.name, d.reply = bytes.CutPrefix(text, []byte(replyPrefix)); !d.reply {
			d.name = bytes.TrimPrefix(text, []byte(queuePrefix))
		}
	}
	if len(d.name) == 0 || len(d.name) > message.MaxKeySize || bytes.IndexByte(d.name, '/') >= 0 {
		return d, fmt.Errorf("invalid destination %.300q: use %sname or %skey, with %%2F for a slash", text, queuePrefix, topicPrefix)
	}
	if bytes.IndexByte(d.name, '%') >= 0 {
		// A percent sign that starts no escape stands for itself, as in RabbitMQ.
		if unescaped, err := url.PathUnescape(string(d.name)); err == nil {
			d.name = []byte(unescaped)
		}
	}
	return d, nil
}

// appendDestination writes where a message was published to.
func appendDestination(dst []byte, m *message.Message) []byte {
	switch exchange := m.Exchange(); string(exchange) {
	case "":
		dst = append(dst, queuePrefix...)
	case core.TopicExchange:
		dst = append(dst, topicPrefix...)
	default:
		if dst = appendName(append(dst, "/exchange/"...), exchange); len(m.Key()) > 0 {
			dst = append(dst, '/')
		}
	}
	return appendName(dst, m.Key())
}

func appendName(dst, name []byte) []byte {
	for _, c := range name {
		switch c {
		case '/':
			dst = append(dst, "%2F"...)
		case '%':
			dst = append(dst, "%25"...)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
