package bench

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/warrenmq/warren/bench/check"
	"github.com/warrenmq/warren/bench/client"
)

const (
	// batchBytes is the most to write at once, unless one message is larger.
	batchBytes = 256 * kib
	// timerSlack is how late a timer may fire without the broker being to blame.
	timerSlack = 2 * time.Millisecond
)

// publisher sends one connection's messages, as copies of a template patched in place.
type publisher struct {
	Load
	index    int
	conn     client.Publisher
	window   *window
	confirms confirms
	backlog  *backlog

	template       client.Template
	batch          []byte // the template's Begin, then room for capacity copies and its Commit
	capacity       uint64
	route, binding span
}

func newPublisher(t topology, index int, conn client.Publisher, w *window, b *backlog) *publisher {
	p := &publisher{Load: t.Load, index: index, conn: conn, window: w, backlog: b, template: conn.Template()}
	_, p.route, p.binding = t.firstKey()
	copies := max(1, min(t.Window, batchBytes/len(p.template.Frame)))
	if t.Transactions {
		copies = t.Window
	}
	p.batch, p.capacity = slices.Concat(p.template.Begin, bytes.Repeat(p.template.Frame, copies), p.template.Commit), uint64(copies)
	p.confirms.window = w
	if p.template.Confirmed {
		p.confirms.sentAt = make([]time.Duration, t.Window)
		w.maxUnconfirmed = uint64(p.template.MaxUnconfirmed)
		w.confirming.Store(true)
	}
	return p
}

// publish sends until the quota or the duration is used up.
func (p *publisher) publish(ctx context.Context, start time.Duration) error {
	defer p.backlog.release()
	quota, hasRoom := p.quota(p.index), p.window.hasRoom
	if p.Transactions {
		hasRoom = func() bool { return p.window.room() >= p.capacity && p.window.confirmed.Load() == p.window.sent.Load() }
	}
	for sent := uint64(0); sent < quota; {
		if err := p.window.opened.await(ctx, hasRoom); err != nil {
			return err
		}
		now := sinceStart()
		if p.Count == 0 && now-start >= p.Duration && sent > 0 {
			break
		}
		count := min(p.window.room(), p.capacity, quota-sent)
		if p.Rate > 0 {
			due := start + p.dueAfter(sent)
			if due > now {
				if err := sleep(ctx, due-now); err != nil {
					return err
				}
				now = sinceStart()
			}
			count = min(count, 1+uint64((now-due).Seconds()*float64(p.Rate)/float64(p.Publishers)))
			// A broker that holds up the schedule is charged for the wait.
			now = min(now, due+timerSlack)
		}
		frames := p.patch(sent, count, now)
		sent += count
		p.window.sent.Store(sent)
		p.backlog.grew()
		if err := p.conn.Send(frames); err != nil {
			return err
		}
	}
	return nil
}

// dueAfter returns when message n is due at a fixed rate. The publishers take turns.
func (p *publisher) dueAfter(n uint64) time.Duration {
	turn := float64(n)*float64(p.Publishers) + float64(p.index)
	return time.Duration(turn / float64(p.Rate) * float64(time.Second))
}

// patch turns the start of the batch into count messages, numbered from first.
func (p *publisher) patch(first, count uint64, now time.Duration) []byte {
	t, end := &p.template, len(p.template.Begin)
	for n := first; n < first+count; n++ {
		frame := p.batch[end : end+len(t.Frame)]
		end += len(frame)
		check.Stamp(frame[t.BodyAt:t.BodyEnd], p.index, n, now)
		if p.Queues > 1 {
			client.PutDigits(frame[t.KeyAt:][p.route.from:p.route.to], n%uint64(p.Queues))
		}
		if p.Bindings > 1 {
			client.PutDigits(frame[t.KeyAt:][p.binding.from:p.binding.to], n%uint64(p.Bindings))
		}
		if t.Number != nil {
			t.Number(frame, n)
		}
		if t.Confirmed {
			*p.confirms.slot(n) = now
		}
	}
	// Only the last transaction can be short, so no copy that this overwrites is needed again.
	return append(p.batch[:end], t.Commit...)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
