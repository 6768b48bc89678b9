package core

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

// QueueSpec declares a queue.
type QueueSpec struct {
	// Name is chosen by the broker if it is empty.
	Name string
	// Prefix starts a name that the broker chooses, in place of "amq.gen-".
	Prefix  string
	Durable bool
	// Exclusive keeps other clients from using it, and deletes it when its own
	// client closes. It is never stored.
	Exclusive bool
	// AutoDelete deletes it when its last consumer goes.
	AutoDelete bool
	Arguments  message.Table
	// Private marks an exclusive queue that the broker makes and names for its client, who
	// needs no permission on it.
	Private bool

	role role
}

// DeleteConditions keep DeleteQueue from deleting a queue that is in use.
type DeleteConditions struct {
	IfUnused, IfEmpty      bool
	ifAbandoned, ifSettled bool
}

// findQueue tells a client without the permission nothing of whether the queue exists.
func (v *VHost) findQueue(c *Client, verb access.Verb, name string) (*Queue, error) {
	q := v.queues[name]
	return q, cmp.Or(c.checkQueue(verb, name, q), v.checkUsable(c, name, q))
}

func (v *VHost) checkUsable(c *Client, name string, q *Queue) error {
	if q == nil {
		return v.noQueue(name)
	}
	return q.checkAccess(c)
}

func (v *VHost) noQueue(name string) error {
	return refuse(NotFound, "no %s", v.describe("queue", name))
}

func (q *Queue) checkAccess(c *Client) error {
	if q.owner != nil && q.owner != c {
		return q.locked()
	}
	return nil
}

func (q *Queue) locked() error {
	return refuse(Locked, "cannot obtain exclusive access to locked %v. It could be originally declared on another "+
		"connection or the exclusive property value does not match that of the original declaration.", q)
}

// Queue looks a queue up. What the client published before is in it by then.
// That counts as a use of it.
func (c *Client) Queue(name string) (*Queue, error) {
	c.Flush()
	c.vhost.mu.RLock()
	defer c.vhost.mu.RUnlock()
	q := c.vhost.queues[name]
	if err := cmp.Or(c.checkSight(name, q), c.vhost.checkUsable(c, name, q)); err != nil {
		return nil, err
	}
	q.lockAndTouch()
	return q, nil
}

// DeclareQueue creates a queue, or checks that the one that exists is alike.
func (c *Client) DeclareQueue(spec QueueSpec) (*Queue, error) {
	return c.declareQueue(spec, func(q *Queue) error {
		return cmp.Or(c.checkQueue(access.Configure, spec.Name, q), q.checkAccess(c), q.checkAlike(spec))
	})
}

// EnsureQueue creates a queue, or takes the one that exists if it has the
// arguments that are asked for, whatever else it has.
func (c *Client) EnsureQueue(spec QueueSpec) (*Queue, error) {
	return c.declareQueue(spec, func(q *Queue) error {
		asked := slices.DeleteFunc(slices.Clone(comparedArguments), func(name string) bool { return !spec.Arguments.Get(name).Present() })
		return cmp.Or(c.checkSight(spec.Name, q), q.checkAccess(c), checkSameArguments(q.String(), spec.Arguments, q.spec.Arguments, asked...))
	})
}

func (c *Client) declareQueue(spec QueueSpec, checkExisting func(*Queue) error) (q *Queue, err error) {
	rules, err := parseRules(c.vhost.describe("queue", spec.Name), spec.Arguments)
	if err != nil {
		return nil, err
	}
	err = c.alter(func(ch *change) (err error) {
		if q = ch.queues[spec.Name]; q != nil {
			ch.durable, err = q.stored, checkExisting(q)
		} else if err = ch.checkNewQueue(&spec, rules); err == nil {
			q, err = ch.createQueue(spec, rules)
		}
		if err == nil {
			q.lockAndTouch()
			c.broker.Emit(QueueDeclared, nil)
		}
		return err
	})
	return q, err
}

