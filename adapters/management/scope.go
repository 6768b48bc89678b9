package management

import (
	"net/http"
	"slices"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

var (
	errNoVHost    = &failure{http.StatusNotFound, "not_found", "vhost_not_found"}
	errOtherVHost = notAuthorised("User not authorised to access virtual host")
)

func (c *call) admittedTo(vhost string) bool {
	_, admitted := c.user.Account().Rights.In(vhost)
	return admitted
}

// sees reports whether the user may know of a vhost, and of its totals and clients.
func (c *call) sees(vhost string) bool { return c.user.HasTag(monitors...) || c.admittedTo(vhost) }

// looksInto reports whether the user may know a vhost's queues, exchanges, bindings and policies.
func (c *call) looksInto(vhost string) bool {
	return c.user.HasTag(access.Administrator) || c.admittedTo(vhost)
}

// vhost returns that of the path, if it is allowed.
func (c *call) vhost(allowed func(string) bool) (*core.VHost, error) {
	v, err := c.broker.VHost(c.Param("vhost"))
	switch {
	case err != nil && c.writes():
		return nil, errNoVHost
	case err == nil && !allowed(v.Name()):
		return nil, errOtherVHost
	}
	return v, err
}

// vhosts returns that of the path or, if it has none, all that are allowed.
func (c *call) vhosts(allowed func(string) bool) ([]*core.VHost, error) {
	if !c.has("vhost") {
		return slices.DeleteFunc(c.broker.VHosts(), func(v *core.VHost) bool { return !allowed(v.Name()) }), nil
	}
	v, err := c.vhost(allowed)
	return []*core.VHost{v}, err
}

// gather returns what is in the vhosts of a call that the user may look into.
func gather[T any](c *call, within func(*core.VHost) []T) (all []T, err error) {
	vhosts, err := c.vhosts(c.looksInto)
	if err != nil {
		return nil, err
	}
	for _, v := range vhosts {
		all = append(all, within(v)...)
	}
	return all, nil
}

// inVHost carries a call out in the path's vhost, whatever permissions the user has there.
func inVHost(handle func(*call, *core.VHost) error) func(*call) error {
	return func(c *call) error {
		v, err := c.vhost(c.looksInto)
		if err != nil {
			return err
		}
		return handle(c, v)
	}
}

// asClient carries a call out in the path's vhost, with the user's permissions there.
func asClient(handle func(*call, *core.Client) error) func(*call) error {
	return inVHost(func(c *call, v *core.VHost) error {
		client, err := c.broker.Connect(c.user, v.Name(), c.api.env.Protocol)
		if err != nil {
			return err
		}
		defer client.Close()
		return handle(c, client)
	})
}
