package management

import (
	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

var consumerRoutes = []route{
	{get, "consumers", managers, listConsumers},
	{get, "consumers/:vhost", managers, listConsumers},
}

func listConsumers(c *call) error {
	// As in RabbitMQ, a vhost that is not the user's merely has none of the user's consumers.
	connections, err := c.connections(func(string) bool { return true })
	if err != nil {
		return err
	}
	var all []*core.ConsumerInfo
	for _, conn := range connections {
		for _, info := range conn.Client.Consumers() {
			all = append(all, &info)
		}
	}
	return answerList(c, all, func(info *core.ConsumerInfo) (string, string) { return info.Client.VHost(), info.Queue.Name() }, c.describeConsumer)
}

func (c *call) describeConsumers(all []core.ConsumerInfo) lazy {
	return func() any {
		described := make([]any, len(all))
		for i := range all {
			described[i] = c.describeConsumer(&all[i])
		}
		return described
	}
}

func (c *call) describeConsumer(info *core.ConsumerInfo) object {
	status := "up"
	if !info.Active {
		status = "waiting"
	} else if info.SingleActive {
		status = "single_active"
	}
	return object{
		{"consumer_tag", info.Tag}, {"queue", object{{"name", info.Queue.Name()}, {"vhost", info.Client.VHost()}}},
		{"channel_details", c.describePlace(transport.ConnectionOf(info.Client), info.Channel)},
		{"ack_required", !info.AutoAck}, {"exclusive", info.Exclusive}, {"prefetch_count", info.Prefetch}, {"arguments", info.Arguments},
		{"active", info.Active}, {"activity_status", status}, {"consumer_timeout", max(info.Timeout, 0)},
		{"messages_unacknowledged", info.Held},
	}
}

// describePlace gives no name to channel zero, which stands for a protocol that has none.
func (c *call) describePlace(conn *transport.Connection, channel uint16) object {
	if conn == nil {
		return object{}
	}
	name := ""
	if channel != 0 {
		name = conn.ChannelName(channel)
	}
	return append(object{
		{"name", name}, {"number", int(channel)}, {"connection_name", conn.Name()}, {"user", conn.Client.User().Name()}, {"node", c.api.env.Node.Name},
	}, describePeer(conn)...)
}

// describeClients returns a queue's consumers, and its owner if it has one.
func (c *call) describeClients(consumers []core.ConsumerInfo, owner *core.Client) object {
	described := object{{"consumer_details", c.describeConsumers(consumers)}}
	if conn := transport.ConnectionOf(owner); conn != nil {
		described = append(described, field{"owner_pid_details", append(object{{"name", conn.Name()}}, describePeer(conn)...)})
	}
	return described
}
