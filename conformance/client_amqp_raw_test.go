package conformance

import (
	"encoding/binary"
	"io"
)

const (
	frameMethod    = 1
	frameHeader    = 2
	frameBody      = 3
	frameHeartbeat = 8

	amqpProtocolHeader = "AMQP\x00\x00\x09\x01"
	rawFrameMax        = 8192
)

// A method's class id and method id, as they start its frame.
const (
	connectionStart   = "\x00\x0a\x00\x0a"
	connectionStartOk = "\x00\x0a\x00\x0b"
	connectionTune    = "\x00\x0a\x00\x1e"
	connectionTuneOk  = "\x00\x0a\x00\x1f"
	connectionOpen    = "\x00\x0a\x00\x28"
	connectionOpenOk  = "\x00\x0a\x00\x29"
	connectionClose   = "\x00\x0a\x00\x32"
	connectionCloseOk = "\x00\x0a\x00\x33"
	channelOpen       = "\x00\x14\x00\x0a"
	channelOpenOk     = "\x00\x14\x00\x0b"
	channelFlow       = "\x00\x14\x00\x14"
	channelFlowOk     = "\x00\x14\x00\x15"
	channelClose      = "\x00\x14\x00\x28"
	accessRequest     = "\x00\x1e\x00\x0a"
	accessRequestOk   = "\x00\x1e\x00\x0b"
	queueDeclare      = "\x00\x32\x00\x0a"
	basicQos          = "\x00\x3c\x00\x0a"
	basicPublish      = "\x00\x3c\x00\x28"
	basicReturn       = "\x00\x3c\x00\x32"
	basicGet          = "\x00\x3c\x00\x46"
	basicGetOk        = "\x00\x3c\x00\x47"
	basicAck          = "\x00\x3c\x00\x50"
	basicRecoverAsync = "\x00\x3c\x00\x64"
	confirmSelect     = "\x00\x55\x00\x0a"
	confirmSelectOk   = "\x00\x55\x00\x0b"
)

func short(n int) string       { return string(binary.BigEndian.AppendUint16(nil, uint16(n))) }
func long(n int) string        { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }
func shortstr(s string) string { return string([]byte{byte(len(s))}) + s }
func longstr(s string) string  { return long(len(s)) + s }

func amqpFrame(kind byte, channel int, payload string) string {
	return string([]byte{kind}) + short(channel) + longstr(payload) + "\xce"
}

// publishFrame is basic.publish to the default exchange, on channel 1.
func publishFrame(key string, mandatory bool) string {
	flags := "\x00"
	if mandatory {
		flags = "\x01"
	}
	return amqpFrame(frameMethod, 1, basicPublish+short(0)+shortstr("")+shortstr(key)+flags)
}

// headerFrame is a content header without properties, on channel 1.
func headerFrame(bodySize int) string {
	return amqpFrame(frameHeader, 1, short(60)+short(0)+long(0)+long(bodySize)+short(0))
}

// rawAMQP sends what amqp091-go will not, and sees frames that it hides.
type rawAMQP struct{ *socket }

// rawAMQPLogin goes as far as connection.open, and leaves the reply unread.
func (b *broker) rawAMQPLogin(password, vhost string, heartbeat int) rawAMQP {
	b.t.Helper()
	c := rawAMQP{b.dial("amqp")}
	c.write(amqpProtocolHeader)
	c.expect(connectionStart)
	capabilities := shortstr("capabilities") + "F" + longstr(shortstr("authentication_failure_close")+"t\x01")
	c.write(amqpFrame(frameMethod, 0,
		connectionStartOk+longstr(capabilities)+shortstr("PLAIN")+longstr("\x00guest\x00"+password)+shortstr("en_US")))
	if password == "guest" {
		c.expect(connectionTune)
		c.write(amqpFrame(frameMethod, 0, connectionTuneOk+short(16)+long(rawFrameMax)+short(heartbeat)))
		c.write(amqpFrame(frameMethod, 0, connectionOpen+shortstr(vhost)+shortstr("")+"\x00"))
	}
	return c
}

// rawAMQP opens a connection and its channel 1.
func (b *broker) rawAMQP(heartbeat int) rawAMQP {
	b.t.Helper()
	c := b.rawAMQPLogin("guest", "/", heartbeat)
	c.expect(connectionOpenOk)
	c.write(amqpFrame(frameMethod, 1, channelOpen+shortstr("")))
	c.expect(channelOpenOk)
	return c
}

func (c rawAMQP) read() (kind byte, payload string) {
	c.t.Helper()
	c.renew()
	head := make([]byte, 7)
	check(c.t, errorOf(io.ReadFull(c.reader, head)))
	size := binary.BigEndian.Uint32(head[3:])
	if size > rawFrameMax-8 {
		c.t.Fatalf("a frame of %d bytes exceeds frame_max %d", size+8, rawFrameMax)
	}
	rest := make([]byte, size+1)
	check(c.t, errorOf(io.ReadFull(c.reader, rest)))
	equal(c.t, "frame end", rest[size], 0xce)
	return head[0], string(rest[:size])
}

// expect skips to the next method frame, which must be this one, and returns its arguments.
func (c rawAMQP) expect(method string) string {
	c.t.Helper()
	for {
		if kind, payload := c.read(); kind == frameMethod {
			if payload[:4] != method {
				c.t.Fatalf("got method %q, want %q", payload, method)
			}
			return payload[4:]
		}
	}
}

// expectConnectionClose completes the closing handshake, and waits for the socket to close.
func (c rawAMQP) expectConnectionClose(code int) {
	c.t.Helper()
	arguments := c.expect(connectionClose)
	equal(c.t, "reply code of "+abridge(arguments), int(binary.BigEndian.Uint16([]byte(arguments))), code)
	c.offer(amqpFrame(frameMethod, 0, connectionCloseOk))
	c.awaitClose()
}
