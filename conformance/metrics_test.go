package conformance

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// on calls a listener at its root.
func (c caller) on(listener string) *httpClient {
	client := c.httpUnder("", "")
	client.client, client.base = c.webClient(listener, ""), "http://"+c.address(listener)
	return client
}

// scrape returns the value of each series, by its name and labels.
func (c caller) scrape(path string) map[string]float64 {
	c.broker.t.Helper()
	client := c.on("metrics")
	reply := client.call(http.MethodGet, path, "")
	client.expectStatus(reply, http.StatusOK)
	values := map[string]float64{}
	for line := range strings.Lines(string(reply.body)) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space+1:]), 64)
			check(c.broker.t, err)
			values[line[:space]] = value
		}
	}
	return values
}

func expectSeries(t *testing.T, got, want map[string]float64) {
	t.Helper()
	for series, value := range want {
		if found, present := got[series]; !present || found != value {
			t.Errorf("%s is %v (present: %v), want %v", series, found, present, value)
		}
	}
}

func TestMetricsCountMessagesByProtocolAndDropsByReason(t *testing.T) {
	n := ownBroker(t)
	c := n.amqp()
	queue := c.declareQueue(amqp.Table{"x-max-length": 6})
	check(t, c.QueueBind(queue, "t", "amq.topic", false, nil))
	for _, protocol := range protocolNames {
		check(t, errorOf(n.sender(protocol, "t")("1", "22")))
	}
	c.publish("amq.direct", "nowhere", "333")
	check(t, c.get(queue).Ack(false))
	check(t, c.get(queue).Reject(false))
	c.get(queue)

	got := guestOf(&n.broker).scrape("/metrics")
	for protocol, received := range map[string]float64{"amqp": 3, "mqtt": 2, "stomp": 2, "http": 2} {
		expectSeries(t, got, map[string]float64{`rabbitmq_global_messages_received_total{protocol="` + protocol + `"}`: received})
	}
	expectSeries(t, got, map[string]float64{
		`rabbitmq_global_messages_confirmed_total{protocol="amqp"}`:                3,
		`rabbitmq_global_messages_unroutable_dropped_total{protocol="amqp"}`:       1,
		`rabbitmq_global_messages_delivered_get_manual_ack_total{protocol="amqp"}`: 3,
		`rabbitmq_global_messages_acknowledged_total{protocol="amqp"}`:             1,

		`warren_messages_dropped_total{reason="unroutable"}`: 1,
		`warren_messages_dropped_total{reason="maxlen"}`:     2,
		`warren_messages_dropped_total{reason="rejected"}`:   1,
		`warren_messages_dropped_total{reason="expired"}`:    0,

		"rabbitmq_queue_messages_ready": 3, "rabbitmq_queue_messages_unacked": 1,
		"rabbitmq_message_size_bytes_count": 9, "rabbitmq_message_size_bytes_sum": 15,
		`warren_connections{protocol="amqp"}`: 2, `warren_connections{protocol="mqtt"}`: 1,
		`warren_queue_messages{queue="` + queue + `",vhost="/"}`: 4,
	})
	if syncs := got["warren_sync_seconds_count"]; syncs < 4 {
		t.Errorf("%v syncs for the confirms of four clients in turn", syncs)
	}
}

func TestMetricsNameTheDeepestQueuesOrElseAll(t *testing.T) {
	const shown, awkward = 1000, "z \"quoted\" \\ é"
	guest := guestOf(&ownBroker(t).broker)
	c := guest.amqp()
	for i := range shown {
		check(t, errorOf(c.QueueDeclare(fmt.Sprint("q", i), false, false, true, true, nil)))
	}
	check(t, errorOf(c.QueueDeclare(awkward, false, false, true, false, nil)))
	c.publish("", awkward, "m")

	for _, view := range []struct {
		path, metric string
		queues       int
	}{{"/metrics", "warren_queue_messages", shown}, {"/metrics/per-object", "rabbitmq_queue_messages", shown + 1}} {
		got, queues := guest.scrape(view.path), 0
		for series := range got {
			if strings.HasPrefix(series, view.metric+"{") {
				queues++
			}
		}
		equal(t, "queues in "+view.path, queues, view.queues)
		expectSeries(t, got, map[string]float64{fmt.Sprintf(`%s{queue=%q,vhost="/"}`, view.metric, awkward): 1})
	}
}

func TestMetricsAndProfilesAreShownAsTheSettingsSay(t *testing.T) {
	t.Parallel()
	places := [][2]string{{"metrics", "/metrics"}, {"metrics", "/metrics/per-object"}, {"http", "/metrics"}, {"metrics", "/debug/pprof/heap"}}
	for flags, want := range map[string]struct{ local, stranger string }{
		"--metrics-anonymous totals":                 {"names names names 404", "totals 401 401 404"},
		"--metrics-anonymous queues --metrics-pprof": {"names names names profile", "names names 401 401"},
		"--metrics-anonymous none --metrics-pprof":   {"401 401 401 401", "401 401 401 401"},
	} {
		t.Run(flags, func(t *testing.T) {
			n := ownBroker(t, strings.Fields(flags)...)
			queue, guest := n.amqp().queue(), guestOf(&n.broker)
			sees := func(c caller, headers ...string) string {
				var seen []string
				for _, place := range places {
					switch reply := c.on(place[0]).call(http.MethodGet, place[1], "", headers...); {
					case reply.status != http.StatusOK:
						seen = append(seen, strconv.Itoa(reply.status))
					case strings.Contains(string(reply.body), queue):
						seen = append(seen, "names")
					case strings.Contains(string(reply.body), "rabbitmq_queues 1"):
						seen = append(seen, "totals")
					default:
						seen = append(seen, "profile")
					}
				}
				return strings.Join(seen, " ")
			}
			afar, profile, notProfile := []string{"X-Forwarded-For", "192.0.2.1"}, "404", "404"
			if strings.Contains(flags, "pprof") {
				profile, notProfile = "profile", "403"
			}
			equal(t, "this machine", sees(n.as("", "")), want.local)
			equal(t, "a stranger", sees(n.as("", ""), afar...), want.stranger)
			equal(t, "management", sees(guest.putUser("m", "management"), afar...), "403 403 403 "+notProfile)
			equal(t, "monitoring", sees(guest.putUser("o", "monitoring"), afar...), "names names names "+notProfile)
			equal(t, "administrator", sees(guest.putUser("a", "administrator"), afar...), "names names names "+profile)
		})
	}
}
