package conformance

import (
	"os"
	"testing"
	"time"
)

func TestSTOMPConnectNegotiatesTheHighestVersion(t *testing.T) {
	b := sharedBroker(t)
	for offered, want := range (texts{"": "1.0", "1.0": "1.0", "1.0,1.1": "1.1", "1.2,1.0": "1.2", "1.1,1.2": "1.2", "1.1,9.9": "1.1"}) {
		c := b.dialSTOMP()
		reply := c.connect("accept-version", offered)
		c.expectCommand(reply, "CONNECTED")
		c.expectHeaders(reply, "version", want)
		equal(t, "has session and server", reply.headers["session"] != "" && reply.headers["server"] != "", true)
	}
}

func TestSTOMPClientOnLoopbackNeedsNoLogin(t *testing.T) {
	b := sharedBroker(t)
	for _, command := range []string{"CONNECT", "STOMP"} {
		c := b.dialSTOMP()
		c.write(encodeSTOMP(command, "", "accept-version", "1.2"))
		c.expectCommand(c.read(), "CONNECTED")
	}
}

func TestSTOMPConnectRefusals(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ header, value, cause string }{
		"wrong password":    {"passcode", "wrong", "guest"},
		"unknown user":      {"login", "nobody", "nobody"},
		"unknown vhost":     {"host", "/mistyped", "/mistyped"},
		"vhost like a host": {"host", "mistyped.invalid", "mistyped.invalid"},
		"no common version": {"accept-version", "9.9", "version"},
		"bad heart-beat":    {"heart-beat", "often", "heart-beat"},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).dialSTOMP()
			c.expectError(c.connect(tc.header, tc.value), tc.cause)
		})
	}
}

func TestSTOMPHostPicksAVhostOrNamesTheServer(t *testing.T) {
	n := ownBroker(t, "--vhosts", "other,192.0.2.1")
	hostname, err := os.Hostname()
	check(t, err)
	meanRoot := []string{"", "/", "localhost", "LocalHost", "127.0.0.1", "::1", "192.0.2.2", hostname}
	for _, host := range append(meanRoot, "other", "192.0.2.1") {
		n.stomp("host", host).publish("/queue/q", host)
	}
	n.amqp().expectQueue("q", meanRoot...)
	for _, vhost := range []string{"other", "192.0.2.1"} {
		n.http().expect("q", "max=10&vhost="+vhost, vhost)
	}
}

func TestSTOMPHeartBeatsAreAgreed(t *testing.T) {
	b := sharedBroker(t)
	for asked, want := range (texts{"": "0,0", "0,0": "0,0", "100,200": "1000,1000", "10000,10000": "10000,10000", "5000,0": "0,5000", "0,7000": "7000,0"}) {
		c := b.dialSTOMP()
		// Spring's relay sends these versions, and no host.
		c.expectHeaders(c.connect("heart-beat", asked, "accept-version", "1.1,1.2", "host", ""), "heart-beat", want)
	}
}

func TestSTOMPHeartBeatsKeepAConnectionAndSilenceEndsIt(t *testing.T) {
	b := sharedBroker(t)
	observer, listening, beating := b.amqp(), b.stomp("heart-beat", "0,1000"), b.stomp("heart-beat", "1000,0")
	queue, silent := observer.queue("held"), b.stomp("heart-beat", "1000,0")
	start := time.Now()
	silent.subscribe("/queue/"+queue, "ack", "client")
	silent.expect("held")
	eventually(t, "the silent client's message is back", func() bool {
		beating.write("\n")
		return observer.inspect(queue).Messages == 1
	})
	notBefore(t, start, 1000)
	silent.awaitClose()

	// RabbitMQ ends each frame with one line end, so only the second is sure to be a heart-beat.
	for range 2 {
		listening.renew()
		line, err := listening.reader.ReadString('\n')
		check(t, err)
		equal(t, "heart-beat", line, "\n")
	}
	listening.disconnect()
	beating.disconnect()
}
