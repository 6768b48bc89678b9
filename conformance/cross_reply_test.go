package conformance

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	paho5 "github.com/eclipse/paho.golang/paho"
)

// question is a request that has been sent.
type question struct {
	correlation string
	// addresses is the reply address that each protocol must see. One that ends in "…" goes on
	// with a name that the broker chose.
	addresses texts
	reply     func() envelope
}

func addressesOf(inAMQP, inSTOMP, inMQTT string) texts {
	return texts{"amqp": inAMQP, "http": inAMQP, "stomp": inSTOMP, "mqtt5": inMQTT}
}

func queueAddresses(queue string) texts {
	return addressesOf(queue, "/reply-queue/"+queue, "$reply/"+queue)
}

func requestWith(replyTo, correlation string) envelope {
	return envelope{body: "request", properties: texts{"reply_to": replyTo, "correlation_id": correlation}}
}

// askBySTOMP subscribes to a destination, unless it is a temporary queue, and has the reply sent there.
func askBySTOMP(b *broker, topic, destination string, addresses texts) question {
	p := &stompParty{client: b.stomp()}
	if !strings.HasPrefix(destination, "/temp-queue/") {
		p.client.subscribe(destination)
	}
	p.send(topic, requestWith(destination, "id"))
	return question{"id", addresses, p.take}
}

func askByDestination(b *broker, topic, destination string) question {
	return askBySTOMP(b, topic, destination, addressesOf(destination, destination, "$reply/"+url.PathEscape(destination)))
}

// askByMQTT has a dot in its Response Topic, which a detour through a routing key would lose.
func askByMQTT(b *broker, topic, correlation, prefix string) question {
	replies := unique() + "/a.b"
	if externalBroker() != "" {
		replies = unique() + "/a"
	}
	p := &paho5Party{broker: b, client: b.paho5().subscribe(replies)}
	p.send(topic, requestWith(replies, correlation))
	return question{correlation, addressesOf(prefix+replies, prefix+replies, replies), p.take}
}

// requesters send a request to a topic, each in its own style.
var requesters = map[string]struct {
	ask        func(b *broker, topic string) question
	inRabbitMQ []string // the responders that can answer there
}{
	"AMQP queue": {func(b *broker, topic string) question {
		p := &amqpParty{amqpClient: b.amqp()}
		queue := p.temporaryQueue()
		p.consumer = p.consume(queue)
		p.send(topic, requestWith(queue, "id"))
		return question{"id", queueAddresses(queue), p.take}
	}, []string{"amqp", "stomp"}},
	"AMQP direct reply-to": {func(b *broker, topic string) question {
		p := &amqpParty{amqpClient: b.amqp()}
		p.consumer = p.startConsumer(directReplyTo, true, nil)
		p.send(topic, requestWith(directReplyTo, "id"))
		return question{"id", queueAddresses(directReplyTo + ".…"), p.take}
	}, []string{"amqp", "stomp"}},
	"STOMP temp-queue": {func(b *broker, topic string) question {
		return askBySTOMP(b, topic, "/temp-queue/t", queueAddresses("…"))
	}, []string{"amqp", "stomp"}},
	"STOMP queue": {func(b *broker, topic string) question {
		return askByDestination(b, topic, "/queue/"+b.queueName())
	}, []string{"stomp"}},
	"STOMP exchange": {func(b *broker, topic string) question {
		return askByDestination(b, topic, "/exchange/"+b.amqp().exchange("direct")+"/key")
	}, []string{"stomp"}},
	"STOMP topic": {func(b *broker, topic string) question {
		replies := unique() + "/b"
		destination := addressIn("stomp", replies)
		return askBySTOMP(b, topic, destination, addressesOf(destination, destination, replies))
	}, []string{"stomp"}},
	"MQTT Response Topic": {func(b *broker, topic string) question {
		return askByMQTT(b, topic, "id", "/reply-topic/")
	}, []string{"mqtt5"}},
	"MQTT binary Correlation Data": {func(b *broker, topic string) question {
		return askByMQTT(b, topic, "\xde\xad\xbe\xef", "/reply-topic;3q2-7w/")
	}, []string{"mqtt5"}},
	"MQTT Correlation Data of control characters": {func(b *broker, topic string) question {
		return askByMQTT(b, topic, "\x00\x00\x01\n", "/reply-topic;AAABCg/")
	}, []string{"mqtt5"}},
	"HTTP queue": {func(b *broker, topic string) question {
		p := &httpParty{client: b.http()}
		p.queue = p.client.boundQueue()
		p.send(topic, requestWith(p.queue, "id"))
		return question{"id", queueAddresses(p.queue), p.take}
	}, nil},
	"HTTP request": {func(b *broker, topic string) question {
		c := b.http()
		answer := c.begin("/requests/topics/"+topic, "request", "Warren-Correlation-Id", "id")
		return question{"id", queueAddresses("…"), func() envelope {
			reply := answer()
			c.expectStatus(reply, http.StatusOK)
			return envelope{body: string(reply.body), properties: texts{"correlation_id": reply.header.Get("Warren-Correlation-Id")}}
		}}
	}, nil},
}

