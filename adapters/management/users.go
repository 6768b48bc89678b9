package management

import (
	"cmp"
	"net/http"

	"github.com/warrenmq/warren/core/access"
)

var userRoutes = []route{
	{get, "whoami", managers, whoami},
	{get, "users", administrators, listUsers},
	{get, "users/:user", administrators, getUser},
	{put, "users/:user", administrators, putUser},
	{remove, "users/:user", administrators, deleteUser},
}

type userJSON struct {
	Name      string   `json:"name"`
	Hash      []byte   `json:"password_hash"`
	Algorithm string   `json:"hashing_algorithm"`
	Tags      tags     `json:"tags"`
	Limits    struct{} `json:"limits"`
}

func tagsOf(u *access.User) tags { return append(tags{}, u.Account().Tags...) }

func describeUser(u *access.User) userJSON {
	password := u.Account().Password
	return userJSON{Name: u.Name(), Hash: []byte(password.Value), Algorithm: password.Algorithm, Tags: tagsOf(u)}
}

func whoami(c *call) error {
	return c.JSON(http.StatusOK, map[string]any{"name": c.user.Name(), "tags": tagsOf(c.user), "is_internal_user": !c.user.FromToken()})
}

func listUsers(c *call) error {
	all := []userJSON{}
	for _, u := range c.broker.Users() {
		all = append(all, describeUser(u))
	}
	return c.JSON(http.StatusOK, all)
}

func getUser(c *call) error {
	u, err := c.broker.User(c.param("user"))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, describeUser(u))
}

func putUser(c *call) error {
	var given struct {
		userJSON
		Password *string `json:"password"`
	}
	if err := c.read(&given); err != nil {
		return err
	}
	var password *access.Hash
	switch {
	case given.Password != nil && len(given.Hash) > 0:
		return badRequest("give password or password_hash, not both")
	case given.Password != nil && *given.Password != "":
		password = new(c.broker.HashPassword(*given.Password))
	case given.Password != nil || given.Hash != nil:
		password = &access.Hash{Algorithm: cmp.Or(given.Algorithm, access.SHA256), Value: string(given.Hash)}
	}
	return c.answerChange(c.broker.PutUser(c.param("user"), password, given.Tags))
}

func deleteUser(c *call) error { return c.answerChange(false, c.broker.DeleteUser(c.param("user"))) }
