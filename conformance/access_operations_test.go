package conformance

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// operation is tried in a vhost where the queue q holds a message and is bound to the exchange x
// with the key k and to the topic t, and the exchange y is bound to x. Nothing is called "new".
type operation struct {
	name  string
	needs string // such as "write:q read:x". "any:q" is any one of the three
	try   attempt
}

var (
	permissionKinds = []string{"configure", "write", "read"}
	operationNames  = []string{"q", "x", "y", "new", "amq.default", "amq.topic", "amq.gen-.*", "stomp-subscription-.*"}
)

var amqpOperations = []operation{
	{"declare a queue", "configure:new", byAMQP(stepQueue("new", "durable", nil))},
	{"declare a queue again", "configure:q", byAMQP(stepQueue("q", "durable", nil))},
	{"declare a queue with no name", "configure:amq.gen-.*", byAMQP(stepQueue("", "exclusive", nil))},
	{"declare a queue that dead-letters", "configure:new read:new write:x", byAMQP(stepQueue("new", "durable", amqp.Table{"x-dead-letter-exchange": "x"}))},
	{"declare one that dead-letters to the default exchange", "configure:new read:new write:amq.default",
		byAMQP(stepQueue("new", "durable", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "q"}))},
	{"look at a queue", "any:q", byAMQP(stepQueue("q", "passive", nil))},
	{"delete a queue", "configure:q", byAMQP(stepDeleteQueue("q", false, false))},
	{"purge", "read:q", byAMQP(stepPurge("q"))},
	{"declare an exchange", "configure:new", byAMQP(stepExchange("new", "direct", "durable", nil))},
	{"declare an exchange again", "configure:x", byAMQP(stepExchange("x", "direct", "durable", nil))},
	{"declare an exchange with an alternate", "configure:new read:new write:x", byAMQP(stepExchange("new", "direct", "", amqp.Table{"alternate-exchange": "x"}))},
	{"delete an exchange", "configure:x", byAMQP(stepDeleteExchange("x", false))},
	{"bind a queue", "write:q read:x", byAMQP(stepBind("q", "new", "x", nil))},
	{"unbind a queue", "write:q read:x", byAMQP(stepUnbind("q", "x"))},
	{"bind an exchange", "write:x read:y", byAMQP(stepBindExchange("x", "y"))},
	{"unbind an exchange", "write:y read:x", byAMQP(func(s *scene) error { return s.ExchangeUnbind("y", "k", "x", false, nil) })},
	{"publish", "write:x", sendingByAMQP("x", "k", nil)},
	{"publish to a queue", "write:amq.default", sendingByAMQP("", "q", nil)},
	{"retain", "write:amq.topic", sendingByAMQP("amq.topic", "t", amqp.Table{"x-mqtt-retain": true})},
	{"publish in a transaction", "write:x", byAMQP(func(s *scene) error {
		s.amqpClient = s.unconfirmed()
		check(s.t, s.Tx())
		s.post("x", "k", "attempt")
		return s.TxCommit()
	})},
	{"reply to a topic", "write:amq.topic", sendingByAMQP("", "/reply-topic/t", nil)},
	{"reply to an exchange", "write:x", sendingByAMQP("", "/exchange/x/k", nil)},
	{"consume", "read:q", byAMQP(stepConsume("q", "c", "no-ack", nil))},
	{"get", "read:q", byAMQP(stepGet("q"))},
	{"ask with direct reply-to", "write:x", byAMQP(stepConsume(directReplyTo, "c", "no-ack", nil), stepSend("x", "k", amqp.Publishing{ReplyTo: directReplyTo}))},
}

func mqttOperations(v mqttVersion) []operation {
	subscribe := func(filter string) attempt { return byMQTT(v, v.subscribePacket(1, mqttFilter(1, filter))) }
	return []operation{
		{"store a session", "", connectingByMQTT(v, mqttStored("stored"))},
		{"unsubscribe", "", byMQTT(v, v.unsubscribePacket(1, "t"))},
		{"publish at QoS 0", "write:amq.topic", sendingByMQTT(v, mqttMessage(0, "t", "attempt"))},
		{"publish at QoS 1", "write:amq.topic", sendingByMQTT(v, mqttMessage(1, "t", "attempt"))},
		{"publish at QoS 2", "write:amq.topic", sendingByMQTT(v, mqttMessage(2, "t", "attempt"))},
		{"retain", "write:amq.topic", sendingByMQTT(v, mqttMessage(1, "t", "attempt").retained())},
		{"leave a will", "write:amq.topic", connectingByMQTT(v, mqttLogin{will: mqttMessage(1, "t", "attempt")})},
		{"reply to a queue", "write:amq.default", sendingByMQTT(v, mqttMessage(1, "$reply/q", "attempt"))},
		{"reply to an exchange", "write:x", sendingByMQTT(v, mqttMessage(1, "$reply/%2Fexchange%2Fx%2Fk", "attempt"))},
		{"subscribe", "read:amq.topic", subscribe("t")},
		{"subscribe to a share", "read:amq.topic", subscribe("$share/g/t")},
		{"subscribe to events", "read:amq.topic", subscribe(mqttSys + "#")},
	}
}

