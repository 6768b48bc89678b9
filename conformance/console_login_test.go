package conformance

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// consoleSession has the two secrets that a browser keeps of a login.
type consoleSession struct {
	api    *httpClient
	key    string
	cookie *http.Cookie
}

func (c caller) tryConsoleLogin(headers ...string) httpReply {
	return c.api().call(http.MethodPost, "/session", "", headers...)
}

func (c caller) consoleLogin(headers ...string) consoleSession {
	c.broker.t.Helper()
	s, reply := consoleSession{api: c.broker.as("", "").api()}, c.tryConsoleLogin(headers...)
	var answer struct{ Key string }
	s.api.decode(reply, http.StatusCreated, &answer)
	cookie, err := http.ParseSetCookie(reply.header.Get("Set-Cookie"))
	check(c.broker.t, err)
	s.key, s.cookie = answer.Key, cookie
	return s
}

func (s consoleSession) secrets() []string {
	return []string{"Warren-Session", s.key, "Cookie", s.cookie.Name + "=" + s.cookie.Value}
}

func (s consoleSession) call(method, path, body string, headers ...string) httpReply {
	return s.api.call(method, path, body, append(s.secrets(), headers...)...)
}

func (s consoleSession) expectOpen() {
	s.api.t.Helper()
	s.api.expectStatus(s.call(http.MethodGet, "/whoami", ""), http.StatusOK)
}

// expectEnded also checks that a browser would not ask for a password by itself.
func (s consoleSession) expectEnded(headers ...string) {
	s.api.t.Helper()
	reply := s.call(http.MethodGet, "/whoami", "", headers...)
	s.api.expectStatus(reply, http.StatusUnauthorized)
	s.api.expectHeaders(reply, "WWW-Authenticate", "")
}

func TestConsoleSessionNeedsBothSecretsAndEndsAtLogout(t *testing.T) {
	user := guestOfNewVHost(t).putUser(unique(), "management")
	s, other := user.consoleLogin(), user.consoleLogin()
	equal(t, "the cookie's attributes", []any{s.cookie.HttpOnly, s.cookie.SameSite, s.cookie.Secure, s.cookie.MaxAge},
		[]any{true, http.SameSiteStrictMode, false, 8 * 3600})
	reply := s.call(http.MethodGet, "/whoami", "")
	var who struct{ Name string }
	s.api.decode(reply, http.StatusOK, &who)
	equal(t, "the user", who.Name, user.user)
	s.api.expectHeaders(reply, "Cache-Control", "no-store")

	// The cookie alone is all that another page could make a browser send.
	s.api.expectStatus(s.api.call(http.MethodGet, "/whoami", "", s.secrets()[2:]...), http.StatusUnauthorized)
	consoleSession{s.api, s.key, &http.Cookie{Name: s.cookie.Name}}.expectEnded()
	consoleSession{s.api, s.key, other.cookie}.expectEnded()
	s.api.expectStatus(s.call(http.MethodGet, "/users", ""), http.StatusUnauthorized)
	s.api.expectStatus(s.call(http.MethodPost, "/session", ""), http.StatusUnauthorized)

	reply = s.call(http.MethodDelete, "/session", "")
	s.api.expectStatus(reply, http.StatusNoContent)
	equal(t, "the cookie is cleared", strings.Contains(reply.header.Get("Set-Cookie"), "Max-Age=0"), true)
	s.expectEnded()
	other.expectOpen()

	behindProxy := user.consoleLogin("Host", "broker.example", "Origin", "https://broker.example")
	equal(t, "Secure where the page came by TLS", behindProxy.cookie.Secure, true)
}

func TestConsoleLoginIsRefusedWithoutAPrompt(t *testing.T) {
	guest := guestOfNewVHost(t)
	for what, reply := range map[string]httpReply{
		"a wrong password":      guest.putUser(unique(), "management").withPassword("wrong").tryConsoleLogin(),
		"a user without a tag":  guest.putUser(unique(), "").tryConsoleLogin(),
		"no credentials":        guest.broker.as("", "").tryConsoleLogin(),
		"guest through a proxy": guest.tryConsoleLogin("X-Forwarded-For", "192.0.2.1"),
		"guest by another name": guest.tryConsoleLogin("Host", "rebound.example", "Origin", "http://rebound.example"),
	} {
		equal(t, what, []any{reply.status, reply.header.Get("WWW-Authenticate"), reply.header.Get("Set-Cookie")}, []any{http.StatusUnauthorized, "", ""})
	}
}

