package amqp

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"
	"unique"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/protocols/amqp"
)

// What connection.tune proposes, as in RabbitMQ.
const (
	channelMax       = 2047
	frameMax         = 128 << 10
	heartbeatSeconds = 60
)

const (
	cancelNotifyCapability = "consumer_cancel_notify"
	failureCloseCapability = "authentication_failure_close"
	blockedCapability      = "connection.blocked"
)

var capabilities = []string{
	"publisher_confirms", "exchange_exchange_bindings", "basic.nack", cancelNotifyCapability, blockedCapability,
	"consumer_priorities", failureCloseCapability, "per_consumer_qos", "direct_reply_to",
}

// handshake is what is agreed before a connection opens.
type handshake struct {
	// expected is the client's next method. It is zero before the protocol
	// header and after connection.open.
	expected                    amqp.MethodID
	user                        *access.User
	cancelNotify, blockedNotify bool
	// qosFollows makes a per-consumer basic.qos reach running consumers too. Celery
	// raises its prefetch so for each task that it holds back, and only for a
	// server called RabbitMQ does it know to ask for a limit on the channel instead.
	qosFollows bool
	channelMax uint16
	heartbeat  time.Duration
	// properties is a message.Table, which the clients of one library mostly share.
	mechanism, properties unique.Handle[string]
}

// greet answers the protocol header.
func (c *connection) greet(data []byte) (used int, err error) {
	header := string(data[:min(len(data), len(amqp.ProtocolHeader))])
	if header != amqp.ProtocolHeader[:len(header)] {
		c.conn.Write(func(dst []byte) []byte { return append(dst, amqp.ProtocolHeader...) })
		return 0, fmt.Errorf("%q is not the protocol header of AMQP 0-9-1", header)
	}
	if header != amqp.ProtocolHeader {
		return 0, nil
	}
	var offered amqp.Table
	for _, name := range capabilities {
		offered = offered.AppendBool(name, true)
	}
	mechanisms := "AMQPLAIN ANONYMOUS PLAIN"
	if c.conn.Login().Certificate != "" {
		mechanisms += " EXTERNAL"
	}
	c.expected = amqp.IDConnectionStartOk
	c.send(0, &amqp.ConnectionStart{
		VersionMinor: 9, Mechanisms: mechanisms, Locales: "en_US",
		ServerProperties: amqp.Table{}.AppendTable("capabilities", offered).AppendString("platform", runtime.Version()).
			AppendString("product", "Warren").AppendString("version", c.env.Version),
	})
	return len(header), nil
}

// negotiate handles the expected method.
func (c *connection) negotiate(method amqp.Method) error {
	switch m := method.(type) {
	case *amqp.ConnectionStartOk:
		return c.logIn(m)
	case *amqp.ConnectionTuneOk:
		return c.tune(m)
	default:
		return c.open(m.(*amqp.ConnectionOpen))
	}
}

func (c *connection) logIn(m *amqp.ConnectionStartOk) error {
	login := c.conn.Login()
	switch m.Mechanism {
	case "PLAIN":
		_, credentials, _ := strings.Cut(m.Response, "\x00")
		login.User, login.Password, _ = strings.Cut(credentials, "\x00")
	case "AMQPLAIN":
		user, _ := amqp.Table(m.Response).Get("LOGIN")
		password, _ := amqp.Table(m.Response).Get("PASSWORD")
		login.User, login.Password = string(user.Value), string(password.Value)
	case "ANONYMOUS":
		login.Anonymous = true
	case "EXTERNAL": // without a certificate, it names nobody
	default:
		return amqp.Errorf(amqp.CommandInvalid, "unknown authentication mechanism '%s'", m.Mechanism)
	}
	var err error
	if c.user, err = c.env.Broker.Authenticate(login); err != nil {
		text := fmt.Sprintf("Login was refused using authentication mechanism %s: %v", m.Mechanism, err)
		if !hasCapability(m, failureCloseCapability) {
			return errors.New(text) // such a client expects only that the socket closes
		}
		return &amqp.Error{Code: amqp.AccessRefused, Text: text}
	}
	c.cancelNotify, c.blockedNotify = hasCapability(m, cancelNotifyCapability), hasCapability(m, blockedCapability)
	c.mechanism, c.properties = unique.Make(m.Mechanism), unique.Make(string(decodeTable(nil, m.ClientProperties)))
	product, _ := m.ClientProperties.Get("product")
	c.qosFollows = string(product.Value) == "py-amqp"
	c.expected = amqp.IDConnectionTuneOk
	c.send(0, &amqp.ConnectionTune{ChannelMax: channelMax, FrameMax: frameMax, Heartbeat: heartbeatSeconds})
	return nil
}

func hasCapability(m *amqp.ConnectionStartOk, name string) bool {
	all, _ := m.ClientProperties.Get("capabilities")
	capability, _ := amqp.Table(all.Value).Get(name)
	return capability.Bool()
}

// tune takes a limit of zero, which is none, as the server's own.
func (c *connection) tune(m *amqp.ConnectionTuneOk) error {
	c.channelMax, c.frameMax = cmp.Or(m.ChannelMax, channelMax), int(cmp.Or(m.FrameMax, frameMax))
	switch {
	case c.channelMax > channelMax:
		return amqp.Errorf(amqp.NotAllowed,
			"negotiated channel_max = %d is higher than the maximum allowed value (%d)", c.channelMax, channelMax)
	case c.frameMax > frameMax || c.frameMax < amqp.FrameMinSize:
		return amqp.Errorf(amqp.NotAllowed,
			"negotiated frame_max = %d is not between %d and %d", c.frameMax, amqp.FrameMinSize, frameMax)
	}
	c.heartbeat = time.Duration(m.Heartbeat) * time.Second
	c.expected = amqp.IDConnectionOpen
	return nil
}

func (c *connection) open(m *amqp.ConnectionOpen) (err error) {
	if c.client, err = c.conn.Open(c.user, m.VirtualHost); err != nil {
		return amqp.Errorf(amqp.NotAllowed, "%v", err)
	}
	c.expected = 0
	// Section 4.2.7: a peer is dead after two intervals of silence.
	c.conn.Established(2 * c.heartbeat)
	if c.heartbeat > 0 {
		c.conn.SendHeartbeats(c.heartbeat/2, amqp.AppendHeartbeat(nil))
	}
	c.conn.List(c.client, c)
	c.send(0, &amqp.ConnectionOpenOk{})
	return nil
}

// updateSecret has nothing to check for a password, which does not expire.
func (c *connection) updateSecret(m *amqp.ConnectionUpdateSecret) error {
	if c.user.FromToken() {
		login := c.conn.Login()
		login.Token = m.NewSecret
		next, err := c.env.Broker.Authenticate(login)
		if err == nil {
			err = c.client.Renew(next)
		}
		if err != nil {
			return amqp.Errorf(amqp.NotAllowed, "the new secret was refused: %v", err)
		}
	}
	c.send(0, &amqp.ConnectionUpdateSecretOk{})
	return nil
}
