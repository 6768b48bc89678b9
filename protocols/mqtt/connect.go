package mqtt

import (
	"bytes"
	"errors"
	"strings"

	"github.com/mochi-mqtt/server/v2/packets"
)

const (
	// levelBridge is the bit that a bridging broker adds to level 3 or 4.
	levelBridge = 0x80
	flagWill    = 0x04
)

func (v Version) protocolName() string {
	if v == V31 {
		return "MQIsdp"
	}
	return "MQTT"
}

// connectHeaderLength covers the protocol name, level, flags and keep alive.
func (v Version) connectHeaderLength() int { return 2 + len(v.protocolName()) + 1 + 1 + 2 }

// Connect opens a connection (3.1).
type Connect struct {
	Version     Version
	Bridge      bool   // the client is another broker, and says so in its level
	ClientID    string // may be empty: the server decides [MQTT-3.1.3-6]
	CleanStart  bool   // Clean Session below V5
	KeepAlive   uint16 // seconds; zero turns it off
	Will        *Will
	HasUsername bool // tells an empty name from none
	Username    string
	HasPassword bool // likewise
	Password    string

	// The properties of V5. A number that is absent is 0.
	SessionExpiry           uint32
	ReceiveMaximum          uint16
	MaximumPacketSize       uint32
	TopicAliasMaximum       uint16
	NoProblemInformation    bool
	AuthenticationMethod    string
	HasAuthenticationMethod bool
}

// Will is the message to publish if the connection ends without a DISCONNECT.
type Will struct {
	Topic      []byte // passes CheckText, but may be empty or hold wildcards
	Payload    []byte
	QoS        byte
	Retain     bool
	Properties Properties // WillDelay is among them
}

// DecodeConnect decodes a CONNECT frame. With an error, only the result's Version
// is set, and only if the level could be read and is supported.
func DecodeConnect(f Frame) (Connect, error) {
	var c Connect
	err := c.decodeProtocol(f.Body)
	if err == nil {
		f.Version = c.Version
		err = c.decodeFields(f)
	}
	if err != nil {
		return Connect{Version: c.Version}, err
	}
	return c, nil
}

// decodeProtocol reads the only fields that all protocol levels lay out alike.
func (c *Connect) decodeProtocol(body []byte) error {
	name, rest, ok := cutField(body)
	if !ok || len(rest) == 0 {
		return malformed(TypeConnect, "protocol name or level is missing")
	}
	switch level := Version(rest[0]); level {
	case V31, V311, V5, V31 | levelBridge, V311 | levelBridge:
		c.Version, c.Bridge = level&^levelBridge, level&levelBridge != 0
	}
	switch name := string(name); {
	case c.Version != 0 && name == c.Version.protocolName():
		return nil
	case c.Version == V5, name == V31.protocolName(), name == V311.protocolName():
		// [MQTT-3.1.2-1] [MQTT-3.1.2-2]
		return refuse(UnsupportedProtocolVersion, TypeConnect, "%.20q level %d is not MQTT 3.1, 3.1.1 or 5.0", name, rest[0])
	default:
		return malformed(TypeConnect, "protocol name is %.20q", name)
	}
}

func (c *Connect) decodeFields(f Frame) error {
	own, will, err := takeConnectProperties(&f)
	if err != nil {
		return err
	}
	pk := mochiPacket(TypeConnect, f.Version)
	err = pk.ConnectDecode(f.Body)
	if f.Version == V31 {
		err = forgive31(&pk, err)
	}
	if err != nil {
		return mochiError(TypeConnect, err)
	}
	if err := checkConnect(f, &pk); err != nil {
		return err
	}
	in := &pk.Connect
	c.ClientID, c.CleanStart, c.KeepAlive = strings.Clone(in.ClientIdentifier), in.Clean, in.Keepalive
	c.HasUsername, c.Username = in.UsernameFlag, string(in.Username)
	c.HasPassword, c.Password = in.PasswordFlag, string(in.Password)
	if in.WillFlag {
		c.Will = &Will{[]byte(in.WillTopic), bytes.Clone(in.WillPayload), in.WillQos, in.WillRetain, bytes.Clone(will)}
	}
	c.setProperties(own)
	return nil
}

