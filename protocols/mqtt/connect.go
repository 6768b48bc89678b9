package mqtt

import (
	"fmt"

	"github.com/mochi-mqtt/server/v2/packets"
)

// Version is the protocol level of a CONNECT (3.1.2.2).
type Version byte

// The protocol levels in use. Only V311 is decoded.
const (
	V31  Version = 3
	V311 Version = 4
	V5   Version = 5
)

const (
	protocolName   = "MQTT"
	protocolName31 = "MQIsdp"

	// connectHeaderLength covers the protocol name, level, flags and keep alive.
	connectHeaderLength = 2 + len(protocolName) + 1 + 1 + 2
)

// Connect opens a connection (3.1).
type Connect struct {
	Version      Version // set by DecodeConnect; Append always writes V311
	ClientID     string  // may be empty: the server decides [MQTT-3.1.3-6]
	CleanSession bool
	KeepAlive    uint16 // seconds; zero turns it off
	Will         *Will
	HasUsername  bool // tells an empty name from none; Append infers it from a name
	Username     string
	HasPassword  bool // likewise
	Password     string
}

// Will is the message to publish if the connection ends without a DISCONNECT.
type Will struct {
	Topic   string
	Payload []byte
	QoS     byte
	Retain  bool
}

// DecodeConnect decodes a CONNECT frame. For another protocol level the error is
// an ErrUnsupportedVersion, and only the result's Version is set.
func DecodeConnect(f Frame) (Connect, error) {
	if version, err := connectVersion(f.Body); err != nil {
		return Connect{Version: version}, err
	}
	pk := mochiPacket(TypeConnect)
	if err := mochiDecode(f, pk.ConnectDecode); err != nil {
		return Connect{}, err
	}
	in := &pk.Connect
	if pk.ReservedBit != 0 {
		return Connect{}, malformed(TypeConnect, "the reserved flag is set") // [MQTT-3.1.2-3]
	}
	if err := checkConnect(in); err != nil {
		return Connect{}, err
	}
	if extra := len(f.Body) - connectLength(in); extra != 0 {
		return Connect{}, malformed(TypeConnect, "%d bytes follow the last field", extra)
	}
	c := Connect{
		Version: V311, ClientID: in.ClientIdentifier, CleanSession: in.Clean, KeepAlive: in.Keepalive,
		HasUsername: in.UsernameFlag, Username: string(in.Username),
		HasPassword: in.PasswordFlag, Password: string(in.Password),
	}
	if in.WillFlag {
		c.Will = &Will{Topic: in.WillTopic, Payload: in.WillPayload, QoS: in.WillQos, Retain: in.WillRetain}
	}
	return c, nil
}

// connectVersion reads the only fields that all protocol levels lay out alike.
func connectVersion(body []byte) (Version, error) {
	name, rest, ok := cutField(body)
	if !ok || len(rest) == 0 {
		return 0, malformed(TypeConnect, "protocol name or level is missing")
	}
	version := Version(rest[0])
	switch {
	case string(name) == protocolName && version == V311:
		return version, nil
	case string(name) == protocolName, string(name) == protocolName31:
		return version, &Error{ErrUnsupportedVersion, TypeConnect, fmt.Sprintf("%s level %d, not MQTT 3.1.1", name, version)}
	}
	return 0, malformed(TypeConnect, "protocol name is %.20q", name) // [MQTT-3.1.2-1]
}

// checkConnect stands in for mochi's ConnectValidate, which refuses an empty
// password or will payload and accepts a will QoS without a will.
func checkConnect(c *packets.ConnectParams) error {
	switch {
	case !c.WillFlag && (c.WillQos != 0 || c.WillRetain):
		return malformed(TypeConnect, "will QoS or retain is set without a will") // [MQTT-3.1.2-11]
	case c.WillQos > maxQoS:
		return malformed(TypeConnect, "will QoS is %d", c.WillQos) // [MQTT-3.1.2-14]
	case c.PasswordFlag && !c.UsernameFlag:
		return malformed(TypeConnect, "there is a password but no user name") // [MQTT-3.1.2-22]
	}
	if fault := textFault(c.Username); fault != "" {
		return malformed(TypeConnect, "user name %s", fault) // [MQTT-3.1.3-11]
	}
	if c.WillFlag {
		return checkTopic(TypeConnect, c.WillTopic)
	}
	return nil
}

