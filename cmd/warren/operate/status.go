package operate

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

var (
	statusColumns = []column{
		{"broker", "url", nil}, {"name", "cluster_name", nil}, {"version", "product_version", nil},
		{"health", "health.status", nil}, {"alarm", "health.reason", nil}, {"warning", "health.warning", nil},
		{"connections", "object_totals.connections", asCount}, {"consumers", "object_totals.consumers", asCount},
		{"queues", "object_totals.queues", asCount}, {"exchanges", "object_totals.exchanges", asCount},
		{"ready", "queue_totals.messages_ready", asCount}, {"unacked", "queue_totals.messages_unacknowledged", asCount},
		{"dropped", "drops", withoutZeros},
	}
	nodeColumns = []column{
		nameColumn, {"up", "uptime", asDuration}, {"memory", "mem_used", asSize}, {"memory-limit", "mem_limit", asSize},
		{"disk-free", "disk_free", asSize}, {"disk-limit", "disk_free_limit", asSize},
	}
	trafficColumns = []column{
		{"protocol", "protocol", nil}, {"in", "publish", asCount}, {"in/s", "publish_details.rate", asRate},
		{"out", "deliver_get", asCount}, {"out/s", "deliver_get_details.rate", asRate},
	}
	listenerColumns   = []column{{"protocol", "protocol", nil}, {"address", "ip_address", nil}, {"port", "port", nil}}
	unconsumedColumns = []column{nameColumn, vhostColumn, {"messages", "messages", asCount}, {"size", "bytes", asSize}}
)

func asDuration(milliseconds any) any { return time.Duration(number(milliseconds)/1000) * time.Second }

func withoutZeros(value any) any {
	counts, _ := value.(map[string]any)
	counts = maps.Clone(counts)
	maps.DeleteFunc(counts, func(_ string, n any) bool { return number(n) == 0 })
	return counts
}

func statusCommand() *cobra.Command {
	return command(help{
		use: "status", short: "Show a broker's health, totals and traffic",
		long:    "The exit status is 3 if the broker cannot be reached, and 7 if publishers are blocked.",
		example: "warren status\nwarren status --url https://broker.example.com:15671 --user ada",
	}, status)
}

func status(s *remote.Session, _ []string) error {
	var overview object
	if err := s.Client.Get(s.Context, "/api/overview", &overview); err != nil {
		return err
	}
	var health map[string]any
	healthErr := s.Client.Get(s.Context, "/api/health/checks/alarms", &health)
	if failed, _ := errors.AsType[*api.Error](healthErr); api.HasStatus(healthErr, http.StatusServiceUnavailable) {
		healthErr = api.Decode(failed.Body, &health)
	}
	nodes, nodesErr := getList(s, "nodes", "", nil)
	if api.HasStatus(nodesErr, http.StatusUnauthorized) {
		nodesErr = nil // they are only for those who monitor
	}
	if err := cmp.Or(healthErr, nodesErr); err != nil {
		return err
	}
	overview["url"], overview["health"] = s.Client.URL, health
	var traffic []object
	byProtocol := overview.inner("message_stats_by_protocol")
	for _, protocol := range slices.Sorted(maps.Keys(byProtocol)) {
		stats := object{"protocol": protocol}
		maps.Copy(stats, byProtocol.inner(protocol))
		traffic = append(traffic, stats)
	}
	err := show(s, overview, statusColumns, section{"unconsumed_queues", overview.list("health.unconsumed"), unconsumedColumns},
		section{"traffic", traffic, trafficColumns}, section{"nodes", nodes, nodeColumns}, section{"listeners", overview.list("listeners"), listenerColumns})
	if err == nil && health["status"] != "ok" {
		return exit.Unhealthy.Errorf("%s", overview.text("health.reason"))
	}
	return err
}
