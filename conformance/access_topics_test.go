package conformance

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// openTopics includes the markers of mqttPeer.remaining.
	openTopics = `^open\.|^conformance-`
	// openOrWildcard also allows filters that match more than the open topics.
	openOrWildcard = openTopics + `|^#$|^\*\.\*$`
)

func TestAccessTopicPermissionsHoldInEveryProtocol(t *testing.T) {
	guest := guestOfNewVHost(t)
	user, mute := guest.confined(unique(), `^out\.`, `^in\.[^#]*$`), guest.confined(unique(), "", "")
	observer := guest.mqtt().subscribe(1, "#")
	for _, entrance := range everyEntrance {
		for topic, want := range map[string]verdicts{"out/a": allowed, "in/a": forbidden, "out": forbidden, "a/out/b": forbidden} {
			user.expect(entrance+" publishes to "+topic, publishing(entrance, topic), want)
		}
		for filter, want := range map[string]verdicts{"in/a": allowed, "in/+": allowed, "in/#": forbidden, "out/a": forbidden, "+/a": forbidden, "#": forbidden} {
			user.expect(entrance+" subscribes to "+filter, subscribing(entrance, filter), want)
		}
		mute.expect(entrance+" publishes with an empty expression", publishing(entrance, "out/a"), forbidden)
		mute.expect(entrance+" subscribes with an empty expression", subscribing(entrance, "in/a"), forbidden)
		observer.expectBodies("attempt")
	}
	user.expect("another topic exchange", byAMQP(stepExchange("x", "topic", "", nil), stepSend("x", "any", amqp.Publishing{})), allowed)
	guest.manage(http.MethodPut, texts{"exchange": "x", "write": "^a$", "read": "^a$"}, "topic-permissions", guest.vhost, user.user)
	user.expect("that exchange, with permissions", sendingByAMQP("x", "any", nil), forbidden)
	user.expect("a key that they allow", sendingByAMQP("x", "a", nil), allowed)
}

func TestAccessVariablesStandForTheirValuesLiterally(t *testing.T) {
	guest := guestOf(&ownBroker(t).broker)
	lamps := func(variable string) string { return `^lamps\.` + variable + `\.|^conformance-` }
	fleet := guest.confined("fleet", lamps("{client_id}"), lamps("{client_id}"))
	topics := []string{"lamps/a/x", "lamps/b/x", "lamps/a.b/x", "lamps/a/b/x", "lamps/a-b/x", "lamps/fleet/x"}
	for _, value := range []string{"a", "a.b", ".*", "a|b", "[ab]", `\E.*\Q`, "(", "$0", "{username}", "{client_id}", "a/b", "*", "+", "#"} {
		own := "lamps/" + value + "/"
		for variable, device := range map[string]caller{
			"username":  guest.confined(value, lamps("{username}"), lamps("{username}")),
			"client_id": fleet.withSession(mqttLogin{id: value}),
		} {
			t.Run(variable+"="+value, func(t *testing.T) {
				c, topics := device.during(t).mqtt(), topics
				v, _ := mqttVisitor(c, granted)
				if !strings.ContainsAny(value, "/+#") {
					topics = append(slices.Clone(topics), own+"own")
				}
				var readable []string
				for _, topic := range topics {
					want := forbidden
					if strings.HasPrefix(topic, own) && !strings.Contains(value, "/") {
						want, readable = allowed, append(readable, topic)
					}
					expectVerdict(t, "publish to "+topic, v.publish(topic, "attempt"), want)
				}
				// Which of these filters are granted does not matter, if they bring nothing foreign.
				for _, filter := range slices.Concat(topics, []string{"lamps/+/x", "lamps/+/#", "lamps/#", "lamps/a/#"}) {
					v.subscribe(filter)
				}
				guest.during(t).announce(topics...)
				c.expectBodies(readable...)
			})
		}
	}
}