// connectLength is the length of the body that holds exactly these fields.
func connectLength(c *packets.ConnectParams) int {
	n := connectHeaderLength + 2 + len(c.ClientIdentifier)
	if c.WillFlag {
		n += 2 + len(c.WillTopic) + 2 + len(c.WillPayload)
	}
	if c.UsernameFlag {
		n += 2 + len(c.Username)
	}
	if c.PasswordFlag {
		n += 2 + len(c.Password)
	}
	return n
}

// Append appends the packet to dst, which is returned unchanged with an error.
func (c Connect) Append(dst []byte) ([]byte, error) {
	pk := mochiPacket(TypeConnect)
	pk.Connect = packets.ConnectParams{
		ProtocolName: []byte(protocolName), ClientIdentifier: c.ClientID, Clean: c.CleanSession, Keepalive: c.KeepAlive,
		UsernameFlag: c.HasUsername || c.Username != "", Username: []byte(c.Username),
		PasswordFlag: c.HasPassword || c.Password != "", Password: []byte(c.Password),
	}
	out := &pk.Connect
	if w := c.Will; w != nil {
		out.WillFlag, out.WillTopic, out.WillPayload, out.WillQos, out.WillRetain = true, w.Topic, w.Payload, w.QoS, w.Retain
	}
	if n := max(len(c.ClientID), len(c.Username), len(c.Password), len(out.WillPayload)); n > MaxStringLength {
		return dst, tooLarge(TypeConnect, "the longest field", n, MaxStringLength)
	}
	if err := checkConnect(out); err != nil {
		return dst, err
	}
	return mochiAppend(dst, TypeConnect, pk.ConnectEncode)
}

// ReturnCode is the server's verdict on a CONNECT (3.2.2.3).
type ReturnCode byte

// The return codes.
const (
	Accepted ReturnCode = iota
	RefusedProtocolVersion
	RefusedIdentifier
	RefusedServerUnavailable
	RefusedCredentials
	RefusedNotAuthorized
)

var returnCodeNames = [...]string{
	"accepted", "unacceptable protocol version", "identifier rejected",
	"server unavailable", "bad user name or password", "not authorized",
}

// String returns the code's meaning.
func (c ReturnCode) String() string {
	if int(c) >= len(returnCodeNames) {
		return fmt.Sprintf("return code %d", byte(c))
	}
	return returnCodeNames[c]
}

// Connack answers a CONNECT (3.2).
type Connack struct {
	SessionPresent bool
	Code           ReturnCode
}

// DecodeConnack decodes a CONNACK frame.
func DecodeConnack(f Frame) (Connack, error) {
	pk := mochiPacket(TypeConnack)
	if err := mochiDecode(f, pk.ConnackDecode); err != nil {
		return Connack{}, err
	}
	c := Connack{SessionPresent: pk.SessionPresent, Code: ReturnCode(pk.ReasonCode)}
	switch {
	case f.Body[0] > 1:
		return Connack{}, malformed(TypeConnack, "reserved acknowledge flags are set")
	case c.Code > RefusedNotAuthorized:
		return Connack{}, malformed(TypeConnack, "%v is reserved", c.Code)
	case c.SessionPresent && c.Code != Accepted:
		return Connack{}, malformed(TypeConnack, "a refusal has session present set") // [MQTT-3.2.2-4]
	}
	return c, nil
}

// Append appends the packet to dst.
func (c Connack) Append(dst []byte) []byte {
	var flags byte
	if c.SessionPresent {
		flags = 1
	}
	return append(dst, TypeConnack.firstByte(), 2, flags, byte(c.Code))
}

// Pingreq asks whether the server is alive (3.12).
type Pingreq struct{}

// Append appends the packet to dst.
func (Pingreq) Append(dst []byte) []byte { return append(dst, TypePingreq.firstByte(), 0) }

// Pingresp answers a PINGREQ (3.13).
type Pingresp struct{}

// Append appends the packet to dst.
func (Pingresp) Append(dst []byte) []byte { return append(dst, TypePingresp.firstByte(), 0) }

// Disconnect ends a connection and discards its will (3.14).
type Disconnect struct{}

// Append appends the packet to dst.
func (Disconnect) Append(dst []byte) []byte { return append(dst, TypeDisconnect.firstByte(), 0) }
