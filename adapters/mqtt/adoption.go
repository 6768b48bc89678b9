package mqtt

import (
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

// adoption is a message on its way into the tailored lane of the session's own inbox,
// where it gets another packet id. A group's QoS 2 message goes so, to be sent to that
// member or to nobody [MQTT-4.8.2-4] [MQTT-4.8.2-5]. So does one whose id has come round
// to a message that the client has never acknowledged.
type adoption struct {
	hold     core.Hold
	tailored *message.Message
}

func (c *connection) beginAdoption(d *core.Delivery, g grant) core.Answer {
	c.adopting = append(c.adopting, adoption{d.Hold, core.Tailor(d.Message, g.qos, g.retain, g.ids...)})
	c.adopted++
	c.conn.Wake()
	return core.Held
}

// adopt moves messages into the inbox, each in one commit with its leaving its place.
func (c *connection) adopt() {
	var adopting []adoption
	var busy bool
	if c.conn.Guarded(func() { adopting, c.adopting, busy = c.adopting, nil, c.adopted > 0 }); !busy {
		return
	}
	for _, a := range adopting {
		c.client.Place(c.inbox, a.tailored)
		c.client.Settle(a.hold, core.Ack)
	}
	c.client.Flush()
	waiting, _ := c.inbox.Counts()
	c.conn.Guarded(func() { c.adopted = min(c.adopted, waiting+len(c.adopting)) })
}
