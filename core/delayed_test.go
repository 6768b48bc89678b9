package core

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/warrenmq/warren/core/access"
)

func TestDelayedMessagesAreListedInOrderAndCanBeCancelledWhereverTheyAre(t *testing.T) {
	timed(t, func(r *rig) {
		random, q := rand.New(rand.NewPCG(1, 2)), r.declare("q", true)
		r.declareDelayed("q")
		const count, wait, longest = 200, 100_000, 1 << 24
		for n := range count {
			r.publish(delayed(numbered("", n, n%2 == 0, 0), wait+1+random.Int64N(longest>>random.IntN(20))))
		}
		r.Flush()
		var all []Delayed
		for page, more := (Page{Limit: 7, BodyLimit: 9}), true; more; page.After = all[len(all)-1].ID {
			found, next, err := r.BrowseDelayed("later", page)
			r.must(err)
			all, more = append(all, found...), next
		}
		if len(all) != count || r.vhost.Delayed() != count || !slices.IsSortedFunc(all, func(a, b Delayed) int { return cmp.Compare(a.Due, b.Due) }) {
			r.t.Fatalf("%d were listed, or not in order", len(all))
		}
		r.pass(wait) // many move to other buckets
		ids, spared := []string{"1-1-0"}, map[int]bool{}
		for i, d := range all {
			if spared[numberOf(Delivery{Message: d.Message})] = i%3 == 0; i%3 != 0 {
				ids = append(ids, d.ID)
			}
		}
		if p, err := r.CancelDelayed(r.t.Context(), "other", Selection{}); p.Done != 0 || err != nil {
			r.t.Fatalf("cancelling another's gave %+v and %v", p, err)
		}
		if p, err := r.CancelDelayed(r.t.Context(), "", Selection{IDs: ids}); p.Done != len(ids)-1 || p.handled() != len(ids) || err != nil {
			r.t.Fatalf("cancelling %d gave %+v and %v", len(ids), p, err)
		}
		r.pass(longest)
		r.expectCount(q, count+1-len(ids))
		for _, d := range r.fetch(q, count) {
			if r.Settle(d.Hold, Ack); !spared[numberOf(d)] {
				r.t.Errorf("message %d was cancelled, and came", numberOf(d))
			}
		}
		r.publish(delayed(numbered("", 0, true, 0), 1<<40))
		_, err := r.CancelDelayed(r.t.Context(), "later", Selection{})
		r.must(err)
		r.expectNothingLeft()
	})
}

func TestLikeDelayedMessagesAreEachListedAndCancelled(t *testing.T) {
	timed(t, func(r *rig) {
		r.declare("q", true)
		r.declareDelayed("q")
		for n := range 120 {
			r.publish(delayed(numbered("", n%2, true, 0), 600_000))
		}
		r.Flush()
		var ids []string
		for page, more := (Page{Limit: 50}), true; more; page.After = ids[len(ids)-1] {
			found, next, err := r.BrowseDelayed("", page)
			r.must(err)
			for more = next; len(found) > 0; found = found[1:] {
				ids = append(ids, found[0].ID)
			}
		}
		p, err := r.CancelDelayed(t.Context(), "", Selection{IDs: append(ids[1:], ids[1])})
		if r.must(err); len(ids) != 120 || p.Done != 119 || r.vhost.Delayed() != 1 {
			t.Errorf("%d were listed, and %d cancelled", len(ids), p.Done)
		}
	})
}

func TestReadingAnExchangeIsNotEnoughToCancel(t *testing.T) {
	timed(t, func(r *rig) {
		r.declare("q", true)
		r.declareDelayed("q")
		r.publish(delayed(numbered("", 0, true, 0), 1000))
		r.Flush()
		p, err := r.member(access.Management, access.Permissions{access.Read: ".*"}).CancelDelayed(t.Context(), "", Selection{})
		if r.must(err); p.Done != 0 || p.handled() != 1 {
			t.Errorf("got %+v", p)
		}
	})
}
