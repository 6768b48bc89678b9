package management

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

var userRoutes = []route{
	{get, "whoami", managers, whoami},
	{get, "users", administrators, func(c *call) error { return answerList(c, c.broker.Users(), identifyUser, describeUser) }},
	{get, "users/without-permissions", administrators, listUsersWithoutPermissions},
	{post, "users/bulk-delete", administrators, deleteUsers},
	{get, "users/:user", administrators, getUser},
	{put, "users/:user", administrators, putUser},
	{remove, "users/:user", administrators, func(c *call) error { return c.answerChange(false, c.broker.DeleteUser(c.Param("user"))) }},
	{get, "auth/hash_password/:password", administrators, hashPassword},
}

func tagsOf(u *access.User) tags { return append(tags{}, u.Account().Tags...) }

func identifyUser(u *access.User) (vhost, name string) { return "", u.Name() }

func encodeHash(h access.Hash) string { return base64.StdEncoding.EncodeToString([]byte(h.Value)) }

func describeUser(u *access.User) object {
	a := u.Account()
	return object{
		{"name", u.Name()}, {"password_hash", encodeHash(a.Password)}, {"hashing_algorithm", a.Password.Algorithm},
		{"tags", tagsOf(u)}, {"limits", a.Limits.Clone()},
	}
}

func whoami(c *call) error {
	return c.answer(object{{"name", c.user.Name()}, {"tags", tagsOf(c.user)}, {"is_internal_user", !c.user.FromToken()}})
}

func listUsersWithoutPermissions(c *call) error {
	return answerList(c, slices.DeleteFunc(c.broker.Users(), func(u *access.User) bool { return len(onNames.of(u)) > 0 }), identifyUser, describeUser)
}

func getUser(c *call) error {
	u, err := c.broker.User(c.Param("user"))
	if err != nil {
		return err
	}
	return c.answer(describeUser(u))
}

func putUser(c *call) error {
	var given struct {
		Password  *string       `json:"password"`
		Hash      *string       `json:"password_hash"`
		Algorithm string        `json:"hashing_algorithm"`
		Tags      tags          `json:"tags"`
		Limits    access.Limits `json:"limits"`
	}
	if err := c.read(&given); err != nil {
		return err
	}
	if err := core.CheckUserLimits(given.Limits); err != nil {
		return err
	}
	name, plain := c.Param("user"), *cmp.Or(given.Password, new(""))
	hash, err := base64.StdEncoding.DecodeString(*cmp.Or(given.Hash, new("")))
	_, absent := c.broker.User(name)
	var password *access.Hash
	switch {
	case err != nil:
		return badRequest("password_hash is not base64")
	case given.Password == nil && given.Hash == nil && given.Tags == nil:
		return missing("tags")
	case plain != "" && len(hash) > 0:
		return badRequest("give password or password_hash, not both")
	case plain != "":
		password = new(c.broker.HashPassword(plain))
	case given.Password != nil || given.Hash != nil || absent != nil:
		password = &access.Hash{Algorithm: cmp.Or(given.Algorithm, access.SHA256), Value: string(hash)}
	}
	created, err := c.broker.PutUser(name, password, given.Tags)
	if err == nil && len(given.Limits) > 0 {
		err = c.broker.LimitUser(name, func(limits access.Limits) { maps.Copy(limits, given.Limits) })
	}
	return c.answerChange(created, err)
}

// deleteUsers passes over those who do not exist.
func deleteUsers(c *call) error {
	var given struct {
		Users []string `json:"users"`
	}
	if err := c.read(&given); err != nil {
		return err
	}
	if given.Users == nil {
		return missing("users")
	}
	for _, name := range given.Users {
		if err := c.broker.DeleteUser(name); err != nil && !core.IsNotFound(err) {
			return err
		}
	}
	return c.answerChange(false, nil)
}

// hashPassword makes the hash that password_hash is taken for when no algorithm is named.
func hashPassword(c *call) error {
	return c.answer(object{{"ok", encodeHash(access.NewHash(access.SHA256, c.Param("password")))}})
}
