package mqtt

import (
	"encoding/binary"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/internal/ordered"
	"github.com/warrenmq/warren/protocols/mqtt"
)

// maxInFlight limits the messages that a client has yet to acknowledge.
const maxInFlight = 1024

// Each of these has packet ids of its own. In the two lanes of the inbox an id follows
// from the message's position. So one that is sent again has the same id
// [MQTT-4.4.0-1], also after a crash, with nothing more to store.
const (
	liveFlight = iota
	tailoredFlight
	sharedFlight
)

// idRanges must not change, as stored sessions depend on them.
var idRanges = [...]struct{ first, count uint64 }{
	liveFlight: {1, 1 << 15}, tailoredFlight: {1 + 1<<15, 1 << 14}, sharedFlight: {1 + 3<<14, 1<<14 - 1},
}

// flights are the outgoing exchanges that are under way.
type flights struct {
	// inFlight holds the messages that await PUBACK or PUBREC, by the number that their id follows from.
	inFlight   [len(idRanges)]ordered.Window[sent]
	lastNumber [len(idRanges)]uint64
	// releasing has the ids that await PUBCOMP. One that has had it stays, as false, until
	// the store knows. Otherwise after a crash its PUBREL could release another message.
	releasing map[uint16]bool
	completed []uint16
	releases  uint64
	// unfinished counts against the window.
	unfinished, window int
	// resumed says that the client may know of messages that this connection has not sent.
	resumed bool
}

type sent struct {
	hold core.Hold
	qos  byte
}

func (f *flights) hasQuota() bool { return f.unfinished < f.window } // [MQTT-4.9.0-2]

// launch returns the packet id for a message, or zero if that is still in use.
func (f *flights) launch(flight int, hold core.Hold, qos byte) uint16 {
	ids, window, number := idRanges[flight], &f.inFlight[flight], hold.Seq
	if flight == sharedFlight {
		number = f.lastNumber[flight] + 1
	}
	id := uint16(ids.first + number%ids.count)
	if oldest, busy := window.First(); busy && (number >= oldest+ids.count || number <= f.lastNumber[flight]) {
		return 0
	}
	if _, taken := f.releasing[id]; taken {
		return 0
	}
	window.Push(number, sent{hold, qos})
	f.lastNumber[flight] = number
	f.unfinished++
	return id
}

// land takes a message out of flight, and reports false if none has that id.
func (f *flights) land(id uint16) (sent, bool) {
	flight := len(idRanges) - 1
	for uint64(id) < idRanges[flight].first {
		flight--
	}
	ids := idRanges[flight]
	oldest, _ := f.inFlight[flight].First()
	return f.inFlight[flight].Remove(oldest + (uint64(id)-ids.first+ids.count-oldest%ids.count)%ids.count)
}

func (c *connection) acknowledge(frame mqtt.Frame) error {
	ack, err := mqtt.DecodeAck(frame)
	switch {
	case err != nil:
	case ack.Type == mqtt.TypePubrel:
		c.release(ack.ID)
	case ack.Type == mqtt.TypePubcomp:
		c.complete(ack.ID)
	default:
		err = c.settle(ack)
	}
	return err
}

// settle handles PUBACK and PUBREC. A message is consumed in the commit that notes its
// PUBREL, and that is sent only afterwards.
func (c *connection) settle(ack mqtt.Ack) error {
	var m sent
	var found, goesOn, releasing bool
	c.conn.Guarded(func() {
		m, found = c.land(ack.ID)
		switch goesOn = ack.Type == mqtt.TypePubrec && !ack.Reason.Failed(); {
		case !found:
			releasing = c.releasing[ack.ID]
		case goesOn && m.qos == 2:
			c.releasing = with(c.releasing, ack.ID, true)
		default:
			c.unfinished--
		}
	})
	switch {
	case !found:
		if goesOn {
			c.answerStray(ack.ID, releasing)
		}
	case ack.Type != ackTypes[m.qos]:
		c.client.Settle(m.hold, core.Requeue)
		return mqtt.Errorf(mqtt.ProtocolError, "%v answers a message at QoS %d", ack.Type, m.qos)
	case ack.Reason.Failed():
		c.client.Settle(m.hold, core.Reject) // [MQTT-4.4.0-2]
	default:
		if c.client.Settle(m.hold, core.Ack); goesOn {
			c.releases++
			c.client.Note(c.inbox, idNote(noteReleasing, ack.ID), binary.BigEndian.AppendUint64(nil, c.releases))
			c.acks.Push(mqtt.Ack{Type: mqtt.TypePubrel, ID: ack.ID})
		}
	}
	return nil
}

// answerStray answers a PUBREC for no message in flight, unless that may be about to be
// sent again: a client that had released its id would then take it twice.
func (c *connection) answerStray(id uint16, releasing bool) {
	ack := mqtt.Ack{Type: mqtt.TypePubrel, ID: id}
	if !releasing {
		if c.resumed {
			if waiting, _ := c.inbox.Counts(); waiting > 0 {
				return
			}
		}
		ack.Reason = mqtt.PacketIdentifierNotFound
	}
	c.acks.Push(ack)
}

func (c *connection) complete(id uint16) {
	var found bool
	c.conn.Guarded(func() {
		if found = c.releasing[id]; found {
			c.releasing[id] = false
			c.unfinished--
		}
	})
	if found {
		c.completed = append(c.completed, id)
		c.client.Note(c.inbox, idNote(noteReleasing, id), nil)
	}
}

func (c *connection) freeCompleted() {
	completed := c.completed
	if c.completed = nil; completed == nil {
		return
	}
	c.client.WhenSafe(func() {
		c.conn.Guarded(func() {
			for _, id := range completed {
				c.releasing = without(c.releasing, id)
			}
			c.wakeIfBlocked()
		})
	})
}
