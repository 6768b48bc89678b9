package amqp

import (
	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

// Terms implements transport.Describer.
func (c *connection) Terms() transport.Terms {
	return transport.Terms{
		Protocol: "AMQP 0-9-1", Mechanism: c.mechanism.Value(), Properties: message.Table(c.properties.Value()),
		Timeout: int(c.heartbeat.Seconds()), FrameMax: c.frameMax, ChannelMax: int(c.channelMax),
	}
}

// Channels implements transport.Describer.
func (c *connection) Channels() (all []transport.Channel) {
	c.conn.Guarded(func() {
		all = make([]transport.Channel, 0, len(c.channels))
		for _, ch := range c.channels {
			all = append(all, ch.describe())
		}
	})
	return all
}

func (ch *channel) describe() transport.Channel {
	counts := ch.meter.Traffic()
	return transport.Channel{
		Number: ch.number, Meter: ch.meter, Confirming: ch.confirming, Transactional: ch.transactional, Closing: ch.closing,
		Consumers: len(ch.consumers), Prefetch: ch.consumerPrefetch, GlobalPrefetch: ch.channelPrefetch, Unacked: ch.unacked.Len(),
		// The counts are read one after another.
		Unconfirmed: max(int(counts[core.PublishedForConfirm]-counts[core.Confirmed]-ch.nacked.Load()), 0),
		Uncommitted: int(ch.uncommitted.Load()), UncommittedAcks: int(ch.uncommittedAcks.Load()),
	}
}

// Subscriptions implements transport.Describer.
func (*connection) Subscriptions() []transport.Subscription { return nil }
