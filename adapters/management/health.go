package management

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/internal/pattern"
)

const checks, leaderChecks = "health/checks/", checks + "quorum-queues-without-elected-leaders/"

var healthRoutes = []route{
	{get, checks + "alarms", managers, checkAlarms},
	{get, checks + "local-alarms", managers, checkAlarms},
	{get, checks + "certificate-expiration/:within/:unit", managers, checkCertificates},
	{get, checks + "port-listener/:port", managers, checkPort},
	{get, checks + "protocol-listener/:protocols", managers, checkProtocols},
	{get, checks + "node-is-quorum-critical", managers, func(c *call) error { return c.healthy(field{"reason", "single node cluster"}) }},
	{get, checks + "virtual-hosts", managers, checkRunning},
	{get, checks + "metadata-store/initialized", managers, checkRunning},
	{get, checks + "metadata-store/initialized/with-data", managers, checkRunning},
	{get, leaderChecks + "all-vhosts", managers, checkQuorumQueues},
	{get, leaderChecks + "all-vhosts/pattern/:pattern", managers, checkQuorumQueues},
	{get, leaderChecks + "vhost/:vhost", managers, checkQuorumQueues},
	{get, leaderChecks + "vhost/:vhost/pattern/:pattern", managers, checkQuorumQueues},
	{get, "healthchecks/node", managers, checkRunning},
	{get, "healthchecks/node/:node", managers, onNode(checkRunning)},
	{get, "aliveness-test/:vhost", managers, asClient(func(c *call, _ *core.Client) error { return c.healthy() })},

	// These are for load balancers and orchestrators.
	{get, checks + "is-in-service", anybody, checkRunning},
	{get, checks + "reached-target-cluster-size", anybody, checkRunning},
	{get, checks + "below-node-connection-limit", anybody, checkConnections},
	{get, checks + "ready-to-serve-clients", anybody, checkConnections},
}

// healthy answers a check that has passed, unless the broker can store nothing more.
func (c *call) healthy(details ...field) error {
	select {
	case <-c.broker.Failed():
		return c.unhealthy("the broker's storage has stopped")
	default:
		return c.answer(append(object{{"status", "ok"}}, details...))
	}
}

func (c *call) unhealthy(reason string, details ...field) error {
	return c.JSON(http.StatusServiceUnavailable, append(object{{"status", "failed"}, {"reason", reason}}, details...))
}

func checkRunning(c *call) error { return c.healthy() }

func checkAlarms(c *call) error {
	var details object
	if w := c.broker.Warning(); w != nil {
		details = object{{"warning", w.Reason}}
		if seen := slices.DeleteFunc(slices.Clone(w.Unconsumed), func(q core.Backlog) bool { return !c.sees(q.VHost) }); len(seen) > 0 {
			details = append(details, field{"unconsumed", seen})
		}
	}
	alarm := c.broker.Alarm()
	if alarm == nil {
		return c.healthy(details...)
	}
	alarms := []object{}
	for _, resource := range []string{transport.Disk, transport.Memory} {
		if transport.IsLowOn(alarm, resource) {
			alarms = append(alarms, object{{"node", c.api.env.Node.Name}, {"resource", resource}})
		}
	}
	return c.unhealthy("publishers are blocked: "+alarm.Reason, append(details, field{"alarms", alarms})...)
}

func checkConnections(c *call) error {
	if c.broker.IsFull() {
		return c.unhealthy("node connection limit is reached")
	}
	return c.healthy()
}

var daysIn = map[string]float64{"days": 1, "weeks": 7, "months": 365.0 / 12, "years": 365}

func checkCertificates(c *call) error {
	within, err := strconv.Atoi(c.Param("within"))
	days, known := daysIn[strings.ToLower(c.Param("unit"))]
	if err != nil {
		return badRequest("Invalid expiration value.")
	} else if !known {
		return badRequest("Time unit not recognised. Supported units: days, weeks, months, years.")
	}
	expiring := func(ends []time.Time) []string {
		dates := []string{}
		for _, end := range ends {
			if time.Until(end).Hours()/24 < float64(within)*days {
				dates = append(dates, end.UTC().Format(time.DateTime))
			}
		}
		return dates
	}
	node, ends := c.api.env.Node, c.api.env.Node.Expiries()
	chain, authorities := expiring(ends.Chain), expiring(ends.Authorities)
	var expired []object
	for _, l := range node.Listeners {
		if l.TLS && len(chain)+len(authorities) > 0 {
			expired = append(expired, object{
				{"node", node.Name}, {"protocol", protocolOf(l)}, {"interface", l.Address.Addr().String()}, {"port", l.Address.Port()},
				{"certfile", ends.ChainFile}, {"certfile_expires_on", chain}, {"cacertfile", ends.AuthoritiesFile}, {"cacertfile_expires_on", authorities},
			})
		}
	}
	if expired != nil {
		return c.unhealthy("Certificates expiring", field{"expired", expired})
	}
	return c.healthy()
}

const noListener = "No active listener"

// ofListeners returns a property of theirs, sorted and without repeats.
func ofListeners[T cmp.Ordered](c *call, property func(transport.Listener) T) (all []T) {
	for _, l := range c.api.env.Node.Listeners {
		all = append(all, property(l))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func checkPort(c *call) error {
	port, err := strconv.Atoi(c.Param("port"))
	if err != nil {
		return badRequest("Invalid port")
	}
	if ports := ofListeners(c, func(l transport.Listener) int { return int(l.Address.Port()) }); !slices.Contains(ports, port) {
		return c.unhealthy(noListener, field{"missing", port}, field{"ports", ports})
	}
	return c.healthy(field{"port", port})
}

func checkProtocols(c *call) error {
	served, missing := ofListeners(c, protocolOf), []string{}
	for given := range strings.SplitSeq(c.Param("protocols"), ",") {
		if protocol := protocolNamed(given); !slices.Contains(served, protocol) {
			missing = append(missing, protocol)
		}
	}
	if len(missing) > 0 {
		return c.unhealthy(noListener, field{"missing", missing}, field{"protocols", served})
	}
	return c.healthy(field{"protocols", served})
}

// checkQuorumQueues takes one that is damaged for one without a leader: neither serves anybody.
func checkQuorumQueues(c *call) error {
	names, err := pattern.Compile(c.Param("pattern"))
	if err != nil {
		return badRequest("the pattern is %v", err)
	}
	queues, err := gather(c, (*core.VHost).Queues)
	if err != nil {
		return err
	}
	var failed []object
	for _, q := range queues {
		if !names.Matches(q.Name()) {
			continue
		}
		if info := q.Info(); info.Type == "quorum" && info.Fault != nil && !core.IsNotFound(info.Fault) {
			failed = append(failed, object{{"name", info.Name}, {"virtual_host", info.VHost}, {"readable_name", q.String()}, {"type", info.Type}})
		}
	}
	if failed != nil {
		return c.unhealthy("Detected quorum queues without an elected leader", field{"queues", failed})
	}
	return c.healthy()
}
