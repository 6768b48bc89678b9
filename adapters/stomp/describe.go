package stomp

import "github.com/warrenmq/warren/adapters/transport"

const onlyChannel = 1

// Terms implements transport.Describer.
func (c *connection) Terms() transport.Terms {
	return transport.Terms{Protocol: "STOMP " + versionNames[c.version], Mechanism: "none", Timeout: c.beatSeconds, ChannelMax: 1}
}

// Channels implements transport.Describer.
func (c *connection) Channels() []transport.Channel {
	ch := transport.Channel{Number: onlyChannel, Meter: c.client.Meter()}
	c.conn.Guarded(func() {
		ch.Consumers = len(c.subscriptions)
		for _, s := range c.subscriptions {
			ch.Unacked += s.unacked.Len()
		}
	})
	return []transport.Channel{ch}
}

// Subscriptions implements transport.Describer.
func (c *connection) Subscriptions() []transport.Subscription {
	all := []transport.Subscription{}
	c.conn.Guarded(func() {
		for _, s := range c.subscriptions {
			all = append(all, transport.Subscription{DestinationSubscription: &transport.DestinationSubscription{ID: s.id, Destination: s.destination}})
		}
	})
	return all
}
