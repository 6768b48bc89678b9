package transport

import (
	"github.com/warrenmq/warren/core"
)

// Answers gathers encoded acknowledgements, to be sent once what they
// acknowledge is safe.
type Answers []byte

// SendWhenSafe empties a, and sends what it held once all that the client has
// done so far is safe.
func (a *Answers) SendWhenSafe(client *core.Client, conn *Conn) {
	if len(*a) == 0 {
		return
	}
	answers := *a
	*a = nil
	client.WhenSafe(func() {
		conn.Write(func(dst []byte) []byte { return append(dst, answers...) })
	})
}
