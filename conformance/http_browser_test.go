package conformance

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// guestCases are for a broker whose CORS origins are https://listed.example and *.
var guestCases = []struct {
	header, value string
	admitted      bool
}{
	{"Origin", "http://localhost:3000", true},
	{"Origin", "http://127.0.0.1:8080", true},
	{"Origin", "http://[::1]:8080", true},
	{"Origin", "https://listed.example", true},
	{"Host", "localhost", true},
	{"Origin", "https://foreign.example", false},
	{"Origin", "http://listed.example", false},
	{"Origin", "https://listed.example.foreign.example", false},
	{"Origin", "http://localhost.foreign.example", false},
	{"Origin", "null", false},
	{"Forwarded", "for=192.0.2.1", false},
	{"X-Forwarded-For", "192.0.2.1", false},
	{"X-Forwarded-For", "127.0.0.1", false},
	{"Host", "rebound.invalid", false},
}

func TestHTTPGivesGuestOnlyToLocalAndListedPages(t *testing.T) {
	n := ownBroker(t, "--http-cors-origins", "https://listed.example,*")
	c, page := n.http(), n.http()
	page.login = ""
	queue, events := c.boundQueue(), "/events/a?access_token="+c.token()
	var want []string
	for _, tc := range guestCases {
		t.Log(tc.header, tc.value)
		if reply := c.call(http.MethodPost, "/queues/"+queue+"/messages", tc.value, tc.header, tc.value); tc.admitted {
			c.expectCount(reply, "routed", 1)
			want = append(want, tc.value)
		} else {
			c.expectError(reply, http.StatusUnauthorized)
			c.expectError(page.call(http.MethodGet, events, "", tc.header, tc.value), http.StatusUnauthorized)
		}
	}
	c.expect(queue, "max=100", want...)
}

// preflight asks as a browser does, without a login.
func (b *broker) preflight(origin, method, headers string) httpReply {
	b.t.Helper()
	c := b.http()
	c.login = ""
	return c.call(http.MethodOptions, "/queues/q", "", "Origin", origin, "Access-Control-Request-Method", method, "Access-Control-Request-Headers", headers)
}

// expectForeign checks that a page can neither publish nor get leave to.
func expectForeign(b *broker, origin string) {
	b.t.Helper()
	c, queue := b.http(), unique()
	reply := c.call(http.MethodPost, "/queues/"+queue+"/messages", "m", "Origin", origin)
	c.expectError(reply, http.StatusForbidden, origin)
	c.expectHeaders(reply, "Access-Control-Allow-Origin", "")
	c.expectHeaders(b.preflight(origin, http.MethodPut, "authorization"), "Access-Control-Allow-Origin", "")
	equal(b.t, "the queue exists", b.amqp().hasQueue(queue), false)
}

func TestHTTPServesOnlyItsOwnOriginByDefault(t *testing.T) {
	b := sharedBroker(t)
	for _, origin := range []string{"https://foreign.example", "http://localhost:3000", "null"} {
		expectForeign(b, origin)
	}
	c := b.http()
	c.expectCount(c.call(http.MethodPost, "/topics/"+unique(), "m", "Origin", "http://"+b.addresses["http"]), "routed", 0)
}

func TestHTTPListedOriginMayUseTheWholeAPI(t *testing.T) {
	const origin = "https://app.example"
	n := ownBroker(t, "--http-cors-origins", "http://first.example:8080,"+origin)
	expectForeign(&n.broker, origin+":8443")
	c, headers := n.http(), []string{"authorization", "content-type", "idempotency-key", "last-event-id", "warren-header-any"}
	for _, method := range []string{http.MethodPut, http.MethodDelete} {
		reply := n.preflight(origin, method, strings.Join(headers, ","))
		equal(t, "class of the status", reply.status/100, 2)
		c.expectHeaders(reply, "Access-Control-Allow-Origin", origin)
		expectMention(t, reply.header.Get("Access-Control-Allow-Methods"), method)
		expectMention(t, reply.header.Get("Access-Control-Allow-Headers"), headers...)
	}

	// A page must be able to read errors too.
	for login, status := range map[string]int{"guest:guest": http.StatusNotFound, "guest:wrong": http.StatusUnauthorized} {
		c.login = login
		reply := c.call(http.MethodGet, "/queues/missing", "", "Origin", origin)
		c.expectError(reply, status)
		c.expectHeaders(reply, "Access-Control-Allow-Origin", origin)
		expectMention(t, strings.Join(reply.header.Values("Vary"), ","), "Origin")
		if exposed := reply.header.Get("Access-Control-Expose-Headers"); exposed != "*" {
			expectMention(t, exposed, "Idempotent-Replayed", "Retry-After", "Warren-Correlation-Id", "Warren-Headers")
		}
	}
}

func TestHTTPAnyOriginIsNotEnoughForGuest(t *testing.T) {
	const origin = "https://any.example"
	n := ownBroker(t, "--http-cors-origins", "*")
	c := n.http()
	reply := c.call(http.MethodPost, "/topics/a", "m", "Origin", origin)
	c.expectError(reply, http.StatusUnauthorized)
	for _, reply := range []httpReply{reply, n.preflight(origin, http.MethodPut, "authorization")} {
		if allowed := reply.header.Get("Access-Control-Allow-Origin"); allowed != "*" {
			equal(t, "allowed origin", allowed, origin)
		}
	}
}

func (c *httpClient) token() string {
	c.t.Helper()
	var grant struct {
		Token     string
		ExpiresIn int `json:"expires_in"`
	}
	c.decode(c.post("/tokens", "", ""), http.StatusOK, &grant)
	equal(c.t, "expires_in", grant.ExpiresIn, 86400)
	return url.QueryEscape(grant.Token)
}

func TestHTTPTokenOpensEventStreamsAndNothingElse(t *testing.T) {
	b, topic := sharedBroker(t), unique()
	c, page := b.http(), b.http()
	page.login = ""
	token, queue := c.token(), c.boundQueue(topic)
	stream := page.events(topic + "?access_token=" + token)
	for _, call := range everyCall(queue, topic) {
		if method, path, _ := strings.Cut(call, " "); !strings.HasPrefix(path, "/events/") {
			page.expectError(page.call(method, path+"?access_token="+token, ""), http.StatusUnauthorized)
		}
	}
	for _, forged := range []string{"", "x", token[:len(token)/2], token[1:], "x" + token, token + "AAAA"} {
		page.expectError(page.call(http.MethodGet, "/events/"+topic+"?access_token="+forged, ""), http.StatusUnauthorized)
	}
	c.publish("/topics/"+topic, marker)
	stream.expect(marker)
	c.expect(queue, "max=10", marker)
}
