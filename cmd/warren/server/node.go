package server

import (
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/configs"
)

// describeNode follows listen.
func (s *Server) describeNode(settings *configs.Settings, started time.Time) *transport.Node {
	node := &transport.Node{
		Name: transport.NodeName(), Started: started, DataDir: settings.DataDir, Expiries: s.certificates.expiries,
		MemoryLimit: int64(memoryLimit(settings)), DiskFreeLimit: int64(settings.DiskFreeLimit),
	}
	for _, e := range s.endpoints {
		protocol, _, _ := strings.Cut(e.name, "=")
		for _, l := range e.listeners {
			address := l.Addr().(*net.TCPAddr).AddrPort()
			node.Listeners = append(node.Listeners, transport.Listener{
				Protocol: strings.TrimSuffix(protocol, "-tls"), Address: netip.AddrPortFrom(address.Addr().Unmap(), address.Port()), TLS: e.secure,
			})
		}
	}
	return node
}
