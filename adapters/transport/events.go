package transport

import (
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

// emit gives RabbitMQ's headers, with plain text where that has Erlang's terms. Its
// listeners pair events by "pid", which here is the name.
func (c *Connection) emit(e core.Event) {
	c.env.Broker.Emit(e, func() message.Table {
		terms, link, peer, local := c.Terms(), c.Link(), c.Peer(), c.Local()
		headers := c.headers(c.Name()).AppendString("node", NodeName()).AppendString("protocol", link.Protocol(&terms)).
			AppendString("peer_host", peer.Addr().String()).AppendInt("peer_port", int64(peer.Port())).
			AppendString("host", local.Addr().String()).AppendInt("port", int64(local.Port())).
			AppendBool("ssl", link.TLS != nil).AppendString("auth_mechanism", terms.Mechanism).AppendInt("connected_at", c.Since).
			AppendInt("timeout", int64(terms.Timeout)).AppendInt("frame_max", int64(terms.FrameMax)).
			AppendInt("channel_max", int64(terms.ChannelMax)).AppendString("type", "network").AppendTable("client_properties", terms.Properties)
		if name := terms.GivenName(); name != "" {
			headers = headers.AppendString("user_provided_name", name)
		}
		return headers
	})
}

func (c *Connection) emitChannel(e core.Event, number uint16) {
	c.env.Broker.Emit(e, func() message.Table {
		return c.headers(c.ChannelName(number)).AppendInt("number", int64(number)).AppendString("connection", c.Name())
	})
}

func (c *Connection) headers(name string) message.Table {
	user := c.Client.User().Name()
	return message.Table{}.AppendString("name", name).AppendString("pid", name).AppendString("vhost", c.Client.VHost()).
		AppendString("user", user).AppendString("user_who_performed_action", user)
}
