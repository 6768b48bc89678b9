package core

// Drop is a reason for which a message left without being consumed.
type Drop int

// The reasons for a drop. A message that is dead-lettered is not counted.
const (
	// Unroutable messages matched no queue.
	Unroutable Drop = iota
	// Rejected messages were refused by a consumer, and not requeued.
	Rejected
	// Expired messages outlived their time to live.
	Expired
	// Overflowed messages did not fit within their queue's limits.
	Overflowed
	// Undeliverable messages came back more often than their queue allows.
	Undeliverable
	// Duplicate messages had a key that their queue had seen.
	Duplicate
	// Inexpressible messages could not be put into their consumer's protocol.
	Inexpressible
	// Unsent messages were transient, and on their way to a consumer that does not
	// acknowledge when its connection failed.
	Unsent
	// Stalled messages were for a subscriber at QoS 0 that had fallen too far behind.
	Stalled
	// Withheld messages matched a subscription whose user may not read them.
	Withheld
	// Unsubscribed messages were waiting for a subscription that has since been ended.
	Unsubscribed
	dropReasons
	// retrying is no drop: the message leaves its queue only for a while.
	retrying
)

// String returns the reason as x-death names it.
func (d Drop) String() string {
	return [dropReasons]string{
		"unroutable", "rejected", "expired", "maxlen", "delivery_limit", "duplicate", "inexpressible", "unsent", "stalled",
		"withheld", "unsubscribed",
	}[d]
}

// CountDrop records that n messages were let go.
func (b *Broker) CountDrop(reason Drop, n int) { b.drops[reason].Add(uint64(n)) }

// Drops returns how many messages were let go since the start, by reason.
func (b *Broker) Drops() (counts [dropReasons]uint64) {
	for reason := range counts {
		counts[reason] = b.drops[reason].Load()
	}
	return counts
}
