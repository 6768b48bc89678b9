package conformance

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	paho5 "github.com/eclipse/paho.golang/paho"
	amqp "github.com/rabbitmq/amqp091-go"
)

var partyProtocols = []string{"amqp", "stomp", "mqtt5", "http"}

// texts are properties or headers.
type texts = map[string]string

// envelope is a message in no protocol's terms.
type envelope struct {
	body                   string
	transient, redelivered bool
	properties             texts // by their names in AMQP
	headers                texts
}

// party is a client of one protocol, which does everything in that protocol's ordinary way.
type party interface {
	// send publishes as much of a message as the protocol can express.
	send(topic string, message envelope)
	// subscribe makes a subscription that keeps messages until attach, and after abandon.
	subscribe(topic string)
	attach()
	// take waits for a message, and does not acknowledge it.
	take() envelope
	// abandon goes away without a goodbye.
	abandon()
	answer(request envelope, body string)
}

func (b *broker) party(protocol string) party {
	b.t.Helper()
	switch protocol {
	case "amqp":
		return &amqpParty{amqpClient: b.amqp()}
	case "stomp":
		return &stompParty{b, b.stomp(), nil}
	case "mqtt5":
		id := b.clientID()
		return &paho5Party{b, b.paho5Session(id, 600), id}
	default:
		return &httpParty{client: b.http()}
	}
}

// listener returns a party that is ready to take what is published to a topic.
func (b *broker) listener(protocol, topic string) party {
	b.t.Helper()
	p := b.party(protocol)
	p.subscribe(topic)
	p.attach()
	return p
}

func withoutEmpty(properties texts) texts {
	maps.DeleteFunc(properties, func(_, value string) bool { return value == "" })
	return properties
}

func asTexts(values map[string]any) texts {
	result := texts{}
	for name, value := range values {
		result[name] = fmt.Sprint(value)
	}
	return result
}

// numberIn returns a property that is a number, or 0 if it is absent.
func numberIn(t *testing.T, properties texts, name string) int64 {
	t.Helper()
	if properties[name] == "" {
		return 0
	}
	number, err := strconv.ParseInt(properties[name], 10, 64)
	check(t, err)
	return number
}

type amqpParty struct {
	*amqpClient
	name     string
	socket   *socket
	consumer *amqpConsumer
}

func (p *amqpParty) send(topic string, m envelope) {
	f := m.properties
	message := amqp.Publishing{
		Body: []byte(m.body), ContentType: f["content_type"], ContentEncoding: f["content_encoding"],
		CorrelationId: f["correlation_id"], ReplyTo: f["reply_to"], Expiration: f["expiration"], MessageId: f["message_id"],
		Priority: uint8(numberIn(p.t, f, "priority")), Type: f["type"], UserId: f["user_id"], AppId: f["app_id"], Headers: amqp.Table{},
	}
	if !m.transient {
		message.DeliveryMode = amqp.Persistent
	}
	if f["timestamp"] != "" {
		message.Timestamp = time.Unix(numberIn(p.t, f, "timestamp"), 0)
	}
	for name, value := range m.headers {
		message.Headers[name] = value
	}
	p.amqpClient.send("amq.topic", routingKey(topic), message)
}

func (p *amqpParty) subscribe(topic string) { p.name = p.boundQueue("amq.topic", routingKey(topic)) }

func (p *amqpParty) attach() {
	p.socket = p.broker.dial("amqp")
	conn, err := p.broker.dialAMQP("guest:guest", amqp.Config{Dial: func(_, _ string) (net.Conn, error) { return p.socket.conn, nil }})
	check(p.t, err)
	p.consumer = p.broker.channelOn(conn).consume(p.name)
}

func (p *amqpParty) take() envelope { return amqpEnvelope(p.consumer.next()) }

func amqpEnvelope(d amqp.Delivery) envelope {
	properties := withoutEmpty(texts{
		"content_type": d.ContentType, "content_encoding": d.ContentEncoding, "correlation_id": d.CorrelationId, "reply_to": d.ReplyTo,
		"expiration": d.Expiration, "message_id": d.MessageId, "type": d.Type, "user_id": d.UserId, "app_id": d.AppId,
	})
	if d.Priority != 0 {
		properties["priority"] = fmt.Sprint(d.Priority)
	}
	if !d.Timestamp.IsZero() {
		properties["timestamp"] = fmt.Sprint(d.Timestamp.Unix())
	}
	return envelope{string(d.Body), d.DeliveryMode != amqp.Persistent, d.Redelivered, properties, asTexts(d.Headers)}
}

func (p *amqpParty) abandon() { p.socket.drop() }

func (p *amqpParty) answer(request envelope, body string) {
	f := request.properties
	p.amqpClient.send("", f["reply_to"], amqp.Publishing{CorrelationId: f["correlation_id"], Body: []byte(body)})
}

// stompNames gives the header of each property.
var stompNames = texts{
	"content_type": "content-type", "content_encoding": "content-encoding", "correlation_id": "correlation-id",
	"reply_to": "reply-to", "expiration": "expiration", "message_id": "amqp-message-id", "priority": "priority",
	"timestamp": "timestamp", "type": "type", "user_id": "user-id", "app_id": "app-id",
}

type stompParty struct {
	broker       *broker
	client       *stompClient
	subscription []string // the headers of its SUBSCRIBE
}

func (p *stompParty) send(topic string, m envelope) {
	headers := []string{"destination", addressIn("stomp", topic), "persistent", strconv.FormatBool(!m.transient)}
	for name, value := range m.properties {
		headers = append(headers, stompNames[name], value)
	}
	for name, value := range m.headers {
		headers = append(headers, name, value)
	}
	p.client.request("SEND", m.body, headers...)
}

