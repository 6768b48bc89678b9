package conformance

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func everyFieldType() amqp.Table {
	return amqp.Table{
		"bool": true, "int8": int8(-8), "uint8": uint8(200), "int16": int16(-16), "uint16": uint16(60000),
		"int32": int32(math.MinInt32), "uint32": uint32(math.MaxUint32), "int64": int64(math.MinInt64),
		"float32": float32(1.5), "float64": math.Pi, "decimal": amqp.Decimal{Scale: 2, Value: 12345},
		"string": "é", "empty": "", "long string": strings.Repeat("s", 1000), "bytes": []byte("bytes"),
		"time": time.Unix(1700000000, 0), "void": nil,
		"array": []any{int32(1), "two", []any{true}, amqp.Table{"k": "v"}},
		"table": amqp.Table{"nested": amqp.Table{"binary": []byte{0, 0xff}}, "empty": amqp.Table{}},
	}
}

func TestAMQPKeepsEveryPropertyAndFieldType(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue()
	full, bare := everyProperty(), amqp.Publishing{Body: []byte("bare")}
	full.Headers = everyFieldType()
	c.send("", queue, full, bare, full)
	equal(t, "by basic.get", asPublished(c.get(queue)), full)
	consumer := c.consume(queue)
	equal(t, "without properties", asPublished(consumer.next()), bare)
	equal(t, "by basic.deliver", asPublished(consumer.next()), full)
}

func TestAMQPBodiesSpanFramesOfEachConnectionsSize(t *testing.T) {
	b := sharedBroker(t)
	conn, err := b.dialAMQP("guest:guest", amqp.Config{FrameSize: rawFrameMax})
	check(t, err)
	small, large := b.channelOn(conn), b.amqp()
	const payload = rawFrameMax - 8
	var bodies []string
	for _, size := range []int{payload - 1, payload, payload + 1, 2 * payload, 131072 - 8, 131072, 1 << 20} {
		bodies = append(bodies, noise(size, 1))
	}
	large.expectQueue(small.queue(bodies...), bodies...)

	// The raw client fails on any frame larger than it agreed to.
	raw, want := b.rawAMQP(0), noise(3*payload+1, 2)
	raw.write(amqpFrame(frameMethod, 1, basicGet+short(0)+shortstr(large.queue(want))+"\x01"))
	raw.expect(basicGetOk)
	var got string
	for len(got) < len(want) {
		if kind, part := raw.read(); kind == frameBody {
			got += part
		}
	}
	equal(t, "body", got, want)
}

func TestAMQPAcceptsAMessageOfTheLargestSize(t *testing.T) {
	c := sharedBroker(t).amqp()
	body := strings.Repeat(noise(1<<10, 1), maxMessageSize>>10)
	c.expectQueue(c.queue(body), body)
}

func TestAMQPFramesMayArriveInPiecesAndBetweenOtherChannels(t *testing.T) {
	b := sharedBroker(t)
	c, raw := b.amqp(), b.rawAMQP(0)
	queue := c.queue()
	raw.trickle(publishFrame(queue, false) + headerFrame(6) + amqpFrame(frameBody, 1, "abc") +
		amqpFrame(frameHeartbeat, 0, "") + amqpFrame(frameMethod, 2, channelOpen+shortstr("")) + amqpFrame(frameBody, 1, "def"))
	raw.expect(channelOpenOk)
	c.consume(queue).expect("abcdef")
}

func TestAMQPConfirmsEveryPublishRoutedOrNot(t *testing.T) {
	c := sharedBroker(t).amqp()
	const count = 300
	queue := c.queue()
	confirms := c.NotifyPublish(make(chan amqp.Confirmation, count))
	var routed []string
	for i := range count {
		key, body := unique(), fmt.Sprint(i)
		if i%3 != 0 {
			key, routed = queue, append(routed, body)
		}
		check(t, c.Publish("", key, false, false, amqp.Publishing{DeliveryMode: uint8(1 + i%2), Body: []byte(body)}))
	}
	for tag := range uint64(count) {
		equal(t, "confirm", await(t, "a confirm", confirms), amqp.Confirmation{DeliveryTag: tag + 1, Ack: true})
	}
	c.expectQueue(queue, routed...)
}

func TestAMQPReturnsOnlyUnroutableMandatoryMessages(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange := c.exchange("direct")
	queue := c.boundQueue(exchange, "bound")
	returns := c.NotifyReturn(make(chan amqp.Return, 3))
	body := noise(200<<10, 1)
	check(t, c.Publish(exchange, "bound", true, false, amqp.Publishing{Body: []byte("routed")}))
	check(t, c.Publish(exchange, "unbound", false, false, amqp.Publishing{Body: []byte("dropped")}))
	check(t, c.Publish(exchange, "unbound", true, false, amqp.Publishing{MessageId: "id", Body: []byte(body)}))

	equal(t, "basic.return", await(t, "basic.return", returns), amqp.Return{
		ReplyCode: amqp.NoRoute, ReplyText: "NO_ROUTE", Exchange: exchange, RoutingKey: "unbound", MessageId: "id", Body: []byte(body),
	})
	c.consume(queue).expect("routed")
}

func TestAMQPReturnComesBeforeItsConfirm(t *testing.T) {
	c := sharedBroker(t).rawAMQP(0)
	c.write(amqpFrame(frameMethod, 1, confirmSelect+"\x00"))
	c.expect(confirmSelectOk)
	for tag := 1; tag <= 20; tag++ {
		c.write(publishFrame(unique(), true) + headerFrame(1) + amqpFrame(frameBody, 1, "m"))
		c.expect(basicReturn)
		equal(t, "delivery tag", c.expect(basicAck)[:8], long(0)+long(tag))
	}
}
