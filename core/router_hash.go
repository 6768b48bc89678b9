package core

import (
	"math"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/warrenmq/warren/core/message"
)

// hashRouter is x-consistent-hash. It uses rendezvous hashing: every binding draws
// a score from its destination's name and the message's key, and the best wins. So
// the choice depends on neither the order of binding nor a restart, and a new
// binding takes keys only for itself.
type hashRouter struct {
	// The key is the header, or else the property, or else the routing key.
	header   string
	property message.Property
	// Within one weight the highest draw is the best, which saves a logarithm for
	// each binding.
	byWeight map[uint64]*roster[hashSeat]
}

type hashSeat struct {
	binding *binding
	seed    uint64
}

func placeOfSeat(s *hashSeat) *int { return &s.binding.inRouter }

var hashedProperties = map[string]message.Property{
	"correlation_id": message.CorrelationID, "message_id": message.MessageID, "timestamp": message.Timestamp,
}

func newHashRouter(a *arguments) router {
	h := &hashRouter{byWeight: map[uint64]*roster[hashSeat]{}}
	h.header, _ = a.name("hash-header")
	property, given := a.name("hash-property")
	switch h.property = hashedProperties[property]; {
	case given && a.has("hash-header"):
		a.err = refuse(Conflict, "hash-header and hash-property are mutually exclusive")
	case given && h.property == 0:
		a.err = refuse(Conflict, "Unsupported property: %s", property)
	}
	return h
}

func weightOf(b *binding) (uint64, error) {
	weight, err := strconv.ParseInt(b.key, 10, 64)
	switch {
	case err != nil:
		return 0, refuse(Conflict, "The binding key must be an integer: <<%q>>", b.key)
	case weight < 1:
		return 0, refuse(Conflict, "The binding key must be greater than 0")
	}
	return uint64(weight), nil
}

func (h *hashRouter) add(b *binding) error {
	weight, err := weightOf(b)
	if err != nil {
		return err
	}
	if h.byWeight[weight] == nil {
		h.byWeight[weight] = new(roster[hashSeat])
	}
	h.byWeight[weight].add(&hashSeat{b, xxhash.Sum64String(b.to.String())}, placeOfSeat)
	return nil
}

func (h *hashRouter) remove(b *binding) {
	weight, _ := weightOf(b) // add accepted it
	seats := h.byWeight[weight]
	if seats.remove((*seats)[b.inRouter], placeOfSeat); len(*seats) == 0 {
		delete(h.byWeight, weight)
	}
}

func (h *hashRouter) route(m *message.Message, r *run) {
	key := m.Key()
	if h.header != "" {
		f := m.Properties().Headers().Get(h.header)
		var isText bool
		if r.topic, isText = f.AppendText(r.topic[:0]); isText {
			f.Value = r.topic // a number is the same key in any width or protocol
		}
		key, r.byContent = f.Value, true
	} else if h.property != 0 {
		key, _ = m.Properties().Get(h.property)
		r.byContent = true
	}
	hash := xxhash.Sum64(key)
	var winner *hashSeat
	best := math.Inf(-1)
	for weight, seats := range h.byWeight {
		seat, draw := highestDraw(*seats, hash)
		// The logarithm of a uniform draw, over the weight, wins in proportion to it.
		if score := math.Log((float64(draw>>11)+0.5)/(1<<53)) / float64(weight); score > best {
			winner, best = seat, score
		}
	}
	if winner != nil {
		r.matchBinding(winner.binding)
	}
}

func highestDraw(seats []*hashSeat, hash uint64) (winner *hashSeat, highest uint64) {
	for _, seat := range seats {
		// This is the finalizer of SplitMix64. To change it would move every key.
		draw := hash ^ seat.seed
		draw = (draw ^ draw>>30) * 0xbf58476d1ce4e5b9
		draw = (draw ^ draw>>27) * 0x94d049bb133111eb
		if draw ^= draw >> 31; draw >= highest {
			winner, highest = seat, draw
		}
	}
	return winner, highest
}
