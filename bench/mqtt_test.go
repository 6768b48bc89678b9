package bench

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/warrenmq/warren/bench/client"
	"github.com/warrenmq/warren/protocols/mqtt"
)

// mockMQTT is the least MQTT broker that a live load can run on. Its filters match whole topics only.
type mockMQTT struct {
	Broker
	offer mqtt.Properties // for the CONNACK of MQTT 5

	mu       sync.Mutex
	groups   map[string]map[string][]*mockClient // by topic, then share name or client id
	stored   map[string]bool                     // the sessions and retained topics
	seen     map[mqtt.Type]int
	versions map[mqtt.Version]bool
	served   map[*mockClient]bool // those that got a message
	retained int
	mostOpen int // the most QoS 2 publishes that a client had unfinished
}

type mockClient struct {
	net.Conn
	id      string
	version mqtt.Version
	open    int
}

func startMockMQTT(t *testing.T, offer mqtt.Properties) *mockMQTT {
	t.Helper()
	m := &mockMQTT{
		offer: offer, groups: map[string]map[string][]*mockClient{}, stored: map[string]bool{},
		seen: map[mqtt.Type]int{}, versions: map[mqtt.Version]bool{}, served: map[*mockClient]bool{},
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mqtt"}})
		if err == nil && ws.Subprotocol() == "mqtt" && r.URL.Path == "/ws" {
			m.serve(websocket.NetConn(r.Context(), ws, websocket.MessageBinary))
		}
	}))
	t.Cleanup(web.Close)
	m.Broker = Broker{Name: "mock", Host: "127.0.0.1", User: "guest", Password: "guest", VHost: "/", Ports: map[string]int{
		client.MQTT: listen(t, m.serve), client.WebMQTT: web.Listener.Addr().(*net.TCPAddr).Port,
	}}
	return m
}

func (m *mockMQTT) serve(conn net.Conn) {
	defer conn.Close()
	c := &mockClient{Conn: conn}
	var in bytes.Buffer
	for {
		f, size, err := mqtt.ParseFrame(in.Bytes(), c.version, mqtt.MaxPacketSize)
		if errors.Is(err, mqtt.ErrIncomplete) {
			_, err = io.CopyN(&in, conn, int64(size-in.Len()))
		} else if err == nil {
			err = m.handle(c, f)
			in.Next(size)
		}
		if err != nil {
			return
		}
	}
}

func (m *mockMQTT) handle(c *mockClient, f mqtt.Frame) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen[f.Type]++
	switch f.Type {
	case mqtt.TypeConnect:
		connect, err := mqtt.DecodeConnect(f)
		c.id, c.version = connect.ClientID, connect.Version
		m.versions[c.version] = true
		m.store(c.id, !connect.CleanStart)
		connack := mqtt.Connack{}.Append(nil, c.version)
		if c.version == mqtt.V5 {
			connack = append([]byte{connack[0], byte(3 + len(m.offer)), 0, 0, byte(len(m.offer))}, m.offer...)
		}
		_, _ = c.Write(connack)
		return err
	case mqtt.TypeSubscribe:
		return m.subscribe(c, f)
	case mqtt.TypePublish:
		return m.publish(c, f)
	case mqtt.TypeDisconnect:
		return io.EOF
	}
	ack, err := mqtt.DecodeAck(f)
	switch f.Type {
	case mqtt.TypePubrec:
		c.acknowledge(mqtt.TypePubrel, ack.ID)
	case mqtt.TypePubrel:
		c.open--
		c.acknowledge(mqtt.TypePubcomp, ack.ID)
	}
	return err
}

func (c *mockClient) acknowledge(t mqtt.Type, id uint16) {
	_, _ = c.Write(mqtt.Ack{Type: t, ID: id}.Append(nil, c.version))
}

func (m *mockMQTT) store(name string, present bool) {
	if m.stored[name] = true; !present {
		delete(m.stored, name)
	}
}

func (m *mockMQTT) subscribe(c *mockClient, f mqtt.Frame) error {
	s, err := mqtt.DecodeSubscribe(f)
	if err != nil {
		return err
	}
	group, topic := c.id, s.Subscriptions[0].Filter
	if rest, shared := strings.CutPrefix(topic, "$share/"); shared {
		group, topic, _ = strings.Cut(rest, "/")
	}
	if m.groups[topic] == nil {
		m.groups[topic] = map[string][]*mockClient{}
	}
	m.groups[topic][group] = append(m.groups[topic][group], c)
	_, err = c.Write(mqtt.Suback{ID: s.ID, Reasons: []mqtt.Reason{mqtt.Reason(s.Subscriptions[0].QoS)}}.Append(nil, c.version))
	return err
}

func (m *mockMQTT) publish(c *mockClient, f mqtt.Frame) error {
	p, err := mqtt.DecodePublish(f)
	if p.Retain {
		m.store(string(p.Topic), len(p.Payload) > 0)
		m.retained = max(m.retained, len(m.stored))
	}
	for _, members := range m.groups[string(p.Topic)] {
		member := members[m.seen[mqtt.TypePublish]%len(members)]
		m.served[member] = true
		_, _ = member.Write(p.Append(nil, member.version))
	}
	switch p.QoS {
	case 1:
		c.acknowledge(mqtt.TypePuback, p.ID)
	case 2:
		c.open++
		m.mostOpen = max(m.mostOpen, c.open)
		c.acknowledge(mqtt.TypePubrec, p.ID)
	}
	return err
}

