package journal

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// heldStore hands over the size of each batch, and so holds its commit until the test takes that.
type heldStore struct {
	Store
	sizes chan int
}

func (s heldStore) Commit(b *Batch) error {
	if len(b.Definitions) > 0 {
		s.sizes <- len(b.Definitions)
	}
	return nil
}

func TestOnlyACrowdIsWaitedForAndNotForLong(t *testing.T) {
	for name, c := range map[string]struct {
		before, returning, size int
		waits                   time.Duration
	}{
		"a few clients":             {before: minCrowd - 2, returning: 1},
		"a crowd that returns":      {before: 40, returning: 30},
		"a crowd that stays away":   {before: 40, returning: 1, waits: gatherTime},
		"a large batch in the wait": {before: 40, returning: 1, size: gatherBytes},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := heldStore{sizes: make(chan int)}
				j := Start(store)
				var clients sync.WaitGroup
				arrive := func(count, size int) {
					for range count {
						clients.Go(func() {
							w := j.Begin()
							w.Define("key", make([]byte, size))
							if err := j.AwaitSafe(w.End()); err != nil {
								t.Error(err)
							}
						})
						synctest.Wait()
					}
				}
				arrive(1, 0) // whose commit the others gather behind
				arrive(c.before, 0)
				<-store.sizes
				<-store.sizes
				clients.Wait()

				began := time.Now()
				arrive(c.returning, c.size)
				if size, waited := <-store.sizes, time.Since(began); size != c.returning || waited != c.waits {
					t.Errorf("%d were committed after %v, want %d after %v", size, waited, c.returning, c.waits)
				}
				clients.Wait()
				if err := j.Close(); err != nil {
					t.Error(err)
				}
			})
		})
	}
}
