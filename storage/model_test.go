package storage

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// model does to plain maps what it does to a store.
type model struct {
	*rig
	random   *rand.Rand
	lanes    []*modelLane
	defined  map[string]string
	lastLane journal.Lane
	messages uint64
}

type modelLane struct {
	id    journal.Lane
	items map[uint64]journal.Item
	// unspilled are the positions of transient messages that may yet be spilled.
	unspilled        []uint64
	next, nextStored uint64
}

func TestStoreAgreesWithAMap(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{rig: newRig(t), random: rand.New(rand.NewPCG(seed, 0)), defined: map[string]string{}}
			m.lanes = []*modelLane{m.newLane(), m.newLane(), m.newLane()}
			for step := 1; step <= 120; step++ {
				switch {
				case step%17 == 0:
					m.restart(step / 17)
					m.compare(true)
				case m.random.IntN(4) == 0:
					m.checkpointWithoutOrphans()
				default:
					m.commitAtRandom()
				}
				m.compare(false)
			}
			m.compare(true)
			m.removeEverything()
		})
	}
}

func (m *model) newLane() *modelLane {
	m.lastLane++
	return &modelLane{id: m.lastLane, items: map[uint64]journal.Item{}}
}

func (m *model) newMessage() *message.Message {
	m.messages++
	return numbered(m.messages, m.random.IntN(1<<m.random.IntN(11)))
}

func (m *model) commitAtRandom() {
	var batch journal.Batch
	for range m.random.IntN(1 << m.random.IntN(10)) {
		m.publish(&batch)
	}
	for i, l := range m.lanes {
		m.spill(&batch, l)
		switch from := m.random.Uint64N(l.next + 1); m.random.IntN(24) {
		case 0:
			l.remove(&batch, 0, math.MaxUint64)
			m.lanes[i] = m.newLane()
		case 1, 2:
			l.remove(&batch, from, from+m.random.Uint64N(l.next-from+1))
		case 3, 4, 5, 6:
			for seq := from; seq < min(l.next, from+400); seq += 8 {
				l.remove(&batch, seq, min(l.next, seq+7))
			}
		}
	}
	for range m.random.IntN(3) {
		d := journal.Definition{Key: fmt.Sprint("key ", m.random.IntN(6))}
		if delete(m.defined, d.Key); m.random.IntN(3) > 0 {
			d.Value = []byte(strings.Repeat("v", m.random.IntN(4)))
			m.defined[d.Key] = string(d.Value)
		}
		batch.Definitions = append(batch.Definitions, d)
	}
	m.must(m.Commit(&batch))
}

func (m *model) publish(batch *journal.Batch) {
	shared := m.newMessage()
	for _, l := range m.lanes {
		switch m.random.IntN(8) {
		case 0, 1:
			continue
		case 2:
			batch.Durable.Placements = append(batch.Durable.Placements, journal.Placement{})
		case 3, 4:
			l.unspilled = append(l.unspilled, l.next)
		default:
			batch.Durable.Placements = append(batch.Durable.Placements, journal.Placement{Message: shared, Lane: l.id, Seq: l.next})
			l.items[l.next], l.nextStored = journal.Item{Message: shared, Seq: l.next}, l.next+1
		}
		l.next++
	}
}

// spill takes positions in any order, so that some land in pages that are on disk.
func (m *model) spill(batch *journal.Batch, l *modelLane) {
	m.random.Shuffle(len(l.unspilled), func(i, j int) { l.unspilled[i], l.unspilled[j] = l.unspilled[j], l.unspilled[i] })
	n := m.random.IntN(len(l.unspilled) + 1)
	for _, seq := range l.unspilled[:n] {
		l.items[seq] = journal.Item{Message: m.newMessage(), Seq: seq, Spilled: true}
		batch.Spilled.Placements = append(batch.Spilled.Placements, journal.Placement{Message: l.items[seq].Message, Lane: l.id, Seq: seq})
	}
	l.unspilled = l.unspilled[n:]
}

func (l *modelLane) remove(batch *journal.Batch, from, to uint64) {
	removal := journal.Removal{Lane: l.id, From: from, To: to}
	batch.Durable.Removals = append(batch.Durable.Removals, removal)
	batch.Spilled.Removals = append(batch.Spilled.Removals, removal)
	for seq := from; seq < min(to, l.next); seq++ {
		delete(l.items, seq)
	}
}

