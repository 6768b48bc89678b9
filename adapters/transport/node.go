package transport

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"os"
	"runtime/metrics"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/warrenmq/warren/core"
)

// CompatibleVersion is that of the RabbitMQ whose tools Warren serves.
const CompatibleVersion = "4.2.0"

// ClusterNameParameter is the global parameter that has the cluster's name, as JSON.
const ClusterNameParameter = "cluster_name"

// Node is the process, as the management API and the metrics show it.
type Node struct {
	// Name has RabbitMQ's form, with an @ before the host.
	Name      string
	Started   time.Time
	DataDir   string
	Listeners []Listener
	// The limits are the watermarks, in bytes.
	MemoryLimit, DiskFreeLimit int64
	// Expiries returns when the certificates that are now in use end.
	Expiries func() Expiries
}

// Listener is a socket that takes connections.
type Listener struct {
	// Protocol is "amqp", "mqtt", "stomp", "http", "web-mqtt", "web-stomp" or "metrics".
	Protocol string
	Address  netip.AddrPort
	TLS      bool
}

// Expiries are those of the broker's own chain, and of the authorities that it takes clients' certificates from.
type Expiries struct {
	ChainFile, AuthoritiesFile string
	Chain, Authorities         []time.Time
}

// NodeName has RabbitMQ's form.
var NodeName = sync.OnceValue(func() string {
	host, _ := os.Hostname() // without one there is still a name
	host, _, _ = strings.Cut(host, ".")
	return "warren@" + cmp.Or(host, "localhost")
})

// ClusterName is the node's, until an operator gives it another.
func (e *Env) ClusterName() (name string) {
	if json.Unmarshal([]byte(e.Broker.Parameters()[ClusterNameParameter]), &name) != nil {
		return e.Node.Name
	}
	return name
}

// The resources that can run low. An alarm's reason names them.
const (
	Disk   = "disk"
	Memory = "memory"
)

// IsLowOn reports whether an alarm, which may be nil, is for want of that resource.
func IsLowOn(alarm *core.Alarm, resource string) bool {
	return alarm != nil && strings.Contains(alarm.Reason, resource)
}

// MemoryUsed is what the memory watermark is compared with. It leaves out mapped files.
func MemoryUsed() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

// DiskFree returns the bytes that are left on a directory's file system.
func DiskFree(dir string) (int64, error) {
	var fs syscall.Statfs_t
	err := syscall.Statfs(dir, &fs)
	return int64(fs.Bavail * uint64(fs.Bsize)), err
}

// Descriptors returns how many files and sockets are open, and how many may be.
func Descriptors() (open, limit int64) {
	var allowed syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &allowed) // it fails only on a bad argument
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return int64(allowed.Cur), int64(allowed.Cur) // none was left to look with
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // those that it has read are the best count there is
	return int64(len(names) - 1), int64(allowed.Cur)
}
