package conformance

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestHTTPPublishCreatesADurableQueue(t *testing.T) {
	b := sharedBroker(t)
	c, observer, queue := b.http(), b.amqp(), unique()+" é/%41?"
	path := "/queues/" + url.PathEscape(queue) + "/messages"
	// curl's default content type must not make the broker read the body as a form.
	const form = "application/x-www-form-urlencoded"
	c.expectCount(c.post(path, form, "persistent=false&vhost=x"), "routed", 1)
	c.expectCount(c.post(path+"?persistent=false", "", "transient"), "routed", 1)

	check(t, errorOf(observer.QueueDeclare(queue, true, false, false, false, nil)))
	got := observer.expectQueue(queue, "persistent=false&vhost=x", "transient")
	equal(t, "content types", []string{got[0].ContentType, got[1].ContentType}, []string{form, ""})
	equal(t, "persistent", []bool{got[0].DeliveryMode == amqp.Persistent, got[1].DeliveryMode == amqp.Persistent}, []bool{true, false})
}

func TestHTTPTopicPublishCountsTheQueuesReached(t *testing.T) {
	b := sharedBroker(t)
	c, observer, root := b.http(), b.amqp(), unique()
	path := "/topics/" + root + "/a%20b/c"
	c.expectCount(c.post(path, "", "unrouted"), "routed", 0)
	twice := observer.boundQueue("amq.topic", root+".#", root+".*.c")
	c.expectCount(c.post(path, "text/plain", "one"), "routed", 1)
	device := b.mqtt()
	device.subscribe(1, root+"/#")
	c.expectCount(c.post(path+"?persistent=false", "", "two"), "routed", 2)

	first := observer.expectQueue(twice, "one", "two")[0]
	equal(t, "key and content type", []string{first.RoutingKey, first.ContentType}, []string{root + ".a b.c", "text/plain"})
	equal(t, "delivery mode", first.DeliveryMode, amqp.Persistent)
	equal(t, "QoS", device.expect(root+"/a b/c", "two").Qos(), 0)
}

func TestHTTPRefusesAnOversizedBody(t *testing.T) {
	n := ownBroker(t, "--max-message-size", "64KiB")
	c, observer := n.http(), n.amqp()
	topic := unique()
	queue := observer.boundQueue("amq.topic", topic)
	largest := noise(64<<10, 1)
	for _, path := range []string{"/queues/" + queue + "/messages", "/topics/" + topic} {
		c.expectError(c.post(path, "", largest+"!"), http.StatusRequestEntityTooLarge)
		// Hiding the reader's type makes the request chunked, with no Content-Length to go by.
		reply, err := c.tryPost(path, "", io.MultiReader(strings.NewReader(largest+"!")))
		check(t, err)
		c.expectError(reply, http.StatusRequestEntityTooLarge)
		c.publish(path, largest)
	}
	for _, path := range []string{"/exchanges/amq.topic/messages?routing_key=" + topic, "/replies?to=" + queue, "/requests/queues/" + queue} {
		c.expectError(c.post(path, "", largest+"!"), http.StatusRequestEntityTooLarge)
	}
	observer.expectQueue(queue, largest, largest)
}

func TestHTTPExchangePublishCountsTheQueuesReached(t *testing.T) {
	b := sharedBroker(t)
	c, observer, exchange := b.http(), b.amqp(), unique()+"/é"
	check(t, observer.ExchangeDeclare(exchange, "direct", true, false, false, false, nil))
	both, one := observer.boundQueue(exchange, "", "a/b.c"), observer.boundQueue(exchange, "a/b.c")
	for query, routed := range map[string]int{"": 1, "routing_key=other": 0} {
		c.expectCount(c.post("/exchanges/"+url.PathEscape(exchange)+"/messages?"+query, "", "first"), "routed", routed)
	}
	c.expectCount(c.post("/exchanges/"+url.PathEscape(exchange)+"/messages?routing_key=a/b.c", "", "second"), "routed", 2)
	observer.expectQueue(both, "first", "second")
	got := observer.expectQueue(one, "second")[0]
	equal(t, "exchange and key", []string{got.Exchange, got.RoutingKey}, []string{exchange, "a/b.c"})
}

func TestHTTPHeadersKeepCaseAndTypesOnlyAsJSON(t *testing.T) {
	b := sharedBroker(t)
	c, observer, topic := b.http(), b.amqp(), unique()
	forAMQP, forHTTP := c.boundQueue(topic), c.boundQueue(topic)
	const typed = `{"Case":"é\n","int":9007199254740993,"float":1.5,"bool":true,"null":null,"list":[1,"a"],"table":{"k":-1}}`
	c.expectCount(c.call(http.MethodPost, "/topics/"+topic, "m", "Warren-Header-Trace-ID", "7", "Warren-Headers", typed, "X-Other", "v"), "routed", 2)
	equal(t, "in AMQP", observer.get(forAMQP).Headers, amqp.Table{
		"trace-id": "7", "Case": "é\n", "int": int64(9007199254740993), "float": 1.5, "bool": true, "null": nil,
		"list": []any{int64(1), "a"}, "table": amqp.Table{"k": int64(-1)},
	})
	want := map[string]any{"trace-id": "7"}
	decodeJSON(t, typed, &want)
	equal(t, "in HTTP", c.take(forHTTP).Headers, want)
}

