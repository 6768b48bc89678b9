package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/warrenmq/warren/core"
)

// shownQueues keeps a fleet's sessions from becoming as many series unasked.
const shownQueues = 1000

type queueLoad struct {
	queue                     *core.Queue
	ready, unacked, consumers int
}

func (s scrape) queues(v view) {
	var all []queueLoad
	var sum queueLoad
	var delayed, retained, sessions int
	for _, vhost := range s.Broker.VHosts() {
		census := vhost.Census()
		delayed, retained, sessions = delayed+vhost.Delayed(), retained+census.Retained, sessions+census.Sessions
		for _, q := range vhost.Queues() {
			load := q.Load()
			all = append(all, queueLoad{q, load.Ready, load.Unacked, load.Consumers})
			sum.ready, sum.unacked, sum.consumers = sum.ready+load.Ready, sum.unacked+load.Unacked, sum.consumers+load.Consumers
		}
	}
	s.gauge("rabbitmq_queues", "Queues, with those of sessions")(float64(len(all)))
	s.gauge("warren_messages_delayed", "Messages that wait for their time")(float64(delayed))
	s.gauge("warren_messages_retained", "Topics that have a retained message")(float64(retained))
	s.gauge("warren_sessions", "MQTT sessions, connected or not")(float64(sessions))
	if v == perObject {
		s.loads("rabbitmq_queue_", all, "vhost", "queue")
		return
	}
	s.loads("rabbitmq_queue_", []queueLoad{sum})
	if v == withDeepestQueues {
		s.loads("warren_queue_", deepest(all), "vhost", "queue")
	}
}

// deepest goes by name among equals, so that the choice is steady. Those that the broker
// or MQTT has named come after the others.
func deepest(all []queueLoad) []queueLoad {
	if len(all) <= shownQueues {
		return all
	}
	generated := func(name string) float64 {
		return oneIf(strings.HasPrefix(name, "amq.") || strings.HasPrefix(name, "mqtt-"))
	}
	slices.SortFunc(all, func(a, b queueLoad) int {
		if order := cmp.Compare(b.ready+b.unacked, a.ready+a.unacked); order != 0 {
			return order
		}
		x, y := a.queue.Name(), b.queue.Name()
		return cmp.Or(cmp.Compare(generated(x), generated(y)), cmp.Compare(x, y), cmp.Compare(a.queue.VHost().Name(), b.queue.VHost().Name()))
	})
	return all[:shownQueues]
}

func (s scrape) loads(prefix string, loads []queueLoad, labels ...string) {
	messages := s.gauge(prefix+"messages", "Messages that are ready or unacknowledged", labels...)
	ready := s.gauge(prefix+"messages_ready", "Messages that wait for a consumer", labels...)
	unacked := s.gauge(prefix+"messages_unacked", "Messages that consumers hold", labels...)
	consumers := s.gauge(prefix+"consumers", "Consumers of queues", labels...)
	for _, load := range loads {
		var names []string
		if load.queue != nil {
			names = []string{asLabel(load.queue.VHost().Name()), asLabel(load.queue.Name())}
		}
		messages(float64(load.ready+load.unacked), names...)
		ready(float64(load.ready), names...)
		unacked(float64(load.unacked), names...)
		consumers(float64(load.consumers), names...)
	}
}

// asLabel keeps apart names that differ only in bytes which a label cannot have.
func asLabel(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strconv.Quote(name)
}
