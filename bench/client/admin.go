package client

import (
	"context"

	"github.com/warrenmq/warren/protocols/amqp"
)

// adminChannels is how many channels share the requests of Admin.Do. A broker
// works through a channel's requests one by one, perhaps with a sync for each.
const adminChannels = 16

// Admin declares and deletes things over AMQP.
type Admin struct {
	conn *amqpConn
}

// DialAdmin connects an Admin.
func DialAdmin(ctx context.Context, e Endpoint) (*Admin, error) {
	c, err := dialAMQP(ctx, e)
	for channel := uint16(amqpChannel + 1); err == nil && channel <= adminChannels; channel++ {
		err = c.call(channel, &amqp.ChannelOpen{})
	}
	return &Admin{c}, err
}

// Do sends request(0) to request(count-1), pipelined and in no fixed order, and
// awaits the replies. If ctx ends it stops early, but leaves nothing in flight.
func (a *Admin) Do(ctx context.Context, count int, request func(i int) amqp.Method) error {
	for sent, answered := 0, 0; ; answered++ {
		for ; sent < min(count, answered+pipelineDepth) && ctx.Err() == nil; sent++ {
			a.conn.put(uint16(1+sent%adminChannels), request(sent))
		}
		if answered == sent {
			return context.Cause(ctx)
		}
		if _, err := a.conn.reply(); err != nil {
			return err
		}
	}
}

// Call sends requests one after the other, each once the last is answered.
func (a *Admin) Call(requests ...amqp.Method) error {
	for _, request := range requests {
		if err := a.conn.call(amqpChannel, request); err != nil {
			return err
		}
	}
	return nil
}

// Close says goodbye and awaits the answer, whatever it is.
func (a *Admin) Close() {
	a.conn.Leave()
	_, _ = a.conn.reply()
}
