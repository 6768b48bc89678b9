package mqtt

import (
	"errors"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/internal/ordered"
	"github.com/warrenmq/warren/protocols/mqtt"
)

type connection struct {
	*Service
	conn  *transport.Conn
	vhost string

	// version is zero until CONNECT, and the rest until that is accepted.
	version mqtt.Version
	agreed
	client  *core.Client
	session *core.Session
	// inbox is nil in a session that is not stored, until it subscribes. It is set under conn's lock.
	inbox *core.Queue

	// acks are the answers that this run has earned.
	acks ordered.Deque[mqtt.Ack]
	// repeats counts those that answer a QoS 2 message which had been taken already.
	repeats int
	publishing
	subscriptions
	delivering
	tally *tally
}

// Receive implements transport.Handler.
func (c *connection) Receive(data []byte) (used int, err error) {
	for {
		frame, size, err := mqtt.ParseFrame(data[used:], c.version, c.maxIncoming())
		if err == nil {
			err = c.handle(frame)
		}
		if err != nil {
			if !errors.Is(err, mqtt.ErrIncomplete) {
				return used, err
			} else if rest := data[used:]; c.session != nil && len(rest) > 0 && mqtt.Type(rest[0]>>4) == mqtt.TypePublish {
				return used, c.conn.AdmitEarly(len(rest))
			}
			return used, nil
		}
		used += size
	}
}

// minPacketLimit leaves room for control packets, however small messages must be.
const minPacketLimit = 1 << 10

func (c *connection) maxIncoming() int {
	switch c.version {
	case 0:
		return mqtt.MaxControlLength
	case mqtt.V5:
		return min(max(c.env.MaxMessageSize, minPacketLimit), mqtt.MaxPacketSize)
	default:
		return c.env.MaxMessageSize + mqtt.MaxPublishOverhead
	}
}

func (c *connection) handle(frame mqtt.Frame) error {
	if c.session == nil {
		if frame.Type != mqtt.TypeConnect {
			return mqtt.Errorf(mqtt.ProtocolError, "the first packet is %v, not CONNECT", frame.Type) // [MQTT-3.1.0-1]
		}
		return c.connect(frame)
	}
	switch frame.Type {
	case mqtt.TypePublish:
		return c.publish(frame)
	case mqtt.TypePuback, mqtt.TypePubrec, mqtt.TypePubrel, mqtt.TypePubcomp:
		return c.acknowledge(frame)
	case mqtt.TypeSubscribe:
		return c.subscribe(frame)
	case mqtt.TypeUnsubscribe:
		return c.unsubscribe(frame)
	case mqtt.TypePingreq:
		return c.answer(mqtt.Pingresp{}.Append(nil))
	case mqtt.TypeDisconnect:
		return c.disconnect(frame)
	default:
		return mqtt.Errorf(mqtt.ProtocolError, "unexpected %v", frame.Type)
	}
}

// answer sends a packet after the acknowledgements so far, once all before it is safe.
func (c *connection) answer(packet []byte) error {
	err := c.sendAcks()
	if err == nil && len(packet) <= c.maxOutgoing { // [MQTT-3.1.2-25]
		transport.SendWhenSafe(c.client, c.conn, packet)
	}
	return err
}

// sendAcks flushes. MQTT 3 cannot say that a queue has refused a message, so there it
// stops short of that acknowledgement and returns the refusal.
func (c *connection) sendAcks() (err error) {
	acks := c.acks.Items()
	answered := len(acks)
	for _, refusal := range c.client.Refused() {
		ack := &acks[refusal.Ref-1]
		if ack.Reason = mqtt.QuotaExceeded; ack.Type == mqtt.TypePubrec {
			delete(c.unreleased, ack.ID)
		}
		if c.version < mqtt.V5 && err == nil {
			answered, err = int(refusal.Ref-1), refusal.Err()
		}
	}
	if len(acks) == 0 {
		return nil
	}
	packets := make([]byte, 0, 5*answered)
	confirmed := -c.repeats
	for _, ack := range acks[:answered] {
		if packets = ack.Append(packets, c.version); (ack.Type == mqtt.TypePuback || ack.Type == mqtt.TypePubrec) && !ack.Reason.Failed() {
			confirmed++
		}
	}
	c.repeats = 0
	c.acks.Truncate(0)
	transport.SendWhenSafe(c.client, c.conn, packets, transport.Confirms{Meter: c.client.Meter(), Count: confirmed})
	return err
}

