package mqtt

import (
	"cmp"
	"crypto/rand"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/mqtt"
)

// agreed is what CONNECT has settled.
type agreed struct {
	clientID string
	// origin is the name of the session.
	origin      string
	maxOutgoing int
	keepAlive   uint16
	// bridge is Mosquitto's way for MQTT 3 to ask for No Local and Retain As Published.
	bridge  bool
	greeted bool
}

var errTakenOver = mqtt.Errorf(mqtt.SessionTakenOver, "another connection took over the client id")

func (c *connection) connect(frame mqtt.Frame) error {
	packet, err := mqtt.DecodeConnect(frame)
	c.version = cmp.Or(packet.Version, mqtt.V311)
	c.maxOutgoing = int(min(cmp.Or(packet.MaximumPacketSize, mqtt.MaxPacketSize), mqtt.MaxPacketSize))
	var connack mqtt.Connack
	if err == nil {
		connack, err = c.admit(&packet)
	}
	if fault, refused := errors.AsType[*mqtt.Error](err); refused {
		connack = mqtt.Connack{Reason: fault.Reason, ReasonString: fault.Cause}
	} else {
		c.conn.List(c.client, c)
	}
	c.writeFitting(func(dst []byte, brief bool) []byte {
		if brief {
			connack.ReasonString, connack.ReceiveMaximum, connack.TopicAliasMaximum, connack.MaximumPacketSize = "", 0, 0, 0
		}
		return connack.Append(dst, c.version)
	})
	if err != nil {
		return err
	}
	c.greeted = true
	c.conn.Established(time.Duration(c.keepAlive) * time.Second * 3 / 2) // [MQTT-3.1.2-22]
	c.enrol(connack.SessionPresent)
	return c.resume(connack.SessionPresent)
}

// admit fails only with an *mqtt.Error.
func (c *connection) admit(packet *mqtt.Connect) (connack mqtt.Connack, err error) {
	if connack, err = c.negotiate(packet); err != nil {
		return connack, err
	}
	if err := c.logIn(packet); err != nil {
		return connack, err
	}
	terms, err := c.termsOf(packet)
	if err == nil {
		c.session, connack.SessionPresent, err = c.client.OpenSession(c.origin, packet.CleanStart, terms, func() { c.conn.Interrupt(errTakenOver) })
	}
	if err != nil {
		return connack, c.asRefusal(err)
	}
	if err := c.client.Sync(); err != nil {
		return connack, mqtt.Errorf(mqtt.ServerUnavailable, "%v", err)
	}
	return connack, nil
}

func (c *connection) negotiate(packet *mqtt.Connect) (mqtt.Connack, error) {
	connack := mqtt.Connack{ReceiveMaximum: receiveMaximum, TopicAliasMaximum: maxAliases, MaximumPacketSize: uint32(c.maxIncoming())}
	switch {
	case packet.HasAuthenticationMethod:
		return connack, mqtt.Errorf(mqtt.BadAuthenticationMethod, "there is no authentication method %.64q", packet.AuthenticationMethod)
	case packet.ClientID != "":
	case c.version == mqtt.V31:
		return connack, mqtt.Errorf(mqtt.ClientIdentifierNotValid, "MQTT 3.1 needs a client id")
	case c.version == mqtt.V311 && !packet.CleanStart:
		return connack, mqtt.Errorf(mqtt.ClientIdentifierNotValid, "a stored session needs a client id")
	default:
		connack.AssignedClientID = rand.Text()[:23] // the length that every broker must take [MQTT-3.1.3-5]
	}
	c.clientID, c.keepAlive, c.bridge = strings.Clone(cmp.Or(packet.ClientID, connack.AssignedClientID)), packet.KeepAlive, packet.Bridge
	c.origin = core.SessionName(c.clientID)
	if c.version == mqtt.V5 && c.MaxKeepAlive > 0 && (c.keepAlive == 0 || c.keepAlive > c.MaxKeepAlive) {
		c.keepAlive, connack.ServerKeepAlive = c.MaxKeepAlive, c.MaxKeepAlive
	}
	c.window = int(min(cmp.Or(packet.ReceiveMaximum, maxInFlight), maxInFlight))
	c.aliasesAllowed = min(packet.TopicAliasMaximum, maxAliases)
	return connack, nil
}

func lingerOf(sessionExpiry uint32) int64 {
	if sessionExpiry == math.MaxUint32 {
		return core.Forever
	}
	return int64(sessionExpiry) * 1000
}

func (c *connection) termsOf(packet *mqtt.Connect) (terms core.SessionTerms, err error) {
	if terms.Linger = lingerOf(packet.SessionExpiry); c.version < mqtt.V5 && !packet.CleanStart {
		terms.Linger = core.Forever
	}
	will := packet.Will
	if will == nil {
		return terms, nil
	}
	for property := range will.Properties.All() {
		if property.ID == mqtt.WillDelay {
			terms.WillDelay = int64(property.Number) * 1000
		}
	}
	p := mqtt.Publish{Topic: will.Topic, Payload: will.Payload, Properties: will.Properties, QoS: will.QoS, Retain: will.Retain}
	if terms.Will, err = c.newMessage(&p, true); err == nil {
		err = c.client.CheckPublish(terms.Will)
	}
	return terms, err
}

// logIn takes the vhost from a user name of the form "vhost:user".
func (c *connection) logIn(packet *mqtt.Connect) error {
	login := c.conn.Login()
	login.User, login.Password, login.Anonymous = packet.Username, packet.Password, !packet.HasUsername
	if colon := strings.LastIndexByte(login.User, ':'); colon >= 0 {
		c.vhost, login.User = strings.Clone(login.User[:colon]), login.User[colon+1:]
	}
	user, err := c.env.Broker.Authenticate(login)
	if err != nil {
		return mqtt.Errorf(mqtt.BadUserNameOrPassword, "%v", err)
	}
	if c.client, err = c.conn.Open(user, c.vhost); core.IsNotFound(err) {
		return mqtt.Errorf(mqtt.BadUserNameOrPassword, "%v", err)
	} else if err != nil {
		return c.asRefusal(err)
	}
	vouched := login.Certificate
	if vouched == "" && user.FromToken() {
		vouched = user.Name()
	}
	switch {
	case !c.TieClientID || vouched == c.clientID:
		c.client.Identify(c.clientID)
	case vouched != "":
		return mqtt.Errorf(mqtt.ClientIdentifierNotValid, "the client id must be %.255q, as in the certificate or token", vouched)
	}
	return nil
}

// asRefusal gives an error a reason that CONNACK can carry in the client's version.
func (c *connection) asRefusal(err error) error {
	if _, ok := errors.AsType[*mqtt.Error](err); ok {
		return err
	}
	reason, _ := reasonFor(err)
	if reason == mqtt.QuotaExceeded && c.version < mqtt.V5 {
		reason = mqtt.ServerUnavailable
	}
	return mqtt.Errorf(reason, "%v", err)
}
