package conformance

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// glimpse is a line of a watch, or an item of any list of messages.
type glimpse struct {
	ID, State, Payload, Topic, Exchange, Kind, Name, Reason string
	Key                                                     string `json:"routing_key"`
	Encoding                                                string `json:"payload_encoding"`
	Size                                                    int    `json:"payload_bytes"`
	Routed, Missed                                          int
	Queues                                                  []string
}

// glimpses follows a list through its pages.
func (c *httpClient) glimpses(path, query string) (all []glimpse) {
	c.t.Helper()
	for after := ""; ; {
		var page struct {
			Items []glimpse
			Next  *string
		}
		c.decode(c.call(http.MethodGet, path+"?limit=2&"+query+"&after="+after, ""), http.StatusOK, &page)
		if all = append(all, page.Items...); page.Next == nil {
			return all
		}
		after = *page.Next
	}
}

func payloadsOf(glimpses []glimpse) string {
	var payloads []string
	for _, g := range glimpses {
		payloads = append(payloads, g.Payload)
	}
	return strings.Join(payloads, " ")
}

// rearrange checks how many messages were taken, and returns why others were not.
func (c *httpClient) rearrange(method, path, body string, done int) (left string) {
	c.t.Helper()
	var p struct {
		Done int
		Left map[string]int
	}
	c.decode(c.call(method, path, body), http.StatusOK, &p)
	equal(c.t, fmt.Sprint("messages taken, leaving ", p.Left), p.Done, done)
	return fmt.Sprint(p.Left)
}

// watch returns what reads the next line that is not empty.
func (c *httpClient) watch(path string) func() glimpse {
	c.t.Helper()
	response, err := c.open(http.MethodGet, path+"/watch", nil)
	check(c.t, err)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	equal(c.t, "status", response.StatusCode, http.StatusOK)
	lines := json.NewDecoder(bufio.NewReader(response.Body))
	return func() (g glimpse) {
		c.t.Helper()
		check(c.t, lines.Decode(&g))
		return g
	}
}

func messagesOf(queue string) string { return "/queues/%2F/" + url.PathEscape(queue) + "/messages" }

func inspector(t *testing.T) (*amqpClient, *httpClient) {
	warrenOnly(t)
	b := sharedBroker(t)
	return b.amqp(), b.as("guest", "guest").api()
}

func TestBrowsingShowsAQueueInOrderAndLeavesItUntouched(t *testing.T) {
	c, api := inspector(t)
	queue := c.declareQueue(amqp.Table{"x-max-priority": 2}, "held", "ééé", "\xff\xfe")
	c.get(queue)
	c.send("", queue, amqp.Publishing{Priority: 2, Body: []byte("top")})
	var got []string
	for _, g := range api.glimpses(messagesOf(queue), "truncate=3") {
		got = append(got, fmt.Sprint(g.State, " ", g.Encoding, " ", g.Payload, " ", g.Size))
	}
	equal(t, "messages", got, []string{"ready string top 3", "unacknowledged string hel 4", "ready string é 6", "ready base64 //4= 2"})
	equal(t, "redelivered", redeliveredFlags(c.expectQueue(queue, "top", "ééé", "\xff\xfe")), []bool{false, false, false})
}

func TestChosenMessagesAreDeletedAndMovedForGood(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		c, api := n.amqp(), n.as("guest", "guest").api()
		for name, arguments := range map[string]amqp.Table{"from": nil, "to": {"x-max-length": 3}} {
			check(t, errorOf(c.QueueDeclare(name, true, false, false, false, arguments)))
		}
		c.publish("", "from", numbered(8)...)
		all := api.glimpses(messagesOf("from"), "")
		ids := func(a, b int) string { return fmt.Sprintf(`"ids":[%q,%q]`, all[a].ID, all[b].ID) }
		api.rearrange(http.MethodPost, messagesOf("from")+"/delete", "{"+ids(1, 3)+"}", 2)
		expectMention(t, api.rearrange(http.MethodPost, messagesOf("from")+"/move", `{"destination":"to",`+ids(3, 6)+"}", 1), "no longer ready in the queue:1")
		expectMention(t, api.rearrange(http.MethodPost, messagesOf("from")+"/move", `{"all":true,"destination":"to"}`, 2), "is full:3")
		restart()
		n.amqp().expectQueue("from", all[4].Payload, all[5].Payload, all[7].Payload)
		n.amqp().expectQueue("to", all[6].Payload, all[0].Payload, all[2].Payload)
	})
}

