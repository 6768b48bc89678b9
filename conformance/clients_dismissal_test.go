package conformance

import (
	"net/http"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// crowd connects a subscriber through every entrance, and returns what checks that each was told why it had to go.
func (c caller) crowd() (expectDismissed func(reason string)) {
	t := c.broker.t
	t.Helper()
	channel := c.amqp()
	channel.consume(channel.queue())
	closed := channel.conn.NotifyClose(make(chan *amqp.Error, 1))
	var devices []*mqttPeer
	var pages []*stompClient
	for _, prefix := range []string{"", "web-"} {
		for _, version := range []mqttVersion{mqtt311, mqtt5} {
			device, v := c.tryMQTT(prefix+"mqtt", version)
			c.require("MQTT login", v)
			devices = append(devices, device.subscribe(1, "t"))
		}
		page, v := c.trySTOMP(prefix + "stomp")
		c.require("STOMP login", v)
		page.subscribe("/topic/t")
		pages = append(pages, page)
	}
	stream := c.http().events("t")
	return func(reason string) {
		t.Helper()
		refusal := await(t, "connection.close", closed)
		equal(t, "reply code", refusal.Code, amqp.ConnectionForced)
		expectMention(t, refusal.Reason, reason)
		for _, device := range devices {
			device.expectClosed("\x98")
		}
		for _, page := range pages {
			page.expectError(page.read(), reason)
		}
		name, data := stream.nextEvent()
		equal(t, "the stream's last event", name, "closed")
		expectMention(t, data, reason)
		stream.awaitEnd()
	}
}

func TestDeletingAUserEndsConnectionsSessionsLeasesAndStreams(t *testing.T) {
	guest := guestOfNewVHost(t)
	user, bystander, stored := guest.member(unique()), guest.member(unique()), mqttStored("sleeper")
	expectDismissed := user.crowd()
	user.withSession(stored).mqtt().subscribe(1, "t").disconnect()
	awake := user.withSession(mqttStored("awake")).mqtt().subscribe(1, "t")
	bystander.withSession(mqttStored("bystander")).mqtt().subscribe(1, "other").disconnect()
	user.http().events("t").cut()
	queue := guest.amqp().queue("the user's", "the bystander's")
	user.http().expect(queue, "lease=3600", "the user's")
	kept := bystander.http().expect(queue, "lease=3600", "the bystander's")

	guest.deleteUser(user)
	expectDismissed("user '" + user.user + "' is deleted")
	awake.untilClosed()
	guest.http().expect(queue, "max=2", "the user's")
	bystander.http().ack(queue, kept...)
	web := guest.http()
	eventually(t, "nothing of the user's subscribes", func() bool {
		var answer struct{ Routed int }
		web.decode(web.post("/topics/t", "", "m"), http.StatusOK, &answer)
		return answer.Routed == 0
	})
	guest.member(user.user).withSession(stored).mqtt().accepted(false)
	bystander.withSession(mqttStored("bystander")).mqtt().accepted(true)
}

func TestDeletingAVHostEndsItsConnectionsAndLeavesNothingToItsSuccessor(t *testing.T) {
	guest := guestOfNewVHost(t)
	bystander, sleeper := guest.in("").visit("amqp", guest.vhost), guest.withSession(mqttStored("sleeper"))
	expectDismissed := guest.crowd()
	sleeper.mqtt().subscribe(1, "t").disconnect()
	web := guest.http()
	stream, queue := web.events("quiet"), web.boundQueue()
	web.publish("/topics/quiet", "m")
	stream.expect("m")
	stream.cut()
	web.publish("/queues/"+queue+"/messages", "m")
	leased := web.expect(queue, "lease=3600", "m")

	guest.manage(http.MethodDelete, nil, "vhosts", guest.vhost)
	expectDismissed("vhost '" + guest.vhost + "' is down")
	guest.in("").announce(guest.vhost)
	equal(t, "the bystander's message", bystander.next(), guest.vhost)

	guest.newVHost(guest.vhost)
	sleeper.mqtt().accepted(false)
	web.events("quiet", "Last-Event-ID", stream.lastID).expectReset()
	web.publish("/queues/"+queue+"/messages", "new")
	web.expectStatus(web.postAck(queue, leased...), http.StatusConflict)
}

var atItsLimit = verdicts{"amqp 530", "mqtt3 0x03", "mqtt5 0x97", "stomp ERROR", "http 429"}

func (c caller) limit(kind, name, limit string, value int) {
	c.broker.t.Helper()
	c.manage(http.MethodPut, map[string]int{"value": value}, kind+"-limits", name, limit)
}

func TestMaxConnectionsOfAVHostOrAUserHoldsOnEveryProtocol(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	for _, kind := range []string{"vhost", "user"} {
		t.Run(kind, func(t *testing.T) {
			guest := guestOfNewVHost(t)
			user := guest.member(unique())
			guest.limit(kind, map[string]string{"vhost": guest.vhost, "user": user.user}[kind], "max-connections", 4)
			leaving := user.stomp()
			for _, entrance := range []string{"amqp", "mqtt5", "http"} {
				user.visit(entrance, "t")
			}
			for _, entrance := range everyEntrance {
				user.expect(entrance, subscribing(entrance, "t"), atItsLimit)
			}
			if kind == "vhost" {
				guest = guest.in("")
			}
			guest.expect("somebody else", subscribing("mqtt5", "t"), allowed)
			leaving.disconnect()
			user.expect("in the place of one", subscribing("amqp", "t"), allowed)
			user.expect("the next", subscribing("mqtt5", "t"), atItsLimit)
		})
	}
}

func TestMaxChannelsCountsThoseOfAllOfAUsersConnections(t *testing.T) {
	guest := guestOfNewVHost(t)
	user := guest.member(unique())
	guest.limit("user", user.user, "max-channels", 3)
	first, second := user.amqp(), user.amqp()
	user.stomp()
	user.expect("STOMP", subscribing("stomp", "t"), atItsLimit)
	user.expect("MQTT, which has none", subscribing("mqtt5", "t"), allowed)
	check(t, first.Close())
	second.sibling()
	err := errorOf(second.conn.Channel())
	equal(t, "reply code", replyCode(err), amqp.NotAllowed)
	expectMention(t, err.Error(), user.user, "limit of (3)")
	first.sibling().sibling() // the refused connection has given its two back
}

func TestMaxQueuesHoldsOnEveryProtocol(t *testing.T) {
	guest := guestOfNewVHost(t)
	guest.limit("vhost", guest.vhost, "max-queues", 1)
	c := guest.amqp()
	queue := c.queue()
	full := verdicts{"amqp 406", "mqtt3 0x80", "mqtt3 0x03", "mqtt5 0x97", "stomp ERROR", "http 429"}
	for _, entrance := range everyEntrance {
		guest.expect(entrance, subscribing(entrance, "t"), full)
	}
	guest.expect("a stored session", connectingByMQTT(mqtt5, mqttStored("device")), full)
	guest.expect("a send that would declare", bySTOMP("SEND destination:/queue/new"), full)
	guest.expect("a request that would declare", byHTTP("POST /queues/new/messages", "m"), full)
	guest.expect("a send to the one that exists", bySTOMP("SEND destination:/queue/"+queue), allowed)
	guest.expectEverywhere("publishing", "t", allowed)
	check(t, errorOf(c.QueueDelete(queue, false, false, false)))
	guest.expect("in its place", subscribing("mqtt5", "t"), allowed)
}
