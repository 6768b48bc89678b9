package management

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"
)

const (
	sessionPath = "session"
	// sessionHeader carries a session's key. No page can make a browser send it to another origin unasked.
	sessionHeader = "Warren-Session"
)

var sessionRoutes = []route{
	{post, sessionPath, managers, beginSession},
	{remove, sessionPath, managers, endSession},
}

func beginSession(c *call) error {
	origin := c.Request().Header.Get(echo.HeaderOrigin)
	digest := sha256.Sum256([]byte(origin))
	// With no Path the cookie is for /api, wherever a proxy has put that.
	s := c.api.sessions.begin(c.user, http.Cookie{
		// Brokers on two ports of a host must not replace each other's.
		Name: fmt.Sprintf("warren-session-%x", digest[:4]), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// Origin shows TLS that ended at a proxy.
		Secure: c.IsTLS() || strings.HasPrefix(origin, "https://"),
	})
	// The session has the password of now, which may be newer than the one that was checked.
	if _, err := c.api.atLogin(c.Context); err != nil {
		s.end()
		return err
	}
	c.SetCookie(&s.cookie)
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return c.JSON(http.StatusCreated, map[string]string{"key": s.key})
}

func endSession(c *call) error {
	s := c.api.sessions.of(c.Request())
	if s == nil {
		return errNotFound
	}
	s.end()
	expired := s.cookie
	expired.Value, expired.MaxAge = "", -1
	c.SetCookie(&expired)
	return c.NoContent(http.StatusNoContent)
}