func TestRedriveSendsDeadLettersBackToWhereTheyDiedAndNowhereElse(t *testing.T) {
	c, api := inspector(t)
	queue, dead := c.declareDying(amqp.Table{"x-message-deduplication": true})
	exchange := c.exchange("direct")
	bystander := c.boundQueue(exchange, "key")
	check(t, c.QueueBind(queue, "key", exchange, false, nil))
	c.send(exchange, "key", amqp.Publishing{Body: []byte("order"), Headers: amqp.Table{"x-deduplication-header": 1}})
	c.publish("", dead, "stray")
	for deaths := int64(1); deaths <= 2; deaths++ {
		check(t, c.get(queue).Reject(false))
		c.awaitReady(dead, 2)
		expectMention(t, api.rearrange(http.MethodPost, messagesOf(dead)+"/redrive", `{"all":true}`, 1), "not a dead letter:1")
	}
	back := c.expectQueue(queue, "order")[0]
	equal(t, "address and deaths", []any{back.Exchange, back.RoutingKey, back.Headers["x-death"].([]any)[0].(amqp.Table)["count"]}, []any{exchange, "key", int64(2)})
	c.expectQueue(bystander, "order")
	c.expectQueue(dead, "stray")
}

func TestDelayedMessagesAreListedAndCancelled(t *testing.T) {
	c, api := inspector(t)
	exchange := c.declareExchange("x-delayed-message", amqp.Table{"x-delayed-type": "fanout"})
	for body, delay := range map[string]int{"day": 86_400_000, "hour": 3_600_000, "week": 604_800_000} {
		c.send(exchange, "", amqp.Publishing{Body: []byte(body), Headers: amqp.Table{"x-delay": delay}})
	}
	all := api.glimpses("/delayed/%2F", "name="+exchange)
	equal(t, "the list", []string{payloadsOf(all), all[0].Kind, all[0].Name}, []string{"hour day week", "delay", exchange})
	api.rearrange(http.MethodPost, "/delayed/%2F/cancel", fmt.Sprintf(`{"ids":[%q]}`, all[1].ID), 1)
	equal(t, "the rest", payloadsOf(api.glimpses("/delayed/%2F", "name="+exchange)), "hour week")
	api.rearrange(http.MethodPost, "/delayed/%2F/cancel", fmt.Sprintf(`{"all":true,"name":%q}`, exchange), 2)
}

func TestRetainedTopicsAreListedAndClearedForGood(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		device := n.mqtt()
		for _, topic := range []string{"a/1/t", "a/1/h", "a/2.5/t", "b/t", "a/3/t"} {
			check(t, device.wait(device.Publish(topic, 1, true, topic)))
		}
		api := n.as("guest", "guest").api()
		found := api.glimpses("/retained/%2F", "filter=a/%2B/t")
		equal(t, "matches", []string{payloadsOf(found), found[1].Topic}, []string{"a/1/t a/2.5/t a/3/t", "a/2.5/t"})
		api.expectStatus(api.call(http.MethodDelete, "/retained/%2F", ""), http.StatusBadRequest)
		api.rearrange(http.MethodDelete, "/retained/%2F?filter=a/%2B/t", "", 3)
		restart()
		equal(t, "the rest", payloadsOf(n.as("guest", "guest").api().glimpses("/retained/%2F", "")), "a/1/h b/t")
	})
}

func TestAnExplanationIsTheRouteThatAMessageThenTakes(t *testing.T) {
	c, api := inspector(t)
	spare := c.exchange("fanout")
	first, second := c.declareExchange("topic", nil), c.declareExchange("headers", amqp.Table{"alternate-exchange": spare})
	orders, unwanted, tenant := c.boundQueue(first, "order.*", "user.#"), c.boundQueue(spare, ""), c.queue()
	check(t, c.ExchangeBind(second, "#", first, false, nil))
	check(t, c.QueueBind(tenant, "", second, false, amqp.Table{"tenant": 7}))
	for number, want := range map[int]struct{ queue, hops string }{
		7: {tenant, "topic 2 1 , headers 1 0 , "},
		8: {unwanted, "topic 2 1 , headers 0 1 " + spare + ", fanout 1 0 , "},
	} {
		var x struct {
			Queues    []string
			Exchanges []struct {
				Type, Alternate    string
				Matched, Unmatched []any
			}
		}
		body := fmt.Sprintf(`{"routing_key":"order.new","headers":{"tenant":%d}}`, number)
		api.decode(api.call(http.MethodPost, "/exchanges/%2F/"+first+"/explain", body), http.StatusOK, &x)
		var hops string
		for _, e := range x.Exchanges {
			hops += fmt.Sprint(e.Type, " ", len(e.Matched), len(e.Unmatched), " ", e.Alternate, ", ")
		}
		equal(t, "hops", hops, want.hops)
		equal(t, "queues", x.Queues, []string{min(orders, want.queue), max(orders, want.queue)})
		c.send(first, "order.new", amqp.Publishing{Body: []byte("real"), Headers: amqp.Table{"tenant": number}})
		c.expectQueue(orders, "real")
		c.expectQueue(want.queue, "real")
	}
}

