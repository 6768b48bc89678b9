package check

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// Plan says who sends what. Each publisher numbers its messages from zero and
// sends message n to route n mod Routes, which copies it to Fanout queues.
type Plan struct {
	Pattern    []byte
	Publishers int
	Routes     int
	Fanout     int
	// Priorities, unless zero, gives message n the priority n mod Priorities, and only
	// those of one priority keep their order. It needs a single route.
	Priorities int
	// Shared is set when consumers compete for a queue, so that each sees gaps.
	Shared bool
}

// stride is the distance between messages that keep their order.
func (p Plan) stride() uint64 { return uint64(p.Routes * max(1, p.Priorities)) }

// Checker checks what one consumer receives. It is not safe for concurrent use.
type Checker struct {
	plan   Plan
	routes []int    // by subscription
	due    []uint64 // the next number, by priority, subscription and publisher
	stride uint64
	count  uint64
	digest uint64 // the sum of the mixed stamps, which does not depend on order
}

// New returns a checker for a consumer with a subscription on each of routes.
func New(plan Plan, routes []int) *Checker {
	c := &Checker{plan: plan, routes: routes, stride: plan.stride()}
	for priority := range max(1, plan.Priorities) {
		for i := range len(routes) * plan.Publishers {
			c.due = append(c.due, uint64(routes[i/plan.Publishers]+priority))
		}
	}
	return c
}

// Check checks the next body on a subscription, and returns who published it.
func (c *Checker) Check(subscription int, body []byte) (publisher int, err error) {
	if len(body) != len(c.plan.Pattern) {
		return 0, fmt.Errorf("damaged message: %d bytes instead of %d", len(body), len(c.plan.Pattern))
	}
	if len(body) < StampSize {
		return 0, c.checkShort(subscription, body)
	}
	stamp := binary.LittleEndian.Uint64(body)
	publisher, n := int(stamp>>lowBits), stamp&lowMask
	if publisher >= c.plan.Publishers || !c.intact(stamp, body) {
		return 0, fmt.Errorf("damaged message: the body of what claims to be message %d of publisher %d has changed", n, publisher)
	}
	stream := subscription
	if c.plan.Priorities > 0 {
		stream += int(n%c.stride) * len(c.routes)
	}
	due := &c.due[stream*c.plan.Publishers+publisher]
	if n != *due {
		if err := c.checkJump(subscription, publisher, n, *due); err != nil {
			return 0, err
		}
	}
	c.accept(due, stamp)
	return publisher, nil
}

func (c *Checker) accept(due *uint64, stamp uint64) {
	*due = stamp&lowMask + c.stride
	c.count++
	c.digest += mix(stamp)
}

func (c *Checker) intact(stamp uint64, body []byte) bool {
	from, to := StampSize, len(body)
	if len(body) >= TimedSize {
		from = TimedSize
		if word := binary.LittleEndian.Uint64(body[StampSize:]); word != timeWord(stamp, word) {
			return false
		}
	}
	if len(body) >= TimedSize+TailSize {
		to -= TailSize
		if binary.LittleEndian.Uint64(body[to:]) != ^stamp {
			return false
		}
	}
	return bytes.Equal(body[from:to], c.plan.Pattern[from:to])
}

// checkJump judges a message that is not the one due.
func (c *Checker) checkJump(subscription, publisher int, n, due uint64) error {
	switch {
	case n%uint64(c.plan.Routes) != uint64(c.routes[subscription]):
		return fmt.Errorf("misrouted message: message %d of publisher %d was sent to another queue", n, publisher)
	case n > due && c.plan.Shared:
		return nil
	case n > due:
		return fmt.Errorf("lost or reordered message: message %d of publisher %d came when %d was due", n, publisher, due)
	case c.plan.Shared:
		return fmt.Errorf("duplicate or reordered message: message %d of publisher %d came after %d", n, publisher, due-c.stride)
	default:
		return fmt.Errorf("duplicate message: message %d of publisher %d came again when %d was due", n, publisher, due)
	}
}

// checkShort checks a body too short for a stamp, which needs one publisher, one priority and no sharing.
func (c *Checker) checkShort(subscription int, body []byte) error {
	due := &c.due[subscription]
	var want [StampSize]byte
	Stamp(want[:len(body)], 0, *due, 0)
	if !bytes.Equal(body, want[:len(body)]) {
		return fmt.Errorf("lost, duplicate, reordered or damaged message: another came when %d was due", *due)
	}
	c.accept(due, *due)
	return nil
}

// Complete checks that the consumers together received exactly what was sent,
// given how many messages each publisher sent.
func Complete(plan Plan, checkers []*Checker, sent []uint64) error {
	var count, digest, wantCount, wantDigest uint64
	for _, c := range checkers {
		count += c.count
		digest += c.digest
	}
	copies := uint64(plan.Fanout)
	for publisher, total := range sent {
		wantCount += total * copies
		for n := range total {
			wantDigest += mix(stampOf(publisher, n)) * copies
		}
	}
	switch {
	case count < wantCount:
		return fmt.Errorf("lost messages: %d of %d arrived", count, wantCount)
	case count > wantCount:
		return fmt.Errorf("duplicate messages: %d arrived instead of %d", count, wantCount)
	case digest != wantDigest:
		return errors.New("some messages were lost and as many others duplicated")
	}
	return nil
}
