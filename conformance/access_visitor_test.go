package conformance

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

var (
	// plainEntrances are the protocols, and everyEntrance has a way in for each listener too.
	plainEntrances = []string{"amqp", "mqtt3", "mqtt5", "stomp", "http"}
	everyEntrance  = slices.Concat(plainEntrances, []string{"web-mqtt", "web-stomp"})
)

// visitor is a client of any protocol, which takes topics and filters in MQTT's syntax.
type visitor struct {
	publish   func(topic, body string) verdict
	subscribe func(filter string) verdict
	next      func() string // the body of the subscription's next message
	awaitEnd  func()        // waits until the broker has ended the connection, or HTTP's event stream
}

func bindingKey(filter string) string { return strings.ReplaceAll(routingKey(filter), "+", "*") }

func (c caller) tryVisit(entrance string) (visitor, verdict) {
	c.broker.t.Helper()
	switch entrance {
	case "amqp":
		return amqpVisitor(c.tryAMQP())
	case "mqtt3":
		return mqttVisitor(c.tryMQTT("mqtt", mqtt311))
	case "mqtt5":
		return mqttVisitor(c.tryMQTT("mqtt", mqtt5))
	case "web-mqtt":
		return mqttVisitor(c.tryMQTT("web-mqtt", mqtt5))
	case "stomp", "web-stomp":
		return stompVisitor(c.trySTOMP(entrance))
	default:
		return httpVisitor(c.http()), granted
	}
}

// visit logs in, and subscribes to a filter unless that is empty.
func (c caller) visit(entrance, filter string) visitor {
	c.broker.t.Helper()
	v, login := c.tryVisit(entrance)
	c.require("login by "+entrance, login)
	if filter != "" {
		c.require("subscription by "+entrance, v.subscribe(filter))
	}
	return v
}

func amqpVisitor(c *amqpClient, login verdict) (visitor, verdict) {
	var consumer *amqpConsumer
	return visitor{
		publish: func(topic, body string) verdict {
			return c.verdictOn(stepSend("amq.topic", routingKey(topic), persistent(body)[0]))
		},
		subscribe: func(filter string) verdict {
			queue := unique()
			return c.verdictOn(stepQueue(queue, "exclusive", nil), stepBind(queue, bindingKey(filter), "amq.topic", nil),
				func(s *scene) error { consumer = s.startConsumer(queue, true, nil); return nil })
		},
		next:     func() string { return string(consumer.next().Body) },
		awaitEnd: func() { eventually(c.t, "the AMQP connection is closed", c.conn.IsClosed) },
	}, login
}

func mqttVisitor(c *mqttPeer, login verdict) (visitor, verdict) {
	return visitor{
		publish: func(topic, body string) verdict {
			return c.verdictOn(c.publishPacket(mqttMessage(1, topic, body).withID(c.newID())))
		},
		subscribe: func(filter string) verdict { return c.verdictOn(c.subscribePacket(c.newID(), mqttFilter(1, filter))) },
		next:      func() string { return c.next().body },
		awaitEnd:  func() { c.untilClosed() },
	}, login
}

func stompVisitor(c *stompClient, login verdict) (visitor, verdict) {
	return visitor{
		publish: func(topic, body string) verdict {
			return c.verdictOn(encodeSTOMP("SEND", body, "destination", addressIn("stomp", topic), "receipt", "r"))
		},
		subscribe: func(filter string) verdict {
			return c.verdictOn(encodeSTOMP("SUBSCRIBE", "", "destination", "/topic/"+bindingKey(filter), "id", unique(), "receipt", "r"))
		},
		next:     func() string { return c.next().body },
		awaitEnd: func() { c.awaitClose() },
	}, login
}

func httpVisitor(c *httpClient) visitor {
	var stream *eventSource
	return visitor{
		publish: func(topic, body string) verdict { return c.verdictOn("POST /topics/"+topicPath(topic), body) },
		subscribe: func(filter string) verdict {
			response, err := c.open(http.MethodGet, "/events/"+topicPath(filter), nil)
			if err == nil {
				stream = &eventSource{t: c.t, body: response.Body, reader: bufio.NewReader(response.Body)}
				c.t.Cleanup(stream.cut)
			}
			return httpVerdict(c.t, response, err)
		},
		next:     func() string { return stream.next().Body },
		awaitEnd: func() { stream.awaitEnd() },
	}
}

func (s *eventSource) awaitEnd() {
	s.t.Helper()
	if _, err := io.Copy(io.Discard, s.reader); err != nil && !mqttHungUp(err) {
		s.t.Fatal("the event stream stayed open:", err)
	}
}

// attempt is something that a caller tries on a new connection.
type attempt func(c caller) verdict

// afterLogin goes on only if the login was granted.
func afterLogin(login verdict, next func() verdict) verdict {
	if login != granted {
		return login
	}
	return next()
}

func publishing(entrance, topic string) attempt {
	return func(c caller) verdict {
		v, login := c.tryVisit(entrance)
		return afterLogin(login, func() verdict { return v.publish(topic, "attempt") })
	}
}

func subscribing(entrance, filter string) attempt {
	return func(c caller) verdict {
		v, login := c.tryVisit(entrance)
		return afterLogin(login, func() verdict { return v.subscribe(filter) })
	}
}

func byAMQP(steps ...step) attempt {
	return func(c caller) verdict {
		client, login := c.tryAMQP()
		return afterLogin(login, func() verdict { return client.verdictOn(steps...) })
	}
}