func TestAccessVHostAndClientIDVariablesOutsideMQTT(t *testing.T) {
	guest := guestOfNewVHost(t)
	guest = guest.newVHost(guest.vhost + ".v?")
	user := guest.confined(unique(), `^{vhost}\.|^ids\.{client_id}`, "").withSession(mqttLogin{id: "id"})
	for _, entrance := range plainEntrances {
		user.expect(entrance+" in its vhost's topic", publishing(entrance, guest.vhost+"/x"), allowed)
		user.expect(entrance+" in a topic that the name would match", publishing(entrance, strings.TrimSuffix(guest.vhost, "?")+"/x"), forbidden)
		if !strings.HasPrefix(entrance, "mqtt") {
			user.expect(entrance+" with no client id", publishing(entrance, "ids/id"), forbidden)
			user.expect(entrance+" with the variable's name", publishing(entrance, "ids/{client_id}"), forbidden)
		}
	}
}

// lamps/a/b/x and lamps/a.b/x have one routing key.
func TestAccessDevicesWhoseNamesDifferByADotStayApart(t *testing.T) {
	const own = `^lamps\.{username}\.|^conformance-`
	guest := guestOf(&ownBroker(t).broker)
	a, ab := guest.confined("a", own, own+`|^lamps\.#$`), guest.confined("a.b", own, own+`|^lamps\.#$`)
	topics := map[string]string{"a": "lamps/a/b/x", "a.b": "lamps/a.b/x"}
	guest.mqtt().post(mqttMessage(1, topics["a"], "a").retained(), mqttMessage(1, topics["a.b"], "a.b").retained())
	for _, pair := range [][2]caller{{a, ab}, {ab, a}} {
		device, mine, theirs := pair[0], topics[pair[0].user], topics[pair[1].user]
		victim, web := pair[1].mqtt().subscribe(1|mqttRetainedNever, theirs), device.http()
		queue := web.boundQueue("lamps/#")
		readers := []visitor{device.visit("mqtt3", "lamps/#"), device.visit("mqtt5", "lamps/#"), device.visit("http", "lamps/#")}
		for _, entrance := range []string{"mqtt3", "mqtt5", "http"} {
			device.expect(entrance+" publishes to "+theirs, publishing(entrance, theirs), forbidden)
		}
		device.expect("a will on "+theirs, connectingByMQTT(mqtt5, mqttLogin{will: mqttMessage(1, theirs, "will")}), forbidden)
		device.expect("a reply to "+theirs, sendingByAMQP("", "/reply-topic/"+theirs, nil), forbidden)
		guest.announce(theirs, mine)
		for _, reader := range readers {
			equal(t, "retained, then live", []string{reader.next(), reader.next()}, []string{device.user, mine})
		}
		web.expect(queue, "max=10", mine)
		t.Log("the shared key by AMQP and STOMP:", publishing("amqp", theirs)(device), publishing("stomp", theirs)(device))
		victim.expectBodies(theirs)
	}
}

func TestAccessWildcardsBringOnlyWhatMayBeRead(t *testing.T) {
	guest := guestOfNewVHost(t)
	user := guest.confined(unique(), "", openOrWildcard)
	guest.mqtt().post(mqttMessage(1, "secret/kept", "secret").retained(), mqttMessage(1, "open/kept", "kept").retained())
	var readers []visitor
	for _, entrance := range everyEntrance {
		for _, filter := range []string{"#", "+/+"} {
			readers = append(readers, user.visit(entrance, filter))
			if entrance != "amqp" && !strings.HasSuffix(entrance, "stomp") {
				equal(t, "retained message for "+entrance, readers[len(readers)-1].next(), "kept")
			}
		}
	}
	for _, entrance := range plainEntrances {
		publisher := guest.visit(entrance, "")
		guest.require("publish", publisher.publish("secret/x", "secret"))
		guest.require("publish", publisher.publish("open/x", entrance))
		for i, reader := range readers {
			equal(t, "message for "+everyEntrance[i/2], reader.next(), entrance)
		}
	}
	guest.mqtt().post(mqttMessage(2, "secret/x", "secret"), mqttMessage(2, "open/x", "QoS 2"))
	for i, reader := range readers {
		equal(t, "message for "+everyEntrance[i/2], reader.next(), "QoS 2")
	}
}

