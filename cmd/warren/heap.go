package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// minHeapHeadroom keeps a broker with few queues from collecting a hundred times a second.
const minHeapHeadroom = 32 << 20

// paceCollector runs after every collection, unless GOGC is set. It lets the heap double only where
// that pays: the collector's work is in pointers, and messages and buffers hold none.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"},
	}
	metrics.Read(samples)
	live, pointers, roots := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()+samples[3].Value.Uint64()
	headroom := max(minHeapHeadroom, min(2*pointers, live)+roots, live/4)
	// The percentage is of the heap and the roots, and Go never aims below this times it.
	const smallestHeap = 4 << 20
	debug.SetGCPercent(int(100 * headroom / max(live+roots, smallestHeap)))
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