func batchOf(messages ...string) string { return `{"messages":[` + strings.Join(messages, ",") + `]}` }

func batchItem(queue, body string) string { return `{"queue":"` + queue + `","body":"` + body + `"}` }

func TestHTTPBatchPublishesToEveryKindOfTarget(t *testing.T) {
	b := sharedBroker(t)
	c, observer, created, topic := b.http(), b.amqp(), unique(), unique()+"/1"
	exchange := observer.exchange("direct")
	audits := []string{observer.boundQueue(exchange, "order.new"), observer.boundQueue(exchange, "order.new")}
	var got, want any
	c.decode(c.post("/messages", "application/json", batchOf(
		`{"queue":"`+created+`","body":"{\"id\":7}","content_type":"application/json","headers":{"tries":1}}`,
		`{"topic":"`+topic+`","body":"AAE=","encoding":"base64","retain":true}`,
		`{"exchange":"`+exchange+`","routing_key":"order.new","body":"7","persistent":false,"properties":{"priority":5,"correlation_id":"c"}}`,
	)), http.StatusOK, &got)
	decodeJSON(t, `{"routed":3,"messages":[{"routed":1},{"routed":0},{"routed":2}]}`, &want)
	equal(t, "answer", got, want)

	check(t, errorOf(observer.QueueDeclare(created, true, false, false, false, nil)))
	order := c.expect(created, "max=10", `{"id":7}`)[0]
	equal(t, "order", []any{order.Persistent, order.ContentType, order.Headers}, []any{true, "application/json", map[string]any{"tries": json.Number("1")}})
	equal(t, "retained", c.events(topic).expect("\x00\x01")[0].Retained, true)
	for _, queue := range audits {
		equal(t, "audit", amqpEnvelope(observer.get(queue)), envelope{"7", true, false, texts{"priority": "5", "correlation_id": "c"}, texts{}})
	}
}

func TestHTTPBatchThatIsRefusedStoresNothing(t *testing.T) {
	n := ownBroker(t, "--max-message-size", "1MiB")
	c, observer := n.http(), n.amqp()
	queue, live := observer.queue(), c.events("lamp")
	roomForOne := observer.declareQueue(amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"})
	large := batchItem(queue, strings.Repeat("x", 767<<10))
	for _, tc := range []struct {
		status      int
		cause, item string
	}{
		{400, "queue", `{"body":"m"}`},
		{400, "topic", `{"queue":"q","topic":"t","body":"m"}`},
		{400, "a/#", `{"topic":"a/#","body":"m"}`},
		{400, "base64", `{"topic":"t","body":"!","encoding":"base64"}`},
		{400, "encoding", `{"topic":"t","body":"m","encoding":"hex"}`},
		{400, "body", `{"topic":"t","body":7}`},
		{400, "colour", `{"topic":"t","body":"m","colour":"red"}`},
		{400, "colour", `{"topic":"t","body":"m","properties":{"colour":"red"}}`},
		{400, "priority", `{"topic":"t","body":"m","properties":{"priority":256}}`},
		{400, "expiration", `{"topic":"t","body":"m","properties":{"expiration":"soon"}}`},
		{403, "$SYS/broker/", `{"topic":"$SYS/broker/uptime","body":"m"}`},
		{403, "amq.q", batchItem("amq.q", "m")},
		{404, "missing", `{"exchange":"missing","body":"m"}`},
		{413, "", batchItem(queue, strings.Repeat("x", 1<<20+1))},
		{413, "", large + "," + large + "," + batchItem(queue, strings.Repeat("x", 2<<10))},
		{429, "", batchItem(roomForOne, "0") + "," + batchItem(roomForOne, "1")},
	} {
		t.Logf("%.80s", tc.item)
		reply := c.post("/messages", "", batchOf(batchItem(queue, "before"), `{"topic":"lamp","body":"on","retain":true}`, tc.item, batchItem(queue, "after")))
		c.expectError(reply, tc.status, tc.cause)
		observer.expectQueue(queue)
	}
	observer.expectQueue(roomForOne)
	retained := c.events("lamp")
	c.publish("/messages", batchOf(large, large, `{"topic":"lamp","body":"`+marker+`"}`))
	live.expect(marker)
	retained.expect(marker)
}

func TestHTTPBatchHasUpTo10000Messages(t *testing.T) {
	b := sharedBroker(t)
	c, queue := b.http(), unique()
	var items []string
	for _, body := range numbered(10001) {
		items = append(items, batchItem(queue, body))
	}
	c.expectError(c.post("/messages", "", batchOf(items...)), http.StatusRequestEntityTooLarge)
	c.publish("/messages", batchOf(items[:10000]...))
	equal(t, "messages", b.amqp().inspect(queue).Messages, 10000)
	c.expect(queue, "max=100", numbered(100)...)
	c.expectStatus(c.call(http.MethodDelete, "/queues/"+queue, ""), http.StatusNoContent)
}