func TestAccessStoredWildcardsKeepToTheirMakersRights(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		guest := guestOf(&n.broker)
		user := guest.confined("user", openTopics, openOrWildcard)
		user.require("binding", user.amqp().verdictOn(
			stepQueue("amqp", "durable", nil), stepBind("amqp", "#", "amq.topic", nil),
			stepExchange("x", "fanout", "durable", nil), stepQueue("behind", "durable", nil), stepBind("behind", "", "x", nil),
			func(s *scene) error { return s.ExchangeBind("x", "#", "amq.topic", false, nil) }))
		user.require("subscribing", bySTOMP("SUBSCRIBE id:1 ack:client destination:/topic/#"+stompKeptAs+"stomp")(user))
		queues := []string{"amqp", "behind", "stomp", user.http().boundQueue("#")}
		sleepers := []caller{user.withSession(mqttStored("plain")), user.withSession(mqttStored("sharing"))}
		sleepers[0].mqtt().subscribe(1, "#").disconnect()
		sleepers[1].mqtt().subscribe(1, "$share/g/+/+").disconnect()
		expectQueues := func(want ...string) {
			t.Helper()
			guest.announce("secret/x", "open/x", "later/x")
			for _, queue := range queues {
				t.Log("queue", queue)
				guest.amqp().expectQueue(queue, want...)
			}
		}

		restart()
		expectQueues("open/x")
		for _, sleeper := range sleepers {
			c := sleeper.mqtt().accepted(true)
			equal(t, "message for "+c.login.id, c.next().body, "open/x")
			c.disconnect()
		}
		guest.permitTopics(user, "", `^#$|^later\.`)
		expectQueues("later/x")
		guest.deleteUser(user)
		guest.announce("secret/x", "open/x", "later/x")
		restart()
		expectQueues("open/x", "open/x")
	})
}

func TestAccessSharedMessageWaitsForAMemberWhoMayReadIt(t *testing.T) {
	guest := guestOfNewVHost(t)
	user, trusted := guest.confined(unique(), openTopics, openOrWildcard), guest.withSession(mqttStored("trusted"))
	user.expect("a share of a forbidden filter", subscribing("mqtt5", "$share/open/secret/x"), forbidden)
	trusted.mqtt().subscribe(1, "$share/g/+/+").disconnect()
	member := user.mqtt().subscribe(1, "$share/g/+/+")
	guest.announce("secret/1", "open/1", "secret/2", "open/2")
	early, other := member.remaining(), trusted.mqtt()
	got := mqttCollect(4-len(early), member, other)
	confined := mqttBodies(append(early, got[0]...))
	equal(t, "a secret reached the confined member", strings.Contains(strings.Join(confined, " "), "secret"), false)
	equal(t, "all messages", slices.Sorted(slices.Values(append(confined, mqttBodies(got[1])...))), []string{"open/1", "open/2", "secret/1", "secret/2"})

	secrets := slices.Repeat([]string{"secret/3"}, 10)
	guest.announce(secrets...)
	got = mqttCollect(len(secrets), member, other)
	equal(t, "with both there", [][]string{mqttBodies(got[0]), mqttBodies(got[1])}, [][]string{{}, secrets})
}

func TestAccessConfinedDeviceMayAnswerARequest(t *testing.T) {
	guest := guestOfNewVHost(t)
	user := guest.confined(unique(), "", `^lamp$`)
	guest.permit(user, "", `^amq\.topic$`, `^amq\.topic$`)
	device := user.mqtt().subscribe(0, "lamp")
	answer := func() attempt {
		return sendingByMQTT(mqtt5, mqttMessage(1, device.next().property(mqttResponseTopic)[2:], "on", mqttCorrelationData+mqttString("id")))
	}

	byDirectReply := guest.amqp()
	replies := byDirectReply.startConsumer(directReplyTo, true, nil)
	byDirectReply.send("amq.topic", "lamp", amqp.Publishing{ReplyTo: directReplyTo})
	try, reader := answer(), guest.putUser(unique(), "")
	guest.permit(reader, ".*", "", ".*")
	reader.expect("an answer with no write permission", try, forbidden)
	user.require("answering AMQP", try(user))
	replies.expect("on")

	byTempQueue := guest.stomp()
	byTempQueue.request("SEND", "", "destination", "/topic/lamp", "reply-to", "/temp-queue/t")
	user.require("answering STOMP", answer()(user))
	byTempQueue.expect("on")

	reply := guest.http().begin("/requests/topics/lamp", "", "Warren-Correlation-Id", "id")
	user.require("answering HTTP", answer()(user))
	equal(t, "the answer", string(reply().body), "on")
}
