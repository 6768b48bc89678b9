package http

import (
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

// holder says who may use a receipt or an event id, and where.
type holder struct {
	user  access.ID
	vhost *core.VHost
	// subject is a queue, or the filter of a stream.
	subject string
}

// lease holds the messages of one answer until they are settled or their time is up.
type lease struct {
	// token is random, so that no receipt from before a restart can be good.
	token  string
	holder holder
	client *core.Client
	timer  *time.Timer
	// items has a zero value in place of each one that has gone.
	items []leased
	open  int
}

type leased struct {
	hold  core.Hold
	until time.Time
}

func (l *lease) receipt(i int) string { return l.token + "." + strconv.Itoa(i) }

type leases struct {
	mu     sync.Mutex
	active map[string]*lease
	// returning counts the leases whose messages are on their way back.
	returning sync.WaitGroup
}

func (ls *leases) grant(to holder, client *core.Client, deliveries []core.Delivery, term time.Duration) *lease {
	l := &lease{token: rand.Text(), holder: to, client: client, items: make([]leased, len(deliveries)), open: len(deliveries)}
	until := time.Now().Add(term)
	for i, d := range deliveries {
		l.items[i] = leased{d.Hold, until}
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.active[l.token] = l
	l.timer = time.AfterFunc(term, func() { ls.expire(l, time.Now()) })
	return l
}

// each visits what good receipts stand for, and returns the others.
func (ls *leases) each(by holder, receipts []string, visit func(*lease, *leased)) (stale []string) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, receipt := range receipts {
		token, position, _ := strings.Cut(receipt, ".")
		l := ls.active[token]
		i, err := strconv.ParseUint(position, 10, 16)
		if l == nil || l.holder != by || err != nil || int(i) >= len(l.items) || l.items[i].until.IsZero() {
			stale = append(stale, receipt)
		} else {
			visit(l, &l.items[i])
		}
	}
	return stale
}

// redeem hands over the holds of good receipts, for the caller to settle.
func (ls *leases) redeem(by holder, receipts []string) (holds []core.Hold, stale []string) {
	stale = ls.each(by, receipts, func(l *lease, item *leased) { holds = append(holds, ls.take(l, item)) })
	return holds, stale
}

func (ls *leases) extend(by holder, receipts []string, term time.Duration) (stale []string) {
	until := time.Now().Add(term)
	return ls.each(by, receipts, func(l *lease, item *leased) {
		if until.Before(item.until) {
			l.timer.Reset(0) // expire sets it for whichever is first
		}
		item.until = until
	})
}

func (ls *leases) take(l *lease, item *leased) (hold core.Hold) {
	hold, *item = item.hold, leased{}
	if l.open--; l.open == 0 {
		l.timer.Stop()
		delete(ls.active, l.token)
	}
	return hold
}

// expire puts back the messages whose time is up by then.
func (ls *leases) expire(l *lease, by time.Time) {
	var settlements []core.Settlement
	next := maxLease
	ls.mu.Lock()
	for i := range l.items {
		switch item := &l.items[i]; {
		case item.until.IsZero():
		case item.until.After(by):
			next = min(next, item.until.Sub(by))
		default:
			settlements = append(settlements, core.Settlement{Hold: ls.take(l, item), Outcome: core.Requeue})
		}
	}
	if l.open > 0 {
		l.timer.Reset(next)
	}
	if len(settlements) > 0 {
		ls.returning.Add(1)
		defer ls.returning.Done()
	}
	ls.mu.Unlock()
	core.Settle(settlements)
}

// revoke puts back all that is left of a lease.
func (ls *leases) revoke(l *lease) { ls.expire(l, time.Now().Add(maxLease)) }

// revokeUnless goes by the client whose request got the lease.
func (ls *leases) revokeUnless(stays func(*core.Client) bool) {
	ls.mu.Lock()
	all := slices.Collect(maps.Values(ls.active))
	ls.mu.Unlock()
	for _, l := range all {
		if !stays(l.client) {
			ls.revoke(l)
		}
	}
}