const stompKeptAs = " durable:true auto-delete:false x-queue-name:"

var stompOperations = []operation{
	{"send to a queue", "write:amq.default", bySTOMP("SEND destination:/queue/q")},
	{"send to a missing queue", "configure:new write:amq.default", bySTOMP("SEND destination:/queue/new")},
	{"send to a missing queue that dead-letters", "configure:new read:new write:x write:amq.default", bySTOMP("SEND destination:/queue/new x-dead-letter-exchange:x")},
	{"send to /amq/queue", "write:amq.default", bySTOMP("SEND destination:/amq/queue/q")},
	{"send to a topic", "write:amq.topic", bySTOMP("SEND destination:/topic/t")},
	{"retain", "write:amq.topic", bySTOMP("SEND destination:/topic/t x-mqtt-retain:true")},
	{"send to an exchange", "write:x", bySTOMP("SEND destination:/exchange/x/k")},
	{"send in a transaction", "write:x", bySTOMP("BEGIN transaction:1", "SEND destination:/exchange/x/k transaction:1", "COMMIT transaction:1")},
	{"ask with a temporary queue", "write:x", bySTOMP("SEND destination:/exchange/x/k reply-to:/temp-queue/r")},
	{"reply to a queue", "write:amq.default", bySTOMP("SEND destination:/reply-queue/q")},
	{"reply to a topic", "write:amq.topic", bySTOMP("SEND destination:/reply-topic/t")},
	{"subscribe to a queue", "read:q", bySTOMP("SUBSCRIBE id:1 destination:/queue/q")},
	{"subscribe to a missing queue", "configure:new read:new", bySTOMP("SUBSCRIBE id:1 destination:/queue/new")},
	{"subscribe to /amq/queue", "read:q", bySTOMP("SUBSCRIBE id:1 destination:/amq/queue/q")},
	{"subscribe to a topic", "read:amq.topic", bySTOMP("SUBSCRIBE id:1 destination:/topic/t")},
	{"subscribe to a topic and dead-letter", "read:amq.topic write:x", bySTOMP("SUBSCRIBE id:1 destination:/topic/t x-dead-letter-exchange:x")},
	{"subscribe to an exchange", "read:x", bySTOMP("SUBSCRIBE id:1 destination:/exchange/x/k")},
	{"subscribe by name", "configure:new write:new read:new read:x", bySTOMP("SUBSCRIBE id:1 destination:/exchange/x/k x-queue-name:new")},
	{"subscribe durably", "configure:stomp-subscription-.* write:stomp-subscription-.* read:stomp-subscription-.* read:amq.topic",
		bySTOMP("SUBSCRIBE id:1 destination:/topic/t durable:true auto-delete:false")},
	{"end a durable subscription", "configure:q write:q read:q read:amq.topic",
		bySTOMP("SUBSCRIBE id:1 ack:client destination:/topic/t"+stompKeptAs+"q", "UNSUBSCRIBE id:1 destination:/topic/t"+stompKeptAs+"q")},
}

// askingByHTTP is granted if the request was sent, though nobody answers it.
func askingByHTTP(path string) attempt {
	return func(c caller) verdict {
		if v := byHTTP("POST /requests/"+path+"timeout=0.01", "attempt")(c); !v.among(verdicts{"http 504"}) {
			return v
		}
		return granted
	}
}

// settlingByHTTP first receives, since a receipt is only its user's.
func settlingByHTTP(action string) attempt {
	return func(c caller) verdict {
		web := c.http()
		reply := web.post("/queues/q/receive", "", "")
		if reply.status == http.StatusOK {
			reply = web.settle("q", action, web.messages(reply)...)
		}
		return reply.verdict()
	}
}

