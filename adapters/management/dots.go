package management

import (
	"net/url"
	"strings"

	"github.com/labstack/echo/v5"
)

// unmaskDots lets the console use the names "." and "..", which a browser takes out of a path however
// they are escaped. It writes them after an @, which in any other name it escapes.
func unmaskDots(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c *echo.Context) error {
		if r := c.Request(); r.Header[sessionHeader] != nil {
			segments := strings.Split(r.URL.EscapedPath(), "/")
			for i, segment := range segments {
				if segment == "@." || segment == "@.." {
					segments[i] = segment[1:]
				}
			}
			r.URL.RawPath = strings.Join(segments, "/")
			r.URL.Path, _ = url.PathUnescape(r.URL.RawPath) // net/http has checked the escapes
		}
		return next(c)
	}
}
