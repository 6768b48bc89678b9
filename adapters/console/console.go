// Package console serves the web console: the files of web/, as they are. All that it knows of
// the broker it gets from the management API.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed web
var web embed.FS

// prefix is that of every path but the page's own.
const prefix = "/console/"

// policy allows the console's own files and API, and no way to turn text into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// types does not depend on the machine's table, where a wrong entry would keep modules from loading.
var types = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// Serves reports whether a path is the console's.
func Serves(path string) bool { return path == "/" || strings.HasPrefix(path, prefix) }

// Serve answers a request for such a path.
func Serve(w http.ResponseWriter, r *http.Request) {
	name := "web/index.html"
	if r.URL.Path != "/" {
		name = "web/" + strings.TrimPrefix(r.URL.Path, prefix)
	}
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	switch content, err := fs.ReadFile(web, name); {
	case err != nil:
		http.NotFound(w, r)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the console's files can only be read", http.StatusMethodNotAllowed)
	default:
		// The browser asks each time, so it never mixes the files of two versions.
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
		header.Set("Content-Type", types[path.Ext(name)])
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