// takeConnectProperties takes the block before the client identifier and the will's after it.
func takeConnectProperties(f *Frame) (own, will Properties, err error) {
	head := f.Version.connectHeaderLength()
	if own, err = f.takeProperties(head, inConnect); err != nil || f.Version != V5 {
		return nil, nil, err
	}
	flags := f.Body[head-3]
	if _, rest, ok := cutField(f.Body[head+1:]); ok && flags&flagWill != 0 {
		will, err = f.takeProperties(len(f.Body)-len(rest), inWill)
	}
	return own, will, err
}

// forgive31 allows what 3.1 does (its section 3.1): flags that mean nothing may be
// set, and the packet may end before credentials that its flags announce. A field
// that is only cut short is then refused as bytes left over.
func forgive31(pk *packets.Packet, err error) error {
	in := &pk.Connect
	pk.ReservedBit = 0
	if !in.WillFlag {
		in.WillQos, in.WillRetain = 0, false
	}
	switch {
	case errors.Is(err, packets.ErrProtocolViolationFlagNoUsername):
		in.UsernameFlag, in.PasswordFlag = false, false
	case errors.Is(err, packets.ErrMalformedPassword):
		in.PasswordFlag = false
	default:
		return err
	}
	return nil
}

// checkConnect stands in for mochi's ConnectValidate, which refuses an empty
// password or will payload and accepts a will QoS without a will.
func checkConnect(f Frame, pk *packets.Packet) error {
	c := &pk.Connect
	switch {
	case pk.ReservedBit != 0:
		return malformed(TypeConnect, "the reserved flag is set") // [MQTT-3.1.2-3]
	case c.WillQos > maxQoS:
		return malformed(TypeConnect, "will QoS is %d", c.WillQos) // [MQTT-3.1.2-12]
	case !c.WillFlag && (c.WillQos != 0 || c.WillRetain):
		return violation(TypeConnect, "will QoS or retain is set without a will") // [MQTT-3.1.2-11] [MQTT-3.1.2-13]
	case c.PasswordFlag && !c.UsernameFlag && f.Version != V5:
		return violation(TypeConnect, "there is a password but no user name") // [MQTT-3.1.2-22] of 3.1.1
	}
	if err := checkText(TypeConnect, "user name", c.Username); err != nil {
		return err // [MQTT-3.1.3-12]
	}
	return checkEnd(TypeConnect, len(f.Body)-connectLength(f.Version, c))
}

// connectLength is the length of the body that holds exactly these fields and no property.
func connectLength(v Version, c *packets.ConnectParams) int {
	emptyBlock := 0
	if v == V5 {
		emptyBlock = 1
	}
	n := v.connectHeaderLength() + emptyBlock + 2 + len(c.ClientIdentifier)
	if c.WillFlag {
		n += emptyBlock + 2 + len(c.WillTopic) + 2 + len(c.WillPayload)
	}
	if c.UsernameFlag {
		n += 2 + len(c.Username)
	}
	if c.PasswordFlag {
		n += 2 + len(c.Password)
	}
	return n
}

func (c *Connect) setProperties(ps Properties) {
	for p := range ps.All() {
		switch p.ID {
		case SessionExpiry:
			c.SessionExpiry = p.Number
		case ReceiveMaximum:
			c.ReceiveMaximum = uint16(p.Number)
		case MaximumPacketSize:
			c.MaximumPacketSize = p.Number
		case TopicAliasMaximum:
			c.TopicAliasMaximum = uint16(p.Number)
		case RequestProblemInformation:
			c.NoProblemInformation = p.Number == 0
		case AuthenticationMethod:
			c.AuthenticationMethod, c.HasAuthenticationMethod = string(p.Value), true
		}
	}
}

// Append appends a plain client's packet to dst: it has no will or bridge bit, and
// of the properties only SessionExpiry and ReceiveMaximum.
func (c Connect) Append(dst []byte) []byte {
	pk := mochiPacket(TypeConnect, c.Version)
	pk.Connect = packets.ConnectParams{
		ProtocolName: []byte(c.Version.protocolName()), ClientIdentifier: c.ClientID, Clean: c.CleanStart, Keepalive: c.KeepAlive,
		UsernameFlag: c.HasUsername, Username: []byte(c.Username),
		PasswordFlag: c.HasPassword, Password: []byte(c.Password),
	}
	pk.Properties = packets.Properties{
		SessionExpiryInterval: c.SessionExpiry, SessionExpiryIntervalFlag: c.SessionExpiry != 0,
		ReceiveMaximum: c.ReceiveMaximum,
	}
	return mochiAppend(dst, pk.ConnectEncode)
}
