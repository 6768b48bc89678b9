package stomp

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/address"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/protocols/stomp"
)

const subscriptionPrefix = "stomp-subscription-"

func destinationOf(f *stomp.Frame) (address.Address, error) {
	text, err := requireHeader(f, "destination")
	if err != nil {
		return address.Address{}, err
	}
	to, ok := address.Parse(text)
	switch {
	case !ok:
		return to, fmt.Errorf("invalid destination %.300q: use /queue/name, /amq/queue/name, /topic/key or "+
			"/exchange/name/key, with %%2F for a slash", text)
	case to.Kind == address.TempQueue:
		return to, fmt.Errorf("invalid destination %.300q: /temp-queue/ is only for 'reply-to'", text)
	}
	return to, nil
}

// queueFor finds or makes the queue that a SUBSCRIBE consumes. It reports whether the
// queue is the subscription's own.
func (c *connection) queueFor(f *stomp.Frame) (q *core.Queue, own bool, err error) {
	from, err := destinationOf(f)
	if err != nil {
		return nil, false, err
	}
	switch from.Kind {
	case address.ExistingQueue:
		q, err = c.client.Queue(string(from.Key))
	case address.Queue:
		var spec core.QueueSpec
		if spec, err = specOf(f, core.QueueSpec{Name: string(from.Key), Durable: true}); err == nil {
			q, err = c.client.EnsureQueue(spec)
		}
	case address.Topic, address.Exchange:
		q, err = c.bindOwnQueue(f, from)
		own = true
	default:
		err = fmt.Errorf("invalid destination %.300q: a reply address is only for sending", from.Append(nil))
	}
	return q, own, err
}

func (c *connection) bindOwnQueue(f *stomp.Frame, from address.Address) (*core.Queue, error) {
	spec, err := specOf(f, core.QueueSpec{AutoDelete: true, Exclusive: from.Kind == address.Exchange})
	binding := core.BindingSpec{Exchange: string(from.Exchange), Key: string(from.Key)}
	// A queue that is shared or durable would outlive a failure to bind it.
	if err := cmp.Or(err, c.client.CheckBinding(binding)); err != nil {
		return nil, err
	}
	name, _ := f.Header("x-queue-name")
	switch id, _ := f.Header("id"); {
	case len(name) > 0:
		spec.Name = string(name)
	case !spec.Durable || spec.AutoDelete:
		// Nobody could find it again.
		spec.Name, spec.Exclusive, spec.AutoDelete, spec.Private = subscriptionPrefix+rand.Text()[:22], true, true, true
	case len(id) == 0:
		return nil, errors.New("a durable subscription needs an 'id' header")
	default:
		sum := sha256.Sum256(message.Table{}.AppendString(string(from.Append(nil)), string(id)))
		spec.Name = subscriptionPrefix + base64.RawURLEncoding.EncodeToString(sum[:16])
	}
	q, err := c.client.EnsureQueue(spec)
	if err != nil {
		return nil, err
	}
	return q, c.client.Bind(q.Name(), binding)
}

func isQueueHeader(name string) bool {
	return name == "durable" || name == "auto-delete" || name == "exclusive" || strings.HasPrefix(name, "x-") && core.IsQueueArgument(name)
}

// specOf changes a spec as a frame's headers ask. As in RabbitMQ, a queue that is made
// transient is by default its connection's own, and one that is made durable is not.
func specOf(f *stomp.Frame, spec core.QueueSpec) (core.QueueSpec, error) {
	spec.Arguments = argumentsOf(f, core.IsQueueArgument)
	var err error
	wasDurable := spec.Durable
	if f.Command != stomp.Send { // there it is the message's
		err = readFlag(f, "persistent", &spec.Durable)
	}
	if err = cmp.Or(err, readFlag(f, "durable", &spec.Durable)); spec.Durable != wasDurable {
		spec.Exclusive, spec.AutoDelete = wasDurable, true
	}
	err = cmp.Or(err, readFlag(f, "auto-delete", &spec.AutoDelete), readFlag(f, "exclusive", &spec.Exclusive))
	return spec, err
}

// readFlag leaves the flag alone if the header is absent.
func readFlag(f *stomp.Frame, name string, flag *bool) (err error) {
	if text, found := f.Header(name); found {
		if *flag, err = strconv.ParseBool(string(text)); err != nil {
			return fmt.Errorf("the '%s' header must be true or false, not %.32q", name, text)
		}
	}
	return nil
}

// argumentsOf gives the headers that are wanted the types that their text suggests,
// apart from those that hold a name.
func argumentsOf(f *stomp.Frame, wanted func(name string) bool) (arguments message.Table) {
	for _, h := range f.Headers {
		name, value := string(h.Name), string(h.Value)
		if !wanted(name) {
			continue
		}
		number, notNumber := strconv.ParseInt(value, 10, 64)
		switch isName := strings.HasPrefix(name, "x-dead-letter-"); {
		case !isName && notNumber == nil:
			arguments = arguments.AppendInt(name, number)
		case !isName && (value == "true" || value == "false"):
			arguments = arguments.AppendBool(name, value == "true")
		default:
			arguments = arguments.AppendString(name, value)
		}
	}
	return arguments
}
