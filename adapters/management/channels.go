package management

import (
	"slices"
	"strings"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

var channelRoutes = []route{
	{get, "channels", managers, listChannels},
	{get, "vhosts/:vhost/channels", managers, listChannels},
	{get, "connections/:connection/channels", managers, onConnection(listChannelsOfConnection)},
	{get, "channels/:channel", managers, getChannel},
}

type channel struct {
	transport.Channel
	conn *transport.Connection
}

func (ch *channel) name() string { return ch.conn.ChannelName(ch.Number) }

func channelsOf(connections ...*transport.Connection) (all []*channel) {
	for _, conn := range connections {
		for _, ch := range conn.Channels() {
			all = append(all, &channel{ch, conn})
		}
	}
	return all
}

func (c *call) answerChannels(connections ...*transport.Connection) error {
	return answerList(c, channelsOf(connections...), func(ch *channel) (string, string) { return ch.conn.Client.VHost(), ch.name() }, c.describeChannel)
}

func listChannels(c *call) error {
	connections, err := c.connections(c.looksInto)
	if err != nil {
		return err
	}
	return c.answerChannels(connections...)
}

func listChannelsOfConnection(c *call, conn *transport.Connection) error {
	return c.answerChannels(conn)
}

func getChannel(c *call) error {
	name := c.Param("channel")
	connection, _, _ := strings.Cut(name, " (")
	conn, err := c.connection(connection)
	if err != nil {
		return err
	}
	for _, ch := range channelsOf(conn) {
		if ch.name() == name {
			consumers := slices.DeleteFunc(conn.Client.Consumers(), func(info core.ConsumerInfo) bool { return info.Channel != ch.Number })
			return c.answer(append(c.describeChannel(ch), object{
				{"consumer_details", c.describeConsumers(consumers)}, {"publishes", []any{}}, {"deliveries", []any{}},
			}...))
		}
	}
	return errNotFound
}

func (c *call) describeChannel(ch *channel) object {
	user, state := ch.conn.Client.User().Name(), "running"
	if ch.Closing {
		state = "closing"
	}
	return c.appendMessageStats(object{
		{"name", ch.name()}, {"number", int(ch.Number)}, {"vhost", ch.conn.Client.VHost()}, {"node", c.api.env.Node.Name},
		{"user", user}, {"user_who_performed_action", user}, {"state", state},
		{"connection_details", append(object{{"name", ch.conn.Name()}}, describePeer(ch.conn)...)},
		{"confirm", ch.Confirming}, {"transactional", ch.Transactional},
		{"consumer_count", ch.Consumers}, {"prefetch_count", ch.Prefetch}, {"global_prefetch_count", ch.GlobalPrefetch},
		{"messages_unacknowledged", ch.Unacked}, {"messages_unconfirmed", ch.Unconfirmed},
		{"messages_uncommitted", ch.Uncommitted}, {"acks_uncommitted", ch.UncommittedAcks},
	}, trafficPanel, readTraffic(trafficPanel, ch.Meter, ch.Meter.Traffic()))
}
