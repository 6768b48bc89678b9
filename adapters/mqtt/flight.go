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
	// sharedReserved is what noteSharedIDs says.
	sharedReserved uint64
	// unfinished counts against the window.
	unfinished, window int
	// resumed says that the client may know of messages that this connection has not sent.
	resumed bool
}

type sent struct {
	hold   core.Hold
	number uint64
	qos    byte
}

func (f *flights) hasQuota() bool { return f.unfinished < f.window } // [MQTT-4.9.0-2]

// launch returns the packet id for a message, or zero if it cannot go now. It is stuck
// if only the client could free its id.
func (f *flights) launch(flight int, hold core.Hold, qos byte) (id uint16, stuck bool) {
	ids, window, last, number := idRanges[flight], &f.inFlight[flight], &f.lastNumber[flight], hold.Seq
	if flight == sharedFlight {
		for number = *last + 1; f.find(flight, number) != nil; {
			number++
		}
	}
	id = uint16(ids.first + number%ids.count)
	if oldest, busy := window.First(); busy && number <= *last {
		return 0, false
	} else if busy && number >= oldest+ids.count && f.find(flight, number) != nil {
		return 0, true
	}
	if awaited, taken := f.releasing[id]; taken {
		return 0, awaited
	}
	window.Push(number, sent{hold, number, qos})
	*last = number
	f.unfinished++
	return id, false
}

// find returns the message in flight whose id is the one that follows from a number.
func (f *flights) find(flight int, number uint64) *sent {
	count, window, last := idRanges[flight].count, &f.inFlight[flight], f.lastNumber[flight]
	// Nearly always it is in the last round of ids, and otherwise among a few stragglers.
	if m := window.Get(last - (last%count+count-number%count)%count); m != nil {
		return m
	}
	for other, m := range window.All() {
		if other+count > last {
			break
		} else if other%count == number%count {
			return m
		}
	}
	return nil
}

// land returns the message that has an id, and takes it out of flight if that answer fits it.
func (f *flights) land(ack mqtt.Ack) (m sent, found bool) {
	flight := len(idRanges) - 1
	for uint64(ack.ID) < idRanges[flight].first {
		flight--
	}
	at := f.find(flight, uint64(ack.ID)-idRanges[flight].first)
	if at == nil {
		return m, false
	}
	if m = *at; ack.Type == ackTypes[m.qos] {
		f.inFlight[flight].Remove(m.number)
	}
	return m, true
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
		m, found = c.land(ack)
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
