package core

import (
	"fmt"

	"github.com/warrenmq/warren/core/journal"
)

// recover rebuilds the model from its definitions. It reads no message: each
// queue starts with all of its backlog paged out.
func (b *Broker) recover() error {
	stored := map[byte][]fields{}
	err := b.store.Definitions(func(d journal.Definition) {
		stored[d.Key[0]] = append(stored[d.Key[0]], append(fields(d.Key[1:]), d.Value...))
	})
	if err != nil {
		return err
	}
	for _, f := range stored[kindLastLane] {
		b.lastLane.Store(uint64(f.lane()))
	}
	for _, f := range stored[kindUser] {
		user := f.user()
		b.users[user.name] = user
	}
	for _, f := range stored[kindVHost] {
		v := newVHost(b, f.text("vhost"))
		b.vhosts[v.name] = v
	}
	for _, f := range stored[kindExchange] {
		e := newExchange(b.vhosts[f.text("vhost")], f.exchangeSpec())
		e.vhost.exchanges[e.Name] = e
	}
	queues := b.recoverQueues(stored[kindQueue], stored[kindStop])
	for _, f := range stored[kindBinding] {
		q := queues[f.lane()]
		if _, err := q.vhost.exchanges[f.text("exchange")].attach(f.bindingID(q)); err != nil {
			return fmt.Errorf("recovering a binding of %v: %w", q, err)
		}
	}
	return nil
}

func (b *Broker) recoverQueues(definitions, cleanStop []fields) map[journal.Lane]*Queue {
	var sentBelow map[journal.Lane]uint64
	if len(cleanStop) > 0 {
		sentBelow = cleanStop[0].sentBelow()
	}
	queues := make(map[journal.Lane]*Queue, len(definitions))
	for _, f := range definitions {
		q := newQueue(b.vhosts[f.text("vhost")], f.lane(), f.queueSpec())
		backlog := b.store.Backlog(q.lane)
		q.nextSeq, q.sentBelow = backlog.Next, backlog.Next
		q.paged = pagedRange{to: backlog.Next, count: backlog.Count}
		if sentBelow != nil {
			q.sentBelow = min(sentBelow[q.lane], backlog.Next)
		}
		q.vhost.queues[q.spec.Name], queues[q.lane] = q, q
	}
	return queues
}
