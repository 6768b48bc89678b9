package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const victimSession, victimShare = "mqtt-session-victim", "mqtt-share-g/secret"

// deadLettering has a message expire at once in a new queue. It returns when that has happened.
func deadLettering(exchange, key string, headers amqp.Table) attempt {
	queue, arguments := unique(), amqp.Table{"x-message-ttl": 0, "x-dead-letter-exchange": exchange}
	if key != "" {
		arguments["x-dead-letter-routing-key"] = key
	}
	return byAMQP(stepQueue(queue, "durable", arguments), stepSend("", queue, amqp.Publishing{Headers: headers, Body: []byte("dead")}),
		func(s *scene) error { s.awaitReady(queue, 0); return nil })
}

func secretCC(header string) amqp.Table { return amqp.Table{header: []any{"open.y", "secret.x"}} }

func replyingTo(address string) attempt {
	return byAMQP(stepSend("amq.topic", "open.x", amqp.Publishing{ReplyTo: address}))
}

func respondingOn(topic string) attempt {
	return sendingByMQTT(mqtt5, mqttMessage(1, "open/x", "", mqttResponseTopic+mqttString(topic)))
}

var forbiddenDetours = map[string]attempt{
	"will in MQTT 3":            connectingByMQTT(mqtt311, mqttLogin{will: mqttMessage(1, "secret/x", "will")}),
	"will in MQTT 5":            connectingByMQTT(mqtt5, mqttLogin{will: mqttMessage(1, "secret/x", "will").retained()}),
	"will to a reply address":   connectingByMQTT(mqtt5, mqttLogin{will: mqttMessage(1, "$reply/q", "will")}),
	"will with a reply address": connectingByMQTT(mqtt5, mqttLogin{will: mqttMessage(1, "open/x", "", mqttResponseTopic+mqttString("secret/x"))}),
	"retain by MQTT":            sendingByMQTT(mqtt5, mqttMessage(1, "secret/x", "m").retained()),
	"retain by AMQP":            sendingByAMQP("amq.topic", "secret.x", amqp.Table{"x-mqtt-retain": true}),
	"retain by STOMP":           bySTOMP("SEND destination:/topic/secret.x x-mqtt-retain:true"),
	"clear by MQTT":             sendingByMQTT(mqtt311, mqttMessage(1, "kept", "").retained()),
	"clear by HTTP":             byHTTP("POST /topics/kept?retain=true", ""),
	"CC":                        sendingByAMQP("amq.topic", "open.x", secretCC("CC")),
	"BCC":                       sendingByAMQP("amq.topic", "open.x", secretCC("BCC")),
	"CC by HTTP":                byHTTP("POST /exchanges/amq.topic/messages?routing_key=open.x", "", "Warren-Headers", `{"CC":["secret.x"]}`),
	"exchange by STOMP":         bySTOMP("SEND destination:/exchange/amq.topic/secret.x"),
	"exchange by HTTP":          byHTTP("POST /exchanges/amq.topic/messages?routing_key=secret.x", ""),
	"batch":                     byHTTP("POST /messages", `{"messages":[{"queue":"q","body":""},{"topic":"secret/x","body":""}]}`),
	"request":                   askingByHTTP("topics/secret/x?"),
	"subscribe by exchange":     bySTOMP("SUBSCRIBE id:1 destination:/exchange/amq.topic/secret.x"),
	"bind by HTTP":              byHTTP("PUT /queues/mine/topics/secret/x", ""),
	"events":                    subscribing("mqtt5", mqttSys+"#"),

	"reply to /topic/":         sendingByAMQP("", "/topic/secret.x", nil),
	"reply to /reply-topic/":   sendingByAMQP("", "/reply-topic;3q2-7w/secret/x", nil),
	"reply to /exchange/":      sendingByAMQP("", "/exchange/amq.topic/secret.x", nil),
	"reply by STOMP":           bySTOMP("SEND destination:/reply-topic/secret/x"),
	"reply by HTTP":            byHTTP("POST /replies?to=/reply-topic/secret/x", ""),
	"reply by MQTT":            publishing("mqtt5", "$reply/%2Fexchange%2Famq.topic%2Fsecret.x"),
	"reply to a queue":         publishing("mqtt5", "$reply/q"),
	"reply address in MQTT":    respondingOn("secret/x"),
	"reply address in AMQP":    replyingTo("/reply-topic/secret/x"),
	"reply address as a key":   replyingTo("/exchange/amq.topic/secret.x"),
	"reply address as header":  sendingByAMQP("amq.topic", "open.x", amqp.Table{"x-reply-to-topic": "secret.x"}),
	"reply address in STOMP":   bySTOMP("SEND destination:/queue/mine reply-to:/topic/secret.x"),
	"reply address in HTTP":    byHTTP("POST /topics/open/x", "", "Warren-Reply-To", "/reply-topic/secret/x"),
	"alternate exchange":       byAMQP(stepExchange("new", "direct", "", amqp.Table{"alternate-exchange": "amq.topic"})),
	"destination of a binding": byAMQP(stepBindExchange("amq.topic", "x")),
	"source of a binding":      byAMQP(stepBindExchange("x", "amq.topic")),
	"dead letters with no key": deadLettering("amq.topic", "", nil),
	"dead letters with a key":  deadLettering("amq.topic", "secret.x", nil),
	"dead letters by STOMP":    bySTOMP("SEND destination:/queue/new x-dead-letter-exchange:amq.topic"),
	"dead letters of a topic":  bySTOMP("SUBSCRIBE id:1 destination:/topic/open.x x-dead-letter-exchange:amq.topic x-dead-letter-routing-key:secret.x"),
	"dead letters by HTTP":     byHTTP("PUT /queues/new", `{"arguments":{"x-dead-letter-exchange":"amq.topic"}}`),

	"consume a session":                byAMQP(stepConsume(victimSession, "c", "", nil)),
	"get from a share":                 byAMQP(stepGet(victimShare)),
	"purge a session":                  byAMQP(stepPurge(victimSession)),
	"delete a share":                   byAMQP(stepDeleteQueue(victimShare, false, false)),
	"bind a session":                   byAMQP(stepBind(victimSession, "", "x", nil)),
	"session by STOMP":                 bySTOMP("SUBSCRIBE id:1 destination:/amq/queue/" + victimSession),
	"session by HTTP":                  byHTTP("POST /queues/"+victimSession+"/receive", ""),
	"delete a session by HTTP":         byHTTP("DELETE /queues/"+victimSession, ""),
	"publish to a session":             sendingByAMQP("", victimSession, nil),
	"publish to a session by STOMP":    bySTOMP("SEND destination:/amq/queue/" + victimSession),
	"publish to a session by HTTP":     byHTTP("POST /queues/"+victimSession+"/messages", ""),
	"session as reply address":         replyingTo(victimSession),
	"session as /queue/ to reply to":   replyingTo("/queue/" + victimSession),
	"reply address as a user property": sendingByMQTT(mqtt5, mqttMessage(1, "open/x", "", mqttPair("x-reply-to-topic", "secret.x"))),
	"reply to a session":               publishing("mqtt5", "$reply/"+victimSession),
}

