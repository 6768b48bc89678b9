package conformance

import (
	"slices"
	"strings"
	"testing"
)

func TestHTTPEventsAreTheRetainedMessagesAndThenTheNewOnes(t *testing.T) {
	b, root := sharedBroker(t), unique()
	c := b.http()
	c.publish("/topics/"+root+"/a/t?retain=true", "retained")
	c.publish("/topics/"+root+"/a/other?retain=true", "not matched")
	c.publish("/topics/"+root+"/b/t", "too early")
	streams := []*eventSource{c.events(root + "/+/t"), c.events(root + "/+/t")}
	c.publish("/topics/"+root+"/b/other", "not matched")
	c.expectCount(c.post("/topics/"+root+"/b/t?retain=true&persistent=false", "text/plain", "live"), "routed", 2)
	bodies := append(awkwardBodies(), "\n\nevent: reset\ndata: forged\r\r")
	c.publish("/topics/"+root+"/c/t", bodies...)
	for _, stream := range streams {
		equal(t, "events", stream.expect("retained", "live"), []httpMessage{
			{Body: "retained", Encoding: "utf8", Persistent: true, Retained: true, Exchange: "amq.topic", RoutingKey: root + ".a.t", Topic: root + "/a/t"},
			{Body: "live", Encoding: "utf8", ContentType: "text/plain", Exchange: "amq.topic", RoutingKey: root + ".b.t", Topic: root + "/b/t"},
		})
		stream.expect(bodies...)
	}
}

func TestHTTPEventsResumeWithNothingMissedOrRepeated(t *testing.T) {
	t.Parallel()
	// A connection that is left open is one whose end the broker has not noticed.
	for name, leave := range map[string]func(*eventSource){"cut": (*eventSource).cut, "left open": func(*eventSource) {}} {
		t.Run(name, func(t *testing.T) {
			b, topic := sharedBroker(t), unique()
			c, path, bodies := b.http(), "/topics/"+topic, numbered(30)
			c.publish(path+"?retain=true", "retained")
			stream := c.events(topic)
			c.publish(path+"?persistent=false", bodies[:10]...)
			c.publish(path, bodies[10:20]...)
			stream.expect("retained")
			for _, step := range []struct{ read, whileAway []string }{
				{bodies[:3], bodies[20:25]}, {nil, nil}, {bodies[3:4], nil}, {bodies[4:25], bodies[25:]},
			} {
				lastID := stream.lastID
				if stream.expect(step.read...); step.read != nil {
					lastID = stream.lastID
				}
				leave(stream)
				c.publish(path+"?persistent=false", step.whileAway...)
				stream = c.events(topic, "Last-Event-ID", lastID)
				stream.lastID = lastID
			}
			c.expectCount(c.post(path, "", marker), "routed", 1)
			stream.expect(append(bodies[25:], marker)...)
		})
	}
}

func TestHTTPEventsResumeAmongTheRetainedMessages(t *testing.T) {
	c, root := sharedBroker(t).http(), unique()
	var items []string
	for _, level := range numbered(200) {
		items = append(items, `{"topic":"`+root+`/`+level+`","body":"`+level+`","retain":true}`)
	}
	c.publish("/messages", batchOf(items...))
	stream, got := c.events(root+"/+"), []string{}
	c.publish("/topics/"+root+"/live", marker)
	for message := stream.next(); message.Body != marker; message = stream.next() {
		equal(t, "retained", message.Retained, true)
		if got = append(got, message.Body); len(got)%70 == 1 {
			stream.cut()
			stream = c.events(root+"/+", "Last-Event-ID", stream.lastID)
		}
	}
	equal(t, "retained messages", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(numbered(200))))
}

func TestHTTPEventsAreResetForAnIDOfNoSuchStream(t *testing.T) {
	c, topic, other := sharedBroker(t).http(), unique(), unique()
	c.publish("/topics/"+topic+"?retain=true", "retained")
	c.publish("/topics/"+other+"?retain=true", "other")
	own, foreign := c.events(topic), c.events(other)
	own.expect("retained")
	foreign.expect("other")
	for _, id := range []string{"0", "invented", foreign.lastID, own.lastID + "000000"} {
		t.Log(id)
		stream := c.events(topic, "Last-Event-ID", id).expectReset()
		equal(t, "retained", stream.expect("retained")[0].Retained, true)
	}
}

func TestHTTPEventsKeepTheLast16MiB(t *testing.T) {
	c, topic, body := sharedBroker(t).http(), unique(), strings.Repeat("x", 1<<20)
	stream := c.events(topic)
	var ids []string
	for range 19 {
		c.publish("/topics/"+topic+"?persistent=false", body)
		stream.nextEvent()
		ids = append(ids, stream.lastID)
	}
	stream.cut()
	stream = c.events(topic, "Last-Event-ID", ids[4])
	stream.expect(body)
	stream.cut()
	c.events(topic, "Last-Event-ID", ids[0]).expectReset()
}

// A browser comes back by itself with the same URL, and so with the same token.
func TestHTTPEventsAreResetAfterARestart(t *testing.T) {
	forEachRestart(t, func(_ *testing.T, n *node, restart func()) {
		c := n.http()
		c.publish("/topics/t?retain=true", "retained")
		address := "t?access_token=" + c.token()
		c.login = ""
		stream := c.events(address)
		stream.expect("retained")
		restart()

		c, page := n.http(), n.http()
		page.login = ""
		c.expectCount(c.post("/topics/t", "", "missed"), "routed", 0)
		stream = page.events(address, "Last-Event-ID", stream.lastID).expectReset()
		c.publish("/topics/t", marker)
		stream.expect("retained", marker)
	})
}
