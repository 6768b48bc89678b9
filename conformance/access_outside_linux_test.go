package conformance

import (
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// outsideAddress exists only in a test's own network namespace, which has no way out.
const outsideAddress = "192.0.2.1"

// startIsolated starts the broker with --bind 0.0.0.0 in a network namespace of its own.
func (n *node) startIsolated(env []string) {
	t := n.t
	t.Helper()
	isolate := []string{"--map-root-user", "--net", "bash", "-c", `ip link set lo up && ip address add ` + outsideAddress + `/32 dev lo && exec "$@"`, "-"}
	if output, err := exec.Command("unshare", append(isolate, "nsenter", "--version")...).CombinedOutput(); err != nil {
		t.Skipf("needs a network namespace: %v: %s", err, output)
	}
	p := &process{
		cmd:       exec.Command("unshare", append(isolate, warrenBinary, "serve", "--data-dir", n.dataDir, "--log-format", "json", "--bind", "0.0.0.0")...),
		addresses: map[string]string{}, ready: make(chan struct{}), exited: make(chan struct{}),
	}
	p.cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}, env...)
	stderr, err := p.cmd.StderrPipe()
	check(t, err)
	check(t, p.cmd.Start())
	go func() {
		p.readLog(stderr)
		p.exitErr = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		if !p.ended {
			check(t, p.stop())
		}
	})
	listeners, err := p.awaitReady()
	check(t, err)
	n.process, n.addresses = p, map[string]string{}
	for name, address := range listeners {
		n.addresses[name] = "localhost" + address[strings.LastIndex(address, ":"):] // a Host that guest may use
	}
}

// tunnelTo dials a host in the broker's namespace, through a shell that ends with the connection.
func (n *node) tunnelTo(host string) func(address string) (net.Conn, error) {
	return func(address string) (net.Conn, error) {
		pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
		defer ours.Close()
		defer theirs.Close()
		_, port, _ := strings.Cut(address, ":")
		shell := exec.Command("nsenter", "--target", strconv.Itoa(n.process.cmd.Process.Pid), "--user", "--net", "--preserve-credentials",
			"bash", "-c", "exec 3<>/dev/tcp/"+host+"/"+port+"; cat <&0 >&3 & cat <&3 & wait -n; kill $(jobs -p)")
		shell.Stdin, shell.Stdout = theirs, theirs
		if err := shell.Start(); err != nil {
			return nil, err
		}
		go func() { _ = shell.Wait() }()
		return net.FileConn(ours)
	}
}

func TestAccessFromOutsideNeedsAUserAndTheLogSaysHowToMakeOne(t *testing.T) {
	n := unstartedBroker(t)
	via := func(host string, c caller) caller { c.tunnel = n.tunnelTo(host); return c }
	n.startIsolated(nil)
	expectMention(t, n.process.log(), "WARREN_ADMIN_USER", "WARREN_ADMIN_PASSWORD")
	via("127.0.0.1", guestOf(&n.broker)).expectEverywhere("guest on loopback", "t", allowed)
	expectGuestRefused(via(outsideAddress, guestOf(&n.broker)), everyEntrance...)
	n.stop()

	admin := n.as("ada", unique())
	n.startIsolated(adminVariables(admin))
	equal(t, "advice, though there is a user", strings.Contains(n.process.log(), "WARREN_ADMIN_PASSWORD"), false)
	via(outsideAddress, admin).expectEverywhere("the administrator from outside", "t", allowed)
}
