package definitions

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

// Origin says what has made an export.
type Origin struct{ RabbitMQVersion, Version, Cluster string }

type heading struct {
	RabbitVersion   string `json:"rabbit_version"`
	RabbitMQVersion string `json:"rabbitmq_version"`
	Product         string `json:"product_name"`
	Version         string `json:"product_version"`
	Format          string `json:"rabbitmq_definition_format"`
	Cluster         string `json:"original_cluster_name,omitempty"`
	VHost           string `json:"original_vhost_name,omitempty"`
	Explanation     string `json:"explanation"`
}

func (o Origin) heading(format, explanation string) heading {
	return heading{RabbitVersion: o.RabbitMQVersion, RabbitMQVersion: o.RabbitMQVersion, Product: "Warren", Version: o.Version, Format: format, Explanation: explanation}
}

// contents are what vhosts hold.
type contents struct {
	Parameters []parameter `json:"parameters"`
	Policies   []policy    `json:"policies"`
	Queues     []queue     `json:"queues"`
	Exchanges  []exchange  `json:"exchanges"`
	Bindings   []binding   `json:"bindings"`
}

func newContents() contents {
	return contents{[]parameter{}, []policy{}, []queue{}, []exchange{}, []binding{}}
}

type brokerDocument struct {
	heading
	Users            []user            `json:"users"`
	VHosts           []vhost           `json:"vhosts"`
	Permissions      []permission      `json:"permissions"`
	TopicPermissions []permission      `json:"topic_permissions"`
	GlobalParameters []globalParameter `json:"global_parameters"`
	contents
}

type vhostDocument struct {
	heading
	Metadata    metadata `json:"metadata"`
	Description string   `json:"description"`
	Limits      limits   `json:"limits"`
	contents
}

// Export returns all of a broker's definitions, for encoding/json. Every list is sorted, so that two
// exports can be compared. Whatever changes meanwhile, no entry refers to one that is missing.
func Export(broker *core.Broker, o Origin) any {
	d := &brokerDocument{
		o.heading("cluster", "Definitions of cluster '"+o.Cluster+"'"),
		[]user{}, []vhost{}, []permission{}, []permission{}, []globalParameter{}, newContents(),
	}
	d.Cluster = o.Cluster
	exported := map[string]bool{}
	for _, v := range broker.VHosts() {
		m := describeVHost(v.Settings())
		d.VHosts = append(d.VHosts, vhost{Name: v.Name(), Description: m.Description, Tags: m.Tags, Metadata: m})
		d.add(v, scope{v.Name()})
		exported[v.Name()] = true
	}
	for _, u := range broker.Users() {
		d.addUser(u.Name(), u.Account(), exported)
	}
	parameters := broker.Parameters()
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if !strings.HasPrefix(name, internalPrefix) {
			d.GlobalParameters = append(d.GlobalParameters, globalParameter{name, json.RawMessage(parameters[name])})
		}
	}
	return d
}

// ExportVHost is Export for one vhost, in a form that can be imported into any.
func ExportVHost(v *core.VHost, o Origin) any {
	s := v.Settings()
	d := &vhostDocument{
		o.heading("single_virtual_host", "Definitions of virtual host '"+v.Name()+"'"),
		describeVHost(s), s.Description, limits(s.Limits.Clone()), newContents(),
	}
	d.VHost = v.Name()
	d.add(v, scope{})
	return d
}

func describeVHost(s core.VHostSettings) metadata {
	m := metadata{Description: &s.Description, Tags: append(Tags{}, s.Tags...), DefaultQueueType: cmp.Or(s.DefaultQueueType, classicType)}
	if s.Protected {
		m.Protected = &s.Protected
	}
	return m
}

