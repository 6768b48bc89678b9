package management

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

// panel is a set of numbers that are sampled together.
type panel struct {
	// span starts the names of the query's parameters that ask for its samples.
	span  string
	names []string
}

// reading is a panel's present values for a subject, which is any comparable value.
type reading struct {
	panel   *panel
	subject any
	values  []int64
}

type seriesID struct {
	panel   *panel
	subject any
}

// sources take the readings of all but queues and clients. The history of a subject ends when they leave it out.
func sources() []func(*API, func(reading)) {
	return []func(*API, func(reading)){readVHosts, readExchanges, readNode}
}

// history has the samples from which rates and charts are made. A subject whose numbers have always
// been zero has none.
type history struct {
	mu sync.RWMutex
	// first and last are the times at which samples were taken.
	first, last int64
	// ofSources is made anew at each sample. Queues and clients are too many for that, and are in lasting.
	ofSources, lasting map[seriesID]*series

	// Only sample uses these. depths has the sum for each vhost.
	depths  map[*core.VHost][]int64
	clients map[*transport.Connection]sampledClient
}

// keepHistory takes the first sample before it returns, and the others until it is stopped.
func (a *API) keepHistory() (stop func()) {
	h := &a.history
	h.lasting, h.depths, h.first = map[seriesID]*series{}, map[*core.VHost][]int64{}, sampleTime(time.Now())
	h.clients = map[*transport.Connection]sampledClient{}
	a.sample(h.first)
	ctx, cancel := context.WithCancel(context.Background())
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Until(time.Unix(sampleTime(time.Now())+sampleInterval, 0))):
				a.sample(sampleTime(time.Now()))
			}
		}
	})
	return func() {
		cancel()
		sampling.Wait()
	}
}

func sampleTime(t time.Time) int64 { return t.Unix() / sampleInterval * sampleInterval }

func (a *API) sample(at int64) {
	h := &a.history
	h.sampleQueues(a.env.Broker, at)
	h.sampleClients(a.env.Broker, at)
	var readings []reading
	for _, read := range sources() {
		read(a, func(r reading) {
			if !isZero(r.values) || h.ofSources[seriesID{r.panel, r.subject}] != nil {
				readings = append(readings, r)
			}
		})
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	previous := h.ofSources
	h.ofSources, h.last = make(map[seriesID]*series, len(readings)), at
	for _, r := range readings {
		id := seriesID{r.panel, r.subject}
		h.ofSources[id] = previous[id]
		record(h.ofSources, r, at)
	}
}

// sampleQueues looks only at those that have changed.
func (h *history) sampleQueues(broker *core.Broker, at int64) {
	broker.TakeStirred(func(q *core.Queue, load core.QueueLoad, deleted bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		depth, id := readDepth(q, load), seriesID{depthPanel, q}
		if h.depths[q.VHost()] == nil {
			h.depths[q.VHost()] = make([]int64, len(depth.values))
		}
		for i, value := range depth.values {
			if h.depths[q.VHost()][i] += value; h.lasting[id] != nil {
				h.depths[q.VHost()][i] -= h.lasting[id].latest[1+i]
			}
		}
		for _, r := range []reading{depth, readTraffic(queuePanel, q, load.Traffic)} {
			if deleted {
				delete(h.lasting, seriesID{r.panel, q})
			} else {
				record(h.lasting, r, at)
			}
		}
	})
	for v := range h.depths {
		if v.Deleted() {
			delete(h.depths, v)
		}
	}
}

func isZero(values []int64) bool {
	return !slices.ContainsFunc(values, func(value int64) bool { return value != 0 })
}

func record(all map[seriesID]*series, r reading, at int64) {
	id := seriesID{r.panel, r.subject}
	if all[id] == nil {
		if isZero(r.values) {
			return
		}
		all[id] = new(series)
	}
	all[id].add(at, r.values)
}

// lookUp returns the sums of the readings at each time, which must be newest first. What is
// later than the last sample is the present, and what is earlier than the first is as that.
func (h *history) lookUp(readings []reading, present []int64, times ...int64) []point {
	h.mu.RLock()
	defer h.mu.RUnlock()
	points, sampled := make([]point, len(times)), 0
	for i, at := range times {
		points[i] = make(point, 1+len(present))
		if points[i][0] = max(at, h.first); at > h.last {
			copy(points[i][1:], present)
			sampled = i + 1
		}
	}
	for _, r := range readings {
		id := seriesID{r.panel, r.subject}
		if s := cmp.Or(h.lasting[id], h.ofSources[id]); s != nil {
			s.addTo(points[sampled:])
		}
	}
	return points
}

// rateStart returns when the time began that rates are of: a whole interval before the last sample.
func (h *history) rateStart() int64 {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return max(h.last-sampleInterval, h.first)
}
