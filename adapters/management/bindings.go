package management

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

var bindingRoutes = slices.Concat([]route{
	{get, "bindings", managers, listBindings},
	{get, "bindings/:vhost", managers, listBindings},
	{get, "queues/:vhost/:destination/bindings", managers, inVHost(toQueues.listInbound)},
	{get, "exchanges/:vhost/:destination/bindings/destination", managers, inVHost(toExchanges.listInbound)},
	{get, "exchanges/:vhost/:exchange/bindings/source", managers, inVHost(listOutbound)},
}, toQueues.routes("q"), toExchanges.routes("e"))

// bindings are the calls for one of the two kinds of destination.
type bindings struct{ toExchange bool }

var toQueues, toExchanges = bindings{false}, bindings{true}

func (k bindings) routes(letter string) []route {
	path := "bindings/:vhost/e/:exchange/" + letter + "/:destination"
	return []route{
		{get, path, managers, inVHost(k.listBetween)},
		{post, path, managers, asClient(k.bind)},
		{get, path + "/:key", managers, inVHost(k.get)},
		{remove, path + "/:key", managers, asClient(k.unbind)},
	}
}

func destinationType(b *core.BindingInfo) string {
	if b.ToExchange {
		return "exchange"
	}
	return "queue"
}

// propertiesKey tells apart the bindings between two ends. What follows a tilde is opaque to clients.
func propertiesKey(b *core.BindingSpec) string {
	key := strings.ReplaceAll(url.QueryEscape(b.Key), "~", "%7E")
	if len(b.Arguments) == 0 && !b.Filter {
		return cmp.Or(key, "~")
	}
	sum := sha256.Sum256(b.Arguments.Sorted().AppendBool("", b.Filter))
	return key + "~" + base64.RawURLEncoding.EncodeToString(sum[:9])
}

func describeBinding(b core.BindingInfo) object {
	return object{
		{"source", b.Exchange}, {"vhost", b.VHost}, {"destination", b.Destination}, {"destination_type", destinationType(&b)},
		{"routing_key", b.Key}, {"arguments", b.Arguments}, {"properties_key", propertiesKey(&b.BindingSpec)}, {"topic_filter", b.Filter},
	}
}

func (c *call) answerBindings(all []core.BindingInfo) error {
	return answerList(c, all, func(b core.BindingInfo) (string, string) {
		return b.VHost, b.Exchange + "\x00" + b.Destination + "\x00" + propertiesKey(&b.BindingSpec) + "\x00" + destinationType(&b)[:1]
	}, describeBinding)
}

// defaultBindings are those that the default exchange has in effect.
func defaultBindings(queues ...*core.Queue) []core.BindingInfo {
	all := make([]core.BindingInfo, len(queues))
	for i, q := range queues {
		all[i] = core.BindingInfo{Key: q.Name(), VHost: q.VHost().Name(), Destination: q.Name()}
	}
	return all
}

func listBindings(c *call) error {
	all, err := gather(c, func(v *core.VHost) []core.BindingInfo { return append(defaultBindings(v.Queues()...), v.Bindings()...) })
	if err != nil {
		return err
	}
	return c.answerBindings(all)
}

func listOutbound(c *call, v *core.VHost) error {
	if c.exchangeName() == "" {
		return c.answerBindings(defaultBindings(v.Queues()...))
	}
	from, _, _ := v.BindingsOf(c.exchangeName()) // as in RabbitMQ, an end that is missing has none
	return c.answerBindings(from)
}

func (k bindings) inbound(c *call, v *core.VHost) []core.BindingInfo {
	if k.toExchange {
		_, to, _ := v.BindingsOf(c.Param("destination"))
		return to
	}
	if q, err := v.Queue(c.Param("destination")); err == nil {
		return append(defaultBindings(q), q.Bindings()...)
	}
	return nil
}

func (k bindings) between(c *call, v *core.VHost) []core.BindingInfo {
	source := c.exchangeName()
	return slices.DeleteFunc(k.inbound(c, v), func(b core.BindingInfo) bool { return b.Exchange != source })
}

func (k bindings) listInbound(c *call, v *core.VHost) error { return c.answerBindings(k.inbound(c, v)) }
func (k bindings) listBetween(c *call, v *core.VHost) error { return c.answerBindings(k.between(c, v)) }

// find also takes a plain routing key, which is what a client sends that escapes the properties key only once.
func (k bindings) find(c *call, v *core.VHost) (core.BindingInfo, error) {
	all, given := k.between(c, v), c.Param("key")
	for _, key := range []string{given, propertiesKey(&core.BindingSpec{Key: given})} {
		if i := slices.IndexFunc(all, func(b core.BindingInfo) bool { return propertiesKey(&b.BindingSpec) == key }); i >= 0 {
			return all[i], nil
		}
	}
	return core.BindingInfo{}, errNotFound
}

func (k bindings) get(c *call, v *core.VHost) error {
	b, err := k.find(c, v)
	if err != nil {
		return err
	}
	return c.answer(describeBinding(b))
}

func (k bindings) bind(c *call, client *core.Client) error {
	var given struct {
		Key       string `json:"routing_key"`
		Filter    bool   `json:"topic_filter"`
		Arguments table  `json:"arguments"`
	}
	switch err := c.read(&given); {
	case err != nil:
		return err
	case len(given.Key) > maxKeySize && !given.Filter:
		return errLongKey
	case given.Filter && len(given.Arguments) > 0:
		return badRequest("a binding with topic_filter takes no arguments")
	case given.Filter:
		if err := checkFilter(given.Key); err != nil {
			return err
		}
	}
	spec := core.BindingSpec{Exchange: c.exchangeName(), Key: given.Key, Filter: given.Filter, Arguments: message.Table(given.Arguments)}
	bind := client.Bind
	if k.toExchange {
		bind = client.BindExchange
	}
	if err := cmp.Or(bind(c.Param("destination"), spec), client.Sync()); err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderLocation, escapeSegment(c.Param("destination"))+"/"+escapeSegment(propertiesKey(&spec)))
	return c.answerChange(true, nil)
}

// escapeSegment gives what reads the same to those who unescape it as a path and as a query.
func escapeSegment(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func (k bindings) unbind(c *call, client *core.Client) error {
	b, err := k.find(c, client.Home())
	switch {
	case err != nil:
	case b.Subscription:
		err = badRequest("this binding is a subscription, which only its client or the deletion of its queue can end")
	case k.toExchange:
		err = client.UnbindExchange(b.Destination, b.BindingSpec)
	default:
		err = client.Unbind(b.Destination, b.BindingSpec)
	}
	return c.answerChange(false, cmp.Or(err, client.Sync()))
}