func TestConsoleSessionKeepsTheRulesForGuestAndOrigins(t *testing.T) {
	guest := guestOfNewVHost(t)
	s := guest.consoleLogin("Origin", "http://"+guest.address("http"))
	s.expectEnded("X-Forwarded-For", "192.0.2.1")
	s.expectEnded("Host", "rebound.example")
	for _, origin := range []string{"http://foreign.example", "http://localhost:1", "null"} {
		s.api.expectStatus(guest.tryConsoleLogin("Origin", origin), http.StatusForbidden)
		s.api.expectStatus(s.call(http.MethodDelete, "/session", "", "Origin", origin), http.StatusForbidden)
		preflight := s.api.call(http.MethodOptions, "/whoami", "",
			"Origin", origin, "Access-Control-Request-Method", "GET", "Access-Control-Request-Headers", "warren-session")
		s.api.expectHeaders(preflight, "Access-Control-Allow-Origin", "")
	}
	s.expectOpen()
}

func TestConsoleSessionEndsForGoodWithAChangeToItsUser(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(guest, user caller){
		"password": func(guest, user caller) { guest.putUser(user.user, "management") },
		"tags":     func(guest, user caller) { guest.manage(http.MethodPut, texts{"tags": ""}, "users", user.user) },
		"deletion": caller.deleteUser,
	} {
		t.Run(name, func(t *testing.T) {
			guest := guestOf(sharedBroker(t))
			warrenOnly(t)
			user, account := guest.broker.as(unique(), "secret"), texts{"password_hash": quickHash("secret"), "tags": "management"}
			guest.manage(http.MethodPut, account, "users", user.user)
			guest.permit(user, ".*", ".*", ".*")
			s, bystander := user.consoleLogin(), guest.putUser(unique(), "management").consoleLogin()
			watching, err := s.api.open(http.MethodGet, "/exchanges/%2F/amq.match/watch", nil, s.secrets()...)
			check(t, err)
			defer watching.Body.Close()
			equal(t, "the status of the stream", watching.StatusCode, http.StatusOK)

			change(guest, user)
			guest.manage(http.MethodPut, account, "users", user.user)
			s.expectEnded()
			_, err = io.ReadAll(watching.Body)
			check(t, err)
			bystander.expectOpen()
			user.consoleLogin().expectOpen()
		})
	}
}

func TestConsoleSessionEndsWithItsToken(t *testing.T) {
	issuer := newTokenIssuer(t)
	n := ownBroker(t, issuer.flags()...)
	token := issuer.token(jwt.MapClaims{"scope": "warren.tag:management", "exp": time.Now().Add(4 * time.Second).Unix()})
	s := n.as("anyone", token).consoleLogin()
	s.expectOpen()
	eventually(t, "the session to end", func() bool { return s.call(http.MethodGet, "/whoami", "").status != http.StatusOK })
	s.expectEnded()
}

func TestConsoleReachesNamesThatAreDots(t *testing.T) {
	guest := guestOf(&ownBroker(t).broker)
	s := guest.consoleLogin()
	for segment, name := range map[string]string{"@.": ".", "@..": "..", "%40..": "@..", "@...": "@...", "%252F": "%2F"} {
		s.api.expectStatus(s.call(http.MethodPut, "/vhosts/"+segment, ""), http.StatusCreated)
		var vhost struct{ Name string }
		s.api.decode(s.call(http.MethodGet, "/vhosts/"+segment, ""), http.StatusOK, &vhost)
		equal(t, segment, vhost.Name, name)
	}
	var vhost struct{ Name string }
	s.api.decode(guest.api().call(http.MethodGet, "/vhosts/@..", ""), http.StatusOK, &vhost)
	equal(t, "the name for any other client", vhost.Name, "@..")
}
