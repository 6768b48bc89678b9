package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/eclipse/paho.mqtt.golang/packets"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/core/journal"
)

// soakPatience bounds every wait. Only a failing test uses it up.
const soakPatience = 20 * time.Second

// soakRig is a broker in the test's own process. Its clients fail the test on any error, and are
// the caller's to close, so that nothing of them is left in the heap.
type soakRig struct {
	t       *testing.T
	server  *Server
	dataDir string
	web     *http.Client
}

func newSoakRig(t *testing.T, wrap func(journal.Store) journal.Store) soakRig {
	s, free := configs.Default(), configs.Listener{}
	s.DataDir = t.TempDir()
	s.AMQP, s.MQTT, s.STOMP, s.HTTP, s.WebMQTT, s.WebSTOMP, s.Metrics = free, free, free, free, free, free, free
	r := soakRig{t: t, dataDir: s.DataDir, web: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: soakPatience}}
	var err error
	r.server, err = start(s, slog.New(slog.DiscardHandler), wrap)
	r.must(err)
	t.Cleanup(func() { r.must(r.server.Stop()) })
	return r
}

func (r soakRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// made is must for a call that also has a result.
func (r soakRig) made(_ any, err error) {
	r.t.Helper()
	r.must(err)
}

func soakDuration(t *testing.T, variable string, fallback time.Duration) time.Duration {
	if os.Getenv(variable) == "" {
		return fallback
	}
	duration, err := time.ParseDuration(os.Getenv(variable))
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return duration
}

// soakAMQP is a connection with one channel.
type soakAMQP struct {
	*amqp.Channel
	conn   *amqp.Connection
	socket net.Conn
}

func (r soakRig) amqp() soakAMQP {
	r.t.Helper()
	socket := r.dial("amqp")
	conn, err := amqp.Open(socket, amqp.Config{Vhost: "/", Locale: "en_US", SASL: []amqp.Authentication{&amqp.PlainAuth{Username: "guest", Password: "guest"}}})
	r.must(err)
	channel, err := conn.Channel()
	r.must(err)
	return soakAMQP{channel, conn, socket}
}

func soakPersistent(body string) amqp.Publishing {
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)}
}

// confirm publishes on a channel in confirm mode, and waits for the ack.
func (r soakRig) confirm(c soakAMQP, exchange, key string, message amqp.Publishing) {
	r.t.Helper()
	confirmation, err := c.PublishWithDeferredConfirm(exchange, key, false, false, message)
	r.must(err)
	ctx, cancel := context.WithTimeout(context.Background(), soakPatience)
	defer cancel()
	if acked, err := confirmation.WaitContext(ctx); !acked {
		r.t.Fatalf("a publish was not confirmed: %v", err)
	}
}

// call makes an HTTP request that must succeed, and returns the answer's body.
func (r soakRig) call(method, path, body string, headers ...string) string {
	r.t.Helper()
	request, err := http.NewRequest(method, "http://guest:guest@"+r.server.Addr("http").String()+"/v1"+path, strings.NewReader(body))
	r.must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.web.Do(request)
	r.must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if r.must(err); response.StatusCode >= http.StatusMultipleChoices {
		r.t.Fatalf("%s %s: %s %s", method, path, response.Status, answer)
	}
	return string(answer)
}

// lease receives a message over HTTP, and returns the body that settles it.
func (r soakRig) lease(queue, query string) string {
	r.t.Helper()
	_, rest, found := strings.Cut(r.call("POST", "/queues/"+queue+"/receive?wait=10"+query, ""), `"receipt":"`)
	if !found {
		r.t.Fatalf("no message came from %s", queue)
	}
	receipt, _, _ := strings.Cut(rest, `"`)
	return `{"receipts":["` + receipt + `"]}`
}

// soakSocket exchanges single MQTT packets or STOMP frames.
type soakSocket struct {
	net.Conn
	rig    soakRig
	reader *bufio.Reader
}

// dial opens a WebSocket if the listener is for those.
func (r soakRig) dial(listener string) soakSocket {
	r.t.Helper()
	address := r.server.Addr(listener).String()
	if subprotocol := map[string]string{"web-mqtt": "mqtt", "web-stomp": "v12.stomp"}[listener]; subprotocol != "" {
		ws, _, err := websocket.Dial(context.Background(), "ws://"+address+"/ws", &websocket.DialOptions{Subprotocols: []string{subprotocol}})
		r.must(err)
		kind := map[string]websocket.MessageType{"web-mqtt": websocket.MessageBinary, "web-stomp": websocket.MessageText}[listener]
		conn := websocket.NetConn(context.Background(), ws, kind)
		return soakSocket{conn, r, bufio.NewReader(conn)}
	}
	conn, err := net.Dial("tcp", address)
	r.must(err)
	return soakSocket{conn, r, bufio.NewReader(conn)}
}

