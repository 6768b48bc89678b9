package bench

import (
	"context"
	"sync"
	"time"
)

const memoryInterval = 20 * time.Millisecond

// spending is what a timed part of a run has taken. Only the time is known of a broker elsewhere.
type spending struct {
	elapsed, cpu    time.Duration
	written, memory uint64
}

type stopwatch struct {
	process *process
	before  spending

	mu   sync.Mutex
	peak uint64
}

// start returns the time of starting.
func (w *stopwatch) start() time.Duration {
	w.before.cpu, w.before.written = w.process.used()
	w.before.elapsed = sinceStart()
	return w.before.elapsed
}

func (w *stopwatch) stop() spending {
	elapsed := sinceStart() - w.before.elapsed
	cpu, written := w.process.used()
	return spending{elapsed, max(0, cpu-w.before.cpu), max(written, w.before.written) - w.before.written, w.peakMemory()}
}

func (w *stopwatch) peakMemory() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.peak = max(w.peak, w.process.memory())
	return w.peak
}

func (w *stopwatch) sampleMemory(ctx context.Context) {
	for w.process != nil && sleep(ctx, memoryInterval) == nil {
		w.peakMemory()
	}
}
