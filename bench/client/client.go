// Package client holds the load generator's publishers and consumers: for each
// protocol, the least that can drive a broker at full speed.
//
// A client's connection closes when the context that it was dialled with ends.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/warrenmq/warren/protocols/mqtt"
)

// ErrUnsupported is wrapped by the error for a feature that a broker shows it lacks.
var ErrUnsupported = errors.New("the broker does not support")

func unsupported(feature string) error { return fmt.Errorf("%w %s", ErrUnsupported, feature) }

// Endpoint is where and how to log in.
type Endpoint struct {
	Address  string
	User     string
	Password string
	VHost    string
	// WebSocket is the subprotocol to ask for, or empty for plain TCP.
	WebSocket   string
	MQTTVersion mqtt.Version
	// TLS is nil for none.
	TLS *tls.Config
	// Timeout bounds dialling, and each wait for a reply outside Listen and Consume.
	Timeout time.Duration
}

// TopicExchange is where MQTT topics and STOMP's /topic/ live.
const TopicExchange = "amq.topic"

// KeyHeader is the header that holds the key for a headers exchange.
const KeyHeader = "key"

// PublishOptions describe a publisher. Only AMQP reaches every exchange. STOMP and
// HTTP reach TopicExchange and the default one (""), and MQTT only TopicExchange.
type PublishOptions struct {
	ClientID string
	Exchange string
	Key      string // words of URL-safe characters, joined by dots
	Body     []byte
	Safe     bool // persistent and confirmed
	// Headers is how many headers of text each message has.
	Headers int
	// ExactlyOnce (QoS 2) and Retain are for MQTT.
	ExactlyOnce, Retain bool
	// Transactions are for AMQP and STOMP.
	Transactions bool
	// The rest is for AMQP. Message n has priority n mod Priorities.
	Priorities  int
	Delay       time.Duration
	KeyInHeader bool
}

// headers yields the name and value of each.
func (o PublishOptions) headers(yield func(name, value string) bool) {
	for i := range o.Headers {
		if !yield(fmt.Sprintf("header-%02d", i), fmt.Sprintf("the value of %02d", i)) {
			return
		}
	}
}

// Template is one encoded publish, to be copied and patched in place.
type Template struct {
	Frame []byte
	// KeyAt is the offset of the routing key, whose letters and digits may be replaced.
	KeyAt int
	// The body runs from BodyAt to BodyEnd. Framing may lie within, but not in its
	// first kilobyte or last check.TailSize bytes.
	BodyAt, BodyEnd int
	// Number marks a copy as the connection's message n, counting from zero.
	// It is nil if the protocol needs no mark.
	Number func(frame []byte, n uint64)
	// Begin and Commit enclose the messages of a transaction.
	Begin, Commit []byte
	// Confirmed says whether the broker answers each message, or each transaction.
	Confirmed bool
	// MaxUnconfirmed is the broker's limit on messages that await an answer, or zero for none.
	MaxUnconfirmed int
}

// newTemplate describes a frame that has trailer bytes after its body.
func newTemplate(frame []byte, key string, o PublishOptions, trailer int) Template {
	end := len(frame) - trailer
	return Template{
		Frame: frame, KeyAt: bytes.Index(frame, []byte(key)),
		BodyAt: end - len(o.Body), BodyEnd: end, Confirmed: o.Safe || o.Transactions,
	}
}

// Confirms takes a broker's answers to a publisher's messages, numbered from zero.
type Confirms interface {
	// Confirm takes the answer to message n, and if multiple is set to all before it.
	Confirm(n uint64, multiple bool) error
	// Committed takes the answer to all that has been sent.
	Committed() error
	// Oldest returns the first message that has no answer yet.
	Oldest() uint64
	// Flush is called before waiting for more.
	Flush()
}

// Publisher is a publishing connection. Send and Listen run at the same time.
type Publisher interface {
	Template() Template
	// Send writes patched copies of the template.
	Send(frames []byte) error
	// Listen reads the broker's answers until the connection ends.
	Listen(Confirms) error
	// Leave says goodbye, after which Listen returns soon.
	Leave()
}

