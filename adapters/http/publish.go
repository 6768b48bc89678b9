package http

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/internal/pool"
)

const (
	idempotencyHeader = "Idempotency-Key"
	maxIdempotencyKey = 255
)

// outgoing is a message that is ready to be published.
type outgoing struct {
	*message.Message
	// createsQueue says that its key is a queue to create if need be.
	createsQueue bool
}

var durableQueue = core.QueueSpec{Durable: true}

// target is where a call sends its message.
type target struct {
	Queue      *string `json:"queue"`
	Topic      *string `json:"topic"`
	Exchange   *string `json:"exchange"`
	RoutingKey *string `json:"routing_key"`
}

func toQueue(r *request) target { return target{Queue: new(r.queueName())} }
func toTopic(r *request) target { return target{Topic: new(r.Param("*"))} }

func toExchange(r *request) target {
	return target{Exchange: new(r.Param("exchange")), RoutingKey: new(r.query.Get("routing_key"))}
}

func toRequester(r *request) target {
	return target{Exchange: new(""), RoutingKey: new(r.query.Get("to"))}
}

func (t *target) direct(e *message.Envelope) error {
	given := slices.DeleteFunc([]*string{t.Queue, t.Topic, t.Exchange}, func(name *string) bool { return name == nil })
	if len(given) != 1 || t.RoutingKey != nil && t.Exchange == nil {
		return refusal(http.StatusBadRequest, `give one of "queue", "topic" and "exchange", and "routing_key" only with the last`)
	}
	name := alias.Bytes(*given[0])
	switch {
	case t.Topic != nil:
		if e.Exchange, e.Key, e.KeyIsTopic = alias.Bytes(message.TopicExchange), name, true; !message.IsTopic(name) {
			return refusal(http.StatusBadRequest,
				"%.300q is not a topic: it must be 1 to %d bytes of UTF-8, without +, # or control characters", name, message.MaxKeySize)
		}
	case len(name) > core.MaxNameSize:
		return refusal(http.StatusBadRequest, "the name is %d bytes long, and the limit is %d", len(name), core.MaxNameSize)
	case t.Queue != nil:
		e.Key = name
	default:
		if e.Exchange, e.Key = name, alias.Bytes(*cmp.Or(t.RoutingKey, new(""))); len(e.Key) > message.MaxKeySize {
			return refusal(http.StatusBadRequest, "the routing key is %d bytes long, and the limit is %d", len(e.Key), message.MaxKeySize)
		}
	}
	if len(e.Exchange)+len(e.Key) == 0 {
		return refusal(http.StatusBadRequest, "the name of the queue, or the address to reply to, is empty")
	}
	return nil
}

// complete makes an envelope ready.
func (t *target) complete(e *message.Envelope) error {
	e.Retain = e.Retain || message.AsksToRetain(e.Properties.Headers())
	return t.direct(e)
}

// admit comes before the body is read.
func (s *Server) admit(r *request) error {
	if alarm := s.env.Broker.Alarm(); alarm != nil {
		r.Response().Header().Set(echo.HeaderRetryAfter, "5")
		return refusal(http.StatusServiceUnavailable, "the broker takes no messages for now: %s", alarm.Reason)
	}
	return nil
}

// readMessage makes a message of the request's headers and body.
func (s *Server) readMessage(r *request, to target, persistent bool) (outgoing, error) {
	persistent, persistentErr := r.flag("persistent", persistent)
	retain, retainErr := r.flag("retain", false)
	properties, propertiesErr := propertiesOf(r.Request().Header)
	if err := cmp.Or(persistentErr, retainErr, propertiesErr, s.admit(r)); err != nil {
		return outgoing{}, err
	}
	e := message.Envelope{Persistent: persistent, Retain: retain, Properties: properties}
	if err := to.complete(&e); err != nil {
		return outgoing{}, err
	}
	m, err := r.readInto(&e, s.env.MaxMessageSize)
	return outgoing{m, to.Queue != nil}, err
}

// readInto takes a body of a known size straight into its message, as it arrives.
func (r *request) readInto(e *message.Envelope, limit int) (*message.Message, error) {
	size := r.Request().ContentLength
	if size <= 0 || size > int64(limit) {
		body, err := r.readBody(limit)
		return message.New(e, body), err
	}
	var b message.Builder
	b.Begin(e, int(size))
	piece := pool.Bytes.Get(min(int(size), 64<<10))
	defer pool.Bytes.Put(piece)
	for {
		n, err := io.ReadFull(r.Request().Body, piece[:min(cap(piece), b.Missing())])
		if err != nil {
			return nil, refusal(http.StatusBadRequest, "cannot read the body: %v", err)
		}
		if m := b.Append(piece[:n]); m != nil {
			return m, nil
		}
	}
}

