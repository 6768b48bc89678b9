// Package stomp is the STOMP 1.2 wire codec, for servers and clients.
//
// A Parser cuts frames from a byte slice without copying them. A frame is
// written in pieces: AppendCommand, any number of AppendHeader and
// AppendIntHeader, AppendHeadersEnd, the body, and AppendFrameEnd.
package stomp

// Version selects how header text is escaped.
type Version uint8

// The protocol versions.
const (
	V10 Version = iota // no escapes
	V11                // \n, \c and \\
	V12                // also \r
)

// For returns the version whose escapes apply to frames of command c. CONNECT
// and CONNECTED have none, as they come before a version is agreed.
func (v Version) For(c Command) Version {
	if c == Connect || c == Connected {
		return V10
	}
	return v
}

// Command is the first line of a frame.
type Command string

// The commands of clients, then those of servers.
const (
	Connect     Command = "CONNECT"
	Stomp       Command = "STOMP"
	Send        Command = "SEND"
	Subscribe   Command = "SUBSCRIBE"
	Unsubscribe Command = "UNSUBSCRIBE"
	Ack         Command = "ACK"
	Nack        Command = "NACK"
	Begin       Command = "BEGIN"
	Commit      Command = "COMMIT"
	Abort       Command = "ABORT"
	Disconnect  Command = "DISCONNECT"

	Connected Command = "CONNECTED"
	Message   Command = "MESSAGE"
	Receipt   Command = "RECEIPT"
	Error     Command = "ERROR"
)

// commands lists the most frequent first.
var commands = [...]Command{
	Send, Message, Ack, Receipt, Nack, Begin, Commit, Abort,
	Subscribe, Unsubscribe, Connect, Stomp, Connected, Disconnect, Error,
}

// commandOf allocates only for a command that STOMP does not define.
func commandOf(line []byte) Command {
	for _, c := range &commands {
		if string(line) == string(c) {
			return c
		}
	}
	return Command(line)
}

// ContentLength is the header that gives the size of a body. A body that may
// hold a NUL needs it, ahead of any user's header of the same name.
const ContentLength = "content-length"

// Header is one header, unescaped.
type Header struct{ Name, Value []byte }

// Frame is one parsed frame. Its bytes alias the parser's input, or the parser's
// own buffer where they were unescaped, and are valid until either is reused.
type Frame struct {
	Command Command  // may be one that STOMP does not define
	Headers []Header // in order, with repeats
	Body    []byte
}

// Header returns the value of the first header called name, which is the one
// that counts ("Repeated Header Entries").
func (f *Frame) Header(name string) (value []byte, ok bool) {
	for i := range f.Headers {
		if h := &f.Headers[i]; string(h.Name) == name {
			return h.Value, true
		}
	}
	return nil, false
}