func (s soakSocket) write(data string) {
	s.rig.t.Helper()
	s.rig.made(io.WriteString(s, data))
}

func (s soakSocket) send(packet packets.ControlPacket) {
	s.rig.t.Helper()
	s.rig.must(packet.Write(s))
}

// soakExpect reads an MQTT 3 packet, which must be of that type.
func soakExpect[P packets.ControlPacket](s soakSocket) P {
	s.rig.t.Helper()
	s.rig.must(s.SetReadDeadline(time.Now().Add(soakPatience)))
	packet, err := packets.ReadPacket(s.reader)
	s.rig.must(err)
	typed, ok := packet.(P)
	if !ok {
		s.rig.t.Fatalf("got %.200v, want a %T", packet, typed)
	}
	return typed
}

// connect logs in with MQTT 3.1.1. An empty topic means no will.
func (s soakSocket) connect(id string, clean bool, willTopic string) soakSocket {
	s.rig.t.Helper()
	connect := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	connect.ProtocolName, connect.ProtocolVersion, connect.ClientIdentifier, connect.CleanSession = "MQTT", 4, id, clean
	if willTopic != "" {
		connect.WillFlag, connect.WillQos, connect.WillTopic, connect.WillMessage = true, 1, willTopic, []byte("gone")
	}
	s.send(connect)
	if code := soakExpect[*packets.ConnackPacket](s).ReturnCode; code != packets.Accepted {
		s.rig.t.Fatalf("CONNACK has the code %d", code)
	}
	return s
}

func (s soakSocket) subscribe(qos byte, filter string) {
	s.rig.t.Helper()
	s.send(&packets.SubscribePacket{
		MessageType: packets.Subscribe, Qos: 1, MessageID: 1, Topics: []string{filter}, Qoss: []byte{qos},
	})
	if code := soakExpect[*packets.SubackPacket](s).ReturnCodes[0]; code != qos {
		s.rig.t.Fatalf("SUBACK has the code %#x", code)
	}
}

func (s soakSocket) unsubscribe(filter string) {
	s.rig.t.Helper()
	s.send(&packets.UnsubscribePacket{MessageType: packets.Unsubscribe, Qos: 1, MessageID: 1, Topics: []string{filter}})
	soakExpect[*packets.UnsubackPacket](s)
}

// publish has the packet id 1, and waits for PUBACK or PUBREC.
func (s soakSocket) publish(qos byte, retain bool, topic, body string) {
	s.rig.t.Helper()
	s.send(&packets.PublishPacket{
		MessageType: packets.Publish, Qos: qos, Retain: retain, MessageID: 1, TopicName: topic, Payload: []byte(body),
	})
	if qos == 1 {
		soakExpect[*packets.PubackPacket](s)
	} else {
		soakExpect[*packets.PubrecPacket](s)
	}
}

// frame reads a STOMP frame, which must have that command.
func (s soakSocket) frame(command string) string {
	s.rig.t.Helper()
	s.rig.must(s.SetReadDeadline(time.Now().Add(soakPatience)))
	frame, err := s.reader.ReadString(0)
	if s.rig.must(err); !strings.HasPrefix(strings.TrimLeft(frame, "\n"), command+"\n") {
		s.rig.t.Fatalf("got %.200q, want %s", frame, command)
	}
	return frame
}

func (s soakSocket) logIn() soakSocket {
	s.rig.t.Helper()
	s.write("CONNECT\naccept-version:1.2\nhost:/\n\n\x00")
	s.frame("CONNECTED")
	return s
}

// request sends a STOMP frame, whose headers are "name:value", and waits for its receipt.
func (s soakSocket) request(command, body string, headers ...string) {
	s.rig.t.Helper()
	s.write(fmt.Sprintf("%s\n%s\n\n%s\x00", command, strings.Join(append(headers, "receipt:r"), "\n"), body))
	s.frame("RECEIPT")
}

// nextAck reads a MESSAGE, and returns the header that acknowledges it.
func (s soakSocket) nextAck() string {
	s.rig.t.Helper()
	_, rest, _ := strings.Cut(s.frame("MESSAGE"), "\nack:")
	id, _, _ := strings.Cut(rest, "\n")
	return "id:" + id
}
