package operate

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/warrenmq/warren/cmd/warren/api"
)

// subscribe writes the server-sent events of a topic filter, which have no acknowledgements.
func (c *consumer) subscribe(filter string) error {
	s := *c.s
	ctx, cancel := context.WithCancelCause(s.Context)
	defer cancel(nil)
	s.Context = ctx
	var silence *time.Timer
	restart := func() {
		if c.wait > 0 {
			silence = time.AfterFunc(c.wait, func() { cancel(errEnough) })
		}
	}
	began := func() {
		restart()
		s.Note("following %q%s", filter, inVHost(&s))
	}
	var text bytes.Buffer
	return eachLine(&s, api.Request{Path: api.Path("v1", "events", filter), Query: vhostQuery(&s)}, began, func(line []byte) error {
		data, isData := bytes.CutPrefix(line, []byte("data: "))
		if !isData {
			return nil
		}
		if silence != nil {
			silence.Stop()
		}
		defer restart()
		var m received
		text.Reset()
		if err := errors.Join(api.Decode(data, &m), c.layout.write(&text, &m)); err != nil {
			return err
		}
		if _, err := text.WriteTo(s.Out); err != nil {
			return err
		}
		if c.taken++; c.wanted() == 0 {
			return errEnough
		}
		return nil
	})
}
