package core

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

// A look at a lane returns about so much.
const (
	lookMessages = 1024
	lookBytes    = 1 << 20
)

// Page asks for a part of a list of messages. One that has some 8 MiB ends early.
type Page struct {
	// After is the ID of the message that comes before it, which may have gone since.
	After string
	Limit int
	// BodyLimit is how much of each body is wanted.
	BodyLimit int
}

// Glimpse is a message that stays where it is.
type Glimpse struct {
	ID string
	// Message has its body cut to the page's limit.
	Message  *message.Message
	BodySize int
	// Held says that a consumer has it, and Redelivered that one may have had it.
	Held, Redelivered bool
	// Returns counts how often it has come back.
	Returns uint32
}

func (p *Page) glimpse(id string, m *message.Message) Glimpse {
	g := Glimpse{ID: id, Message: m, BodySize: len(m.Body())}
	if g.BodySize > p.BodyLimit {
		g.Message = message.New(new(m.Envelope()), m.Body()[:p.BodyLimit])
	}
	return g
}

// filling is a page in the making.
type filling struct {
	Page
	found []Glimpse
	size  int
	// more says that a message did not fit.
	more bool
}

func (f *filling) add(g Glimpse) (fitted bool) {
	if f.more = len(f.found) >= f.Limit || f.size >= fetchBytes; !f.more {
		f.found, f.size = append(f.found, g), f.size+g.Message.Size()
	}
	return !f.more
}

// messageID has the time too, since a position can be used again: after a restart,
// or by a queue of the same name.
type messageID struct {
	lane int
	seq  uint64
	time int64
}

const messageIDFormat = "%d-%d-%d"

func (id messageID) String() string { return fmt.Sprintf(messageIDFormat, id.lane, id.seq, id.time) }

func parseMessageID(text string) (id messageID, err error) {
	if _, err := fmt.Sscanf(text, messageIDFormat, &id.lane, &id.seq, &id.time); err != nil || id.String() != text || id.lane < 0 {
		return id, notAnID(text)
	}
	return id, nil
}

func notAnID(text string) error { return refuse(Conflict, "%.80q is not the id of a message", text) }

// Browse returns a queue's messages in the order of their delivery, with those that
// consumers hold, and reports whether more follow. It changes nothing.
func (c *Client) Browse(queue string, page Page) (found []Glimpse, more bool, err error) {
	q, err := c.readable(queue)
	if err != nil {
		return nil, false, err
	}
	index, from := len(q.lanes)-1, uint64(0)
	if page.After != "" {
		after, err := parseMessageID(page.After)
		if err != nil {
			return nil, false, err
		}
		index, from = min(after.lane, index), after.seq+1
	}
	f := filling{Page: page}
	for ; index >= 0 && !f.more && err == nil; index, from = index-1, 0 {
		err = q.scan(index, from, func(s *sight) bool {
			g := page.glimpse(s.id(index).String(), s.message)
			g.Held, g.Redelivered, g.Returns = s.held, s.sent, s.returns
			return f.add(g)
		})
	}
	return f.found, f.more, err
}

func (c *Client) readable(queue string) (*Queue, error) {
	c.Flush()
	c.vhost.mu.RLock()
	defer c.vhost.mu.RUnlock()
	return c.vhost.findQueue(c, access.Read, queue)
}

// sight is a copy of an entry, with its message.
type sight struct {
	entry
	held, sent bool
	returns    uint32
}

func (s *sight) id(lane int) messageID { return messageID{lane, s.seq, s.message.Time()} }

// scan visits a lane's messages from a position on, until visit returns false.
func (q *Queue) scan(index int, from uint64, visit func(*sight) bool) (err error) {
	for from != math.MaxUint64 && err == nil {
		var sights []sight
		sights, from, err = q.look(index, from, lookMessages)
		for i := range sights {
			if !visit(&sights[i]) {
				return nil
			}
		}
	}
	return err
}

// look returns the next few messages of a lane, which may be none, and where to go on,
// which is the greatest position at the end.
func (q *Queue) look(index int, from uint64, most int) (sights []sight, next uint64, err error) {
	l := &q.lanes[index]
	q.mu.Lock()
	paged, sentBelow := l.paged, l.sentBelow
	sights = l.residentFrom(from, most)
	q.mu.Unlock()

	b := q.vhost.broker
	if from = max(from, paged.from); paged.count > 0 && from < paged.to && (len(sights) == 0 || sights[0].seq >= paged.to) {
		items, err := b.read(paged.ticket, l.id, from, paged.to, min(lookBytes, most*lookBytes/lookMessages))
		sights, next = nil, paged.to
		q.mu.Lock()
		defer q.mu.Unlock()
		for _, item := range items {
			sights, next = append(sights, sight{entry: entryOf(item), sent: item.Seq < sentBelow, returns: l.returns[item.Seq]}), item.Seq+1
		}
		return sights, next, q.unreadable(err)
	}
	if len(sights) == 0 {
		return nil, math.MaxUint64, nil
	}
	found, size := sights[:0], 0
	for _, s := range sights {
		if next = s.seq + 1; s.message == nil {
			items, err := b.read(paged.ticket, l.id, s.seq, next, 1)
			if err != nil {
				return found, next, q.unreadable(err)
			} else if len(items) == 0 {
				continue // it has just been settled
			}
			s.message = items[0].Message
		}
		if found, size = append(found, s), size+s.message.Size(); size >= lookBytes {
			break
		}
	}
	return found, next, nil
}

func (q *Queue) unreadable(err error) error {
	if err == nil {
		return nil
	}
	return refuse(Unavailable, "a message of %v cannot be read: %v", q, err)
}

// residentFrom returns entries from the first of taken, head and tail that has any from that position on.
func (l *lane) residentFrom(from uint64, most int) (sights []sight) {
	see := func(e *entry, held bool) (room bool) {
		sights = append(sights, sight{*e, held, !held && e.seq < l.sentBelow || l.returns[e.seq] > 0, l.returns[e.seq]})
		return len(sights) < most
	}
	slices.Sort(l.requeued) // which is still a heap
	for seq, e := range l.taken.From(from) {
		if _, requeued := slices.BinarySearch(l.requeued, seq); !see(e, !requeued) {
			break
		}
	}
	for _, entries := range [][]entry{l.head.Items(), l.tail.Items()} {
		if len(sights) > 0 {
			break
		}
		for i := searchEntries(entries, from); i < len(entries) && see(&entries[i], false); {
			i++
		}
	}
	return sights
}

func searchEntries(entries []entry, from uint64) int {
	return sort.Search(len(entries), func(i int) bool { return entries[i].seq >= from })
}
