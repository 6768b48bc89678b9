package core

import (
	"cmp"
	"context"
	"slices"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/internal/ordered"
)

// extraction takes ready messages from anywhere in a lane, in the commit that puts them
// elsewhere. Its maker has the queue's lockPaged, and the messages are safe.
type extraction struct {
	queue *Queue
	index int
	picks []pick
	*Progress
}

// pick is a message to take out, in order of position.
type pick struct {
	sight
	onward
}

// carryOut holds the journal, so that no queue is deleted or purged meanwhile.
func (x *extraction) carryOut(r *run, w *journal.Writer) {
	x.dropObstructed()
	q := x.queue
	q.mu.Lock()
	x.picks = q.extract(&q.lanes[x.index], x.picks, w)
	q.unlock()
	for _, p := range x.picks {
		if x.Done++; p.to != nil {
			p.as.Stamp(r.now)
			r.beginRoute()
			r.match(p.to, false)
			r.add(published{message: p.as, moved: true})
		}
	}
}

// dropObstructed leaves alone what its destination would lose, or lose another message for.
func (x *extraction) dropObstructed() {
	type addition struct {
		messages int
		bytes    int64
	}
	added := map[*Queue]addition{}
	x.picks = slices.DeleteFunc(x.picks, func(p pick) bool {
		if p.to == nil {
			return false
		}
		a := added[p.to]
		a.messages, a.bytes = a.messages+1, a.bytes+int64(p.bodySize)
		p.to.mu.Lock()
		defer p.to.mu.Unlock()
		switch to := p.to; {
		case to.deleted:
			x.leave(to.vhost.noQueue(to.spec.Name))
		case to != x.queue && to.rules.exceeded(to.ready+a.messages, to.readyBytes+a.bytes):
			x.leave(refuse(Full, "%v is full", to))
		default:
			added[to] = a
			return false
		}
		return true
	})
}

// extract returns the picks that were still ready.
func (q *Queue) extract(l *lane, picks []pick, w *journal.Writer) []pick {
	slices.Sort(l.requeued)
	var requeued, head, tail []uint64
	picks = slices.DeleteFunc(picks, func(p pick) bool {
		var e entry
		if _, found := slices.BinarySearch(l.requeued, p.seq); found {
			e, _ = l.taken.Remove(p.seq)
			requeued = append(requeued, p.seq)
		} else if e, found = findEntry(l.head.Items(), p.seq); found {
			head = append(head, p.seq)
		} else if e, found = findEntry(l.tail.Items(), p.seq); found {
			tail = append(tail, p.seq)
		} else if l.paged.count > 0 && l.paged.from <= p.seq && p.seq < l.paged.to {
			// It may have been paged out since it was seen.
			e = entry{seq: p.seq, bodySize: p.bodySize, disk: cmp.Or(p.disk, spilledOnDisk)}
			l.paged.count--
		} else {
			return true
		}
		q.ready--
		q.stir()
		q.readyBytes -= int64(e.bodySize)
		q.forget(e.message)
		record := l.depart(e)
		record.write(w)
		return false
	})
	l.requeued = slices.DeleteFunc(l.requeued, func(seq uint64) bool { _, found := slices.BinarySearch(requeued, seq); return found })
	removeEntries(&l.head, head)
	removeEntries(&l.tail, tail)
	// No read may find in the store what has just left.
	l.deadline, l.paged.deadline, l.paged.ticket = 0, 0, w.Ticket()
	q.forgive()
	return picks
}

func findEntry(entries []entry, seq uint64) (e entry, found bool) {
	if i := searchEntries(entries, seq); i < len(entries) && entries[i].seq == seq {
		return entries[i], true
	}
	return e, false
}

// removeEntries closes the gaps from the front, since that is where most are.
func removeEntries(d *ordered.Deque[entry], seqs []uint64) {
	if len(seqs) == 0 {
		return
	}
	entries, gaps := d.Items(), 0
	for i := searchEntries(entries, seqs[len(seqs)-1]); i >= 0; i-- {
		if gaps < len(seqs) && entries[i].seq == seqs[len(seqs)-1-gaps] {
			gaps++
		} else {
			entries[i+gaps] = entries[i]
		}
	}
	d.Drop(gaps)
}

// sweep goes through a lane's ready messages with from <= seq < to, and takes out those
// that choose accepts, until the progress has reached its limit.
func (c *Client) sweep(ctx context.Context, q *Queue, index int, from, to uint64, p *Progress, choose func(*sight) (onward, bool)) (err error) {
	for from < to && p.Done < p.limit && err == nil {
		var sights []sight
		x := &extraction{queue: q, index: index, Progress: p}
		q.lockPaged()
		q.mu.Unlock()
		sights, from, err = q.look(index, from, int(min(to-from, lookMessages)))
		for i := range sights {
			if s := &sights[i]; len(x.picks) >= p.limit-p.Done {
				from = s.seq
				break
			} else if s.seq >= to || s.held || q.spec.role == roleInbox && s.sent && s.message.ExactlyOnce() {
				continue // a session must finish what it has begun
			} else if next, chosen := choose(s); chosen {
				x.picks = append(x.picks, pick{*s, next})
			}
		}
		if alarm := c.broker.Alarm(); alarm != nil && len(x.picks) > 0 && x.picks[0].to != nil {
			err = refuse(Unavailable, "the broker takes no messages for now: %s", alarm.Reason)
		} else if len(x.picks) > 0 {
			r := c.gather()
			r.extraction, r.stores = x, true
			c.Flush()
		}
		q.mu.Lock()
		q.unlockPaged()
		if err = cmp.Or(err, c.AwaitCredit(), ctx.Err()); p.report != nil {
			p.report(p)
		}
	}
	return err
}

// ends returns for each lane the position past its messages, once all of them are safe.
func (q *Queue) ends() ([]uint64, error) {
	q.measure()
	ends := make([]uint64, len(q.lanes))
	w := q.journal().Begin()
	q.mu.Lock()
	for i := range ends {
		ends[i] = q.lanes[i].nextSeq
	}
	q.mu.Unlock()
	return ends, q.vhost.broker.awaitSafe(w.End())
}
