package conformance

import (
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// everyCall lists the method and path of each call that needs a login.
func everyCall(queue, topic string) []string {
	queue = "/queues/" + queue
	return []string{
		"POST " + queue + "/messages", "POST /topics/" + topic, "POST /exchanges/amq.topic/messages", "POST /replies", "POST /messages",
		"POST " + queue + "/receive", "POST " + queue + "/ack", "POST " + queue + "/nack", "POST " + queue + "/extend",
		"PUT " + queue + "/topics/a", "DELETE " + queue + "/topics/" + topic, "PUT " + queue, "GET " + queue, "DELETE " + queue,
		"POST /requests" + queue, "POST /requests/topics/" + topic, "POST /requests/exchanges/amq.topic", "GET /events/" + topic, "POST /tokens",
	}
}

func TestHTTPEveryCallNeedsAValidLogin(t *testing.T) {
	b := sharedBroker(t)
	c, observer := b.http(), b.amqp()
	queue := observer.queue("untouched")
	for _, c.login = range []string{"", "guest:wrong", "guest:", unique() + ":guest"} {
		for _, call := range everyCall(queue, queue) {
			method, path, _ := strings.Cut(call, " ")
			reply := c.call(method, path, "")
			c.expectError(reply, http.StatusUnauthorized)
			scheme, _, _ := strings.Cut(reply.header.Get("WWW-Authenticate"), " ")
			equal(t, "challenge of "+call, strings.ToLower(scheme), "basic")
		}
	}
	observer.expectQueue(queue, "untouched")

	c.login = ""
	var document struct{ OpenAPI string }
	c.decode(c.call(http.MethodGet, "/openapi.json", ""), http.StatusOK, &document)
	equal(t, "OpenAPI "+document.OpenAPI+" is version 3", strings.HasPrefix(document.OpenAPI, "3."), true)
}

func TestHTTPEveryCallRefusesAnUnknownVhostOrParameter(t *testing.T) {
	b := sharedBroker(t)
	c, queue, unknown := b.http(), unique(), unique()
	c.publish("/queues/"+queue+"/messages", "implied")
	c.publish("/queues/"+queue+"/messages?vhost=%2F", "named")
	for _, call := range everyCall(queue, queue) {
		t.Log(call)
		method, path, _ := strings.Cut(call, " ")
		c.expectError(c.call(method, path+"?vhost="+unknown, ""), http.StatusNotFound, unknown)
		c.expectError(c.call(method, path+"?colour=red", ""), http.StatusBadRequest, "colour")
	}
	c.expect(queue, "max=10&vhost=/", "implied", "named")
}

func TestHTTPBadParameters(t *testing.T) {
	b := sharedBroker(t)
	c, observer := b.http(), b.amqp()
	queue := observer.queue("untouched")
	for endpoint, parameters := range (texts{
		"/queues/" + queue + "/receive":  "max=0 max=-1 max=1001 max=1.5 max=x wait=-1 wait=301 wait=6m wait=x wait=NaN wait=Inf lease=0 lease=43201 lease=x lease=NaN",
		"/queues/" + queue + "/nack":     "delay=-1 delay=x requeue=maybe",
		"/queues/" + queue + "/extend":   "lease=0 lease=13h",
		"/queues/" + queue + "/messages": "persistent=maybe",
		"/topics/" + queue:               "persistent=maybe retain=maybe",
		"/requests/queues/" + queue:      "timeout=-1 timeout=301 timeout=x persistent=maybe",
		"/replies":                       "to=",
	}) {
		for parameter := range strings.FieldsSeq(parameters) {
			t.Log(endpoint, parameter)
			name, _, _ := strings.Cut(parameter, "=")
			c.expectError(c.post(endpoint+"?"+parameter, "", `{"receipts":[]}`), http.StatusBadRequest, name)
		}
	}
	observer.expectQueue(queue, "untouched")
}

func TestHTTPBadHeaders(t *testing.T) {
	b := sharedBroker(t)
	c := b.http()
	queue := c.boundQueue()
	for _, tc := range [][3]string{
		{"Warren-Expiration", "soon", "expiration"}, {"Warren-Expiration", "-1", "expiration"}, {"Warren-Priority", "256", "priority"},
		{"Warren-Timestamp", "now", "timestamp"}, {"Warren-User-Id", "another", "user"},
		{"Warren-Headers", "{", "Warren-Headers"}, {"Warren-Headers", "[]", "Warren-Headers"},
		{"Idempotency-Key", strings.Repeat("k", 256), "Idempotency-Key"},
	} {
		t.Log(tc)
		c.expectError(c.call(http.MethodPost, "/queues/"+queue+"/messages", "m", tc[0], tc[1]), http.StatusBadRequest, tc[2])
	}
	c.expect(queue, "")
}

func TestHTTPRefusalsHaveOneShapeAndNameTheCause(t *testing.T) {
	b := sharedBroker(t)
	c, observer, missing := b.http(), b.amqp(), unique()
	queue, exclusive := observer.queue("untouched"), observer.temporaryQueue()
	full := observer.declareQueue(amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	expand := strings.NewReplacer("{queue}", queue, "{missing}", missing, "{exclusive}", exclusive, "{full}", full).Replace
	const none = `{"receipts":[]}`
	for _, tc := range []struct {
		status            int
		call, body, cause string
	}{
		{400, "POST /queues/{queue}/ack", "not JSON", ""},
		{400, "POST /queues/{queue}/ack", `{"receipts":"r"}`, "receipts"},
		{400, "POST /queues/{queue}/nack", `{"receipts":[1]}`, "receipts"},
		{400, "POST /queues/{queue}/extend", `{"receipts":[],"colour":1}`, "colour"},
		{400, "POST /messages", `{"messages":[{"topic":"{missing}"}]} and more`, ""},
		{400, "POST /messages", `{"colour":1}`, "colour"},
		{400, "PUT /queues/{missing}", `{"colour":1}`, "colour"},
		{400, "PUT /queues/{missing}", `{"arguments":{"x-message-ttl":"soon"}}`, "x-message-ttl"},
		{400, "PUT /queues/{queue}", `{"arguments":{"x-message-ttl":1}}`, "x-message-ttl"},
		{400, "PUT /queues/" + strings.Repeat("q", 256), "", "255"},
		{400, "PUT /queues/{queue}/topics/a/%23/b", "", "a/#/b"},
		{400, "GET /events/a+", "", "a+"},
		{400, "POST /topics/a/+", "", "a/+"},
		{400, "POST /topics/%FF", "", "topic"},
		{400, "POST /requests/topics/a/%23", "", "a/#"},
		{403, "PUT /queues/amq.{missing}", "", "amq."},
		{403, "POST /queues/amq.{missing}/messages", "", "amq."},
		{403, "POST /topics/$SYS/broker/uptime", "", "$SYS/broker/"},
		{404, "POST /unknown", "", ""},
		{404, "POST /exchanges/{missing}/messages", "", missing},
		{404, "POST /requests/exchanges/{missing}", "", missing},
		{404, "POST /queues/{missing}/receive", "", missing},
		{404, "POST /queues/{missing}/ack", none, missing},
		{404, "PUT /queues/{missing}/topics/a", "", missing},
		{404, "GET /queues/{missing}", "", missing},
		{405, "GET /queues/{queue}/receive", "", ""},
		{405, "DELETE /messages", "", ""},
		{413, "POST /queues/{queue}/ack", `{"receipts":["` + strings.Repeat("r", 1<<20) + `"]}`, ""},
		{423, "POST /queues/{exclusive}/receive", "", exclusive},
		{423, "PUT /queues/{exclusive}/topics/a", "", exclusive},
		{423, "DELETE /queues/{exclusive}", "", exclusive},
		{429, "POST /queues/{full}/messages", "", ""},
		{429, "POST /requests/queues/{full}", "", ""},
		{429, "POST /replies?to={full}", "", ""},
	} {
		t.Log(tc.call)
		method, path, _ := strings.Cut(expand(tc.call), " ")
		c.expectError(c.call(method, path, expand(tc.body)), tc.status, tc.cause)
	}
	observer.expectQueue(queue, "untouched")
}
