package management

import (
	"net/http"

	"github.com/warrenmq/warren/core"
)

var healthRoutes = []route{{get, "health/checks/alarms", managers, checkAlarms}}

type healthJSON struct {
	Status     string         `json:"status"`
	Reason     string         `json:"reason,omitempty"`
	Warning    string         `json:"warning,omitempty"`
	Unconsumed []core.Backlog `json:"unconsumed,omitempty"`
}

func checkAlarms(c *call) error {
	status, health := http.StatusOK, healthJSON{Status: "ok"}
	if alarm := c.broker.Alarm(); alarm != nil {
		status, health = http.StatusServiceUnavailable, healthJSON{Status: "failed", Reason: "publishers are blocked: " + alarm.Reason}
	}
	if w := c.broker.Warning(); w != nil {
		health.Warning = w.Reason
		for _, q := range w.Unconsumed {
			if c.sees(q.VHost) {
				health.Unconsumed = append(health.Unconsumed, q)
			}
		}
	}
	return c.JSON(status, health)
}
