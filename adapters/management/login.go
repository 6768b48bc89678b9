package management

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core/access"
)

var errNoSession = &failure{http.StatusUnauthorized, "session_ended", "The session has ended: log in again"}

func (a *API) logIn(c *echo.Context) (user *access.User, err error) {
	r := c.Request()
	c.Response().Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	// A browser would send a password that it remembers along with a foreign page's request.
	if r.Header.Get(echo.HeaderOrigin) != "" && !transport.IsSameOrigin(r) {
		return nil, &failure{http.StatusForbidden, "not_authorised", "Requests from other origins are refused"}
	}
	switch {
	case r.Method == post && c.Path() == "/api/"+sessionPath:
		user, err = a.atLogin(c) // a session cannot renew itself
	case r.Header[sessionHeader] != nil:
		user, err = a.bySession(c)
	default:
		user, err = a.byCredentials(c)
	}
	if err == nil && r.Method != get && user.HasTag(access.Administrator) {
		// The call may change a user. A session that this ends must not come back if it is undone.
		transport.ResponseOf(c).Before(a.sessions.sweep)
	}
	return user, err
}

func (a *API) byCredentials(c *echo.Context) (*access.User, error) {
	user, err := a.env.Authenticate(c.Response(), c.Request(), "")
	switch {
	case err != nil:
		return nil, &failure{http.StatusUnauthorized, "not_authorized", err.Error()}
	case !user.HasTag(managers...):
		return nil, errNotManager
	}
	return user, nil
}

// atLogin leaves out the browser's prompt, since the console has a form.
func (a *API) atLogin(c *echo.Context) (*access.User, error) {
	defer c.Response().Header().Del(echo.HeaderWWWAuthenticate)
	return a.byCredentials(c)
}

// bySession makes the request end with its session, which matters to a stream.
func (a *API) bySession(c *echo.Context) (*access.User, error) {
	r := c.Request()
	s := a.sessions.of(r)
	if s == nil || !s.user.FromToken() && s.user.Name() == access.Guest && !a.env.IsLocal(r) {
		return nil, errNoSession
	}
	ctx, cancel := context.WithCancel(r.Context())
	unlink := context.AfterFunc(s.life, cancel)
	context.AfterFunc(ctx, func() { unlink() })
	c.SetRequest(r.WithContext(ctx))
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return s.user, nil
}
