package management

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

var permissionRoutes = []route{
	{get, "permissions", administrators, onNames.list},
	{get, "permissions/:vhost/:user", administrators, onNames.get},
	{put, "permissions/:vhost/:user", administrators, onNames.put},
	{remove, "permissions/:vhost/:user", administrators, onNames.delete},

	{get, "topic-permissions", administrators, onTopics.list},
	{get, "topic-permissions/:vhost/:user", administrators, onTopics.get},
	{put, "topic-permissions/:vhost/:user", administrators, onTopics.put},
	{remove, "topic-permissions/:vhost/:user", administrators, onTopics.delete},
	{remove, "topic-permissions/:vhost/:user/:exchange", administrators, onTopics.delete},
}

// permissions are the calls for one of the two kinds.
type permissions struct{ topics bool }

var onNames, onTopics = permissions{false}, permissions{true}

type permissionJSON struct {
	User      string  `json:"user"`
	VHost     string  `json:"vhost"`
	Exchange  *string `json:"exchange,omitempty"`
	Configure *string `json:"configure,omitempty"`
	Write     *string `json:"write"`
	Read      *string `json:"read"`
}

func (k permissions) of(u *access.User) (all []permissionJSON) {
	for place, p := range core.GrantsOf(u.Account()) {
		described := permissionJSON{User: u.Name(), VHost: place.VHost, Write: &p[access.Write], Read: &p[access.Read]}
		if place.Topics {
			described.Exchange = &place.Exchange
		} else {
			described.Configure = &p[access.Configure]
		}
		if place.Topics == k.topics {
			all = append(all, described)
		}
	}
	slices.SortFunc(all, func(a, b permissionJSON) int {
		if order := cmp.Compare(a.VHost, b.VHost); order != 0 || !k.topics {
			return order
		}
		return cmp.Compare(*a.Exchange, *b.Exchange)
	})
	return all
}

func (k permissions) list(c *call) error {
	all := []permissionJSON{}
	for _, u := range c.broker.Users() {
		all = append(all, k.of(u)...)
	}
	return c.JSON(http.StatusOK, all)
}

func (k permissions) get(c *call) error {
	u, err := c.broker.User(c.param("user"))
	if err != nil {
		return err
	}
	switch found := slices.DeleteFunc(k.of(u), func(p permissionJSON) bool { return p.VHost != c.param("vhost") }); {
	case len(found) == 0:
		return errNotFound
	case k.topics:
		return c.JSON(http.StatusOK, found)
	default:
		return c.JSON(http.StatusOK, found[0])
	}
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
	place := access.Place{VHost: c.param("vhost"), Exchange: *given.Exchange, Topics: k.topics}
	created, err := c.broker.Grant(c.param("user"), place, access.Permissions{*given.Configure, *given.Write, *given.Read})
	if core.IsNotFound(err) {
		return badRequest("vhost_or_user_not_found: %v", err)
	}
	return c.answerChange(created, err)
}

func (k permissions) delete(c *call) error {
	vhost, exchange := c.param("vhost"), c.param("exchange")
	return c.answerChange(false, c.broker.Revoke(c.param("user"), func(place access.Place) bool {
		return place.Topics == k.topics && place.VHost == vhost && (exchange == "" || place.Exchange == exchange)
	}))
}
