package core

import (
	"math"
	"slices"

	"github.com/warrenmq/warren/core/message"
)

const (
	maxPriority = 255
	// MaxTTL is the longest time to live: ten years of milliseconds, as in RabbitMQ.
	MaxTTL = 315_360_000_000
	// defaultDedupeWindow is how many keys a deduplicating queue remembers.
	defaultDedupeWindow = 100_000
	maxDedupeWindow     = 10_000_000
)

// A queue's type is only a name, which policies can go by.
const (
	typeArgument = "x-queue-type"
	classicType  = "classic"
	quorumType   = "quorum"
)

// rules are what a queue's arguments and policies mean. They never change.
// Times are in milliseconds, and a
// limit that was not set is none.
type rules struct {
	policies Policies

	messageTTL, expires int64
	maxLength, maxBytes int64
	// refusing makes a full queue turn new messages away instead of dropping old
	// ones. deadLettersRefused also dead-letters them.
	refusing, deadLettersRefused bool

	deadLetters        bool
	deadLetterExchange string
	rekeys             bool
	deadLetterKey      string
	// atLeastOnce keeps a dead letter until some queue has it.
	atLeastOnce bool

	maxPriority     int
	singleActive    bool
	consumerTimeout int64

	deliveryLimit            int64
	retryFailed, retryReturn bool
	retryMin, retryMax       int64

	deduplicates            bool
	dedupeWindow, dedupeTTL int64
}

// comparedArguments must be the same in every declaration of a queue.
var comparedArguments = []string{
	"x-expires", "x-message-ttl", "x-dead-letter-exchange", "x-dead-letter-routing-key", "x-dead-letter-strategy",
	"x-max-length", "x-max-length-bytes", "x-max-priority", "x-overflow", "x-single-active-consumer", "x-delivery-limit",
	"x-delayed-retry-type", "x-delayed-retry-min", "x-delayed-retry-max", "x-message-deduplication",
}

// IsQueueArgument tells a queue's argument from a message's header, where a protocol mixes them.
func IsQueueArgument(name string) bool {
	return slices.Contains(comparedArguments, name) ||
		slices.Contains([]string{typeArgument, timeoutArgument, "x-cache-size", "x-cache-ttl"}, name)
}

// plainRules are shared by the queues without arguments.
var plainRules = readRules(&arguments{})

// parseRules ignores arguments that it does not know, as RabbitMQ does.
func parseRules(subject string, table message.Table) (*rules, error) {
	if len(table) == 0 {
		return plainRules, nil
	}
	a := arguments{table: table, subject: subject}
	r := readRules(&a)
	return r, a.err
}

func readRules(a *arguments) *rules {
	if kind, _ := a.name(typeArgument); kind == "stream" {
		a.fail(typeArgument, "Warren has no streams: use a 'classic' or 'quorum' queue")
	}
	a.choice(typeArgument, classicType, quorumType, "undefined")
	overflow := a.choice("x-overflow", "drop-head", "reject-publish", "reject-publish-dlx")
	r := &rules{
		messageTTL: a.number("x-message-ttl", 0, MaxTTL, none), expires: a.number("x-expires", 1, MaxTTL, none),
		maxLength: a.atLeast("x-max-length", 0), maxBytes: a.atLeast("x-max-length-bytes", 0),
		refusing: overflow != "drop-head", deadLettersRefused: overflow == "reject-publish-dlx",
		atLeastOnce:  a.choice("x-dead-letter-strategy", "at-most-once", "at-least-once") == "at-least-once",
		singleActive: a.flag("x-single-active-consumer"), consumerTimeout: a.atLeast(timeoutArgument, 0),
		deliveryLimit: max(a.atLeast("x-delivery-limit", math.MinInt64), none),
		deduplicates:  a.flag("x-message-deduplication"),
		dedupeWindow:  a.number("x-cache-size", 1, maxDedupeWindow, defaultDedupeWindow), dedupeTTL: a.atLeast("x-cache-ttl", 1),
	}
	r.deadLetterExchange, r.deadLetters = a.exchange("x-dead-letter-exchange")
	if r.deadLetterKey, r.rekeys = a.name("x-dead-letter-routing-key"); r.rekeys && !r.deadLetters {
		a.fail("x-dead-letter-routing-key", "routing_key_but_no_dlx_defined")
	}
	if highest := a.number("x-max-priority", 0, maxPriority, none); highest != none {
		r.maxPriority = int(max(highest, 1)) // RabbitMQ takes 0 for 1
	}
	r.readRetry(a)
	return r
}

func (r *rules) readRetry(a *arguments) {
	when := a.choice("x-delayed-retry-type", "disabled", "all", "failed", "returned")
	r.retryFailed, r.retryReturn = when == "all" || when == "failed", when == "all" || when == "returned"
	r.retryMin = a.atLeast("x-delayed-retry-min", 1)
	r.retryMax = a.number("x-delayed-retry-max", r.retryMin, math.MaxInt64, r.retryMin)
	if r.retries() && r.retryMin == none {
		a.fail("x-delayed-retry-type", "it needs x-delayed-retry-min")
	}
}

func (r *rules) retries() bool { return r.retryFailed || r.retryReturn }

// retryDelay grows by retryMin with each delivery.
func (r *rules) retryDelay(deliveries uint32) int64 {
	if int64(deliveries) > r.retryMax/r.retryMin {
		return r.retryMax
	}
	return int64(deliveries) * r.retryMin
}

// exceeded reports whether that many ready messages and bytes are too many.
func (r *rules) exceeded(messages int, bytes int64) bool {
	return r.maxLength != none && int64(messages) > r.maxLength || r.maxBytes != none && bytes > r.maxBytes
}
