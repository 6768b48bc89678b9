package mqtt

import "fmt"

// Reason is a reason code of MQTT 5 (2.4). In a SUBACK, 0 to 2 are the granted QoS.
type Reason byte

// The reason codes that Warren sends or acts on.
const (
	Success                    Reason = 0x00
	DisconnectWithWill         Reason = 0x04
	NoMatchingSubscribers      Reason = 0x10
	NoSubscriptionExisted      Reason = 0x11
	UnspecifiedError           Reason = 0x80
	MalformedPacket            Reason = 0x81
	ProtocolError              Reason = 0x82
	UnsupportedProtocolVersion Reason = 0x84
	ClientIdentifierNotValid   Reason = 0x85
	BadUserNameOrPassword      Reason = 0x86
	NotAuthorized              Reason = 0x87
	ServerUnavailable          Reason = 0x88
	ServerShuttingDown         Reason = 0x8B
	BadAuthenticationMethod    Reason = 0x8C
	KeepAliveTimeout           Reason = 0x8D
	SessionTakenOver           Reason = 0x8E
	TopicFilterInvalid         Reason = 0x8F
	TopicNameInvalid           Reason = 0x90
	PacketIdentifierNotFound   Reason = 0x92
	ReceiveMaximumExceeded     Reason = 0x93
	TopicAliasInvalid          Reason = 0x94
	PacketTooLarge             Reason = 0x95
	QuotaExceeded              Reason = 0x97
	AdministrativeAction       Reason = 0x98
	PayloadFormatInvalid       Reason = 0x99
)

// places is a set of packet types, in which bit 0 stands for a will.
type places uint16

const (
	inWill        places = 1
	inConnect     places = 1 << TypeConnect
	inConnack     places = 1 << TypeConnack
	inPublish     places = 1 << TypePublish
	inSubscribe   places = 1 << TypeSubscribe
	inSuback      places = 1 << TypeSuback
	inUnsuback    places = 1 << TypeUnsuback
	inDisconnect  places = 1 << TypeDisconnect
	inPublishAcks places = 1<<TypePuback | 1<<TypePubrec
	inReleases    places = 1<<TypePubrel | 1<<TypePubcomp

	inMessages = inPublish | inWill
	inEndings  = inConnack | inDisconnect
	inVerdicts = inEndings | inPublishAcks | inSuback | inUnsuback
)

func (t Type) place() places { return 1 << t }

// reasons is table 2-6.
var reasons = [256]struct {
	name string
	in   places
}{
	Success:                    {"success", inVerdicts | inReleases},
	0x01:                       {"granted QoS 1", inSuback},
	0x02:                       {"granted QoS 2", inSuback},
	DisconnectWithWill:         {"disconnect with will", inDisconnect},
	NoMatchingSubscribers:      {"no matching subscribers", inPublishAcks},
	NoSubscriptionExisted:      {"no subscription existed", inUnsuback},
	UnspecifiedError:           {"unspecified error", inVerdicts},
	MalformedPacket:            {"malformed packet", inEndings},
	ProtocolError:              {"protocol error", inEndings},
	0x83:                       {"implementation specific error", inVerdicts},
	UnsupportedProtocolVersion: {"unsupported protocol version", inConnack},
	ClientIdentifierNotValid:   {"client identifier not valid", inConnack},
	BadUserNameOrPassword:      {"bad user name or password", inConnack},
	NotAuthorized:              {"not authorized", inVerdicts},
	ServerUnavailable:          {"server unavailable", inConnack},
	0x89:                       {"server busy", inEndings},
	0x8A:                       {"banned", inConnack},
	ServerShuttingDown:         {"server shutting down", inDisconnect},
	BadAuthenticationMethod:    {"bad authentication method", inEndings},
	KeepAliveTimeout:           {"keep alive timeout", inDisconnect},
	SessionTakenOver:           {"session taken over", inDisconnect},
	TopicFilterInvalid:         {"topic filter invalid", inSuback | inUnsuback | inDisconnect},
	TopicNameInvalid:           {"topic name invalid", inEndings | inPublishAcks},
	0x91:                       {"packet identifier in use", inPublishAcks | inSuback | inUnsuback},
	PacketIdentifierNotFound:   {"packet identifier not found", inReleases},
	ReceiveMaximumExceeded:     {"receive maximum exceeded", inDisconnect},
	TopicAliasInvalid:          {"topic alias invalid", inDisconnect},
	PacketTooLarge:             {"packet too large", inEndings},
	0x96:                       {"message rate too high", inDisconnect},
	QuotaExceeded:              {"quota exceeded", inEndings | inPublishAcks | inSuback},
	AdministrativeAction:       {"administrative action", inDisconnect},
	PayloadFormatInvalid:       {"payload format invalid", inEndings | inPublishAcks},
	0x9A:                       {"retain not supported", inEndings},
	0x9B:                       {"QoS not supported", inEndings},
	0x9C:                       {"use another server", inEndings},
	0x9D:                       {"server moved", inEndings},
	0x9E:                       {"shared subscriptions not supported", inSuback | inDisconnect},
	0x9F:                       {"connection rate exceeded", inEndings},
	0xA0:                       {"maximum connect time", inDisconnect},
	0xA1:                       {"subscription identifiers not supported", inSuback | inDisconnect},
	0xA2:                       {"wildcard subscriptions not supported", inSuback | inDisconnect},
}

// String returns the code's meaning.
func (r Reason) String() string {
	if reasons[r].name == "" {
		return fmt.Sprintf("reason 0x%02X", byte(r))
	}
	return reasons[r].name
}

// Failed reports whether the code stands for a failure.
func (r Reason) Failed() bool { return r >= UnspecifiedError }

func (r Reason) allowedIn(t Type) bool { return reasons[r].in&t.place() != 0 }

// check refuses a received code that the packet type cannot carry.
func (r Reason) check(t Type) error {
	if !r.allowedIn(t) {
		return violation(t, "reason code 0x%02X is not allowed", byte(r))
	}
	return nil
}

// code is the byte to send. Clients hang up on a code that the packet type cannot
// carry, so such a one becomes UnspecifiedError.
func (r Reason) code(t Type) byte {
	if !r.allowedIn(t) {
		return byte(UnspecifiedError)
	}
	return byte(r)
}
