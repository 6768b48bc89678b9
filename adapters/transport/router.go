package transport

import "github.com/labstack/echo/v5"

// NewRouter returns one that unescapes the parameters of a path, and logs where the broker does.
func (e *Env) NewRouter(answerError echo.HTTPErrorHandler) *echo.Echo {
	return echo.NewWithConfig(echo.Config{
		Router: echo.NewRouter(echo.RouterConfig{UnescapePathParamValues: true}), Logger: e.Log, HTTPErrorHandler: answerError,
	})
}

// ResponseOf returns the answer to a request, which knows whether it has begun.
func ResponseOf(c *echo.Context) *echo.Response {
	response, _ := echo.UnwrapResponse(c.Response()) // nothing replaces the router's own
	return response
}
