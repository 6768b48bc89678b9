package metrics

import (
	"cmp"
	"fmt"
	"net/http"
	"runtime/pprof"
	"strconv"
	"strings"
	"time"

	"github.com/warrenmq/warren/adapters/transport"
)

const profilesPath = "/debug/pprof/"

// serveProfile does without net/http/pprof, which shows the command line with its secrets,
// and whose import would put profiles on the default mux of any program that embeds Warren.
func serveProfile(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	name := strings.TrimPrefix(r.URL.Path, profilesPath)
	if name == "profile" {
		serveCPUProfile(w, r)
	} else if profile := pprof.Lookup(name); profile != nil {
		debug, _ := strconv.Atoi(r.FormValue("debug")) // anything else asks for the binary form
		_ = profile.WriteTo(w, debug)                  // the client has gone
	} else {
		http.Error(w, "the profiles are profile (CPU), heap, allocs, goroutine and threadcreate", http.StatusNotFound)
	}
}

func serveCPUProfile(w http.ResponseWriter, r *http.Request) {
	longest := int(transport.MaxTransfer.Seconds()) / 2
	seconds, err := strconv.Atoi(cmp.Or(r.FormValue("seconds"), "30"))
	if err != nil || seconds < 1 || seconds > longest {
		http.Error(w, fmt.Sprintf("seconds must be from 1 to %d", longest), http.StatusBadRequest)
		return
	}
	if err := pprof.StartCPUProfile(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer pprof.StopCPUProfile()
	select {
	case <-time.After(time.Duration(seconds) * time.Second):
	case <-r.Context().Done():
	}
}
