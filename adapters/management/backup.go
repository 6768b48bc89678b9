package management

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/labstack/echo/v5"
)

// A backup keeps disk space from being freed, so its reader must take each chunk within the timeout.
const (
	backupChunk   = 1 << 20
	backupTimeout = time.Minute
)

var backupRoutes = []route{{get, "backup", administrators, sendBackup}}

// Backup writes an image of all that the broker has stored.
type Backup func(io.Writer) error

func sendBackup(c *call) error {
	c.allowForever()
	began, w := time.Now(), c.Response()
	w.Header().Set(echo.HeaderContentType, echo.MIMEOctetStream)
	c.offerAsFile("warren-" + began.UTC().Format("20060102-150405") + ".backup")
	controller := http.NewResponseController(w.Unwrap())
	err := c.api.Backup(pacedWriter{w, controller, c.Request().Context()})
	log := c.api.env.Log.With("user", c.user.Name(), "bytes", w.Size, "took", time.Since(began).Round(time.Millisecond).String())
	if err = cmp.Or(err, controller.Flush()); err != nil {
		log.Warn("a backup did not finish", "error", err)
		// Only a broken answer tells a client such as curl that it is not whole.
		panic(http.ErrAbortHandler)
	}
	log.Info("sent a backup")
	return nil
}

// offerAsFile is for an answer with secrets, which no cache may keep.
func (c *call) offerAsFile(name string) {
	header := c.Response().Header()
	header.Set(echo.HeaderCacheControl, "no-store")
	header.Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

type pacedWriter struct {
	to         io.Writer
	controller *http.ResponseController
	request    context.Context
}

func (w pacedWriter) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, backupChunk) {
		if w.request.Err() != nil {
			return written, errors.New("the client has gone, or the broker is stopping")
		}
		_ = w.controller.SetWriteDeadline(time.Now().Add(backupTimeout)) // if the socket is closed, writing says so
		n, err := w.to.Write(chunk)
		if written += n; errors.Is(err, os.ErrDeadlineExceeded) {
			return written, fmt.Errorf("the client took more than %v to read %d bytes", backupTimeout, len(chunk))
		} else if err != nil {
			return written, err
		}
	}
	return written, nil
}
