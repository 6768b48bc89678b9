package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The heap may grow by the larger of these between collections. With Go's default of
// doubling alone, a broker with few queues collects a hundred times a second.
const (
	minHeapHeadroom     = 32 << 20
	heapHeadroomPercent = 100
)

// paceCollector applies that rule after every collection, unless GOGC is set.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	// The collector's target is a percentage of all three.
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	var scanned uint64
	for _, sample := range samples {
		scanned += sample.Value.Uint64()
	}
	// Go never aims at a heap below this, times the percentage.
	const smallestHeap = 4 << 20
	debug.SetGCPercent(max(heapHeadroomPercent, int(100*minHeapHeadroom/max(scanned, smallestHeap))))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

// A second in which under quietBytes are allocated is quiet.
const quietBytes = 1 << 20

// releaseWhenQuiet gives the heap's headroom back to the system once a burst of work is over, which
// Go would take minutes to do. A burst is large enough to have paid for the collection.
func releaseWhenQuiet(ctx context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var allocated, atRelease uint64
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(samples)
		before, burst := allocated, max(minHeapHeadroom, samples[1].Value.Uint64())/2
		if allocated = samples[0].Value.Uint64(); allocated-before < quietBytes && allocated-atRelease > burst {
			debug.FreeOSMemory()
			atRelease = allocated
		}
	}
}