// EndRun implements transport.Handler.
func (c *connection) EndRun() error {
	if c.session == nil {
		return nil
	}
	c.adopt()
	if err := c.sendAcks(); err != nil {
		return err
	}
	c.freeCompleted()
	c.forgetHistory()
	c.reserveSharedIDs()
	c.resumeBlocked()
	return c.client.AwaitCredit()
}

var errLeftWill = errors.New("the client disconnected and asked for its will")

func (c *connection) disconnect(frame mqtt.Frame) error {
	packet, err := mqtt.DecodeDisconnect(frame)
	if err != nil {
		return err
	}
	if packet.HasSessionExpiry {
		if c.session.Linger == 0 && packet.SessionExpiry != 0 {
			return mqtt.Errorf(mqtt.ProtocolError, "DISCONNECT sets a session expiry, where CONNECT had none")
		}
		c.session.Linger = lingerOf(packet.SessionExpiry)
	}
	if packet.Reason != mqtt.Success {
		return errors.Join(transport.ErrGoodbye, errLeftWill)
	}
	c.session.Will = nil // [MQTT-3.14.4-3]
	return transport.ErrGoodbye
}

// Closed implements transport.Handler.
func (c *connection) Closed(cause error) {
	if c.session == nil {
		if c.client != nil {
			c.client.Close()
		}
		return
	}
	_ = c.sendAcks() // the client will send a message again that it has no answer to
	c.stopDelivery()
	c.retire(cause)
	c.client.LeaveSession(c.session)
	c.client.Close()
	_ = c.client.Sync() // if that fails, the answers are rightly not sent
	if reason, ok := reasonFor(cause); ok && c.version == mqtt.V5 && c.greeted {
		c.writeFitting(func(dst []byte, brief bool) []byte {
			packet := mqtt.Disconnect{Reason: reason}
			if !brief {
				packet.ReasonString = cause.Error()
			}
			return packet.Append(dst, c.version)
		})
	}
}

// writeFitting sends a packet whole or, if the client's limit demands, without what is optional.
func (c *connection) writeFitting(appendTo func(dst []byte, brief bool) []byte) {
	c.conn.Write(func(dst []byte) []byte {
		for _, brief := range []bool{false, true} {
			if grown := appendTo(dst, brief); len(grown)-len(dst) <= c.maxOutgoing {
				return grown
			}
		}
		return dst
	})
}

var reasons = map[core.Reason]mqtt.Reason{
	core.NotFound:  mqtt.AdministrativeAction,
	core.Forbidden: mqtt.NotAuthorized,
	core.Full:      mqtt.QuotaExceeded,
}

// reasonFor reports false for an error of which the client is not to be told.
func reasonFor(err error) (reason mqtt.Reason, ok bool) {
	if fault, ok := errors.AsType[*mqtt.Error](err); ok {
		return fault.Reason, true
	}
	if refusal, ok := errors.AsType[*core.Error](err); ok {
		if reason, known := reasons[refusal.Reason]; known {
			return reason, true
		}
		return mqtt.UnspecifiedError, true
	}
	if _, ok := errors.AsType[*transport.Dismissal](err); ok {
		return mqtt.AdministrativeAction, true
	}
	if errors.Is(err, transport.ErrShutdown) {
		return mqtt.ServerShuttingDown, true
	}
	return mqtt.KeepAliveTimeout, errors.Is(err, transport.ErrSilent)
}
