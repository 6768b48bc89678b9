package mqtt

import (
	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/protocols/mqtt"
)

var protocolNames = map[mqtt.Version]string{mqtt.V31: "MQTT 3-1-0", mqtt.V311: "MQTT 3-1-1", mqtt.V5: "MQTT 5-0"}

// Terms implements transport.Describer.
func (c *connection) Terms() transport.Terms {
	return transport.Terms{
		Protocol: protocolNames[c.version], Mechanism: "none", Timeout: int(c.keepAlive),
		ClientID: c.clientID, Properties: message.Table{}.AppendString("client_id", c.clientID),
	}
}

// Channels implements transport.Describer.
func (*connection) Channels() []transport.Channel { return nil }

// Subscriptions implements transport.Describer.
func (c *connection) Subscriptions() []transport.Subscription {
	var inbox *core.Queue
	all := []transport.Subscription{}
	if c.conn.Guarded(func() { inbox = c.inbox }); inbox != nil {
		for _, s := range inbox.Subscriptions() {
			all = append(all, transport.Subscription{FilterSubscription: &transport.FilterSubscription{Filter: s.Filter, QoS: s.QoS, Group: s.Group}})
		}
	}
	return all
}