// restart takes turns: a clean stop, or a crash after some steps of a checkpoint.
func (m *model) restart(turn int) {
	steps := []func() error{
		func() error { m.release(m.durable); return m.storePages(m.durable) },
		func() error { return m.compact(m.durable) },
		func() error {
			orphan := partWriter{store: m.Store}
			m.durable.writeSnapshot(&orphan)
			return orphan.replace(new([]key))
		},
		// The root is written, and the deletions after it are lost.
		func() error { m.durable.retired = nil; return m.writeRoot() },
	}
	if turn %= len(steps) + 2; turn > len(steps) {
		m.stop()
	} else {
		for _, step := range steps[:turn] {
			m.must(step())
		}
		m.crash()
	}
	m.start()
	for _, l := range m.lanes {
		maps.DeleteFunc(l.items, func(_ uint64, item journal.Item) bool { return item.Spilled })
		l.unspilled, l.next = nil, l.nextStored
	}
}

func (m *model) compare(whole bool) {
	for _, l := range m.lanes {
		from := m.random.Uint64N(l.next + 1)
		if whole {
			m.compareRead(l, 0, l.next, math.MaxInt32)
		}
		m.compareRead(l, from, from+m.random.Uint64N(600), 1<<m.random.IntN(16))
		want := journal.Backlog{Next: l.nextStored}
		for _, item := range l.items {
			if !item.Spilled {
				want.Count++
			}
		}
		if got := m.Backlog(l.id); got != want {
			m.t.Fatalf("lane %d has the backlog %+v, want %+v", l.id, got, want)
		}
	}
	got, visits := map[string]string{}, 0
	m.must(m.Definitions(func(d journal.Definition) { got[d.Key] = string(d.Value); visits++ }))
	if !maps.Equal(got, m.defined) || visits != len(got) {
		m.t.Fatalf("%d visits gave the definitions %v, want %v", visits, got, m.defined)
	}
}

func (m *model) compareRead(l *modelLane, from, to uint64, limit int) {
	var want []journal.Item
	for seq, left := from, limit; seq < to && left > 0; seq++ {
		if item, found := l.items[seq]; found {
			want, left = append(want, item), left-item.Message.Size()-itemCost
		}
	}
	got, err := m.Read(l.id, from, to, limit)
	m.must(err)
	if !slices.EqualFunc(got, want, func(a, b journal.Item) bool {
		return a.Seq == b.Seq && a.Spilled == b.Spilled && bytes.Equal(a.Message.Encoded(), b.Message.Encoded())
	}) {
		m.t.Fatalf("Read(%d, %d, %d, %d) gave %d items that are not the %d wanted", l.id, from, to, limit, len(got), len(want))
	}
}

func (m *model) checkpointWithoutOrphans() {
	m.must(m.checkpoint())
	spilled := Store{durable: m.spilled}
	want := slices.Concat([]key{rootKey}, m.needed(), spilled.needed())
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(m.values.keys())); !slices.Equal(got, want) {
		m.t.Fatalf("a checkpoint left the keys %v, want %v", got, want)
	}
}

func (m *model) removeEverything() {
	var batch journal.Batch
	for _, l := range m.lanes[1:] {
		l.remove(&batch, 0, math.MaxUint64)
	}
	m.lanes[0].remove(&batch, 0, m.lanes[0].next)
	for name := range m.defined {
		batch.Definitions = append(batch.Definitions, journal.Definition{Key: name})
	}
	m.must(m.Commit(&batch))
	m.must(m.checkpoint())
	left := m.values.keys()
	maps.DeleteFunc(left, func(k key, _ bool) bool { return k == rootKey || slices.Contains(m.snapshot, k) })
	if len(left) > 0 {
		m.t.Errorf("keys are left: %v", left)
	}
	for _, s := range []*shelf{m.durable, m.spilled} {
		if len(s.lanes) > 1 || len(s.segments) > 0 {
			m.t.Errorf("%d lanes and %d segments are left in memory", len(s.lanes), len(s.segments))
		}
	}
}
