package bench

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/warrenmq/warren/bench/client"
	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/warrentest"
)

// startWarren takes a suffix for the names of its listeners.
func startWarren(t *testing.T, spec, suffix string, options ...warrentest.Option) Broker {
	t.Helper()
	warren := warrentest.Start(t, options...)
	b, err := ParseBroker(spec)
	if err != nil {
		t.Fatal(err)
	}
	for name, protocol := range client.Protocols {
		if protocol.Port != 0 {
			b.Ports[name] = int(netip.MustParseAddrPort(warren.Addr(name + suffix)).Port())
		}
	}
	return b
}

// runSmall keeps a load's features, and checks what it counts.
func runSmall(t *testing.T, l Load, broker Broker) {
	t.Helper()
	l = l.withDefaults()
	l.Size, l.Window, l.Count, l.Duration = min(l.Size, 200*kib), min(l.Window, 16), 50, time.Millisecond
	l.Publishers, l.Queues, l.Fanout, l.Consumers = min(l.Publishers, 3), min(l.Queues, 4), min(l.Fanout, 3), min(l.Consumers, 4)
	l.Bindings, l.Backlog, l.Delay = min(l.Bindings, 12), min(l.Backlog, 20), min(l.Delay, time.Millisecond)
	results, err := Run(t.Context(), Options{Brokers: []Broker{broker}, Loads: []Load{l}, Runs: 1, Timeout: 20 * time.Second, Progress: io.Discard})
	if err != nil || len(results) == 0 {
		t.Fatalf("got %d results, error %v", len(results), err)
	}
	want := l.Count * l.Fanout
	if l.Idle {
		want = l.Consumers
	}
	for _, r := range results {
		if got := r.Runs[0].Messages; got != uint64(want) {
			t.Errorf("%s: counted %d, want %d", l.Name, got, want)
		}
		if runtime.GOOS == "linux" && !l.Idle && r.Cost.Memory < mib {
			t.Errorf("%s: the broker, which is this process, has a peak of %d bytes", l.Name, r.Cost.Memory)
		}
	}
}

func TestEveryScenarioRunsOnWarren(t *testing.T) {
	broker := startWarren(t, "127.0.0.1", "")
	for _, l := range slices.Concat(standard, wide, large, []Load{
		{Name: "STOMP transactions", Publish: client.STOMP, Size: 64, Window: 7, Headers: 2, Transactions: true},
		{Name: "MQTT headers and TTL", Publish: client.MQTT, MQTTVersion: "5", Size: 64, Window: 7, Headers: 2, TTL: time.Millisecond},
		{Name: "HTTP headers", Publish: client.HTTP, Consume: client.STOMP, Size: 64, Window: 7, Headers: 2, QueueType: "quorum"},
		{Name: "API topics", Publish: client.API, Size: 65, Window: 7, Headers: 2, Bindings: 5, Queues: 2, Safe: true},
		{Name: "delayed headers", Size: 64, Window: 7, ExchangeType: headersType, Queues: 2, Fanout: 2, Delay: time.Millisecond},
		{Name: "priorities in a backlog", Size: 64, Window: 7, Priorities: 3, Publishers: 2, Safe: true, Fill: true},
		{Name: "exclusive declare", Size: 64, Window: 1, Operation: "declare"},
		{Name: "exclusive bind", Size: 64, Window: 1, Operation: "bind"},
	}) {
		t.Run(l.Name, func(t *testing.T) { runSmall(t, l, broker) })
	}
}

func TestEveryProtocolRunsOverTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "both.pem")
	both := slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	if err := os.WriteFile(file, both, 0o600); err != nil {
		t.Fatal(err)
	}
	broker := startWarren(t, "127.0.0.1?tls="+url.QueryEscape(file), "-tls", func(s *configs.Settings) { s.TLS.CertFile, s.TLS.KeyFile = file, file })
	for name, protocol := range client.Protocols {
		if protocol.Consumer != nil {
			runSmall(t, Load{Name: name, Publish: name, Consume: name, Size: 64, Window: 7, Safe: true}, broker)
		}
	}
}
