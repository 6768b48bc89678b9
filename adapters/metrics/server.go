// Package metrics serves Prometheus's metrics and, if asked to, Go's profiles.
package metrics

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core/access"
)

// Exposure is how much a request may see.
type Exposure string

// The exposures, from least to most.
const (
	None   Exposure = "none"
	Totals Exposure = "totals"
	Queues Exposure = "queues"
)

// Options are the operator's.
type Options struct {
	// Anonymous is what the metrics listener shows without credentials. Unless it is None, a
	// program on this machine needs none on any listener.
	Anonymous Exposure
	Profiles  bool
}

// Syncs records how long commits take. The store needs it before there is a broker.
type Syncs struct{ histogram prometheus.Histogram }

// NewSyncs returns an empty record.
func NewSyncs() Syncs {
	return Syncs{prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "warren_sync_seconds", Help: "Time taken to write a commit and sync it", Buckets: prometheus.ExponentialBuckets(0.000125, 2, 16),
	})}
}

// Observe adds a commit.
func (s Syncs) Observe(took time.Duration) { s.histogram.Observe(took.Seconds()) }

// Server answers for the paths that Serves accepts.
type Server struct {
	env *transport.Env
	Options
	totals, withQueues, perObject http.Handler
}

// New returns a server that needs no stopping.
func New(env *transport.Env, syncs Syncs, options Options) *Server {
	expose := func(v view) http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(&collector{env, v}, syncs.histogram, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
			ErrorLog: slog.NewLogLogger(env.Log.Handler(), slog.LevelWarn), ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: maxScrapes,
		})
	}
	return &Server{env, options, expose(totalsOnly), expose(withDeepestQueues), expose(perObject)}
}

// maxScrapes bounds the memory that scrapes of one kind can take together.
const maxScrapes = 8

const (
	metricsPath   = "/metrics"
	perObjectPath = metricsPath + "/per-object"
)

// Serves reports whether a path is the server's.
func (s *Server) Serves(path string) bool {
	return path == metricsPath || path == perObjectPath || s.Profiles && strings.HasPrefix(path, profilesPath)
}

// OwnListener is the handler of the listener that serves nothing else.
func (s *Server) OwnListener(w http.ResponseWriter, r *http.Request) {
	if !s.Serves(r.URL.Path) {
		http.Error(w, "this port serves "+metricsPath+" and "+perObjectPath, http.StatusNotFound)
		return
	}
	s.serve(w, r, s.Anonymous)
}

// ServeHTTP is for the HTTP listener, which may face the world and so shows strangers nothing.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.serve(w, r, None) }

func (s *Server) serve(w http.ResponseWriter, r *http.Request, anonymous Exposure) {
	handler, tags := s.withQueues, []string{access.Administrator, access.Monitoring}
	public := anonymous == Queues
	switch path := r.URL.Path; {
	case path == perObjectPath:
		handler = s.perObject
	case path != metricsPath:
		handler, tags, public = http.HandlerFunc(serveProfile), tags[:1], false
	}
	hasCredentials := r.Header["Authorization"] != nil
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "this can only be read", http.StatusMethodNotAllowed)
	case !hasCredentials && (public || s.Anonymous != None && s.env.IsLocal(r)):
		handler.ServeHTTP(w, r)
	case !hasCredentials && anonymous == Totals && r.URL.Path == metricsPath:
		s.totals.ServeHTTP(w, r)
	case s.admits(w, r, tags):
		handler.ServeHTTP(w, r)
	}
}

// admits answers a request that it refuses.
func (s *Server) admits(w http.ResponseWriter, r *http.Request, tags []string) bool {
	user, err := s.env.Authenticate(w, r, "")
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusUnauthorized)
	case !user.HasTag(tags...):
		http.Error(w, "this needs a user with the tag "+strings.Join(tags, " or "), http.StatusForbidden)
	default:
		return true
	}
	return false
}
