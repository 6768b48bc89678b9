package transport

import (
	"github.com/warrenmq/warren/core"
)

// Confirms says how many of a meter's messages some frames confirm.
type Confirms struct {
	Meter *core.Meter
	Count int
}

// SendWhenSafe sends frames, if there are any, once all that the client has done
// so far is safe.
func SendWhenSafe(client *core.Client, conn *Conn, frames []byte, confirms ...Confirms) {
	if len(frames) > 0 {
		client.WhenSafe(func() {
			for _, c := range confirms {
				c.Meter.Add(core.Confirmed, c.Count)
			}
			conn.Write(func(dst []byte) []byte { return append(dst, frames...) })
		})
	}
}