func (d *brokerDocument) addUser(name string, a *access.Account, vhosts map[string]bool) {
	if a == access.Deleted {
		return
	}
	d.Users = append(d.Users, user{
		Name: name, Hash: new(base64.StdEncoding.EncodeToString([]byte(a.Password.Value))), Algorithm: a.Password.Algorithm,
		Tags: append(Tags{}, a.Tags...), Limits: limits(a.Limits.Clone()),
	})
	grants := core.GrantsOf(a)
	for _, place := range slices.SortedFunc(maps.Keys(grants), func(a, b access.Place) int {
		return cmp.Or(cmp.Compare(a.VHost, b.VHost), cmp.Compare(a.Exchange, b.Exchange))
	}) {
		allowed := grants[place]
		p := permission{User: name, scope: scope{place.VHost}, Write: &allowed[access.Write], Read: &allowed[access.Read]}
		switch {
		case !vhosts[place.VHost]:
		case place.Topics:
			p.Exchange = &place.Exchange
			d.TopicPermissions = append(d.TopicPermissions, p)
		default:
			p.Configure = &allowed[access.Configure]
			d.Permissions = append(d.Permissions, p)
		}
	}
}

func (c *contents) add(v *core.VHost, in scope) {
	addParameter := func(component, name string, value any) {
		text, _ := json.Marshal(value) // these types cannot fail
		c.Parameters = append(c.Parameters, parameter{in, component, name, text})
	}
	if set := v.Settings().Limits; len(set) > 0 {
		addParameter(vhostLimits, "limits", set)
	}
	for _, p := range v.Policies() {
		if value := (policyValue{&p.Pattern, p.ApplyTo, table{p.Definition}, p.Priority}); p.Operator {
			addParameter(operatorPolicies, p.Name, value)
		} else {
			c.Policies = append(c.Policies, policy{scope: in, Name: p.Name, policyValue: value})
		}
	}
	c.addTopology(v, in)
}

func (c *contents) addTopology(v *core.VHost, in scope) {
	ends := map[end]bool{}
	for _, q := range slices.SortedFunc(slices.Values(v.DeclaredQueues()), func(a, b core.QueueSpec) int { return cmp.Compare(a.Name, b.Name) }) {
		// Otherwise it would get the default type of the vhost that it is imported into.
		if !q.Arguments.Get(typeArgument).Present() {
			q.Arguments = q.Arguments.Without().AppendString(typeArgument, classicType)
		}
		c.Queues = append(c.Queues, queue{declaration{q.Name, in, "", &q.Durable, q.AutoDelete, table{q.Arguments}}})
		ends[end{kind: toQueue, name: q.Name}] = true
	}
	for _, e := range slices.SortedFunc(slices.Values(v.Exchanges()), func(a, b core.ExchangeInfo) int { return cmp.Compare(a.Name, b.Name) }) {
		if ends[end{kind: toExchange, name: e.Name}] = true; !e.BuiltIn {
			c.Exchanges = append(c.Exchanges, exchange{declaration{e.Name, in, e.Type, &e.Durable, e.AutoDelete, table{e.Arguments}}, e.Internal})
		}
	}
	first := len(c.Bindings)
	for _, info := range v.Bindings() {
		if b := describeBinding(&info, in); ends[end{kind: toExchange, name: *b.Source}] && ends[end{kind: b.DestinationType, name: b.Destination}] {
			c.Bindings = append(c.Bindings, b)
		}
	}
	slices.SortFunc(c.Bindings[first:], func(a, b binding) int {
		return cmp.Or(cmp.Compare(*a.Source, *b.Source), cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.DestinationType, b.DestinationType),
			cmp.Compare(a.RoutingKey, b.RoutingKey), cmp.Compare(a.TopicFilter, b.TopicFilter), bytes.Compare(a.Arguments.Table, b.Arguments.Table))
	})
}

var filterToKey = strings.NewReplacer("/", ".", "+", "*")

func describeBinding(info *core.BindingInfo, in scope) binding {
	b := binding{Source: new(info.Exchange), scope: in, Destination: info.Destination, DestinationType: toQueue, RoutingKey: info.Key, Arguments: table{info.Arguments}}
	if info.ToExchange {
		b.DestinationType = toExchange
	}
	if info.Filter {
		b.TopicFilter, b.RoutingKey = info.Key, filterToKey.Replace(info.Key)
	}
	return b
}