func TestEveryResponderAnswersEveryRequester(t *testing.T) {
	t.Parallel()
	for style, requester := range requesters {
		for _, protocol := range partyProtocols {
			t.Run(style+" to "+protocol, func(t *testing.T) {
				warrenOnlyIf(t, !slices.Contains(requester.inRabbitMQ, protocol))
				b, topic := sharedBroker(t), unique()+"/ask"
				responder := b.listener(protocol, topic)
				asked := requester.ask(b, topic)

				request := responder.take()
				address := request.properties["reply_to"]
				if prefix, open := strings.CutSuffix(asked.addresses[protocol], "…"); open && strings.HasPrefix(address, prefix) && address != prefix {
					address = prefix + "…"
				}
				equal(t, "body and reply address", []string{request.body, address}, []string{"request", asked.addresses[protocol]})
				responder.answer(request, "\x00reply\xff")
				reply := asked.reply()
				equal(t, "body and correlation", []string{reply.body, reply.properties["correlation_id"]}, []string{"\x00reply\xff", asked.correlation})
			})
		}
	}
}

func TestRepliesReachQueuesWhoseNamesNeedEscaping(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	requester := &amqpParty{amqpClient: b.amqp()}
	queue := unique() + "/a+b#%2F é:."
	check(t, errorOf(requester.QueueDeclare(queue, false, true, true, false, nil)))
	replies := requester.consume(queue)
	for _, protocol := range partyProtocols {
		topic := unique()
		responder := b.listener(protocol, topic)
		requester.send(topic, requestWith(queue, "id"))
		responder.answer(responder.take(), protocol)
		replies.expect(protocol)
	}
}

func TestResponseTopicIsAlsoTheHeaderThatRabbitMQUses(t *testing.T) {
	b, root := sharedBroker(t), unique()
	device, service := b.paho5().subscribe(root+"/down"), b.amqp()
	consumer := service.consume(service.boundQueue("amq.topic", root+".up"))
	device.publish(root+"/up", "up", paho5.PublishProperties{ResponseTopic: "a/b"})
	equal(t, "header", consumer.expect("up")[0].Headers["x-reply-to-topic"], any("a.b"))
	service.send("amq.topic", root+".down", withHeader("x-reply-to-topic", "c.d", "down")...)
	equal(t, "Response Topic", device.next().Properties.ResponseTopic, "c/d")
}

func TestOverlongReplyAddressReachesAllButAMQP(t *testing.T) {
	warrenOnly(t)
	b, correlation := sharedBroker(t), noise(300, 1)
	for _, protocol := range partyProtocols {
		topic := unique()
		responder := b.listener(protocol, topic)
		asked := askByMQTT(b, topic, correlation, "")
		if request := responder.take(); protocol == "amqp" {
			equal(t, "properties", request.properties, texts{})
		} else {
			responder.answer(request, "reply")
			equal(t, "correlation by "+protocol, asked.reply().properties["correlation_id"], correlation)
		}
	}
}

func TestDefaultExchangeTakesADestinationThatNamesNoQueue(t *testing.T) {
	warrenOnly(t)
	c, key := sharedBroker(t).amqp(), unique()
	bound := c.boundQueue("amq.topic", key)
	for _, destination := range []string{"/topic/" + key, "/exchange/amq.topic/" + key, "/reply-topic/" + key, "/amq/queue/" + bound, "/reply-queue/" + bound} {
		equal(t, destination+" is returned", c.isReturned("", destination, destination), false)
		c.expectQueue(bound, destination)
	}
	check(t, errorOf(c.QueueDeclare("/topic/"+key, false, true, true, false, nil)))
	c.publish("", "/topic/"+key, "for the queue")
	c.expectQueue("/topic/"+key, "for the queue")
	c.expectQueue(bound)
}

func TestOnlyASTOMPReplyCreatesAQueue(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	c, web, browser, device := b.amqp(), b.http(), b.stomp(), b.paho5()
	missing := unique()
	for _, address := range []string{missing, "/reply-queue/" + missing, "/amq/queue/" + missing, "/queue/" + missing} {
		equal(t, address+" is returned", c.isReturned("", address, "lost"), true)
		web.expectCount(web.post("/replies?to="+address, "", "lost"), "routed", 0)
		device.publish("$reply/"+url.PathEscape(address), "lost", paho5.PublishProperties{})
	}
	browser.publish("/reply-queue/"+missing, "lost")
	equal(t, "the queue exists", c.hasQueue(missing), false)
	browser.publish("/queue/"+missing, "kept")
	c.expectQueue(missing, "kept")
}
