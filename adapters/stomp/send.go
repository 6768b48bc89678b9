package stomp

import (
	"fmt"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/address"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/protocols/stomp"
)

func (c *connection) send(f *stomp.Frame) error {
	to, err := destinationOf(f)
	if err != nil {
		return err
	}
	var envelope message.Envelope
	if err := c.decoder.decode(f.Headers, &envelope); err != nil {
		return err
	}
	if err := c.conn.Admit(); err != nil {
		return err
	}
	if name := c.decoder.tempQueue; name != nil {
		replies, err := c.subscribeToReplies(string(name))
		if err != nil {
			return err
		}
		envelope.Properties = envelope.Properties.Append(message.ReplyTo, []byte(replies.Name()))
	}
	spec := core.QueueSpec{Durable: true}
	if to.Kind == address.Queue && c.decoder.shapesQueue {
		if spec, err = c.checkQueue(f, to.Key); err != nil {
			return err
		}
	}
	to.Direct(&envelope)
	switch m := message.New(&envelope, f.Body); {
	case c.decoder.transacted:
		return c.sendAtCommit(f, m, to.Kind == address.Queue, spec)
	case to.Kind == address.Queue:
		return c.client.Send(m, c.refOf(f), spec)
	default:
		_, err = c.client.Publish(m, c.refOf(f))
		return err
	}
}

// checkQueue holds a queue against a SEND's headers, once for a row of like frames.
func (c *connection) checkQueue(f *stomp.Frame, name []byte) (core.QueueSpec, error) {
	spec, err := specOf(f, core.QueueSpec{Name: string(name), Durable: true})
	if asked := string(spec.Arguments.AppendString(spec.Name, "")); err == nil && asked != c.checked {
		c.checked = asked
		_, err = c.client.EnsureQueue(spec)
	}
	return spec, err
}

// subscribeToReplies returns the queue of a /temp-queue/, which is also its subscription's id.
func (c *connection) subscribeToReplies(id string) (*core.Queue, error) {
	if s := c.subscriptions[id]; s != nil {
		if !s.replies {
			return nil, fmt.Errorf("the subscription id %.64q is in use", id)
		}
		return s.queue, nil
	}
	q, err := c.client.DeclareQueue(core.QueueSpec{Prefix: core.ReplyPrefix, Exclusive: true, AutoDelete: true, Private: true})
	if err != nil {
		return nil, err
	}
	s := &subscription{id: id, destination: id, queue: q, replies: true}
	if err = c.consume(s, core.ConsumeOptions{AutoAck: true}); err == nil {
		s.consumer.Resume()
	}
	return q, err
}
