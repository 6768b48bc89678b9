package conformance

import (
	"net/http"
	"strings"
	"testing"
)

func TestConsoleFilesComeWithTheirPolicy(t *testing.T) {
	warrenOnly(t)
	web := sharedBroker(t).as("", "").httpUnder("", "")
	for path, kind := range map[string]string{"/": "text/html", "/console/main.js": "text/javascript", "/console/styles/theme.css": "text/css"} {
		reply := web.call(http.MethodGet, path, "")
		web.expectStatus(reply, http.StatusOK)
		web.expectHeaders(reply, "Content-Type", kind+"; charset=utf-8", "X-Content-Type-Options", "nosniff", "Cache-Control", "no-cache")
		policy := reply.header.Get("Content-Security-Policy")
		for _, rule := range []string{"default-src 'none';", "script-src 'self';", "style-src 'self';", "frame-ancestors 'none';", "trusted-types 'none'"} {
			equal(t, rule+" in "+policy, strings.Contains(policy, rule), true)
		}
		web.expectStatus(web.call(http.MethodGet, path, "", "If-None-Match", reply.header.Get("ETag")), http.StatusNotModified)
		web.expectStatus(web.call(http.MethodPost, path, ""), http.StatusMethodNotAllowed)
	}
	for _, path := range []string{"/console/", "/console/lib", "/console/missing.js", "/console/../console.go", "/console/%2e%2e/tsconfig.json"} {
		web.expectStatus(web.call(http.MethodGet, path, ""), http.StatusNotFound)
	}
}
