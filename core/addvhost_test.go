package core

import (
	"testing"
	"testing/synctest"
)

func TestAddingAnUnsyncedVHostAgainWaitsForIt(t *testing.T) {
	held(t, func(r *rig, _ *Queue) {
		add := func() error { _, err := r.broker.AddVHost("other"); return err }
		go func() { _ = add() }()
		synctest.Wait()
		r.expectOneCommit(add)
	})
}
