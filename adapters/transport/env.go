package transport

import (
	"fmt"
	"log/slog"

	"github.com/warrenmq/warren/core"
)

// Families are the names under which traffic is counted.
var Families = []string{"amqp", "mqtt", "stomp", "http"}

// Env is what an adapter is given.
type Env struct {
	Broker *core.Broker
	Node   *Node
	Log    *slog.Logger
	// Protocol is one of Families.
	Protocol string
	// MaxMessageSize limits a message's body.
	MaxMessageSize int
	// Version is Warren's own.
	Version string
	// Origins are those of the web pages that may use the HTTP API. "*" stands for all.
	Origins []string
}

// CheckSize refuses a body that is too large.
func (e *Env) CheckSize(size uint64) error {
	if size > uint64(e.MaxMessageSize) {
		return &core.Error{
			Reason: core.Conflict,
			Text:   fmt.Sprintf("message size %d is larger than configured max size %d", size, e.MaxMessageSize),
		}
	}
	return nil
}
