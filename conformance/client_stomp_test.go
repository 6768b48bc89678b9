package conformance

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	stompEscaper   = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, ":", `\c`)
	stompUnescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\c`, ":")
)

// stompFrame is a received frame. Of repeated headers it keeps the first.
type stompFrame struct {
	command string
	headers map[string]string
	lines   []string // the headers as they were sent
	body    string
}

// encodeSTOMP takes headers as alternating names and values.
func encodeSTOMP(command, body string, headers ...string) string {
	var frame strings.Builder
	frame.WriteString(command + "\n")
	for i := 0; i < len(headers); i += 2 {
		frame.WriteString(stompEscaper.Replace(headers[i]) + ":" + stompEscaper.Replace(headers[i+1]) + "\n")
	}
	if body != "" {
		frame.WriteString("content-length:" + strconv.Itoa(len(body)) + "\n")
	}
	return frame.String() + "\n" + body + "\x00"
}

// stompClient speaks STOMP 1.2, and refuses any frame that a strict client would.
type stompClient struct {
	*socket
	early []stompFrame // MESSAGE frames that came while it waited for a receipt
}

func (b *broker) dialSTOMP() *stompClient {
	b.t.Helper()
	return &stompClient{socket: b.dial("stomp")}
}

// connect sends CONNECT and returns the reply. The given headers override the usual ones, and an
// empty value leaves one out.
func (c *stompClient) connect(headers ...string) stompFrame {
	c.t.Helper()
	all := map[string]string{"accept-version": "1.2", "host": "/", "login": "guest", "passcode": "guest"}
	for i := 0; i < len(headers); i += 2 {
		all[headers[i]] = headers[i+1]
	}
	frame := "CONNECT\n" // its headers are never escaped
	for name, value := range all {
		if value != "" {
			frame += name + ":" + value + "\n"
		}
	}
	c.write(frame + "\n\x00")
	return c.read()
}

// logIn is connect for a client that must be accepted.
func (c *stompClient) logIn(headers ...string) *stompClient {
	c.t.Helper()
	c.expectCommand(c.connect(headers...), "CONNECTED")
	return c
}

func (b *broker) stomp(headers ...string) *stompClient {
	b.t.Helper()
	return b.dialSTOMP().logIn(headers...)
}

func (c *stompClient) tryRead() (stompFrame, error) {
	c.renew()
	frame := stompFrame{headers: map[string]string{}}
	for {
		line, err := c.reader.ReadString('\n')
		if err != nil {
			return frame, fmt.Errorf("reading a STOMP frame: %w", err)
		}
		line = strings.TrimSuffix(line[:len(line)-1], "\r")
		name, value, isHeader := strings.Cut(line, ":")
		switch {
		case strings.ContainsAny(line, "\x00\r") || !utf8.ValidString(line):
			return frame, fmt.Errorf("illegal bytes in STOMP line %q", line)
		case frame.command == "":
			frame.command = line
		case line == "":
			frame.body, err = c.readBody(frame.headers["content-length"])
			return frame, err
		case !isHeader:
			return frame, fmt.Errorf("no colon in STOMP header %q", line)
		default:
			frame.lines = append(frame.lines, line)
			name = stompUnescaper.Replace(name)
			if _, repeated := frame.headers[name]; !repeated {
				frame.headers[name] = stompUnescaper.Replace(value)
			}
		}
	}
}

func (c *stompClient) readBody(contentLength string) (string, error) {
	if contentLength == "" {
		body, err := c.reader.ReadString(0)
		return strings.TrimSuffix(body, "\x00"), err
	}
	size, err := strconv.ParseUint(contentLength, 10, 31)
	if err != nil {
		return "", err
	}
	body := make([]byte, size+1)
	if _, err := io.ReadFull(c.reader, body); err != nil {
		return "", err
	}
	if body[size] != 0 {
		return "", fmt.Errorf("no NUL after a STOMP body of %d bytes", size)
	}
	return string(body[:size]), nil
}

func (c *stompClient) read() stompFrame {
	c.t.Helper()
	frame, err := c.tryRead()
	check(c.t, err)
	return frame
}

func (c *stompClient) expectCommand(frame stompFrame, command string) {
	c.t.Helper()
	if frame.command != command {
		c.t.Fatalf("got %s, want %s", abridge(frame), command)
	}
}

// nextReceipt returns the id in the next frame that is no MESSAGE, which must be a RECEIPT.
func (c *stompClient) nextReceipt() (string, error) {
	for {
		frame, err := c.tryRead()
		switch {
		case err != nil:
			return "", err
		case frame.command == "MESSAGE":
			c.early = append(c.early, frame)
		case frame.command == "RECEIPT":
			return frame.headers["receipt-id"], nil
		default:
			return "", fmt.Errorf("got %s, want RECEIPT", abridge(frame))
		}
	}
}

func (c *stompClient) expectReceipt(want string) {
	c.t.Helper()
	id, err := c.nextReceipt()
	check(c.t, err)
	equal(c.t, "receipt-id", id, want)
}

// request sends a frame and waits for its receipt.
func (c *stompClient) request(command, body string, headers ...string) {
	c.t.Helper()
	id := unique()
	c.write(encodeSTOMP(command, body, append([]string{"receipt", id}, headers...)...))
	c.expectReceipt(id)
}

// trySend sends persistent messages without pausing, and returns how many leading ones got receipts.
func (c *stompClient) trySend(destination string, bodies ...string) (int, error) {
	var frames strings.Builder
	for i, body := range bodies {
		frames.WriteString(encodeSTOMP("SEND", body, "destination", destination, "persistent", "true", "receipt", strconv.Itoa(i)))
	}
	if err := c.tryWrite(frames.String()); err != nil {
		return 0, err
	}
	receipted := map[string]bool{} // RabbitMQ's receipts may be out of order
	for i := range bodies {
		for !receipted[strconv.Itoa(i)] {
			id, err := c.nextReceipt()
			if err != nil {
				return i, err
			}
			receipted[id] = true
		}
	}
	return len(bodies), nil
}

func (c *stompClient) publish(destination string, bodies ...string) {
	c.t.Helper()
	check(c.t, errorOf(c.trySend(destination, bodies...)))
}

// subscribe returns the subscription's id.
func (c *stompClient) subscribe(destination string, headers ...string) string {
	c.t.Helper()
	id := unique()
	c.request("SUBSCRIBE", "", append([]string{"id", id, "destination", destination}, headers...)...)
	return id
}

// settle sends ACK or NACK and waits for its receipt.
func (c *stompClient) settle(command string, message stompFrame, headers ...string) {
	c.t.Helper()
	c.request(command, "", append([]string{"id", message.headers["ack"]}, headers...)...)
}

// disconnect returns once the broker has closed its side.
func (c *stompClient) disconnect() {
	c.t.Helper()
	c.request("DISCONNECT", "")
	c.awaitClose()
}

func (c *stompClient) next() stompFrame {
	c.t.Helper()
	if len(c.early) == 0 {
		c.early = append(c.early, c.read())
	}
	frame := c.early[0]
	c.early = c.early[1:]
	c.expectCommand(frame, "MESSAGE")
	return frame
}

func (c *stompClient) expect(bodies ...string) []stompFrame {
	c.t.Helper()
	frames := make([]stompFrame, len(bodies))
	for i, body := range bodies {
		frames[i] = c.next()
		equal(c.t, "body", frames[i].body, body)
	}
	return frames
}

// expectHeaders takes alternating names and values. Other headers may be present too.
func (c *stompClient) expectHeaders(frame stompFrame, headers ...string) {
	c.t.Helper()
	for i := 0; i < len(headers); i += 2 {
		if got, present := frame.headers[headers[i]]; !present || got != headers[i+1] {
			c.t.Fatalf("want header %q to be %q in %q", headers[i], headers[i+1], frame.headers)
		}
	}
}

// expectError checks that a frame is an ERROR with a cause, which in Warren has each of these
// texts, and that Warren then closes the connection as the specification requires. RabbitMQ leaves
// it open after most errors.
func (c *stompClient) expectError(frame stompFrame, causes ...string) {
	c.t.Helper()
	c.expectCommand(frame, "ERROR")
	if frame.headers["message"] == "" {
		c.t.Fatalf("no message header in %s", abridge(frame))
	}
	if externalBroker() == "" {
		expectMention(c.t, frame.headers["message"]+"\n"+frame.body, causes...)
		equal(c.t, "data after ERROR", strings.TrimSpace(c.awaitClose()), "")
	}
}

// refuse sends a frame that must get an ERROR which names the cause.
func (c *stompClient) refuse(cause, command string, headers ...string) {
	c.t.Helper()
	c.write(encodeSTOMP(command, "", append([]string{"receipt", "at fault"}, headers...)...))
	reply := c.read()
	c.expectError(reply, cause)
	if externalBroker() == "" {
		c.expectHeaders(reply, "receipt-id", "at fault")
	}
}
