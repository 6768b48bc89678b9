package management

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/labstack/echo/v5"
)

// linesType is that of an answer with a JSON value on each line.
const linesType = "application/x-ndjson"

// lineTimeout is how long a client may take to read what one sendLines writes.
const lineTimeout = 30 * time.Second

// allowForever lifts the server's limits on how long a request may take.
func (c *call) allowForever() {
	controller := http.NewResponseController(c.Response().Unwrap())
	_ = cmp.Or(controller.SetReadDeadline(time.Time{}), controller.SetWriteDeadline(time.Time{})) // they fail only on a closed socket
}

// sendLines begins the answer, if need be. With no value it sends an empty line.
func (c *call) sendLines(values ...any) (err error) {
	w := c.Response()
	w.Header().Set(echo.HeaderContentType, linesType)
	controller := http.NewResponseController(w.Unwrap())
	_ = controller.SetWriteDeadline(time.Now().Add(lineTimeout)) // if the socket is closed, writing says so
	if len(values) == 0 {
		_, err = w.Write([]byte("\n"))
	}
	for i, encoder := 0, json.NewEncoder(w); i < len(values) && err == nil; i++ {
		err = encoder.Encode(values[i])
	}
	return cmp.Or(err, controller.Flush())
}
