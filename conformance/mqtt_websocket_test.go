package conformance

import (
	"testing"

	"github.com/coder/websocket"
)

// [MQTT-6.0.0-3] [MQTT-6.0.0-4] [MQTT311-6.0.0-3] [MQTT311-6.0.0-4].
func TestMQTTOverWebSocketOnEveryPath(t *testing.T) {
	warrenOnly(t)
	mqttEachVersion(t, func(t *testing.T, b mqttBench) {
		subprotocol := "mqtt"
		if b.mqttVersion == mqtt31 {
			subprotocol = "mqttv3.1"
		}
		for _, listener := range []string{"web-mqtt", "http"} {
			for _, path := range []string{"/ws", "/mqtt", "/"} {
				ws, s := b.webSocket(listener, path, "other", subprotocol)
				equal(t, "subprotocol", ws.Subprotocol(), subprotocol)
				m, will := mqttMessage(2, unique(), noise(100_000, 1)), mqttMessage(1, unique(), "gone")
				c, tcp := b.over(s, mqttLogin{id: unique(), will: will}).greet().accepted(false), b.subscriber(1, will.topic)
				c.subscribe(2, m.topic).post(m)
				c.finish(c.expect(m)...)
				c.drop()
				tcp.expect(will)
			}
		}
	}, mqtt31)
}

// [MQTT-6.0.0-2] [MQTT311-6.0.0-2]. Each write is a frame.
func TestMQTTPacketsNeedNotAlignWithWebSocketFrames(t *testing.T) {
	warrenOnly(t)
	straddle := func(s *socket, data string) {
		for _, frame := range []string{data[:3], "", data[3:100], data[100:]} {
			s.write(frame)
		}
	}
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		for _, write := range []func(*socket, string){(*socket).trickle, (*socket).write, straddle} {
			_, s := b.webSocket("web-mqtt", "/mqtt", "mqtt")
			mqttPipeline(b, s, write)
		}
	})
}

// [MQTT-6.0.0-1] [MQTT311-6.0.0-1]. The frame holds a packet that is also valid text.
func TestMQTTTextFrameClosesTheWebSocket(t *testing.T) {
	warrenOnly(t)
	mqttEachVersion(t, func(t *testing.T, b mqttBench) {
		ws, s := b.webSocket("web-mqtt", "/mqtt", "mqtt")
		m := mqttMessage(0, unique(), "m")
		c, observer := b.over(s, mqttLogin{id: unique()}).greet().accepted(false), b.subscriber(0, m.topic)
		check(t, ws.Write(t.Context(), websocket.MessageText, []byte(b.publishPacket(m))))
		c.untilClosed()
		observer.expectOnly()
	})
}

func TestMQTTWebSocketClientIsToldOfATakeover(t *testing.T) {
	b, login := mqttOwn(t, mqtt5), mqttStored(unique())
	_, s := b.webSocket("http", "/ws", "mqtt")
	c := b.over(s, login).greet().accepted(false)
	b.resume(login)
	c.expectClosed("\x8e")
}
