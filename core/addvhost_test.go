package core

import (
	"testing"
	"testing/synctest"
)

func TestAddingAnUnsyncedVHostAgainWaitsForIt(t *testing.T) {
	held(t, func(r *rig, _ *Queue) {
		add := func() error { return r.broker.AddVHost("other") }
		go func() { _ = add() }()
		synctest.Wait()
		r.expectOneCommit(add)
	})
}
