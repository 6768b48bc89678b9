package conformance

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestControlCharactersAndNonCharactersAreInNoTopic(t *testing.T) {
	c, root := ownClient(t), unique()
	h, subscriber := c.broker.http(), c.broker.mqttSession(unique(), true, false)
	subscriber.subscribe(root + "/#")
	for _, character := range []string{"\x01", "\n", "\x7f", "\u0085", "\ufdd0", "\uffff", "\U0001fffe"} {
		h.expectError(h.post("/topics/"+root+"/"+url.PathEscape(character), "", "HTTP"), http.StatusBadRequest)
		m := c.broker.mqttSession(unique(), true, false)
		m.send(publishPacket(1, root+"/"+character, "MQTT"))
		equal(t, "sent before the close", m.awaitClose(), "")
		c.publish("amq.topic", root+"."+character, "AMQP")
	}
	c.publish("amq.topic", root+".é\ufffd", marker)
	subscriber.expect(marker)
}

func TestHTTPBodiesWithControlCharactersComeAsBase64(t *testing.T) {
	c := ownClient(t)
	for body, encoding := range map[string]string{"a\x00": "base64", "\x1b[0m": "base64", "é\t\r\n": "utf8"} {
		equal(t, "encoding", c.broker.http().expect(c.queue(body), "", body)[0].Encoding, encoding)
	}
}

func TestSilentClientWithUnreadRepliesIsDisconnected(t *testing.T) {
	const count = 3
	c := ownBroker(t).amqp()
	body := strings.Repeat("x", 8<<20)
	queue := c.queue(body, body, body)
	silent := c.broker.rawAMQP(1)
	silent.write(strings.Repeat(amqpFrame(frameMethod, 1, basicGet+short(0)+shortstr(queue)+"\x00"), count))
	silent.expect(basicGetOk)
	c.awaitReady(queue, count)
	equal(t, "redelivered", c.get(queue).Redelivered, true)
	silent.awaitClose()
}