var httpOperations = []operation{
	{"publish to a queue", "write:amq.default", byHTTP("POST /queues/q/messages", "attempt")},
	{"publish to a missing queue", "configure:new write:amq.default", byHTTP("POST /queues/new/messages", "attempt")},
	{"publish to a topic", "write:amq.topic", byHTTP("POST /topics/t", "attempt")},
	{"publish once", "write:amq.topic", byHTTP("POST /topics/t", "attempt", "Idempotency-Key", "k")},
	{"retain", "write:amq.topic", byHTTP("POST /topics/t?retain=true", "attempt")},
	{"publish to an exchange", "write:x", byHTTP("POST /exchanges/x/messages?routing_key=k", "attempt")},
	{"publish a batch", "write:amq.default write:amq.topic write:x",
		byHTTP("POST /messages", `{"messages":[{"queue":"q","body":"1"},{"topic":"t","body":"2"},{"exchange":"x","routing_key":"k","body":"3"}]}`)},
	{"publish a batch to a missing queue", "configure:new write:amq.default", byHTTP("POST /messages", `{"messages":[{"queue":"new","body":"1"}]}`)},
	{"reply to a queue", "write:amq.default", byHTTP("POST /replies?to=q", "attempt")},
	{"reply to a topic", "write:amq.topic", byHTTP("POST /replies?to=/reply-topic/t", "attempt")},
	{"ask a queue", "write:amq.default", askingByHTTP("queues/q?")},
	{"ask a topic", "write:amq.topic", askingByHTTP("topics/t?")},
	{"ask an exchange", "write:x", askingByHTTP("exchanges/x?routing_key=k&")},
	{"create a queue", "configure:new", byHTTP("PUT /queues/new", "")},
	{"create a queue again", "configure:q", byHTTP("PUT /queues/q", "")},
	{"create a queue that dead-letters", "configure:new read:new write:x", byHTTP("PUT /queues/new", `{"arguments":{"x-dead-letter-exchange":"x"}}`)},
	{"look at a queue", "any:q", byHTTP("GET /queues/q", "")},
	{"delete a queue", "configure:q", byHTTP("DELETE /queues/q", "")},
	{"bind", "write:q read:amq.topic", byHTTP("PUT /queues/q/topics/new", "")},
	{"unbind", "write:q read:amq.topic", byHTTP("DELETE /queues/q/topics/t", "")},
	{"receive", "read:q", byHTTP("POST /queues/q/receive", "")},
	{"ack", "read:q", settlingByHTTP("ack")},
	{"nack", "read:q", settlingByHTTP("nack?requeue=false")},
	{"extend", "read:q", settlingByHTTP("extend?lease=60")},
	{"follow events", "read:amq.topic", byHTTP("GET /events/t", "")},
}

// permitWhere gives a user just those rights over operationNames that a function picks.
func (c caller) permitWhere(user caller, has func(kind, name string) bool) {
	c.broker.t.Helper()
	var patterns [3]string
	for i, kind := range permissionKinds {
		if names := slices.DeleteFunc(slices.Clone(operationNames), func(name string) bool { return !has(kind, name) }); len(names) > 0 {
			patterns[i] = "^(" + strings.Join(names, "|") + ")$"
		}
	}
	c.permit(user, patterns[0], patterns[1], patterns[2])
}

// run returns the number of cases that it tried.
func (op operation) run(guest, elsewhere caller) (cases int64) {
	t, observer := guest.broker.t, guest.amqp()
	guest.require("setting up", observer.verdictOn(stepQueue("q", "durable", nil),
		stepExchange("x", "direct", "durable", nil), stepExchange("y", "direct", "durable", nil), stepBindExchange("y", "x"),
		stepBind("q", "k", "x", nil), stepBind("q", "t", "amq.topic", nil), stepSend("", "q", persistent("untouched")[0])))
	user, needs := elsewhere.member(unique()).in(guest.vhost), strings.Fields(op.needs)
	expect := func(what string, want verdicts) { t.Helper(); cases++; user.expect(what, op.try, want) }

	t.Log("in the user's own vhost:", op.try(user.in(elsewhere.vhost)))
	expect("in a vhost that is not the user's", noVHost)
	if len(needs) > 0 {
		guest.permit(user, "", "", "")
		expect("with rights only in another vhost", forbidden)
	}
	for _, need := range needs {
		guest.permitWhere(user, func(kind, name string) bool { return need != kind+":"+name && need != "any:"+name })
		expect("with all but "+need, forbidden)
		// As in RabbitMQ, a permitted declaration may stand though what follows it is refused.
		if need == "configure:new" || need == "write:x" {
			equal(t, "a refusal made something", observer.hasQueue("new") || observer.hasExchange("new"), false)
		}
	}

	observer.awaitReady("q", 1)
	observer.publish("x", "k", "by x")
	observer.publish("x", "new", "by a new binding")
	observer.publish("amq.topic", "t", "by t")
	observer.publish("amq.topic", "new", "by a new binding")
	observer.expectQueue("q", "untouched", "by x", "by t")
	observer.publish("", "q", "for the taking")

	sufficient := [][]string{needs}
	if name, found := strings.CutPrefix(op.needs, "any:"); found {
		sufficient = [][]string{{"configure:" + name}, {"write:" + name}, {"read:" + name}}
	}
	for _, rights := range sufficient {
		guest.permitWhere(user, func(kind, name string) bool { return slices.Contains(rights, kind+":"+name) })
		expect("with just "+strings.Join(rights, " "), allowed)
	}
	return cases
}

