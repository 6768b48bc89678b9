package warrentest_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
	mqtt "github.com/eclipse/paho.mqtt.golang"
	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/warrentest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openChannel leaves the connection for the broker to end.
func openChannel(t *testing.T, url string) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial(url)
	check(t, err)
	channel, err := conn.Channel()
	check(t, err)
	return channel
}

func declareJobs(t *testing.T, b *warrentest.Broker) *amqp.Channel {
	t.Helper()
	channel := openChannel(t, b.URL("amqp"))
	_, err := channel.QueueDeclare("jobs", true, false, false, false, nil)
	check(t, err)
	return channel
}

func hasJobs(t *testing.T, b *warrentest.Broker) bool {
	t.Helper()
	_, err := openChannel(t, b.URL("amqp")).QueueDeclarePassive("jobs", true, false, false, false, nil)
	return err == nil
}

func TestClientsTakeTheURLsAsTheyAre(t *testing.T) {
	b := warrentest.Start(t)
	channel := declareJobs(t, b)
	check(t, channel.QueueBind("jobs", "#", "amq.topic", false, nil))
	expect := func(want string) {
		t.Helper()
		if got, _, err := channel.Get("jobs", true); err != nil || string(got.Body) != want {
			t.Errorf("got %q and %v, want %q", got.Body, err, want)
		}
	}

	for _, listener := range []string{"mqtt", "web-mqtt"} {
		client := mqtt.NewClient(mqtt.NewClientOptions().AddBroker(b.URL(listener)))
		connected := client.Connect()
		connected.Wait()
		check(t, connected.Error())
		client.Publish("a", 1, false, listener).Wait()
		client.Disconnect(1000)
		expect(listener)
	}

	response, err := http.Post(b.URL("http")+"/v1/topics/a", "text/plain", strings.NewReader("http"))
	check(t, err)
	check(t, response.Body.Close())
	expect("http")

	socket, err := net.Dial("tcp", strings.TrimPrefix(b.URL("stomp"), "stomp://guest:guest@"))
	check(t, err)
	web, _, err := websocket.Dial(t.Context(), b.URL("web-stomp"), &websocket.DialOptions{Subprotocols: []string{"v12.stomp"}})
	check(t, err)
	for _, conn := range []net.Conn{socket, websocket.NetConn(t.Context(), web, websocket.MessageText)} {
		_, err = conn.Write([]byte("CONNECT\naccept-version:1.2\n\n\x00"))
		check(t, err)
		answer := make([]byte, 1024)
		if n, err := conn.Read(answer); !strings.HasPrefix(string(answer), "CONNECTED") {
			t.Errorf("STOMP answered %q and %v", answer[:n], err)
		}
		_ = conn.Close()
	}
}

// withTLS borrows the certificate that httptest has for 127.0.0.1.
func withTLS(t *testing.T) (warrentest.Option, *tls.Config) {
	t.Helper()
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	file := filepath.Join(t.TempDir(), "both.pem")
	both := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
	check(t, os.WriteFile(file, append(both, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	return func(s *configs.Settings) { s.TLS.CertFile, s.TLS.KeyFile = file, file }, lender.Client().Transport.(*http.Transport).TLSClientConfig
}

// With TLS on, any listener that kept its standard port would stop the second broker.
func TestSeveralRunAtOnceAndShareNothing(t *testing.T) {
	secure, trust := withTLS(t)
	first, second := warrentest.Start(t, secure), warrentest.Start(t, secure)
	declareJobs(t, first)
	if !hasJobs(t, first) || hasJobs(t, second) {
		t.Error("the queue should be in the first broker only")
	}
	conn, err := amqp.DialTLS(second.URL("amqp-tls"), trust)
	check(t, err)
	check(t, conn.Close())
}

func TestOptionsChangeTheSettings(t *testing.T) {
	b := warrentest.Start(t, func(s *configs.Settings) { s.VHosts = "staging" }, func(s *configs.Settings) { s.MQTT.Off = true })
	openChannel(t, b.URL("amqp")+"/staging")
	defer func() {
		if complaint, _ := recover().(string); !strings.Contains(complaint, `"mqtt" is unknown or off`) {
			t.Errorf("asking for a listener that is off gave %q", complaint)
		}
	}()
	b.URL("mqtt")
}

func TestADirectoryOfTheCallersOutlivesTheBroker(t *testing.T) {
	dir := t.TempDir()
	inDir := func(s *configs.Settings) { s.DataDir = dir }
	first := warrentest.Start(t, inDir)
	declareJobs(t, first)
	check(t, first.Stop())
	if !hasJobs(t, warrentest.Start(t, inDir)) {
		t.Error("the queue did not survive the restart")
	}
}

func TestNoFileIsLeftBehind(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	expect := func(want int, when string) {
		t.Helper()
		if entries, err := os.ReadDir(temporary); err != nil || len(entries) != want {
			t.Errorf("%s there is %v (%v), want %d entries", when, entries, err, want)
		}
	}
	b, err := warrentest.New()
	check(t, err)
	expect(1, "while it runs")
	check(t, b.Stop())
	expect(0, "after Stop")

	t.Run("Start", func(t *testing.T) { warrentest.Start(t) })
	expect(0, "after a test")

	if _, err = warrentest.New(func(s *configs.Settings) { s.Admin.User = "ada" }); err == nil || !strings.Contains(err.Error(), "admin.password") {
		t.Errorf("an administrator without a password gave %v", err)
	}
	expect(0, "after a failed start")
}

func BenchmarkStartAndStop(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if err := warrentest.Start(b).Stop(); err != nil {
			b.Fatal(err)
		}
	}
}