// checkNewQueue names the queue, if that is left to the broker.
func (ch *change) checkNewQueue(spec *QueueSpec, r *rules) error {
	c, err := ch.client, checkNewName("queue", spec.Name)
	if spec.Name == "" {
		spec.Name = cmp.Or(spec.Prefix, reservedPrefix+"gen-") + rand.Text()
	}
	if !spec.Private {
		err = cmp.Or(c.check(access.Configure, "queue", spec.Name), err)
	}
	if !r.deadLetters || err != nil {
		return err
	}
	var key []byte
	if r.rekeys {
		key = append([]byte{}, r.deadLetterKey...)
	}
	if !spec.Private {
		err = c.check(access.Read, "queue", spec.Name)
	}
	return cmp.Or(err, c.checkForwarding(r.deadLetterExchange, key))
}

func (ch *change) createQueue(spec QueueSpec, r *rules) (*Queue, error) {
	if err := checkLimit(len(ch.queues), ch.broker.limits.Queues, ch.VHost, "queues"); err != nil {
		return nil, err
	}
	settings := ch.Settings()
	if settings.Limits.Reached(access.MaxQueues, len(ch.queues)) {
		return nil, refuse(Full, "cannot declare queue '%s': queue limit in %v (%d) is reached", spec.Name, ch.VHost, settings.Limits[access.MaxQueues])
	}
	couldBeQuorum := spec.Durable && !spec.Exclusive && !spec.AutoDelete && spec.role == roleNone
	if settings.DefaultQueueType == quorumType && couldBeQuorum && !spec.Arguments.Get(typeArgument).Present() {
		spec.Arguments = spec.Arguments.Without().AppendString(typeArgument, quorumType)
	}
	q := newQueue(ch.VHost, ch.broker.newSerial(), spec, r)
	ch.queues[spec.Name] = q
	q.obeyPolicies()
	if spec.Exclusive {
		q.owner = ch.client
		q.owner.owned.add(q, placeInOwner)
	}
	ch.emit(QueueCreated, q.headers)
	if q.stored {
		ch.define(q.definition())
		ch.define(ch.broker.lastSerialDefinition())
	}
	return q, nil
}

func (q *Queue) checkAlike(spec QueueSpec) error {
	switch {
	case spec.Exclusive != q.spec.Exclusive:
		return q.locked()
	case spec.Durable != q.spec.Durable && !spec.Exclusive:
		return inequivalent(q.String(), "durable", spec.Durable, q.spec.Durable)
	case spec.AutoDelete != q.spec.AutoDelete:
		return inequivalent(q.String(), "auto_delete", spec.AutoDelete, q.spec.AutoDelete)
	}
	return checkSameArguments(q.String(), spec.Arguments, q.spec.Arguments, comparedArguments...)
}

// DeleteQueue deletes a queue, and returns how many messages were ready in it.
// A missing one is no error.
func (c *Client) DeleteQueue(name string, conditions DeleteConditions) (messages int, err error) {
	err = c.alter(func(ch *change) error {
		q, err := ch.findQueue(c, access.Configure, name)
		if IsNotFound(err) {
			ch.durable = true
			return nil
		} else if err != nil {
			return err
		}
		messages, err = ch.deleteQueue(q, conditions)
		return err
	})
	return messages, err
}

// discard deletes a queue that has outlived its use, unless it is used again first.
func (c *Client) discard(q *Queue, conditions DeleteConditions) {
	_ = c.alter(func(ch *change) (err error) {
		if ch.queues[q.spec.Name] == q {
			_, err = ch.deleteQueue(q, conditions)
		}
		return err
	})
}

func (ch *change) deleteQueue(q *Queue, conditions DeleteConditions) (messages int, err error) {
	if messages, err = q.end(ch.write(), conditions); err != nil {
		return 0, err
	}
	delete(ch.queues, q.spec.Name)
	ch.unbindAll(destination{queue: q})
	ch.emit(QueueDeleted, named(q.spec.Name))
	if q.inbox != nil {
		ch.closeInbox(q)
	}
	if q.owner != nil {
		q.owner.owned.remove(q, placeInOwner)
	}
	if q.stored {
		ch.undefine(q.definition())
	}
	return messages, nil
}

// Purge drops a queue's ready messages, and returns how many there were.
func (c *Client) Purge(name string) (messages int, err error) {
	err = c.alter(func(ch *change) error {
		q, err := ch.findQueue(c, access.Read, name)
		if err != nil {
			return err
		}
		messages = q.purge(ch.write())
		if q.stored {
			ch.noteDurable()
		}
		return nil
	})
	return messages, err
}
