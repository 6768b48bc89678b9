package transport

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"

	"github.com/warrenmq/warren/core"
)

// Env is what an adapter is given.
type Env struct {
	Broker *core.Broker
	Log    *slog.Logger
	// Protocol is the name under which its clients' traffic is counted.
	Protocol string
	// MaxMessageSize limits a message's body.
	MaxMessageSize int
	// Version is Warren's own.
	Version string
	// Origins are those of the web pages that may use the HTTP API. "*" stands for all.
	Origins []string
}

// NodeName has RabbitMQ's form.
var NodeName = sync.OnceValue(func() string {
	host, _ := os.Hostname() // without one there is still a name
	host, _, _ = strings.Cut(host, ".")
	return "warren@" + cmp.Or(host, "localhost")
})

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
