package conformance

import (
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func takenAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { check(t, listener.Close()) })
	return listener.Addr().String()
}

func configFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "warren.toml")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// expectRefusal runs the binary, which must fail with one line that holds each of the causes.
func expectRefusal(t *testing.T, args []string, causes ...string) {
	t.Helper()
	p := launchFor(t, nil, args...)
	check(t, p.awaitExit())
	equal(t, "a non-zero exit status", p.cmd.ProcessState.ExitCode() > 0, true)
	equal(t, "lines on stderr", len(slices.Collect(strings.Lines(p.log()))), 1)
	for _, cause := range causes {
		equal(t, "the line holds "+cause, strings.Contains(p.log(), cause), true)
	}
}

func TestServeRefusesATakenPort(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	address := takenAddress(t)
	for _, protocol := range protocolNames {
		expectRefusal(t, serveArgs(t.TempDir(), "--"+protocol+"-listen", address), address, "in use")
	}
}

func TestServeRefusesBadSettings(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	missing := filepath.Join(t.TempDir(), "missing.toml")
	for cause, flags := range map[string][]string{
		"no-such-flag":    {"--no-such-flag"},
		"no_such_key":     {"--config", configFile(t, "no_such_key = 1\n")},
		"lissen":          {"--config", configFile(t, "[amqp]\nlissen = 'off'\n")},
		"no_such_section": {"--config", configFile(t, "[no_such_section]\nlisten = 'off'\n")},
		"warren.toml":     {"--config", configFile(t, "[amqp\n")},
		"missing.toml":    {"--config", missing},
		"plenty":          {"--queue-memory", "plenty"},
	} {
		expectRefusal(t, serveArgs(t.TempDir(), flags...), cause)
	}
}

func TestServeRefusesADataDirectoryInUse(t *testing.T) {
	n := ownBroker(t)
	queue := n.amqp().queue("before")
	expectRefusal(t, serveArgs(n.dataDir), n.dataDir, "in use")
	n.amqp().publish("", queue, "after")
	n.stop()
	n.start()
	n.amqp().expectQueue(queue, "before", "after")
}

func TestServePrefersFlagsToVariablesAndVariablesToTheFile(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	// Each setting that should lose names a taken address, with which the broker cannot start.
	taken, dataDir := takenAddress(t), t.TempDir()
	file := configFile(t, strings.ReplaceAll(`
[amqp]
listen = "TAKEN"
[mqtt]
listen = "TAKEN"
[stomp]
listen = "off"
[http]
listen = "127.0.0.1:0"
[web_mqtt]
listen = "off"
[metrics]
listen = "off"
[web_stomp]
listen = "off"
`, "TAKEN", taken))
	env := []string{"WARREN_AMQP_LISTEN=" + taken, "WARREN_MQTT_LISTEN=127.0.0.1:0", "WARREN_DATA_DIR=" + dataDir}
	p := launchFor(t, env, "serve", "--log-format", "json", "--config", file, "--amqp-listen", "127.0.0.1:0")
	addresses, err := p.awaitReady()
	check(t, err)
	equal(t, "listeners", slices.Sorted(maps.Keys(addresses)), []string{"amqp", "http", "mqtt"})
	equal(t, "HTTP is on its default port", strings.HasSuffix(addresses["http"], ":15672"), false)
	stored, err := os.ReadDir(dataDir)
	check(t, err)
	equal(t, "WARREN_DATA_DIR is used", len(stored) > 0, true)
}

func TestCleanStopTellsAMQPClientsAndWaitsForNobody(t *testing.T) {
	n := ownBroker(t)
	c, web := n.amqp(), n.http()
	queue := c.queue()
	polled := make(chan error, 1)
	go func() { polled <- errorOf(web.tryPost("/queues/"+queue+"/receive?wait=25", "", nil)) }()
	web.expect(queue, "wait=0.2") // gives the first poll time to arrive
	// None of these answers the broker, and the last three have not even logged in.
	mute := []*socket{
		n.rawAMQP(0).socket, n.mqttSession(unique(), true, false).socket, n.stomp().socket,
		n.dial("amqp"), n.dial("mqtt"), n.dial("stomp"),
	}

	n.stop()
	c.expectClosed(amqp.ConnectionForced)
	for _, s := range mute {
		s.awaitClose()
	}
	t.Log("the long poll ended with:", await(t, "the long poll to end", polled))
}
