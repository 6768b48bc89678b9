package core

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

const (
	// A tap that has this many messages waiting, or fetchBytes, misses the next.
	tapMessages = 1024
	// shownQueues is how many of a message's queues a tap hears the names of.
	shownQueues = 20
	maxTaps     = 64
)

// Passage is a message that has gone through an exchange.
type Passage struct {
	Glimpse
	// Routed counts the queues that it went to, and Queues names the first few.
	Routed int
	Queues []string
}

// Tap shows what goes through an exchange, and changes neither its route nor its pace.
type Tap struct {
	client   *Client
	exchange *exchange
	page     Page
	woken    chan struct{}

	// mu comes after all other locks.
	mu           sync.Mutex
	waiting      []Passage
	size, missed int
	ended        error
}

// Tap opens one that cuts bodies to a limit. The caller must Close it.
func (c *Client) Tap(exchange string, bodyLimit int) (t *Tap, err error) {
	err = c.alter(func(ch *change) error {
		e, err := ch.entrance([]byte(exchange), false)
		if err := cmp.Or(c.check(access.Read, "exchange", exchange), err); err != nil {
			return err
		}
		if err := checkLimit(len(e.taps), maxTaps, e, "watchers"); err != nil {
			return err
		}
		t = &Tap{client: c, exchange: e, page: Page{BodyLimit: bodyLimit}, woken: make(chan struct{}, 1)}
		e.taps = append(e.taps, t)
		e.countListeners(1)
		return nil
	})
	return t, err
}

// Close ends the tap.
func (t *Tap) Close() {
	e := t.exchange
	e.vhost.mu.Lock()
	defer e.vhost.mu.Unlock()
	if i := slices.Index(e.taps, t); i >= 0 {
		e.taps = slices.Delete(e.taps, i, i+1)
		e.countListeners(-1)
	}
}

// Next waits until something has gone through, or ctx ends. It returns what the client may
// read of that, and how many messages came too fast.
func (t *Tap) Next(ctx context.Context) (passages []Passage, missed int, err error) {
	select {
	case <-t.woken:
	case <-ctx.Done():
	}
	t.mu.Lock()
	passages, missed, err = t.waiting, t.missed, t.ended
	t.waiting, t.size, t.missed = nil, 0, 0
	t.mu.Unlock()
	c, name := t.client, t.exchange.Name
	passages = slices.DeleteFunc(passages, func(p Passage) bool { return !c.mayWatch(name, p.Message) })
	return passages, missed, cmp.Or(err, c.checkAdmitted(), c.check(access.Read, "exchange", name))
}

// mayWatch reports whether the client could have got a message by binding to the exchange
// or, for the default one, from the queue.
func (c *Client) mayWatch(exchange string, m *message.Message) bool {
	if exchange == "" {
		return c.mayRead(string(m.Key())) && !IsReplyQueue(string(m.Key()))
	}
	c.vhost.mu.RLock()
	rule := c.vhost.topicRule(c.principal.Load(), access.Read, exchange)
	c.vhost.mu.RUnlock()
	return c.check(access.Read, "exchange", exchange) == nil &&
		(rule == nil || allowsMessage(rule, m, exchange == message.TopicExchange, new([]byte)))
}

// mayRead reports whether the client could consume from a queue, were it to exist.
func (c *Client) mayRead(queue string) bool {
	c.vhost.mu.RLock()
	defer c.vhost.mu.RUnlock()
	_, err := c.vhost.findQueue(c, access.Read, queue)
	return err == nil || IsNotFound(err)
}

func (t *Tap) change(step func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	step()
	select {
	case t.woken <- struct{}{}:
	default:
	}
}

// tapping is a message of a run that a tap is to see.
type tapping struct {
	tap *Tap
	Passage
}

// noteTaps is for a message that takes the current route.
func (r *run) noteTaps(m *message.Message) {
	if len(r.taps) > 0 {
		r.notePassage(m)
	}
}

func (r *run) notePassage(m *message.Message) {
	p := Passage{Message: m, Routed: len(r.route)}
	for _, i := range r.route[:min(len(r.route), shownQueues)] {
		p.Queues = append(p.Queues, r.targets[i].queue.spec.Name)
	}
	for _, t := range r.taps {
		r.tappings = append(r.tappings, tapping{t, p})
	}
}

func (s *tapping) show() {
	t := s.tap
	t.change(func() {
		if len(t.waiting) >= tapMessages || t.size >= fetchBytes {
			t.missed++
			return
		}
		s.Glimpse = t.page.glimpse("", s.Message)
		t.waiting, t.size = append(t.waiting, s.Passage), t.size+s.Message.Size()
	})
}
