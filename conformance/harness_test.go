package conformance

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// maxMessageSize is the shared broker's limit, and RabbitMQ's default.
const maxMessageSize = 16 << 20

var (
	warrenBinary    string
	sharedProcess   *process // nil when the broker is external
	sharedAddresses map[string]string
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	// The tests mostly wait on sockets, so the default of one for each processor is too few.
	if err := flag.Set("test.parallel", "6"); err != nil {
		return err
	}
	flag.Parse()
	if externalBroker() != "" {
		var err error
		if sharedAddresses, err = parseAddresses(externalBroker()); err != nil {
			return fmt.Errorf("CONFORMANCE_BROKER: %w", err)
		}
		m.Run()
		return nil
	}

	dir, err := os.MkdirTemp("", "warren-conformance-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	warrenBinary = filepath.Join(dir, "warren")
	if err := buildWarren(); err != nil {
		return err
	}
	sharedProcess, err = launch(nil, serveArgs(filepath.Join(dir, "data"), "--max-message-size", "16MiB")...)
	if err != nil {
		return err
	}
	if sharedAddresses, err = sharedProcess.awaitReady(); err == nil {
		m.Run()
	}
	if err = errors.Join(err, sharedProcess.stop()); err != nil {
		return fmt.Errorf("shared broker: %w\n%s", err, sharedProcess.log())
	}
	return nil
}

func externalBroker() string { return os.Getenv("CONFORMANCE_BROKER") }

// parseAddresses reads "host?protocol=port&protocol=port".
func parseAddresses(spec string) (map[string]string, error) {
	host, query, _ := strings.Cut(spec, "?")
	ports, err := url.ParseQuery(query)
	if err != nil {
		return nil, err
	}
	addresses := map[string]string{}
	for protocol := range ports {
		addresses[protocol] = net.JoinHostPort(host, ports.Get(protocol))
	}
	return addresses, nil
}

func buildWarren() error {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	output, err := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", warrenBinary, "../cmd/warren").CombinedOutput()
	if err != nil {
		return fmt.Errorf("building warren: %w\n%s", err, output)
	}
	return nil
}

// dependOnSources lists the module's directories. go test caches a result until a directory that
// a test has read changes; it cannot otherwise know that this package depends on the broker.
var dependOnSources = sync.OnceValue(func() error {
	return filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != ".." && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
})

// broker is one test's handle on a running broker. Its clients fail that test and close with it.
type broker struct {
	t         *testing.T
	addresses map[string]string // by protocol
}

// sharedBroker returns the broker that most tests use together, and makes the test parallel.
func sharedBroker(t *testing.T) *broker {
	t.Parallel()
	check(t, dependOnSources())
	if externalBroker() == "" {
		start := len(sharedProcess.log())
		t.Cleanup(func() {
			log := sharedProcess.log()[start:]
			if err := findFault(log); err != nil {
				t.Error(err)
			}
			if t.Failed() {
				t.Logf("the shared broker's log during this test:\n%s", log)
			}
		})
	}
	return &broker{t, sharedAddresses}
}

// warrenOnly marks a test of something that RabbitMQ lacks or gets wrong.
func warrenOnly(t *testing.T) {
	t.Helper()
	if externalBroker() != "" {
		t.Skip("Warren's own behaviour")
	}
	check(t, dependOnSources())
}

// node is a broker that belongs to one test, which may stop and start it.
type node struct {
	broker
	dataDir string
	flags   []string
	process *process
}

// ownBroker starts Warren on a new data directory, and makes the test parallel and Warren's own.
func ownBroker(t *testing.T, flags ...string) *node {
	t.Helper()
	warrenOnly(t)
	t.Parallel()
	n := &node{t: t, dataDir: t.TempDir(), flags: flags}
	n.start()
	return n
}

func (n *node) launch() {
	n.t.Helper()
	n.process = launchFor(n.t, nil, serveArgs(n.dataDir, n.flags...)...)
}

func (n *node) start() {
	n.t.Helper()
	n.launch()
	var err error
	n.addresses, err = n.process.awaitReady()
	check(n.t, err)
}

func (n *node) stop() {
	n.t.Helper()
	check(n.t, n.process.stop())
}

func (n *node) kill() {
	n.t.Helper()
	check(n.t, n.process.kill())
}

// forEachRestart runs a test twice, on brokers of its own: restart stops the first cleanly and
// kills the second.
func forEachRestart(t *testing.T, test func(t *testing.T, n *node, restart func()), flags ...string) {
	warrenOnly(t)
	t.Parallel()
	for name, end := range map[string]func(*node){"SIGTERM": (*node).stop, "SIGKILL": (*node).kill} {
		t.Run(name, func(t *testing.T) {
			n := ownBroker(t, flags...)
			test(t, n, func() { end(n); n.start() })
		})
	}
}
