package core

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"sync"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// requestRules say how many keys a vhost remembers, and for how long.
var requestRules = &rules{dedupeWindow: 250_000, dedupeTTL: 24 * 60 * 60 * 1000}

// Request is a transaction that a client may repeat, and wants carried out once.
type Request struct {
	// Key is the client's name for it, among those of its user.
	Key string
	// Digest stands for its contents, and Answer is what the client is told.
	Digest [sha256.Size]byte
	Answer []byte

	hash dedupeKey
}

// requests are a vhost's recent ones. Their digests and answers are on disk only.
type requests struct {
	// mu is held from looking a key up to recording it, and comes before all other locks.
	mu sync.Mutex
	*dedupeWindow
	changedAt journal.Ticket
}

// Recall returns the answer to a request that was made before, once that is safe, or else nil.
func (c *Client) Recall(r *Request) (earlier []byte, err error) {
	return c.recallOr(r, func() error { return nil })
}

// CommitOnce is Commit, which stores the request with its messages. If the request has
// been made before, it is Recall.
func (c *Client) CommitOnce(tx *Transaction, r *Request) (earlier []byte, err error) {
	return c.recallOr(r, func() error { return c.commit(tx, nil, r) })
}

func (c *Client) recallOr(r *Request, first func() error) (earlier []byte, err error) {
	sum := sha256.Sum256(message.Table{}.AppendString(string(c.user.ID()), r.Key))
	r.hash = dedupeKey(sum[:])
	all := &c.vhost.requests
	all.mu.Lock()
	if !all.has(r.hash, true, clock()) {
		defer all.mu.Unlock()
		return nil, first()
	}
	seq, written := all.latest[r.hash].seq, all.changedAt
	all.mu.Unlock()
	items, err := c.broker.read(written, all.lane, seq, seq+1, 1)
	if len(items) == 0 {
		return nil, refuse(Unavailable, "the request with that idempotency key cannot be read: %v", cmp.Or(err, errMissing))
	}
	answer, same := bytes.CutPrefix(items[0].Message.Body()[len(r.hash):], r.Digest[:])
	if !same {
		return nil, refuse(Reused, "the idempotency key %.80q was used for another request", r.Key)
	}
	return answer, nil
}

func (all *requests) record(w *journal.Writer, r *Request, now int64) {
	all.add(r.hash, append(r.Digest[:], r.Answer...), true, now, w)
	all.eraseForgotten(w)
	all.changedAt = w.Ticket()
}
