package core

import "github.com/warrenmq/warren/core/message"

// SystemPrefix starts the topics on which only the broker publishes.
const SystemPrefix = "$SYS/broker/"

var systemKeyPrefix = string(message.AppendKey(nil, []byte(SystemPrefix)))

// isSystemKey takes dots and slashes alike, since some subscriber would.
func isSystemKey(key []byte) bool {
	return len(key) >= len(SystemPrefix) && key[0] == SystemPrefix[0] && string(message.AppendKey(nil, key[:len(SystemPrefix)])) == systemKeyPrefix
}

var errSystemTopic = refuse(Forbidden, "only the broker publishes under %s", SystemPrefix)

// Announce publishes a message of the broker's own at the next Flush. It is no drop
// if nobody listens.
func (c *Client) Announce(m *message.Message) {
	r := c.gather()
	m.Stamp(r.now)
	_, _ = r.publish(c.vhost, m.Exchange(), published{message: m}, nil) // its exchange goes only with its vhost
}

// Census describes the topics of a vhost.
type Census struct {
	Sessions, Subscriptions, Retained int
	// Stalled counts the drops for that reason.
	Stalled uint64
}

// Census is that of the client's vhost.
func (c *Client) Census() Census { return c.vhost.Census() }

// Census describes the vhost's topics.
func (v *VHost) Census() Census {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return Census{v.sessions.count(), v.filters, v.retained.size(), v.stalled.Load()}
}
