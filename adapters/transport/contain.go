package transport

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"runtime/debug"

	"github.com/warrenmq/warren/core"
)

var errInternal = errors.New("the broker has met a fault of its own on this connection")

// inCore starts the line of a stack trace for any function of the core.
var inCore = []byte("\n" + reflect.TypeFor[core.Client]().PkgPath() + ".")

// contain keeps a panic to its connection. One that has come through the core goes on:
// locks may be held and shared state half changed, so only a restart is safe.
func (c *Conn) contain(work func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			if bytes.Contains(debug.Stack(), inCore) {
				panic(fault)
			}
			err = c.report(fault)
		}
	}()
	return work()
}

// failOnCorePanic does for a request what contain does. Any other panic is net/http's to contain.
func failOnCorePanic(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if fault := recover(); fault != nil {
				if stack := debug.Stack(); bytes.Contains(stack, inCore) {
					go func() { panic(fmt.Sprintf("%v\n\n%s", fault, stack)) }()
				}
				panic(fault)
			}
		}()
		next.ServeHTTP(w, r)
	})
}

// encode stops a panic before it reaches the core, and whoever else's connection is delivering.
func (s *sink) encode(out *Output, d core.Delivery) (answer core.Answer) {
	size, borrowed, borrowedBytes := len(out.Bytes), len(out.borrowed), out.borrowedBytes
	defer func() {
		if fault := recover(); fault != nil {
			out.Bytes, out.borrowed, out.borrowedBytes, answer = out.Bytes[:size], out.borrowed[:borrowed], borrowedBytes, core.Declined
			go s.conn.Interrupt(s.conn.report(fault)) // the connection is locked
		}
	}()
	return s.Encode(out, d)
}

func (c *Conn) report(fault any) error {
	c.Log().Error("panic in a connection", "fault", fault, "stack", string(debug.Stack()))
	return errInternal
}