func sendingByAMQP(exchange, key string, headers amqp.Table) attempt {
	return byAMQP(stepSend(exchange, key, amqp.Publishing{Headers: headers, Body: []byte("attempt")}))
}

// bySTOMP takes frames as a command and its headers, such as "SEND destination:q", and asks for a
// receipt for the last.
func bySTOMP(frames ...string) attempt {
	text := strings.ReplaceAll(strings.Join(frames, "\n\n\x00")+" receipt:r\n\n\x00", " ", "\n")
	return func(c caller) verdict {
		client, login := c.trySTOMP("stomp")
		return afterLogin(login, func() verdict { return client.verdictOn(text) })
	}
}

func byHTTP(call, body string, headers ...string) attempt {
	return func(c caller) verdict { return c.http().verdictOn(call, body, headers...) }
}

func byMQTT(version mqttVersion, packets string) attempt {
	return func(c caller) verdict {
		peer, login := c.tryMQTT("mqtt", version)
		return afterLogin(login, func() verdict { return peer.verdictOn(packets) })
	}
}

func sendingByMQTT(version mqttVersion, m mqttPacket) attempt {
	packets := version.publishPacket(m.withID(1))
	if m.qos == 0 {
		packets += mqttPingreq
	}
	return byMQTT(version, packets)
}

func connectingByMQTT(version mqttVersion, login mqttLogin) attempt {
	return func(c caller) verdict {
		_, v := c.withSession(login).tryMQTT("mqtt", version)
		return v
	}
}

func (c caller) expect(what string, try attempt, want verdicts) {
	c.broker.t.Helper()
	expectVerdict(c.broker.t, what, try(c), want)
}

// expectEverywhere publishes to a topic through every entrance.
func (c caller) expectEverywhere(what, topic string, want verdicts) {
	c.broker.t.Run(what, func(t *testing.T) {
		c.during(t).eachAtOnce(everyEntrance, func(_ *testing.T, c caller, entrance string) {
			c.expect("publish to "+topic, publishing(entrance, topic), want)
		})
	})
}

// guestOf is the administrator of a broker, in the vhost "/".
func guestOf(b *broker) caller { return b.as("guest", "guest") }

// guestOfNewVHost makes the test parallel, and gives it a vhost of its own on the shared broker.
func guestOfNewVHost(t *testing.T) caller {
	warrenOnly(t)
	return guestOf(sharedBroker(t)).newVHost(unique())
}

// manage makes a call under /api that must succeed. It escapes each part of the path.
func (c caller) manage(method string, body any, path ...string) {
	t := c.broker.t
	t.Helper()
	call, text := method+" ", ""
	for _, part := range path {
		call += "/" + url.PathEscape(part)
	}
	if body != nil {
		text = encodeJSON(t, body)
	}
	c.require(call, c.api().verdictOn(call, text, "Content-Type", "application/json", "Connection", "close"))
}

func (c caller) vhostName() string {
	if c.vhost == "" {
		return "/"
	}
	return c.vhost
}

func (c caller) newVHost(name string) caller {
	c.broker.t.Helper()
	c.manage(http.MethodPut, nil, "vhosts", name)
	return c.in(name)
}

// quickHash is RabbitMQ's salted SHA-256, which spares a test the slow hash.
func quickHash(password string) string {
	sum := sha256.Sum256([]byte("salt" + password))
	return base64.StdEncoding.EncodeToString(append([]byte("salt"), sum[:]...))
}

// putUser gives a user a new password, and no rights.
func (c caller) putUser(name, tags string) caller {
	c.broker.t.Helper()
	user := c.broker.as(name, unique()).in(c.vhost)
	body := texts{"password_hash": quickHash(user.password), "hashing_algorithm": "rabbit_password_hashing_sha256", "tags": tags}
	c.manage(http.MethodPut, body, "users", name)
	return user
}

// member makes a user with all rights in the caller's vhost.
func (c caller) member(name string) caller {
	c.broker.t.Helper()
	user := c.putUser(name, "")
	c.permit(user, ".*", ".*", ".*")
	return user
}

// confined makes a member who has topic permissions on amq.topic.
func (c caller) confined(name, write, read string) caller {
	c.broker.t.Helper()
	user := c.member(name)
	c.permitTopics(user, write, read)
	return user
}

func (c caller) permit(user caller, configure, write, read string) {
	c.broker.t.Helper()
	c.manage(http.MethodPut, texts{"configure": configure, "write": write, "read": read}, "permissions", c.vhostName(), user.user)
}

func (c caller) permitTopics(user caller, write, read string) {
	c.broker.t.Helper()
	c.manage(http.MethodPut, texts{"exchange": "amq.topic", "write": write, "read": read}, "topic-permissions", c.vhostName(), user.user)
}

func (c caller) banish(user caller) {
	c.broker.t.Helper()
	c.manage(http.MethodDelete, nil, "permissions", c.vhostName(), user.user)
}

func (c caller) deleteUser(user caller) {
	c.broker.t.Helper()
	c.manage(http.MethodDelete, nil, "users", user.user)
}

// announce publishes to each topic its own name.
func (c caller) announce(topics ...string) {
	c.broker.t.Helper()
	publisher := c.mqtt()
	for _, topic := range topics {
		publisher.publish(1, topic, topic)
	}
}
