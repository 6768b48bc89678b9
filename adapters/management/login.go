package management

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core/access"
)

func (a *API) logIn(c echo.Context) (*access.User, error) {
	r := c.Request()
	c.Response().Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	// A browser would send a password that it remembers along with a foreign page's request.
	if r.Header.Get(echo.HeaderOrigin) != "" && !transport.IsSameOrigin(r) {
		return nil, &failure{http.StatusForbidden, "not_authorised", "Requests from other origins are refused"}
	}
	user, err := a.env.Authenticate(c.Response(), r, "")
	switch {
	case err != nil:
		return nil, &failure{http.StatusUnauthorized, "not_authorized", err.Error()}
	case !user.HasTag(managers...):
		return nil, errNotManager
	}
	return user, nil
}