// ConsumeOptions describe a consumer.
type ConsumeOptions struct {
	ClientID string
	// Sources are queue names or, with Topics, routing keys on TopicExchange.
	// MQTT has only topics, and AMQP and HTTP have only queues.
	Sources  []string
	Topics   bool
	Safe     bool // acknowledge each message, and in MQTT keep the session
	Prefetch int
	// Get (basic.get) and ShuffleAcks are for AMQP.
	Get, ShuffleAcks bool
	// ExactlyOnce (QoS 2) and Group, which names a shared subscription, are for MQTT.
	ExactlyOnce bool
	Group       string
}

// Sink takes what a consumer receives.
type Sink interface {
	// Subscribed is called once for each source.
	Subscribed()
	// Message takes a body from Sources[source], valid only during the call.
	Message(source int, body []byte) error
	// Flush is called before waiting for more.
	Flush()
}

// Consumer is a consuming connection.
type Consumer interface {
	// Consume subscribes and receives until the connection ends.
	Consume(Sink) error
	// Leave says goodbye, after which Consume returns soon.
	Leave()
}

// Protocol dials one protocol's clients.
type Protocol struct {
	Port, TLSPort int
	WebSocket     string // as in Endpoint
	Publisher     func(context.Context, Endpoint, PublishOptions) (Publisher, error)
	Consumer      func(context.Context, Endpoint, ConsumeOptions) (Consumer, error)
}

// The names of the protocols.
const (
	AMQP  = "amqp"
	MQTT  = "mqtt"
	STOMP = "stomp"
	HTTP  = "http"
	// API is RabbitMQ's management API. It only publishes, on the port of HTTP.
	API = "api"

	WebMQTT  = webPrefix + MQTT
	WebSTOMP = webPrefix + STOMP

	webPrefix = "web-"
)

// Names lists the protocols for a person to read.
const Names = "amqp, mqtt, stomp, http, api, web-mqtt or web-stomp"

// Plain returns the protocol that is spoken, whether or not over WebSocket.
func Plain(protocol string) string { return strings.TrimPrefix(protocol, webPrefix) }

// Protocols holds each protocol by name.
var Protocols = map[string]Protocol{
	AMQP:  {5672, 5671, "", dialAMQPPublisher, dialAMQPConsumer},
	MQTT:  {1883, 8883, "", dialMQTTPublisher, dialMQTTConsumer},
	STOMP: {61613, 61614, "", dialSTOMPPublisher, dialSTOMPConsumer},
	HTTP:  {15672, 15671, "", dialHTTPPublisher, dialHTTPConsumer},
	API:   {Publisher: dialAPIPublisher},

	WebMQTT:  {15675, 15676, "mqtt", dialMQTTPublisher, dialMQTTConsumer},
	WebSTOMP: {15674, 15673, "v12.stomp", dialSTOMPPublisher, dialSTOMPConsumer},
}

// pipelineDepth is how many requests may await replies. Without a bound, both
// peers could fill their socket buffers and wait for the other to read.
const pipelineDepth = 256

// subscriber pipelines the requests for a consumer's subscriptions.
type subscriber struct {
	total, asked int
	ask          func(source int)
}

func (s *subscriber) start() {
	for range min(s.total, pipelineDepth) {
		s.askNext()
	}
}

func (s *subscriber) granted(sink Sink) {
	sink.Subscribed()
	s.askNext()
}

func (s *subscriber) askNext() {
	if s.asked < s.total {
		s.ask(s.asked)
		s.asked++
	}
}

// source returns the source that a subscription was named after.
func (s *subscriber) source(name string) (int, error) {
	source, err := strconv.Atoi(name)
	if err != nil || source < 0 || source >= s.asked {
		return 0, fmt.Errorf("message for the unknown subscription %s", strconv.Quote(name))
	}
	return source, nil
}

// PutDigits fills dst with the last decimal digits of n.
func PutDigits(dst []byte, n uint64) {
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = '0' + byte(n%10)
		n /= 10
	}
}
