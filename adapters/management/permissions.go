package management

import (
	"slices"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

var permissionRoutes = slices.Concat(onNames.routes("permissions"), onTopics.routes("topic-permissions"), []route{
	{remove, "topic-permissions/:vhost/:user/:exchange", administrators, onTopics.delete},
})

// permissions are the calls for one of the two kinds.
type permissions struct{ topics bool }

var onNames, onTopics = permissions{false}, permissions{true}

func (k permissions) routes(path string) []route {
	return []route{
		{get, path, administrators, k.list},
		{get, "users/:user/" + path, administrators, k.list},
		{get, "vhosts/:vhost/" + path, administrators, k.list},
		{get, path + "/:vhost/:user", administrators, k.list},
		{put, path + "/:vhost/:user", administrators, k.put},
		{remove, path + "/:vhost/:user", administrators, k.delete},
	}
}

type permissionJSON struct {
	Exchange  *string `json:"exchange"`
	Configure *string `json:"configure"`
	Write     *string `json:"write"`
	Read      *string `json:"read"`
}

// grant is what a user may do in one place.
type grant struct {
	user string
	access.Place
	access.Permissions
}

func (k permissions) of(u *access.User) (all []grant) {
	for place, p := range core.GrantsOf(u.Account()) {
		if place.Topics == k.topics {
			all = append(all, grant{u.Name(), place, p})
		}
	}
	return all
}

func describeGrant(g grant) object {
	third := field{"configure", g.Permissions[access.Configure]}
	if g.Topics {
		third = field{"exchange", g.Exchange}
	}
	return object{{"user", g.user}, {"vhost", g.VHost}, third, {"write", g.Permissions[access.Write]}, {"read", g.Permissions[access.Read]}}
}

// find keeps to the user and the vhost of the path, if it has them.
func (k permissions) find(c *call) (all []grant, err error) {
	var users []*access.User
	if c.has("user") {
		u, err := c.broker.User(c.Param("user"))
		if users = append(users, u); err != nil {
			return nil, err
		}
	} else {
		users = c.broker.Users()
	}
	for _, u := range users {
		all = append(all, k.of(u)...)
	}
	if c.has("vhost") {
		_, err = c.broker.VHost(c.Param("vhost"))
		all = slices.DeleteFunc(all, func(g grant) bool { return g.VHost != c.Param("vhost") })
	}
	return all, err
}

func (k permissions) list(c *call) error {
	all, err := k.find(c)
	switch isOne := c.has("user") && c.has("vhost"); {
	case err != nil:
		return err
	case isOne && len(all) == 0:
		return errNotFound
	case isOne && !k.topics:
		return c.answer(describeGrant(all[0]))
	}
	return answerList(c, all, func(g grant) (string, string) { return g.VHost, g.user + "\x00" + g.Exchange }, describeGrant)
}

func (k permissions) put(c *call) error {
	var given permissionJSON
	if err := c.read(&given); err != nil {
		return err
	}
	third := "configure"
	if k.topics {
		third, given.Configure = "exchange", new("")
	} else {
		given.Exchange = new("")
	}
	if slices.Contains([]*string{given.Exchange, given.Configure, given.Write, given.Read}, nil) {
		return badRequest("give all of %s, write and read", third)
	}
	place := access.Place{VHost: c.Param("vhost"), Exchange: *given.Exchange, Topics: k.topics}
	created, err := c.broker.Grant(c.Param("user"), place, access.Permissions{*given.Configure, *given.Write, *given.Read})
	if core.IsNotFound(err) {
		return badRequest("vhost_or_user_not_found: %v", err)
	}
	return c.answerChange(created, err)
}

func (k permissions) delete(c *call) error {
	vhost, exchange := c.Param("vhost"), c.Param("exchange")
	return c.answerChange(false, c.broker.Revoke(c.Param("user"), func(place access.Place) bool {
		return place.Topics == k.topics && place.VHost == vhost && (exchange == "" || place.Exchange == exchange)
	}))
}