type published struct {
	// Routed is how many queues got the message, or all those of a batch.
	Routed   int         `json:"routed"`
	Messages []published `json:"messages,omitzero"`
}

func (s *Server) publish(to func(*request) target) func(*request) error {
	return func(r *request) error {
		m, err := s.readMessage(r, to(r), true)
		if err != nil {
			return err
		}
		if r.Request().Header[idempotencyHeader] != nil {
			return r.commit([]outgoing{m}, false)
		}
		routed, err := r.send(m, 1)
		if err := cmp.Or(err, r.client.Sync()); err != nil {
			return err
		}
		r.client.Meter().Add(core.Confirmed, 1)
		return r.JSON(http.StatusOK, published{Routed: routed})
	}
}

func (r *request) send(m outgoing, ref uint64) (routed int, err error) {
	if m.createsQueue {
		routed, err = 1, r.client.Send(m.Message, ref, durableQueue)
	} else {
		routed, err = r.client.Publish(m.Message, ref)
	}
	if refused := r.client.Refused(); len(refused) > 0 {
		err = refused[0].Err()
	}
	return routed, err
}

// commit publishes all of the messages or none, and once for each idempotency key.
func (r *request) commit(messages []outgoing, isBatch bool) error {
	once, err := r.identify(messages)
	if err != nil {
		return err
	}
	var tx core.Transaction
	var answer, earlier []byte
	if once != nil {
		// The first time may have succeeded, whatever has changed since.
		earlier, err = r.client.Recall(once)
	}
	if earlier == nil && err == nil {
		answer, err = r.gather(&tx, messages, isBatch)
	}
	switch {
	case earlier != nil || err != nil:
	case once != nil:
		once.Answer = answer
		earlier, err = r.client.CommitOnce(&tx, once)
	default:
		err = r.client.Commit(&tx, nil)
	}
	if err := cmp.Or(err, r.client.Sync()); err != nil {
		return err
	}
	if earlier != nil {
		answer = earlier
		r.Response().Header().Set("Idempotent-Replayed", "true")
	} else {
		// To the core a transaction has no confirms, but the answer is one.
		r.client.Meter().Add(core.PublishedForConfirm, len(messages))
		r.client.Meter().Add(core.Confirmed, len(messages))
	}
	return r.JSONBlob(http.StatusOK, answer)
}

func (r *request) gather(tx *core.Transaction, messages []outgoing, isBatch bool) (answer []byte, err error) {
	result := published{Messages: make([]published, len(messages))}
	blame := func(i int, err error) error {
		if isBatch {
			return inMessage(i, err)
		}
		return err
	}
	// A batch that is bound to be refused creates no queue.
	if slices.ContainsFunc(messages, func(m outgoing) bool { return m.createsQueue && !r.client.HasQueue(m.Key()) }) {
		for j, m := range messages {
			if err := r.client.CheckPublish(m.Message); err != nil {
				return nil, blame(j, err)
			}
		}
	}
	for i, m := range messages {
		if core.CheckTransacted(tx.Size(), m.Size()) != nil {
			err = refusal(http.StatusRequestEntityTooLarge, "the batch is too large for the number of queues that it reaches: split it")
		} else if m.createsQueue {
			err = r.client.Provide(m.Key(), durableQueue)
		}
		if err == nil {
			result.Messages[i].Routed, err = r.client.PublishIn(tx, m.Message)
		}
		if err != nil {
			return nil, blame(i, err)
		}
		result.Routed += result.Messages[i].Routed
	}
	if !isBatch {
		result.Messages = nil
	}
	answer, err = json.Marshal(result)
	return append(answer, '\n'), err
}

// identify returns nil for a request without an idempotency key.
func (r *request) identify(messages []outgoing) (*core.Request, error) {
	keys := r.Request().Header[idempotencyHeader]
	if keys == nil {
		return nil, nil
	}
	if len(keys) > 1 || keys[0] == "" || len(keys[0]) > maxIdempotencyKey {
		return nil, refusal(http.StatusBadRequest, "give one %s, of 1 to %d bytes", idempotencyHeader, maxIdempotencyKey)
	}
	sums := []byte(r.Path())
	for _, m := range messages {
		sum := sha256.Sum256(m.Encoded())
		sums = append(sums, sum[:]...)
	}
	return &core.Request{Key: keys[0], Digest: sha256.Sum256(sums)}, nil
}