var allowedDetours = map[string]attempt{
	"CC":                       sendingByAMQP("amq.topic", "open.x", amqp.Table{"CC": []any{"open.y"}, "BCC": []any{"open.z"}}),
	"will":                     connectingByMQTT(mqtt5, mqttLogin{will: mqttMessage(1, "open/x", "will")}),
	"reply to a queue":         publishing("mqtt5", "$reply/mine"),
	"reply address to write":   replyingTo("/reply-topic/open/x"),
	"reply address to read":    respondingOn("answers/x"),
	"dead letters, with a key": deadLettering("amq.topic", "open.x", secretCC("CC")),
}

// futileDetours may be refused, or else go nowhere.
var futileDetours = map[string]attempt{
	"dead letters to a topic":   deadLettering("", "/topic/secret.x", nil),
	"dead letters to a session": deadLettering("", victimSession, nil),
	"CC to a topic":             sendingByAMQP("", "mine", amqp.Table{"CC": []any{"/topic/secret.x"}}),
	"BCC to a session":          sendingByAMQP("", "mine", amqp.Table{"BCC": []any{victimSession}}),
}

func TestAccessTopicPermissionsCannotBeGotAround(t *testing.T) {
	guest := guestOfNewVHost(t)
	user := guest.confined(unique(), openTopics+`|^\$reply\.mine$`, openTopics+`|^answers\.`)
	guest.require("setting up", byAMQP(stepExchange("x", "fanout", "", nil), stepQueue("mine", "durable", nil), stepQueue("q", "durable", nil))(guest))
	victim := guest.withSession(mqttStored("victim")).mqtt().subscribe(1, "secret/#").subscribe(1, "$share/g/secret")
	guest.mqtt().post(mqttMessage(1, "kept", "kept").retained())
	for _, group := range []struct {
		detours map[string]attempt
		want    verdicts
	}{{forbiddenDetours, forbidden}, {allowedDetours, allowed}, {futileDetours, append(verdicts{granted}, forbidden...)}} {
		for name, try := range group.detours {
			user.expect(name, try, group.want)
			if leaked := victim.remaining(); len(leaked) > 0 {
				t.Errorf("%s: another's session got %v", name, leaked)
			}
		}
	}
	guest.amqp().expectQueue("q")
	guest.mqtt().subscribe(1, "kept").subscribe(1, "secret/#").expectBodies("kept")
}