func TestAccessEveryOperationNeedsExactlyItsPermissions(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	var operations, cases atomic.Int64
	t.Cleanup(func() { t.Logf("%d operations, %d cases", operations.Load(), cases.Load()) })
	for protocol, table := range map[string][]operation{
		"amqp": amqpOperations, "mqtt3": mqttOperations(mqtt311), "mqtt5": mqttOperations(mqtt5), "stomp": stompOperations, "http": httpOperations,
	} {
		t.Run(protocol, func(t *testing.T) {
			elsewhere := guestOfNewVHost(t)
			for _, op := range table {
				t.Run(op.name, func(t *testing.T) {
					operations.Add(1)
					cases.Add(op.run(elsewhere.during(t).newVHost(unique()), elsewhere.during(t)))
				})
			}
		})
	}
}

// The calls are in an order in which each succeeds for the administrator, who makes it last. So its
// status also shows that the others' refused calls did nothing.
func TestAccessEveryManagementCallNeedsItsTag(t *testing.T) {
	guest := guestOfNewVHost(t)
	tags, clients := []string{"", "impersonator", "management", "policymaker", "monitoring", "administrator"}, map[string]*httpClient{}
	for _, tag := range tags {
		user := guest.putUser(unique(), tag)
		guest.permit(user, ".*", ".*", ".*")
		clients[tag] = user.api()
	}
	const rights, topicRights = `{"configure":"","write":"","read":""}`, `{"exchange":"amq.topic","write":"","read":""}`
	names, cases := strings.NewReplacer("{u}", unique(), "{v}", unique()), 0
	for _, tc := range []struct {
		call, body string
		status     int
	}{
		{"GET /whoami", "", 200}, {"GET /health/checks/alarms", "", 200},
		{"GET /users", "", 200}, {"GET /vhosts", "", 200}, {"GET /permissions", "", 200}, {"GET /topic-permissions", "", 200},
		{"PUT /users/{u}", `{"password_hash":"","tags":""}`, 201}, {"PUT /users/{u}", `{"tags":"monitoring"}`, 204}, {"GET /users/{u}", "", 200},
		{"PUT /vhosts/{v}", "", 201}, {"PUT /vhosts/{v}", "", 204}, {"GET /vhosts/{v}", "", 200},
		{"PUT /permissions/{v}/{u}", rights, 201}, {"PUT /permissions/{v}/{u}", rights, 204}, {"GET /permissions/{v}/{u}", "", 200},
		{"PUT /topic-permissions/{v}/{u}", topicRights, 201}, {"PUT /topic-permissions/{v}/{u}", topicRights, 204},
		{"GET /topic-permissions/{v}/{u}", "", 200}, {"DELETE /topic-permissions/{v}/{u}/amq.topic", "", 204},
		{"PUT /topic-permissions/{v}/{u}", topicRights, 201}, {"DELETE /topic-permissions/{v}/{u}", "", 204},
		{"DELETE /permissions/{v}/{u}", "", 204}, {"GET /permissions/{v}/{u}", "", 404},
		{"DELETE /users/{u}", "", 204}, {"GET /users/{u}", "", 404},
	} {
		method, path, _ := strings.Cut(names.Replace(tc.call), " ")
		for i, tag := range tags {
			want := http.StatusUnauthorized // as in RabbitMQ
			if tag == "administrator" || i > 1 && (path == "/whoami" || path == "/vhosts" || path == "/health/checks/alarms") {
				want = tc.status
			}
			if reply := clients[tag].call(method, path, tc.body, "Content-Type", "application/json"); reply.status != want {
				t.Errorf("%s with the tag %q: got %d %s, want %d", tc.call, tag, reply.status, abridge(string(reply.body)), want)
			}
			cases++
		}
	}
	t.Logf("%d cases", cases)
}

func TestAccessReceiptIsOnlyItsUsers(t *testing.T) {
	guest := guestOfNewVHost(t)
	owner, other := guest.http(), guest.member(unique()).http()
	owner.publish("/queues/q/messages", "m")
	message := owner.take("q")
	for _, action := range []string{"ack", "nack", "extend?lease=1"} {
		other.expectStatus(other.settle("q", action, message), http.StatusConflict)
	}
	owner.ack("q", message)
}

func TestAccessPermissionsAreSearchedForInAName(t *testing.T) {
	guest := guestOfNewVHost(t)
	user := guest.putUser(unique(), "")
	guest.permit(user, "ord", "", "")
	for name, want := range map[string]verdicts{"my-orders": allowed, "ORDERS": forbidden, "other": forbidden} {
		user.expect("declaring "+name, byAMQP(stepQueue(name, "durable", nil)), want)
	}
}

func TestAccessTheAdministratorTagGivesNoRightsInAVHost(t *testing.T) {
	guestOfNewVHost(t).putUser(unique(), "administrator").expectEverywhere("administrator", "t", noVHost)
}
