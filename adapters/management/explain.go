package management

import (
	"net/http"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

var explainRoutes = []route{{post, "exchanges/:vhost/:exchange/explain", managers, asClient(explainRoute)}}

type explanationJSON struct {
	Exchanges []hopJSON `json:"exchanges"`
	Queues    []string  `json:"queues"`
	Retained  bool      `json:"retained"`
	Refusal   string    `json:"refusal,omitempty"`
}

type hopJSON struct {
	Name      string     `json:"name"`
	Type      string     `json:"type"`
	Matched   []edgeJSON `json:"matched"`
	Withheld  []edgeJSON `json:"withheld"`
	Unmatched []edgeJSON `json:"unmatched"`
	Misses    int        `json:"unmatched_count"`
	Alternate *string    `json:"alternate,omitempty"`
	Delay     int64      `json:"delay,omitempty"`
}

type edgeJSON struct {
	Destination string        `json:"destination"`
	Type        string        `json:"destination_type"`
	Key         string        `json:"routing_key"`
	Filter      bool          `json:"topic_filter"`
	Arguments   message.Table `json:"arguments"`
}

func describeEdges(bindings []core.BindingInfo) []edgeJSON {
	edges := []edgeJSON{}
	for _, b := range bindings {
		edges = append(edges, edgeJSON{b.Destination, destinationType(&b), b.Key, b.Filter, b.Arguments})
	}
	return edges
}

func explainRoute(c *call, client *core.Client) error {
	var given struct {
		addressJSON
		Headers message.Table `json:"headers"`
	}
	if err := c.readStrictly(&given); err != nil {
		return err
	}
	if len(given.Headers) > 0 {
		given.Properties = table(message.Table(given.Properties).Without("headers").AppendTable("headers", given.Headers))
	}
	e, err := given.envelope(c.exchangeName())
	if err != nil {
		return err
	}
	x, err := client.Explain(message.New(&e, nil))
	if err != nil {
		return err
	}
	answer := explanationJSON{Queues: append([]string{}, x.Queues...), Retained: x.Retained}
	if x.Refusal != nil {
		answer.Refusal = x.Refusal.Error()
	}
	for _, hop := range x.Hops {
		answer.Exchanges = append(answer.Exchanges, hopJSON{
			hop.Name, hop.Type, describeEdges(hop.Matched), describeEdges(hop.Withheld), describeEdges(hop.Missed), hop.Misses, hop.Alternate, hop.Delay,
		})
	}
	return c.JSON(http.StatusOK, answer)
}
