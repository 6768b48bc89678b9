package core

// Drop is a reason for which a message was let go without being consumed.
type Drop int

// The reasons for a drop.
const (
	// Unroutable messages matched no queue.
	Unroutable Drop = iota
	// Rejected messages were refused by a consumer, and not requeued.
	Rejected
	// Inexpressible messages could not be put into their consumer's protocol.
	Inexpressible
	dropReasons
)

func (d Drop) String() string {
	return [dropReasons]string{"unroutable", "rejected", "inexpressible"}[d]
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
