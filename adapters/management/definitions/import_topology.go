package definitions

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
	"github.com/warrenmq/warren/internal/pattern"
)

const (
	streamType     = "stream"
	reservedPrefix = "amq."
	toQueue        = "queue"
	toExchange     = "exchange"
)

// end is a queue or exchange that a binding may have.
type end struct{ vhost, kind, name string }

var rabbitSession = regexp.MustCompile(`^mqtt-subscription-.*qos[01]$`)

// queueType also takes the names of RabbitMQ's modules, and its word for none.
func queueType(name string) string {
	if name == "undefined" {
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(name, "rabbit_"), "_queue")
}

func (r *run) declareQueue(at position, q queue) error {
	client, v, err := r.clientIn(q.VHost)
	if err != nil {
		return err
	}
	spec := core.QueueSpec{Name: q.Name, Durable: q.durable(), AutoDelete: q.AutoDelete, Arguments: q.Arguments.Table}
	kind := queueType(cmp.Or(spec.Arguments.Text(typeArgument), q.Type))
	if kind != "" && kind != spec.Arguments.Text(typeArgument) {
		spec.Arguments = spec.Arguments.Without(typeArgument).AppendString(typeArgument, kind)
	}
	_, missing := v.Queue(q.Name)
	switch {
	case kind == streamType:
		return r.omit(end{q.VHost, toQueue, q.Name}, "Warren has no streams")
	// Nothing would ever drain these two.
	case missing != nil && rabbitSession.MatchString(q.Name):
		return r.omit(end{q.VHost, toQueue, q.Name}, "it is an MQTT session of RabbitMQ's, whose client must subscribe anew")
	case missing != nil && spec.Arguments.Get("x-internal-purpose").Present():
		return r.omit(end{q.VHost, toQueue, q.Name}, "it serves a federation link, and Warren has none")
	}
	if _, err = client.DeclareQueue(spec); err != nil {
		return r.judge(end{q.VHost, toQueue, q.Name}, missing == nil, err)
	}
	for f := range spec.Arguments.All() {
		if name := string(f.Name); strings.HasPrefix(name, "x-") && !core.IsQueueArgument(name) {
			r.note(at, q, "the argument %.100q is kept, but has no effect", name)
		}
	}
	return nil
}

func (r *run) declareExchange(_ position, e exchange) error {
	client, v, err := r.clientIn(e.VHost)
	if err != nil {
		return err
	}
	existing, missing := v.Exchange(e.Name)
	if e.Name == "" && e.Type == "direct" || e.Name != "" && existing.BuiltIn && existing.Type == e.Type && strings.HasPrefix(e.Name, reservedPrefix) {
		return errPassedOver
	}
	// Plugins' types begin with x-. Any other that Warren lacks is a mistake.
	for _, kind := range []string{e.Type, e.Arguments.Text("x-delayed-type")} {
		if strings.HasPrefix(kind, "x-") && !core.IsExchangeType(kind) {
			return r.omit(end{e.VHost, toExchange, e.Name}, fmt.Sprintf("Warren has no exchanges of type %.100q", kind))
		}
	}
	err = client.DeclareExchange(core.ExchangeSpec{
		Name: e.Name, Type: e.Type, Durable: e.durable(), AutoDelete: e.AutoDelete, Internal: e.Internal, Arguments: e.Arguments.Table,
	})
	if err != nil && e.Name != "" {
		return r.judge(end{e.VHost, toExchange, e.Name}, missing == nil, err)
	}
	return err
}

func (r *run) omit(e end, reason string) error {
	r.leftOut[e] = true
	return leaveOut("%s", reason)
}

// judge tells whether a declaration that was refused is the file's fault.
func (r *run) judge(e end, existed bool, err error) error {
	switch {
	case existed:
		return omission("it exists, and stays as it is: " + err.Error())
	case core.IsForbidden(err):
		return r.omit(e, "its name is reserved")
	}
	return err
}

