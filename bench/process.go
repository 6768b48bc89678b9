package bench

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// tcpListen is the state of a listening socket in /proc/net/tcp.
const tcpListen = 0x0A

// process is a broker on this machine. A nil one, or one that has gone, has used nothing.
type process struct{ proc procfs.Proc }

// findProcess returns the one that listens on a loopback port, if /proc shows it.
func findProcess(ctx context.Context, host string, port int) *process {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // Dialling reports this.
	fs, err := procfs.NewDefaultFS()
	if err != nil || !slices.ContainsFunc(addresses, netip.Addr.IsLoopback) {
		return nil
	}
	four, _ := fs.NetTCP() //nolint:staticcheck // Netlink is faster, which does not matter once a run.
	six, _ := fs.NetTCP6() //nolint:staticcheck // As above.
	var listeners []string
	for _, socket := range slices.Concat(four, six) {
		if socket.St == tcpListen && socket.LocalPort == uint64(port) {
			listeners = append(listeners, fmt.Sprintf("socket:[%d]", socket.Inode))
		}
	}
	procs, _ := fs.AllProcs()
	for _, proc := range procs {
		files, _ := proc.FileDescriptorTargets() // Other users' are hidden.
		if slices.ContainsFunc(files, func(file string) bool { return slices.Contains(listeners, file) }) {
			return &process{proc}
		}
	}
	return nil
}

// used returns its processor time and the bytes that it has sent to disk so far.
func (p *process) used() (cpu time.Duration, written uint64) {
	if p == nil {
		return 0, 0
	}
	stat, _ := p.proc.Stat()
	io, _ := p.proc.IO()
	return time.Duration(stat.CPUTime() * float64(time.Second)), io.WriteBytes
}

// memory returns its anonymous resident bytes.
func (p *process) memory() uint64 {
	if p == nil {
		return 0
	}
	status, _ := p.proc.NewStatus()
	return status.RssAnon
}
