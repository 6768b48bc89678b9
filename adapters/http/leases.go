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
)

// holder says who may redeem a lease's receipts, and where.
type holder struct {
	user         *core.User
	vhost, queue string
}

// lease holds the messages of one answer until they are acknowledged or it runs out.
type lease struct {
	// token is random, so that no receipt from before a restart can be good.
	token  string
	holder holder
	timer  *time.Timer
	// holds has a zero value in place of each one that was redeemed.
	holds []core.Hold
	open  int
}

func (l *lease) receipt(i int) string { return l.token + "." + strconv.Itoa(i) }

type leases struct {
	mu     sync.Mutex
	active map[string]*lease
	// returning counts the leases whose messages are on their way back.
	returning sync.WaitGroup
}

func (ls *leases) grant(to holder, deliveries []core.Delivery, term time.Duration) *lease {
	l := &lease{token: rand.Text(), holder: to, holds: make([]core.Hold, len(deliveries)), open: len(deliveries)}
	for i, d := range deliveries {
		l.holds[i] = d.Hold
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.active[l.token] = l
	l.timer = time.AfterFunc(term, func() { ls.expire(l) })
	return l
}

// redeem hands over the holds of good receipts, for the caller to settle.
func (ls *leases) redeem(by holder, receipts []string) (holds []core.Hold, stale []string) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, receipt := range receipts {
		token, position, _ := strings.Cut(receipt, ".")
		l := ls.active[token]
		i, err := strconv.ParseUint(position, 10, 16)
		if l == nil || l.holder != by || err != nil || int(i) >= len(l.holds) || l.holds[i] == (core.Hold{}) {
			stale = append(stale, receipt)
			continue
		}
		holds, l.holds[i] = append(holds, l.holds[i]), core.Hold{}
		if l.open--; l.open == 0 {
			ls.end(l)
		}
	}
	return holds, stale
}

func (ls *leases) end(l *lease) {
	l.timer.Stop()
	delete(ls.active, l.token)
}

// expire puts back what is left of a lease.
func (ls *leases) expire(l *lease) {
	ls.mu.Lock()
	if ls.active[l.token] == nil {
		ls.mu.Unlock()
		return
	}
	ls.end(l)
	ls.returning.Add(1)
	defer ls.returning.Done()
	ls.mu.Unlock()

	var settlements []core.Settlement
	for _, hold := range l.holds {
		if hold != (core.Hold{}) {
			settlements = append(settlements, core.Settlement{Hold: hold, Outcome: core.Requeue})
		}
	}
	core.Settle(settlements)
}

func (ls *leases) expireAll() {
	ls.mu.Lock()
	all := slices.Collect(maps.Values(ls.active))
	ls.mu.Unlock()
	for _, l := range all {
		ls.expire(l)
	}
	ls.returning.Wait()
}
