package client

import "testing"

func TestPacketIDsMapBackToMessages(t *testing.T) {
	for _, oldest := range []uint64{0, 1, MQTTPacketIDs - 1, MQTTPacketIDs, 1 << 40} {
		for _, ahead := range []uint64{0, 1, 2, MQTTPacketIDs - 1} {
			id := packetID(oldest + ahead)
			if got := numberOf(id, oldest); id == 0 || got != oldest+ahead {
				t.Errorf("message %d has identifier %d, which maps to %d", oldest+ahead, id, got)
			}
		}
	}
}
