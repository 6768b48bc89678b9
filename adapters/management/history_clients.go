package management

import (
	"slices"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

var bytesPanel = &panel{dataSpan, []string{"recv_oct", "send_oct"}}

func readBytes(conn *transport.Connection) reading {
	received, sent := conn.Traffic()
	return reading{bytesPanel, conn, []int64{int64(received), int64(sent)}}
}

// readMeters leaves out those that have counted nothing, as an idle client's have.
func readMeters(conn *transport.Connection) (readings []reading) {
	for _, meter := range conn.Meters() {
		if traffic := meter.Traffic(); traffic != (core.Traffic{}) {
			readings = append(readings, readTraffic(trafficPanel, meter, traffic))
		}
	}
	return readings
}

// sampledClient is what the last sample found of a connection.
type sampledClient struct {
	at, bytes int64
	// meters are those that have a series.
	meters []*core.Meter
}

// sampleClients passes over a connection that has moved no byte, as most devices have not.
func (h *history) sampleClients(broker *core.Broker, at int64) {
	for _, conn := range transport.Connections(broker) {
		received, sent := conn.Traffic()
		last := h.clients[conn]
		if bytes := int64(received + sent); bytes != last.bytes {
			last.bytes, last.meters = bytes, h.sampleClient(conn, last.meters, at)
		}
		last.at = at
		h.clients[conn] = last
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for conn, last := range h.clients {
		if last.at != at {
			delete(h.clients, conn)
			delete(h.lasting, seriesID{bytesPanel, conn})
			h.forgetMeters(last.meters, nil)
		}
	}
}

func (h *history) sampleClient(conn *transport.Connection, before []*core.Meter, at int64) (meters []*core.Meter) {
	readings := readMeters(conn)
	h.mu.Lock()
	defer h.mu.Unlock()
	record(h.lasting, readBytes(conn), at)
	for _, r := range readings {
		record(h.lasting, r, at)
		meters = append(meters, r.subject.(*core.Meter))
	}
	h.forgetMeters(before, meters)
	return meters
}

func (h *history) forgetMeters(meters, except []*core.Meter) {
	for _, meter := range meters {
		if !slices.Contains(except, meter) {
			delete(h.lasting, seriesID{trafficPanel, meter})
		}
	}
}