func (p *stompParty) subscribe(topic string) {
	p.subscription = []string{
		"destination", addressIn("stomp", topic), "id", "0", "ack", "client-individual",
		"durable", "true", "auto-delete", "false", "x-queue-name", p.broker.queueName(),
	}
	p.client.request("SUBSCRIBE", "", p.subscription...)
	p.client.request("UNSUBSCRIBE", "", "id", "0")
}

func (p *stompParty) attach() {
	p.client = p.broker.stomp()
	p.client.request("SUBSCRIBE", "", p.subscription...)
}

func (p *stompParty) take() envelope { return stompEnvelope(p.client.next()) }

func stompEnvelope(frame stompFrame) envelope {
	m := envelope{frame.body, frame.headers["persistent"] != "true", frame.headers["redelivered"] == "true", texts{}, maps.Clone(frame.headers)}
	for name, header := range stompNames {
		if value, present := frame.headers[header]; present {
			m.properties[name] = value
		}
		delete(m.headers, header)
	}
	for _, header := range []string{"destination", "subscription", "message-id", "ack", "redelivered", "persistent", "content-length"} {
		delete(m.headers, header)
	}
	return m
}

func (p *stompParty) abandon() { p.client.drop() }

func (p *stompParty) answer(request envelope, body string) {
	f := request.properties
	p.client.write(encodeSTOMP("SEND", body, "destination", f["reply_to"], "correlation-id", f["correlation_id"]))
}

type paho5Party struct {
	broker   *broker
	client   *paho5Client
	clientID string
}

func (p *paho5Party) send(topic string, m envelope) {
	f := m.properties
	message := &paho5.Publish{QoS: 1, Topic: topic, Payload: []byte(m.body), Properties: &paho5.PublishProperties{
		ContentType: f["content_type"], CorrelationData: []byte(f["correlation_id"]), ResponseTopic: f["reply_to"],
	}}
	if m.transient {
		message.QoS = 0
	}
	if f["expiration"] != "" {
		message.Properties.MessageExpiry = new(uint32(numberIn(p.broker.t, f, "expiration") / 1000))
	}
	for name, value := range m.headers {
		message.Properties.User.Add(name, value)
	}
	p.client.send(message)
}

func (p *paho5Party) subscribe(topic string) { p.client.subscribe(topic).disconnect() }

func (p *paho5Party) attach() { p.client = p.broker.paho5Session(p.clientID, 600) }

func (p *paho5Party) take() envelope { return paho5Envelope(p.client.next()) }

func paho5Envelope(message *paho5.Publish) envelope {
	f := message.Properties
	m := envelope{string(message.Payload), message.QoS == 0, message.Duplicate(), withoutEmpty(texts{
		"content_type": f.ContentType, "correlation_id": string(f.CorrelationData), "reply_to": f.ResponseTopic,
	}), texts{}}
	if f.MessageExpiry != nil {
		m.properties["expiration"] = fmt.Sprint(int64(*f.MessageExpiry) * 1000)
	}
	for _, property := range f.User {
		m.headers[property.Key] = property.Value
	}
	return m
}

func (p *paho5Party) abandon() { p.client.socket.drop() }

func (p *paho5Party) answer(request envelope, body string) {
	f := request.properties
	p.client.publish(f["reply_to"], body, paho5.PublishProperties{CorrelationData: []byte(f["correlation_id"])})
}

type httpParty struct {
	client *httpClient
	queue  string
	held   []httpMessage
}

// propertyHeader is the HTTP header of a property.
func propertyHeader(name string) string {
	if !strings.HasPrefix(name, "content_") {
		name = "warren_" + name
	}
	return http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-"))
}

func (p *httpParty) send(topic string, m envelope) {
	var headers []string
	for name, value := range m.properties {
		headers = append(headers, propertyHeader(name), value)
	}
	if m.headers != nil {
		headers = append(headers, "Warren-Headers", encodeJSON(p.client.t, m.headers))
	}
	path := fmt.Sprintf("/topics/%s?persistent=%t", topicPath(topic), !m.transient)
	p.client.expectStatus(p.client.call(http.MethodPost, path, m.body, headers...), http.StatusOK)
}

func (p *httpParty) subscribe(topic string) { p.queue = p.client.boundQueue(topic) }

func (p *httpParty) attach() {}

func (p *httpParty) take() envelope {
	message := p.client.take(p.queue)
	p.held = append(p.held, message)
	return httpEnvelope(message)
}

func httpEnvelope(message httpMessage) envelope {
	properties := asTexts(message.Properties)
	if message.ContentType != "" {
		properties["content_type"] = message.ContentType
	}
	return envelope{message.Body, !message.Persistent, message.Redelivered, properties, asTexts(message.Headers)}
}

// abandon lets the leases run out, which is all that the broker sees of an HTTP client that is gone.
func (p *httpParty) abandon() {
	p.client.expectCount(p.client.settle(p.queue, "extend?lease=1ms", p.held...), "extended", len(p.held))
	// Leases end one by one, and a poll would take whichever is back first.
	eventually(p.client.t, "the leases have run out", func() bool {
		var state struct{ Messages int }
		p.client.decode(p.client.call(http.MethodGet, "/queues/"+p.queue, ""), http.StatusOK, &state)
		return state.Messages == len(p.held)
	})
	p.held = nil
}

func (p *httpParty) answer(request envelope, body string) {
	f := request.properties
	reply := p.client.call(http.MethodPost, "/replies?to="+url.QueryEscape(f["reply_to"]), body, "Warren-Correlation-Id", f["correlation_id"])
	p.client.expectCount(reply, "routed", 1)
}
