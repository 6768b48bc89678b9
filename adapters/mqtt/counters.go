package mqtt

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
	"github.com/warrenmq/warren/internal/alias"
)

const reportInterval = 10 * time.Second

// traffic counts PUBLISH packets and bytes.
type traffic struct{ received, sent, bytesReceived, bytesSent uint64 }

func (t *traffic) add(c *connection) {
	in, out := c.conn.Traffic()
	c.conn.Guarded(func() { t.sent += c.delivered })
	t.received, t.bytesReceived, t.bytesSent = t.received+c.published.Load(), t.bytesReceived+in, t.bytesSent+out
}

// tally is a vhost's connections. Each counts for itself, so that they share no cache line.
type tally struct {
	mu     sync.Mutex
	online map[*connection]struct{}
	most   int
	closed traffic
	// total is the sum as of summedAt.
	total    traffic
	summedAt time.Time
	// reported is what report has last published, and is its own.
	reported []counter
}

func (s *Service) tallyOf(vhost *core.VHost) *tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tallies[vhost] == nil {
		s.tallies[vhost] = &tally{online: map[*connection]struct{}{}}
	}
	return s.tallies[vhost]
}

func (t *tally) add(c *connection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.online[c] = struct{}{}
	t.most = max(t.most, len(t.online))
}

func (t *tally) remove(c *connection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.online, c)
	t.closed.add(c)
}

type counter struct {
	name  string
	value any
}

// counters have Mosquitto's names.
func (s *Service) counters(client *core.Client) []counter {
	t, census := s.tallyOf(client.Home()), client.Census()
	t.mu.Lock()
	defer t.mu.Unlock()
	// With many connections, a sum is kept for a microsecond for each.
	if time.Since(t.summedAt) > time.Duration(len(t.online)-100)*time.Microsecond {
		t.total, t.summedAt = t.closed, time.Now()
		for c := range t.online {
			t.total.add(c)
		}
	}
	total, connected := t.total, len(t.online)
	sessions := max(census.Sessions, connected)
	return []counter{
		{"version", "Warren " + s.env.Version}, {"uptime", fmt.Sprintf("%d seconds", time.Since(s.started)/time.Second)},
		{"clients/connected", connected}, {"clients/disconnected", sessions - connected},
		{"clients/total", sessions}, {"clients/maximum", t.most},
		{"messages/received", total.received}, {"messages/sent", total.sent},
		{"publish/messages/received", total.received}, {"publish/messages/sent", total.sent},
		{"publish/messages/dropped", census.Stalled},
		{"bytes/received", total.bytesReceived}, {"bytes/sent", total.bytesSent},
		{"subscriptions/count", census.Subscriptions}, {"retained messages/count", census.Retained},
	}
}

func (c counter) message() *message.Message {
	return message.New(&message.Envelope{
		Exchange: alias.Bytes(message.TopicExchange), Key: []byte(core.SystemPrefix + c.name), KeyIsTopic: true,
	}, fmt.Append(nil, c.value))
}

// sendCounters gives a new subscription the present values, as if they were retained.
// They are not, so that they cost no writes.
func (c *connection) sendCounters(s *core.Subscription) {
	if !strings.HasPrefix(s.Filter, "$SYS/") {
		return
	}
	wanted := topic.New[bool](topic.MQTT)
	wanted.At(s.Filter)
	for _, counter := range c.counters(c.client) {
		if m := counter.message(); len(wanted.MatchTopic(m.Topic(nil), new(topic.Matcher[bool]))) > 0 {
			m.Stamp(time.Now().UnixMilli())
			c.client.Place(c.inbox, core.Tailor(m, s.QoS, true, s.ID))
		}
	}
}

func (s *Service) report() {
	ticker := time.NewTicker(reportInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-ticker.C:
		}
		for _, v := range s.env.Broker.VHosts() {
			client, t := v.OwnClient(), s.tallyOf(v)
			now := s.counters(client)
			for i, counter := range now {
				if t.reported == nil || t.reported[i] != counter {
					client.Announce(counter.message())
				}
			}
			t.reported = now
			client.Close()
		}
		s.mu.Lock()
		maps.DeleteFunc(s.tallies, func(v *core.VHost, _ *tally) bool { return v.Deleted() })
		s.mu.Unlock()
	}
}