func (r *run) bind(_ position, b binding) error {
	client, _, err := r.clientIn(b.VHost)
	if err != nil {
		return err
	}
	spec := core.BindingSpec{Exchange: *b.Source, Key: cmp.Or(b.TopicFilter, b.RoutingKey), Filter: b.TopicFilter != "", Arguments: b.Arguments.Table}
	switch {
	case b.DestinationType != toQueue && b.DestinationType != toExchange:
		return fmt.Errorf("destination_type must be %q or %q", toQueue, toExchange)
	case spec.Filter && (!message.IsTopic(topic.Example(spec.Key)) || len(spec.Arguments) > 0):
		return errors.New("mqtt_topic_filter must be a valid filter, and takes no arguments")
	case !spec.Filter && len(spec.Key) > core.MaxNameSize:
		return fmt.Errorf("routing_key is longer than %d bytes", core.MaxNameSize)
	case spec.Exchange == "" && b.DestinationType == toQueue && b.Destination == spec.Key:
		return errPassedOver
	case r.leftOut[end{b.VHost, toExchange, spec.Exchange}]:
		return leaveOut("its source is")
	case r.leftOut[end{b.VHost, b.DestinationType, b.Destination}]:
		return leaveOut("its destination is")
	case b.DestinationType == toQueue:
		err = client.Bind(b.Destination, spec)
	default:
		err = client.BindExchange(b.Destination, spec)
	}
	// RabbitMQ has some exchanges of its own that Warren has not, such as amq.rabbitmq.trace.
	rabbits := strings.HasPrefix(spec.Exchange, "amq.rabbitmq.") && client.CheckExchange(spec.Exchange) != nil
	if core.IsNotFound(err) && (b.mayDangle || rabbits) {
		return leaveOut("there is %v", err)
	} else if core.ReasonOf(err) == core.Locked {
		return leaveOut("that queue is exclusive to a client")
	}
	return err
}

// setPolicies sets all of a vhost's at once.
func (r *run) setPolicies() {
	byVHost, last := map[string][]core.Policy{}, map[string]entry[policy]{}
	inTurn(r, "policies", r.policies, func(at position, p policy) error {
		if _, err := r.findVHost(p.VHost); err != nil {
			return err
		}
		adapted, err := r.adapt(at, p)
		if err == nil {
			byVHost[p.VHost], last[p.VHost] = append(byVHost[p.VHost], adapted), entry[policy]{at, p}
		}
		return err
	})
	for name, all := range byVHost {
		inTurn(r, "", []entry[policy]{last[name]}, func(position, policy) error {
			client, _, err := r.clientIn(name)
			if err == nil {
				_, err = client.SetPolicies(all...)
			}
			return err
		})
	}
}

func (r *run) adapt(at position, p policy) (core.Policy, error) {
	adapted := core.Policy{Name: p.Name, Pattern: *p.Pattern, ApplyTo: p.ApplyTo, Priority: p.Priority, Operator: p.operator}
	if _, err := pattern.Compile(adapted.Pattern); pattern.IsBeyondGo(err) {
		return adapted, leaveOut("its pattern is %v", err)
	}
	var dropped, inert []string
	for f := range p.Definition.All() {
		known, effective := core.PolicyKey(string(f.Name), p.operator)
		if !known {
			dropped = append(dropped, string(f.Name))
			continue
		}
		if adapted.Definition = adapted.Definition.Append(f); !effective {
			inert = append(inert, string(f.Name))
		}
	}
	switch {
	case len(adapted.Definition) == 0:
		// If it were left out, those that it outranks would begin to expire or drop messages.
		adapted.Definition = adapted.Definition.AppendInt("queue-version", 2)
		r.note(at, p, "Warren has none of its keys, %.100q: it is kept with one that does nothing, so that it still outranks other policies", dropped)
	case len(dropped) > 0:
		r.note(at, p, "the keys %.100q are left out, since Warren does not have them", dropped)
	}
	if len(inert) > 0 {
		r.note(at, p, "the keys %q are kept, but have no effect", inert)
	}
	return adapted, adapted.Check()
}
