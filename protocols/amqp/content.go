package amqp

import "encoding/binary"

// PropertyFlags says which properties are present (section 4.2.6.1).
type PropertyFlags uint16

// The flag of each property.
const (
	FlagContentType PropertyFlags = 1 << (15 - iota)
	FlagContentEncoding
	FlagHeaders
	FlagDeliveryMode
	FlagPriority
	FlagCorrelationID
	FlagReplyTo
	FlagExpiration
	FlagMessageID
	FlagTimestamp
	FlagType
	FlagUserID
	FlagAppID
	FlagClusterID

	// unusedFlags would announce a fifteenth property or a second word of flags.
	unusedFlags = FlagClusterID - 1
)

// The delivery modes.
const (
	Transient  = 1
	Persistent = 2
)

// A content header starts with the class, an unused weight, the body size and the flags.
const (
	bodySizeAt   = 4
	flagsAt      = 12
	propertiesAt = 14
)

// Properties are a message's basic properties. Flags alone decides which are
// present, so an empty value differs from an absent one.
type Properties struct {
	Flags           PropertyFlags
	ContentType     string
	ContentEncoding string
	Headers         Table
	DeliveryMode    uint8
	Priority        uint8
	CorrelationID   string
	ReplyTo         string
	Expiration      string
	MessageID       string
	Timestamp       uint64
	Type            string
	UserID          string
	AppID           string
	ClusterID       string
}

// Has reports whether any of the given properties is present.
func (p *Properties) Has(flags PropertyFlags) bool { return p.Flags&flags != 0 }

func (p *Properties) fields(c *codec) {
	if p.Has(FlagContentType) {
		c.shortString(&p.ContentType)
	}
	if p.Has(FlagContentEncoding) {
		c.shortString(&p.ContentEncoding)
	}
	if p.Has(FlagHeaders) {
		c.table(&p.Headers)
	}
	if p.Has(FlagDeliveryMode) {
		c.octet(&p.DeliveryMode)
	}
	if p.Has(FlagPriority) {
		c.octet(&p.Priority)
	}
	if p.Has(FlagCorrelationID) {
		c.shortString(&p.CorrelationID)
	}
	if p.Has(FlagReplyTo) {
		c.shortString(&p.ReplyTo)
	}
	if p.Has(FlagExpiration) {
		c.shortString(&p.Expiration)
	}
	if p.Has(FlagMessageID) {
		c.shortString(&p.MessageID)
	}
	if p.Has(FlagTimestamp) {
		c.longLong(&p.Timestamp)
	}
	if p.Has(FlagType) {
		c.shortString(&p.Type)
	}
	if p.Has(FlagUserID) {
		c.shortString(&p.UserID)
	}
	if p.Has(FlagAppID) {
		c.shortString(&p.AppID)
	}
	if p.Has(FlagClusterID) {
		c.shortString(&p.ClusterID)
	}
}

// ParseContentHeader parses a header frame's payload into p, which it overwrites,
// and validates the headers table. It does not allocate: the strings and the
// table alias payload. The caller must bound bodySize.
func ParseContentHeader(payload []byte, p *Properties) (bodySize uint64, err error) {
	if len(payload) < propertiesAt {
		return 0, Errorf(FrameError, "content header is cut short")
	}
	if class := binary.BigEndian.Uint16(payload); class != ClassBasic {
		return 0, Errorf(UnexpectedFrame, "content header for class %d instead of %d", class, ClassBasic)
	}
	*p = Properties{}
	p.Flags = PropertyFlags(binary.BigEndian.Uint16(payload[flagsAt:]))
	switch list := payload[propertiesAt:]; {
	case p.Flags == 0 && len(list) == 0:
	case p.Flags == FlagDeliveryMode && len(list) == 1:
		p.DeliveryMode = list[0]
	case p.Has(unusedFlags):
		return 0, Errorf(FrameError, "content header has unknown property flags 0x%04X", uint16(p.Flags&unusedFlags))
	default:
		c := codec{buf: list}
		p.fields(&c)
		if !c.complete() {
			return 0, c.failure("content header")
		}
	}
	return binary.BigEndian.Uint64(payload[bodySizeAt:]), nil
}

// AppendContentHeader appends a whole header frame without allocating.
// A header cannot be split, so the caller must see that it fits in frame-max.
func AppendContentHeader(dst []byte, channel uint16, bodySize uint64, p *Properties) []byte {
	flags := p.Flags &^ unusedFlags
	out := append(appendHead(dst, FrameHeader, channel, 0), 0, ClassBasic, 0, 0)
	out = binary.BigEndian.AppendUint64(out, bodySize)
	out = binary.BigEndian.AppendUint16(out, uint16(flags))
	switch flags {
	case 0:
	case FlagDeliveryMode:
		out = append(out, p.DeliveryMode)
	default:
		c := codec{buf: out, encoding: true}
		p.fields(&c)
		out = c.buf
	}
	return finishFrame(out, len(dst))
}
