package amqp

import "fmt"

// ReplyCode says why a connection or channel was closed, or a message returned.
type ReplyCode uint16

// The reply codes.
const (
	ReplySuccess       ReplyCode = 200
	ContentTooLarge    ReplyCode = 311
	NoRoute            ReplyCode = 312
	NoConsumers        ReplyCode = 313
	ConnectionForced   ReplyCode = 320
	InvalidPath        ReplyCode = 402
	AccessRefused      ReplyCode = 403
	NotFound           ReplyCode = 404
	ResourceLocked     ReplyCode = 405
	PreconditionFailed ReplyCode = 406
	FrameError         ReplyCode = 501
	SyntaxError        ReplyCode = 502
	CommandInvalid     ReplyCode = 503
	ChannelError       ReplyCode = 504
	UnexpectedFrame    ReplyCode = 505
	ResourceError      ReplyCode = 506
	NotAllowed         ReplyCode = 530
	NotImplemented     ReplyCode = 540
	InternalError      ReplyCode = 541
)

var replyNames = map[ReplyCode]string{
	ReplySuccess:       "REPLY_SUCCESS",
	ContentTooLarge:    "CONTENT_TOO_LARGE",
	NoRoute:            "NO_ROUTE",
	NoConsumers:        "NO_CONSUMERS",
	ConnectionForced:   "CONNECTION_FORCED",
	InvalidPath:        "INVALID_PATH",
	AccessRefused:      "ACCESS_REFUSED",
	NotFound:           "NOT_FOUND",
	ResourceLocked:     "RESOURCE_LOCKED",
	PreconditionFailed: "PRECONDITION_FAILED",
	FrameError:         "FRAME_ERROR",
	SyntaxError:        "SYNTAX_ERROR",
	CommandInvalid:     "COMMAND_INVALID",
	ChannelError:       "CHANNEL_ERROR",
	UnexpectedFrame:    "UNEXPECTED_FRAME",
	ResourceError:      "RESOURCE_ERROR",
	NotAllowed:         "NOT_ALLOWED",
	NotImplemented:     "NOT_IMPLEMENTED",
	InternalError:      "INTERNAL_ERROR",
}

// String returns the code's name as RabbitMQ spells it, such as NOT_FOUND.
func (c ReplyCode) String() string {
	if name, ok := replyNames[c]; ok {
		return name
	}
	return fmt.Sprintf("REPLY_%d", uint16(c))
}

// IsChannelError reports whether c is a soft error, which closes only a channel.
func (c ReplyCode) IsChannelError() bool {
	return c >= ContentTooLarge && c <= NoConsumers || c >= AccessRefused && c <= PreconditionFailed
}

// IsConnectionError reports whether c is a hard error, which closes the connection.
func (c ReplyCode) IsConnectionError() bool {
	return c != ReplySuccess && !c.IsChannelError()
}

// Error is a protocol exception. Text does not repeat the code's name.
type Error struct {
	Code ReplyCode
	Text string
}

// Errorf returns an Error with a formatted text.
func Errorf(code ReplyCode, format string, args ...any) *Error {
	return &Error{Code: code, Text: fmt.Sprintf(format, args...)}
}

// Error returns the reply text as RabbitMQ words it: "NOT_FOUND - no queue 'a'".
func (e *Error) Error() string {
	return e.Code.String() + " - " + e.Text
}
