package transport

import (
	"github.com/warrenmq/warren/core"
)

// Answers gathers encoded acknowledgements, to be sent once what they
// acknowledge is safe.
type Answers []byte

// Ref is what to publish a message under whose answer will be appended next.
func (a Answers) Ref() uint64 { return uint64(len(a)) + 1 }

// SendWhenSafe empties a, and sends what it held once all that the client has
// done so far is safe. If a queue refused a message, it stops short of that
// message's answer and returns core.ErrFull.
func (a *Answers) SendWhenSafe(client *core.Client, conn *Conn) (err error) {
	answers := *a
	*a = nil
	if refused := client.Refused(); len(refused) > 0 {
		answers, err = answers[:refused[0]-1], core.ErrFull
	}
	SendWhenSafe(client, conn, answers)
	return err
}

// SendWhenSafe sends frames, if there are any, once all that the client has done
// so far is safe.
func SendWhenSafe(client *core.Client, conn *Conn, frames []byte) {
	if len(frames) > 0 {
		client.WhenSafe(func() {
			conn.Write(func(dst []byte) []byte { return append(dst, frames...) })
		})
	}
}