func mqttOptions(l Load, brokers ...Broker) Options {
	if l.Size = max(l.Size, 32); l.Publish == "" {
		l.Publish, l.Consume = client.MQTT, client.MQTT
	}
	return optionsFor(l, brokers...)
}

func TestMQTTLoadsUseTheirFeatureAndLeaveNothing(t *testing.T) {
	for name, c := range map[string]struct {
		load Load
		used func(*mockMQTT) bool
	}{
		"3.1":   {Load{MQTTVersion: "3.1", Safe: true}, func(m *mockMQTT) bool { return len(m.versions) == 1 && m.versions[mqtt.V31] }},
		"3.1.1": {Load{}, func(m *mockMQTT) bool { return len(m.versions) == 1 && m.versions[mqtt.V311] }},
		"QoS 2 within the Receive Maximum": {Load{MQTTVersion: "5", Safe: true, ExactlyOnce: true}, func(m *mockMQTT) bool {
			return m.seen[mqtt.TypePubrel] == testCount && m.seen[mqtt.TypePubrec] == testCount && m.seen[mqtt.TypePubcomp] > 0 && m.mostOpen == 3
		}},
		"retained": {Load{MQTTVersion: "5", Retain: true, Queues: 7, Consumers: 1}, func(m *mockMQTT) bool { return m.retained == 7 }},
		"shared":   {Load{Safe: true, Fanout: 2, Consumers: 6}, func(m *mockMQTT) bool { return len(m.served) == 6 }},
		"WebSocket": {Load{Publish: client.WebMQTT, Consume: client.WebMQTT, Safe: true, Size: 70 * kib}, func(m *mockMQTT) bool {
			return m.seen[mqtt.TypePuback] == testCount
		}},
	} {
		t.Run(name, func(t *testing.T) {
			m := startMockMQTT(t, mqtt.Properties(nil).AppendNumber(mqtt.ReceiveMaximum, 3))
			results, err := Run(t.Context(), mqttOptions(c.load, m.Broker))
			if err != nil {
				t.Fatal(err)
			}
			if got, want := results[0].Runs[0].Messages, uint64(testCount*max(1, c.load.Fanout)); got != want {
				t.Errorf("counted %d messages, want %d", got, want)
			}
			m.mu.Lock()
			defer m.mu.Unlock()
			if !c.used(m) || len(m.stored) > 0 {
				t.Errorf("the broker saw %v in %v, at most %d open and %d retained, served %d and keeps %v",
					m.seen, m.versions, m.mostOpen, m.retained, len(m.served), m.stored)
			}
		})
	}
}

func TestMissingFeatureFailsOnlyTheFirstBroker(t *testing.T) {
	lacking := startMockMQTT(t, mqtt.Properties(nil).
		AppendNumber(mqtt.MaximumQoS, 1).AppendNumber(mqtt.RetainAvailable, 0).AppendNumber(mqtt.SharedSubscriptionAvailable, 0))
	notFound := httptest.NewServer(http.NotFoundHandler())
	defer notFound.Close()
	lacking.Ports[client.WebMQTT] = notFound.Listener.Addr().(*net.TCPAddr).Port
	full := startMockMQTT(t, nil)
	old := full.Broker
	old.Ports = map[string]int{client.MQTT: listen(t, func(conn net.Conn) {
		defer conn.Close()
		_, _ = conn.Write(mqtt.Connack{Reason: mqtt.UnsupportedProtocolVersion}.Append(nil, mqtt.V311))
		_, _ = io.Copy(io.Discard, conn)
	})}
	for feature, c := range map[string]struct {
		load   Load
		broker Broker
	}{
		"MQTT 5.0":             {Load{}, old},
		"QoS 2":                {Load{Safe: true, ExactlyOnce: true}, lacking.Broker},
		"retained messages":    {Load{Retain: true}, lacking.Broker},
		"shared subscriptions": {Load{Safe: true, Consumers: 2}, lacking.Broker},
		"WebSocket":            {Load{Publish: client.WebMQTT, Consume: client.MQTT}, lacking.Broker},
	} {
		c.load.MQTTVersion = "5"
		_, err := Run(t.Context(), mqttOptions(c.load, c.broker, full.Broker))
		wantError(t, err, "does not support "+feature)

		o := mqttOptions(c.load, full.Broker, c.broker)
		o.Runs = 2
		results, err := Run(t.Context(), o)
		if err != nil || len(results[0].Runs) != 2 || !strings.Contains(results[1].Unsupported, feature) || results[1].Ratio != 0 {
			t.Fatalf("%s: got %+v, error %v", feature, results, err)
		}
		var table strings.Builder
		if err := WriteResults(&table, results); err != nil || strings.Count(table.String(), "unsupported") != 1 {
			t.Errorf("%s: wrote %q, error %v", feature, table.String(), err)
		}
	}
	lacking.mu.Lock()
	defer lacking.mu.Unlock()
	if len(lacking.stored) > 0 {
		t.Errorf("the broker keeps %v", lacking.stored)
	}
}
