package transport

import (
	"crypto/tls"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

// Describer is a protocol's side of a Connection. Any goroutine may call it, with no lock held.
type Describer interface {
	Terms() Terms
	// Channels are in no particular order.
	Channels() []Channel
	// Subscriptions is nil in a protocol that has only consumers.
	Subscriptions() []Subscription
}

// Terms are what was settled when a client logged in.
type Terms struct {
	// Protocol has its version, as RabbitMQ writes it.
	Protocol   string
	Mechanism  string
	Properties message.Table
	ClientID   string
	// Timeout is the heartbeat or keep-alive, in seconds.
	Timeout, FrameMax, ChannelMax int
}

// GivenName is the name that the client has for its connection, if any.
func (t *Terms) GivenName() string { return t.Properties.Text("connection_name") }

// Link is the state of a connection's socket.
type Link struct {
	TLS                         *tls.ConnectionState
	WebSocket, Blocked, Closing bool
	Reads, Writes               uint64
	// Pending bytes wait for a write that is under way.
	Pending int
}

// Protocol is that of the terms, with WebSocket.
func (l *Link) Protocol(t *Terms) string {
	if l.WebSocket {
		return "Web " + t.Protocol
	}
	return t.Protocol
}

// Channel is one of AMQP's or, as in RabbitMQ, the whole of a STOMP connection.
type Channel struct {
	Number uint16
	// Meter is also that of its consumers.
	Meter                               *core.Meter
	Confirming, Transactional, Closing  bool
	Consumers, Prefetch, GlobalPrefetch int
	Unacked, Unconfirmed                int
	Uncommitted, UncommittedAcks        int
}

// Subscription is MQTT's or an event stream's, or else STOMP's.
type Subscription struct {
	*FilterSubscription
	*DestinationSubscription
}

// FilterSubscription has an empty group unless it is shared.
type FilterSubscription struct {
	Filter string `json:"filter"`
	QoS    byte   `json:"qos"`
	Group  string `json:"group"`
}

// DestinationSubscription is as the client has written it.
type DestinationSubscription struct {
	ID          string `json:"id"`
	Destination string `json:"destination"`
}

// Census counts connections and their parts. A publisher is a channel, or a connection
// without any, that has published.
type Census struct{ Connections, Channels, Consumers, Publishers int }

// Add counts one more.
func (n *Census) Add(c *Connection) {
	channels := c.Channels()
	n.Connections, n.Channels, n.Consumers = n.Connections+1, n.Channels+len(channels), n.Consumers+len(c.Client.Consumers())
	if len(channels) == 0 {
		channels = []Channel{{Meter: c.Meter}}
	}
	for _, ch := range channels {
		if ch.Meter.Traffic()[core.Published] > 0 {
			n.Publishers++
		}
	}
}