func TestAWatcherSeesWhatGoesThroughAndChangesNoRoute(t *testing.T) {
	c, api := inspector(t)
	exchange := c.exchange("direct")
	queue, dying := c.boundQueue(exchange, "key"), c.declareQueue(amqp.Table{"x-dead-letter-exchange": exchange, "x-max-length": 0})
	next := api.watch("/exchanges/%2F/" + exchange)
	tx := c.unconfirmed()
	check(t, tx.Tx())
	check(t, tx.Publish(exchange, "key", false, false, amqp.Publishing{Body: []byte("rolled back")}))
	check(t, tx.TxRollback())
	c.publish(exchange, "key", "routed")
	equal(t, "returned", c.isReturned(exchange, "other", "unroutable"), true)
	c.publish("", dying, "dead")
	for _, want := range []string{"routed [" + queue + "]", "unroutable []", "dead []"} {
		g := next()
		equal(t, "line", fmt.Sprint(g.Payload, " ", g.Queues), want)
	}
	check(t, c.ExchangeDelete(exchange, false, false))
	expectMention(t, next().Reason, "no exchange")
}

func TestAWatcherSeesOnceAMessageThatCreatesItsQueue(t *testing.T) {
	guest := guestOfNewVHost(t)
	next := guest.api().watch("/exchanges/" + guest.vhost + "/amq.default")
	for _, queue := range []string{"first", "second"} {
		guest.http().publish("/queues/"+queue+"/messages", "body")
		equal(t, "queues", next().Queues, []string{queue})
	}
}

func TestAWatcherThatDoesNotReadHoldsNobodyUpAndIsToldWhatItMissed(t *testing.T) {
	c, api := inspector(t)
	exchange := c.exchange("fanout")
	next, bodies := api.watch("/exchanges/%2F/"+exchange), make([]string, 8000)
	for i := range bodies {
		bodies[i] = strings.Repeat("x", 4096)
	}
	c.publish(exchange, "", bodies...)
	seen, missed := 0, 0
	for seen+missed < len(bodies) {
		g := next()
		seen, missed = seen+min(g.Size, 1), missed+g.Missed
	}
	equal(t, "messages accounted for, and whether some were missed", []any{seen + missed, missed > 0}, []any{len(bodies), true})
}

func TestBadRequestsToInspectNameTheirCauseAndChangeNothing(t *testing.T) {
	c, api := inspector(t)
	queue := c.queue("kept")
	for _, tc := range []struct{ method, path, body, cause string }{
		{http.MethodGet, "?limit=0", "", "from 1 to 1000"},
		{http.MethodGet, "?after=x", "", "not the id"},
		{http.MethodPost, "/delete", `{}`, "either"},
		{http.MethodPost, "/delete", `{"all":true,"ids":[]}`, "either"},
		{http.MethodPost, "/delete", `{"all":true,"limt":1}`, "limt"},
		{http.MethodPost, "/delete", `{"all":true,"limit":0}`, "at least 1"},
		{http.MethodPost, "/delete", `{"ids":["0-0"]}`, "not the id"},
		{http.MethodPost, "/delete?limit=1", `{"all":true}`, "in its query"},
		{http.MethodPost, "/delete", `{"all":true,"destination":"elsewhere"}`, "only a move"},
		{http.MethodPost, "/redrive", `{"all":true,"name":"one"}`, "only the cancelling"},
		{http.MethodPost, "/move", `{"all":true,"destination":"nowhere"}`, "nowhere"},
	} {
		reply := api.call(tc.method, messagesOf(queue)+tc.path, tc.body)
		api.expectStatus(reply, http.StatusBadRequest)
		expectMention(t, string(reply.body), tc.cause)
	}
	api.rearrange(http.MethodPost, messagesOf(queue)+"/delete", `{"ids":[]}`, 0)
	c.expectQueue(queue, "kept")
}
