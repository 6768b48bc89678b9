package access

import (
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// After freeGuesses, each wrong one holds up the next for guessPause.
	freeGuesses = 10
	guessPause  = 200 * time.Millisecond
	longestWait = 5 * time.Second
	// forgiveAfter is how long a guesser must be quiet to be forgotten.
	forgiveAfter = time.Minute
)

var errThrottled = errors.New("too many failed logins for this user from this address: try again later")

// guesser is an address and the user whose password it has got wrong.
type guesser struct {
	from netip.Prefix
	user *User
}

func guesserOf(from netip.Addr, user *User) guesser {
	// One IPv6 machine commonly has a whole /64.
	prefix, _ := from.Unmap().Prefix(min(from.Unmap().BitLen(), 64)) // that length is valid
	return guesser{prefix, user}
}

// throttle slows guessing down. The right password gets its turn, unless guesses from its own
// address keep coming faster than they are served.
type throttle struct {
	mu      sync.Mutex
	records map[guesser]*guesses
	sweepAt int
}

type guesses struct {
	// turn is held for a try, and for the pause after it.
	turn chan struct{}
	// These are guarded by throttle.mu. Wrong has the first few different passwords.
	wrong []digest
	last  time.Time
}

// try runs check in the guesser's turn, once gate has returned. A client that repeats one outdated password is
// not guessing, and holds up no other that shares its address and user.
func (t *throttle) try(by guesser, password digest, check func() bool, gate func() (leave func())) (right bool, err error) {
	t.mu.Lock()
	g := t.records[by]
	if g != nil && time.Since(g.last) > forgiveAfter {
		delete(t.records, by)
		g = nil
	}
	repeated, slowed := g != nil && slices.Contains(g.wrong, password), g != nil && len(g.wrong) >= freeGuesses
	t.mu.Unlock()
	if repeated {
		return false, nil
	}
	if slowed {
		select {
		case g.turn <- struct{}{}:
			defer func() { <-g.turn }()
		case <-time.After(longestWait):
			return false, errThrottled
		}
	}
	leave := gate()
	// Guesses that came all at once have waited at the gate, while the first were found wrong.
	if !slowed && t.slows(by) {
		leave()
		return t.try(by, password, check, gate)
	}
	if right = check(); !right {
		t.note(by, password)
	}
	if leave(); slowed && !right {
		time.Sleep(guessPause)
	}
	return right, nil
}

func (t *throttle) slows(by guesser) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.records[by]
	return g != nil && len(g.wrong) >= freeGuesses
}

func (t *throttle) note(by guesser, password digest) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.records) >= t.sweepAt {
		maps.DeleteFunc(t.records, func(_ guesser, g *guesses) bool { return time.Since(g.last) > forgiveAfter })
		t.sweepAt = 2*len(t.records) + 64
	}
	g := t.records[by]
	if g == nil {
		g = &guesses{turn: make(chan struct{}, 1)}
		t.records[by] = g
	}
	if g.last = time.Now(); len(g.wrong) < freeGuesses && !slices.Contains(g.wrong, password) {
		g.wrong = append(g.wrong, password)
	}
}
