package management

import (
	"cmp"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

var exchangeRoutes = []route{
	{get, "exchanges", managers, listExchanges},
	{get, "exchanges/:vhost", managers, listExchanges},
	{get, "exchanges/:vhost/:exchange", managers, inVHost(getExchange)},
	{put, "exchanges/:vhost/:exchange", managers, asClient(putExchange)},
	{remove, "exchanges/:vhost/:exchange", managers, asClient(deleteExchange)},
}

func (c *call) describeExchange(e core.ExchangeInfo) object {
	described := object{
		{"name", e.Name}, {"vhost", e.VHost}, {"type", e.Type},
		{"durable", e.Durable}, {"auto_delete", e.AutoDelete}, {"internal", e.Internal}, {"arguments", e.Arguments},
	}
	if e.Policy != nil {
		described = append(described, field{"policy", e.Policy.Name})
	}
	if !c.wantsStats() {
		return described
	}
	return c.appendMessageStats(described, exchangePanel, readExchange(&e))
}

func listExchanges(c *call) error {
	exchanges, err := gather(c, (*core.VHost).Exchanges)
	if err != nil {
		return err
	}
	return answerList(c, exchanges, func(e core.ExchangeInfo) (string, string) { return e.VHost, e.Name }, c.describeExchange)
}

func getExchange(c *call, v *core.VHost) error {
	e, err := v.Exchange(c.exchangeName())
	if err != nil {
		return err
	}
	described := c.describeExchange(e)
	if c.wantsStats() {
		described = append(described, field{"incoming", []any{}}, field{"outgoing", []any{}})
	}
	return c.answer(described)
}

func putExchange(c *call, client *core.Client) error {
	var given struct {
		declarationJSON
		Type     string        `json:"type"`
		Internal lenient[bool] `json:"internal"`
	}
	if err := c.read(&given); err != nil {
		return err
	}
	created := client.CheckExchange(c.exchangeName()) != nil
	err := client.DeclareExchange(core.ExchangeSpec{
		Name: c.exchangeName(), Type: cmp.Or(given.Type, "direct"), Durable: given.Durable.value, AutoDelete: given.AutoDelete.value,
		Internal: given.Internal.value, Arguments: message.Table(given.Arguments),
	})
	return c.answerChange(created, cmp.Or(err, client.Sync()))
}

func deleteExchange(c *call, client *core.Client) error {
	err := client.CheckExchange(c.exchangeName())
	if err == nil {
		err = client.DeleteExchange(c.exchangeName(), c.flag("if-unused"))
	}
	return c.answerChange(false, cmp.Or(err, client.Sync()))
}
