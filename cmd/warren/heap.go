package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by the larger of these between collections. Go's default of
// doubling suits a broker at neither end: with few queues it collects a hundred
// times a second, and with many it wastes as much as it uses.
const (
	minHeapHeadroom     = 32 << 20
	heapHeadroomPercent = 50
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
