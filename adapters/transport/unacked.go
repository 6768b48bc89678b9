package transport

import (
	"math"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/internal/ordered"
)

// Unacked holds the deliveries that a client has yet to acknowledge, by tags that
// rise. It is guarded by its connection's lock.
type Unacked struct {
	ordered.Window[core.Hold]
	fetched int
}

// Push adds a delivery, under a tag greater than all before it.
func (u *Unacked) Push(tag uint64, hold core.Hold) {
	if u.Window.Push(tag, hold); hold.Fetched() {
		u.fetched++
	}
}

// Remove takes a delivery out, for the caller to settle.
func (u *Unacked) Remove(tag uint64) (hold core.Hold, found bool) {
	if hold, found = u.Window.Remove(tag); found && hold.Fetched() {
		u.fetched--
	}
	return hold, found
}

// Prefetched counts the deliveries that were made to subscribers.
func (u *Unacked) Prefetched() int { return u.Len() - u.fetched }

// Settle settles the delivery with that tag and, if cumulative, all before it.
// It reports false, and does nothing, for a tag that is not outstanding.
func (u *Unacked) Settle(client *core.Client, tag uint64, cumulative bool, outcome core.Outcome) bool {
	if cumulative {
		found := u.Get(tag) != nil
		if found {
			u.settleThrough(client, tag, outcome)
		}
		return found
	}
	hold, found := u.Remove(tag)
	if found {
		client.Settle(hold, outcome)
	}
	return found
}

// Take is Settle for a transaction: it appends the settlements, for the caller to commit.
func (u *Unacked) Take(settlements []core.Settlement, tag uint64, cumulative bool, outcome core.Outcome) []core.Settlement {
	for first, ok := u.First(); cumulative && ok && first < tag; first, ok = u.First() {
		settlements = u.Take(settlements, first, false, outcome)
	}
	if hold, found := u.Remove(tag); found {
		settlements = append(settlements, core.Settlement{Hold: hold, Outcome: outcome})
	}
	return settlements
}

// Between lists the tags after one, up to and including last.
func (u *Unacked) Between(after, last uint64) (tags []uint64) {
	for tag := range u.From(after + 1) {
		if tag > last {
			break
		}
		tags = append(tags, tag)
	}
	return tags
}

// SettleAll settles every delivery.
func (u *Unacked) SettleAll(client *core.Client, outcome core.Outcome) {
	u.settleThrough(client, math.MaxUint64, outcome)
}

func (u *Unacked) settleThrough(client *core.Client, last uint64, outcome core.Outcome) {
	for tag, ok := u.First(); ok && tag <= last; tag, ok = u.First() {
		hold, _ := u.Remove(tag)
		client.Settle(hold, outcome)
	}
}
