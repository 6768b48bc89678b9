package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/warrenmq/warren/protocols/amqp"
)

const (
	amqpChannel  = 1
	amqpFrameMax = 128 << 10
)

type amqpConn struct {
	*conn
	frameMax int
}

// dialAMQP logs in and opens amqpChannel.
func dialAMQP(ctx context.Context, e Endpoint) (*amqpConn, error) {
	socket, err := dial(ctx, e)
	if err != nil {
		return nil, err
	}
	c := &amqpConn{conn: socket, frameMax: amqpFrameMax}
	if err := c.login(e); err != nil {
		return nil, fmt.Errorf("AMQP login as %q failed: %w", e.User, err)
	}
	return c, c.call(amqpChannel, &amqp.ChannelOpen{})
}

func (c *amqpConn) login(e Endpoint) error {
	c.out = append(c.out, amqp.ProtocolHeader...)
	if _, err := c.reply(); err != nil {
		return err
	}
	capabilities := amqp.Table{}.AppendBool("authentication_failure_close", true).AppendBool("consumer_cancel_notify", true)
	c.put(0, &amqp.ConnectionStartOk{
		ClientProperties: amqp.Table{}.AppendString("product", "warren bench").AppendTable("capabilities", capabilities),
		Mechanism:        "PLAIN", Response: "\x00" + e.User + "\x00" + e.Password, Locale: "en_US",
	})
	m, err := c.reply()
	if err != nil {
		return err
	}
	tune, ok := m.(*amqp.ConnectionTune)
	if !ok {
		return fmt.Errorf("the broker sent %v instead of connection.tune", m.ID())
	}
	if tune.FrameMax != 0 {
		c.frameMax = int(min(max(tune.FrameMax, amqp.FrameMinSize), amqpFrameMax))
	}
	c.put(0, &amqp.ConnectionTuneOk{ChannelMax: tune.ChannelMax, FrameMax: uint32(c.frameMax)})
	return c.call(0, &amqp.ConnectionOpen{VirtualHost: e.VHost})
}

func (c *amqpConn) put(channel uint16, m amqp.Method) {
	c.out = amqp.AppendMethod(c.out, channel, m)
}

func (c *amqpConn) call(channel uint16, m amqp.Method) error {
	c.put(channel, m)
	_, err := c.reply()
	return err
}

// next returns the type and payload of the next frame that is not a heartbeat.
func (c *amqpConn) next() (amqp.FrameType, []byte, error) {
	for {
		f, size, err := amqp.ParseFrame(c.in, amqpFrameMax)
		if err == nil {
			if c.in = c.in[size:]; f.Type != amqp.FrameHeartbeat {
				return f.Type, f.Payload, nil
			}
		} else if !errors.Is(err, amqp.ErrIncomplete) {
			return 0, nil, err
		} else if err := c.fill(size); err != nil {
			return 0, nil, err
		}
	}
}

// expect returns the payload of the next frame, which must be of the given type.
func (c *amqpConn) expect(want amqp.FrameType) ([]byte, error) {
	got, payload, err := c.next()
	if err == nil && got != want {
		if got == amqp.FrameMethod {
			_, err = parseReply(payload)
		}
		if err == nil {
			err = fmt.Errorf("the broker sent a frame of type %d instead of %d", got, want)
		}
	}
	return payload, err
}

func (c *amqpConn) reply() (amqp.Method, error) {
	payload, err := c.expect(amqp.FrameMethod)
	if err != nil {
		return nil, err
	}
	return parseReply(payload)
}

// parseReply parses a method, and turns those that end a client's work into errors.
func parseReply(payload []byte) (amqp.Method, error) {
	method, err := amqp.ParseMethod(payload)
	switch m := method.(type) {
	case *amqp.ConnectionClose:
		err = closedWith(errClosed, m.ReplyCode, m.ReplyText)
	case *amqp.ConnectionCloseOk:
		err = errClosed
	case *amqp.ChannelClose:
		err = closedWith(errors.New("the broker closed the channel"), m.ReplyCode, m.ReplyText)
	case *amqp.BasicCancel:
		err = errors.New("the broker cancelled the consumer")
	case *amqp.BasicNack:
		err = fmt.Errorf("the broker refused message %d", m.DeliveryTag-1)
	}
	return method, err
}

func closedWith(what error, code amqp.ReplyCode, text string) error {
	if _, name, ok := strings.Cut(text, "unknown exchange type "); ok {
		return unsupported("the exchange type " + name)
	}
	return fmt.Errorf("%w: %d %q", what, code, text)
}

func (c *amqpConn) Leave() {
	c.leave(amqp.AppendMethod(nil, 0, &amqp.ConnectionClose{ReplyCode: amqp.ReplySuccess}))
}
