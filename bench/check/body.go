// Package check makes the bodies that a load publishes, and proves from them
// that every message arrived once, in order and intact.
//
// A body is a fixed binary pattern with as many of these written over it as fit:
//
//	first 8 bytes   the stamp: the publisher and the message's number
//	next 8 bytes    the time of sending, and a checksum of that and the stamp
//	last 8 bytes    the stamp inverted, which shows up a body spliced from two
package check

import (
	"encoding/binary"
	"math/rand/v2"
	"time"
)

const (
	// StampSize is the smallest body that says which message it is. A smaller one
	// holds the low bytes of its number, to compare with the one that is due.
	StampSize = 8
	// TailSize is how many bytes at the end of a body differ between messages.
	TailSize = 8
	// TimedSize is the smallest body that holds its time of sending.
	TimedSize = 16
	// MaxPublishers is how many publishers a stamp can tell apart.
	MaxPublishers = 1 << (64 - lowBits)

	// The number and the time each fill the low bits of their word.
	lowBits = 48
	lowMask = 1<<lowBits - 1
)

// Pattern returns the unstamped body of the given size. It is the same in every
// process, and does not repeat, so that a misplaced piece cannot pass.
func Pattern(size int) []byte {
	body := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body) // It cannot fail.
	return body
}

// Stamp turns a copy of the pattern into a publisher's message n. It touches only
// the first TimedSize and last TailSize bytes, so framing may lie between them.
func Stamp(body []byte, publisher int, n uint64, sentAt time.Duration) {
	stamp := stampOf(publisher, n)
	if len(body) < StampSize {
		for i := range body {
			body[i] = byte(stamp >> (8 * i))
		}
		return
	}
	binary.LittleEndian.PutUint64(body, stamp)
	if len(body) >= TimedSize {
		binary.LittleEndian.PutUint64(body[StampSize:], timeWord(stamp, uint64(sentAt)))
	}
	if len(body) >= TimedSize+TailSize {
		binary.LittleEndian.PutUint64(body[len(body)-TailSize:], ^stamp)
	}
}

// Age returns how long before now a body of at least TimedSize bytes was sent.
func Age(body []byte, now time.Duration) time.Duration {
	return time.Duration((uint64(now) - binary.LittleEndian.Uint64(body[StampSize:])) & lowMask)
}

func stampOf(publisher int, n uint64) uint64 { return uint64(publisher)<<lowBits | n }

func timeWord(stamp, sentAt uint64) uint64 {
	sentAt &= lowMask
	return mix(stamp^sentAt<<16)&^lowMask | sentAt
}

// mix scrambles x, so that sums over different sets of stamps differ.
func mix(x uint64) uint64 {
	const odd = 0x9E3779B97F4A7C15
	x = (x + 1) * odd
	return (x ^ x>>32) * odd
}
