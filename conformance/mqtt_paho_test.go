package conformance

import (
	"context"
	"testing"

	paho5 "github.com/eclipse/paho.golang/paho"
	paho "github.com/eclipse/paho.mqtt.golang"
)

func TestMQTTPaho3AtEveryQoS(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		version          uint
		scheme, listener string
	}{
		"3.1": {3, "tcp", "mqtt"}, "3.1.1": {4, "tcp", "mqtt"}, "WebSocket": {4, "ws", "web-mqtt"},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.scheme == "ws" {
				warrenOnly(t)
			}
			b := mqttShared(t, mqtt311)
			topic, c := b.retainedRoot(), b.mqttPaho(paho.NewClientOptions().AddBroker(tc.scheme+"://"+b.addresses[tc.listener]).SetProtocolVersion(tc.version))
			check(t, c.wait(c.Publish(topic, 2, true, "retained")))
			c.subscribe(2, topic)
			equal(t, "retained", c.expect(topic, "retained").Retained(), true)
			for qos := range byte(3) {
				c.publish(qos, topic, numbered(20)...)
				for _, body := range numbered(20) {
					equal(t, "QoS", c.expect(topic, body).Qos(), qos)
				}
			}
		})
	}
}

// mqttPaho5 connects Paho's client of MQTT 5, and subscribes it at QoS 2.
func mqttPaho5(ctx context.Context, b mqttBench, filter string) (*paho5.Client, <-chan *paho5.Publish) {
	messages := make(chan *paho5.Publish, 10)
	c := paho5.NewClient(paho5.ClientConfig{Conn: b.dial("mqtt").conn, OnPublishReceived: []func(paho5.PublishReceived) (bool, error){
		func(received paho5.PublishReceived) (bool, error) { messages <- received.Packet; return true, nil },
	}})
	check(b.t, errorOf(c.Connect(ctx, &paho5.Connect{CleanStart: true, KeepAlive: 60})))
	check(b.t, errorOf(c.Subscribe(ctx, &paho5.Subscribe{Subscriptions: []paho5.SubscribeOptions{{Topic: filter, QoS: 2}}})))
	b.t.Cleanup(func() { check(b.t, c.Disconnect(&paho5.Disconnect{})) })
	return c, messages
}

func TestMQTTPaho5RequestAndReplyThroughAShare(t *testing.T) {
	b, replyTopic := mqttShared(t, mqtt5), unique()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	topic, filter := mqttShare()
	responder, requests := mqttPaho5(ctx, b, filter)
	requester, replies := mqttPaho5(ctx, b, replyTopic)
	for qos := range byte(3) {
		sent := paho5.PublishProperties{
			ResponseTopic: replyTopic, CorrelationData: []byte{0xff, qos}, User: paho5.UserProperties{{Key: "a", Value: "2"}, {Key: "a", Value: "1"}},
		}
		check(t, errorOf(requester.Publish(ctx, &paho5.Publish{Topic: topic, QoS: qos, Payload: []byte("ping"), Properties: &sent})))
		request := await(t, "the request", requests)
		equal(t, "properties", *request.Properties, sent)
		check(t, errorOf(responder.Publish(ctx, &paho5.Publish{
			Topic: request.Properties.ResponseTopic, QoS: request.QoS, Payload: []byte("pong"),
			Properties: &paho5.PublishProperties{CorrelationData: request.Properties.CorrelationData},
		})))
		reply := await(t, "the reply", replies)
		equal(t, "reply", []any{string(reply.Payload), reply.QoS, reply.Properties.CorrelationData}, []any{"pong", qos, sent.CorrelationData})
	}
}
