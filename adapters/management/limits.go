package management

import (
	"slices"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

var limitRoutes = []route{
	{get, "vhost-limits", managers, listVHostLimits},
	{get, "vhost-limits/:vhost", managers, listVHostLimits},
	{put, "vhost-limits/:vhost/:name", administrators, inVHost(limitVHost)},
	{remove, "vhost-limits/:vhost/:name", administrators, inVHost(limitVHost)},

	{get, "user-limits", managers, listUserLimits},
	{get, "user-limits/:user", managers, listUserLimits},
	{put, "user-limits/:user/:name", administrators, limitUser},
	{remove, "user-limits/:user/:name", administrators, limitUser},
}

func listVHostLimits(c *call) error {
	vhosts, err := c.vhosts(c.sees)
	if err != nil {
		return err
	}
	var all []object
	for _, v := range vhosts {
		if limits := v.Settings().Limits; len(limits) > 0 {
			all = append(all, object{{"vhost", v.Name()}, {"value", limits}})
		}
	}
	return c.answerObjects(all)
}

// listUserLimits does not tell just any user who the others are.
func listUserLimits(c *call) error {
	name := c.Param("user")
	users := slices.DeleteFunc(c.broker.Users(), func(u *access.User) bool {
		return name != "" && u.Name() != name || !c.user.HasTag(monitors...) && u.ID() != c.user.ID()
	})
	if name != "" && len(users) == 0 {
		return errNotFound
	}
	users = slices.DeleteFunc(users, func(u *access.User) bool { return len(u.Account().Limits) == 0 })
	return answerList(c, users, identifyUser, func(u *access.User) object { return object{{"user", u.Name()}, {"value", u.Account().Limits}} })
}

// limitEdit returns what a PUT or DELETE does to the limits.
func (c *call) limitEdit() (func(access.Limits), error) {
	if !c.writes() {
		return func(limits access.Limits) { delete(limits, c.Param("name")) }, nil
	}
	limit, err := readValue[lenient[int64]](c)
	return func(limits access.Limits) { limits[c.Param("name")] = limit.value }, err
}

func limitVHost(c *call, v *core.VHost) error {
	edit, err := c.limitEdit()
	if err != nil {
		return err
	}
	return c.answerChange(false, v.Configure(func(s *core.VHostSettings) { edit(s.Limits) }))
}

func limitUser(c *call) error {
	edit, err := c.limitEdit()
	if err != nil {
		return err
	}
	if err = c.broker.LimitUser(c.Param("user"), edit); core.IsNotFound(err) && c.writes() {
		return badRequest("%v", err)
	}
	return c.answerChange(false, err)
}
