package core

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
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
		ids, spared := []string{"1-1"}, map[int]bool{}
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
