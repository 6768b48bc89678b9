package stomp

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/stomp"
)

// minHeartBeat is the shortest interval that is agreed to, as in RabbitMQ.
const minHeartBeat = time.Second

var versionNames = [...]string{stomp.V10: "1.0", stomp.V11: "1.1", stomp.V12: "1.2"}

func (c *connection) connect(f *stomp.Frame) error {
	version, err := negotiateVersion(f)
	if err != nil {
		return err
	}
	clientBeats, serverBeats, err := negotiateHeartBeats(f)
	if err != nil {
		return err
	}
	if c.client, err = c.logIn(f); err != nil {
		return err
	}
	if err := c.client.OpenChannel(); err != nil {
		return err
	}
	c.version, c.session, c.beatSeconds = version, rand.Text()[:12], int(clientBeats.Seconds())
	c.parser.Version, c.parser.Limits.BodyBytes = version, c.env.MaxMessageSize
	c.subscriptions, c.numbered = map[string]*subscription{}, map[uint64]*subscription{}
	c.conn.List(c.client, c)
	c.conn.Write(func(frame []byte) []byte {
		frame = stomp.AppendCommand(frame, stomp.Connected)
		for _, header := range [][2]string{
			{"version", versionNames[version]},
			{"server", "Warren/" + c.env.Version},
			{"session", c.session},
			{"heart-beat", fmt.Sprintf("%d,%d", serverBeats.Milliseconds(), clientBeats.Milliseconds())},
		} {
			frame = stomp.AppendHeader(frame, version.For(stomp.Connected), header[0], header[1])
		}
		return stomp.AppendFrameEnd(stomp.AppendHeadersEnd(frame))
	})
	c.conn.Established(2 * clientBeats)
	if serverBeats > 0 {
		c.conn.SendHeartbeats(serverBeats/2, stomp.AppendHeartBeat(nil))
	}
	return nil
}

func negotiateVersion(f *stomp.Frame) (stomp.Version, error) {
	accepted, found := f.Header("accept-version")
	if !found {
		return stomp.V10, nil
	}
	for version := len(versionNames) - 1; version >= 0; version-- {
		for name := range strings.SplitSeq(string(accepted), ",") {
			if strings.TrimSpace(name) == versionNames[version] {
				return stomp.Version(version), nil
			}
		}
	}
	return 0, fmt.Errorf("no version in %.32q is supported", accepted)
}

// negotiateHeartBeats returns how often each side must send. Zero is never.
func negotiateHeartBeats(f *stomp.Frame) (client, server time.Duration, err error) {
	header, found := f.Header("heart-beat")
	if !found {
		return 0, 0, nil
	}
	var intervals [2]time.Duration
	first, second, _ := strings.Cut(string(header), ",")
	for i, text := range [2]string{first, second} {
		milliseconds, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
		if err != nil {
			return 0, 0, fmt.Errorf("the 'heart-beat' header must be two numbers of milliseconds, not %.32q", header)
		}
		if milliseconds > 0 {
			intervals[i] = max(time.Duration(milliseconds)*time.Millisecond, minHeartBeat)
		}
	}
	return intervals[0], intervals[1], nil
}

func (c *connection) logIn(f *stomp.Frame) (*core.Client, error) {
	name, named := f.Header("login")
	passcode, _ := f.Header("passcode")
	login := c.conn.Login()
	login.User, login.Password, login.Anonymous = string(name), string(passcode), !named
	user, err := c.env.Broker.Authenticate(login)
	if err != nil {
		return nil, fmt.Errorf("access refused: %w", err)
	}
	host, _ := f.Header("host")
	client, err := c.conn.Open(user, string(host))
	// The specification has a client put the server's name there. Anything else is a mistyped vhost.
	if core.IsNotFound(err) && c.conn.IsServerName(string(host)) {
		return c.conn.Open(user, core.DefaultVHost)
	}
	return client, err
}
