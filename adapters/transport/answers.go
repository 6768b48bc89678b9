package transport

import (
	"github.com/warrenmq/warren/core"
)

// SendWhenSafe sends frames, if there are any, once all that the client has done
// so far is safe.
func SendWhenSafe(client *core.Client, conn *Conn, frames []byte) {
	if len(frames) > 0 {
		client.WhenSafe(func() {
			conn.Write(func(dst []byte) []byte { return append(dst, frames...) })
		})
	}
}
