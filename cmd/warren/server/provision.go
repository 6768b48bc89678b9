package server

import (
	"cmp"
	"fmt"
	"net"
	"slices"

	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

// provision creates the vhosts and the administrator that the settings name.
func (s *Server) provision(settings *configs.Settings) error {
	vhosts := settings.VHosts.All()
	for _, e := range s.endpoints {
		vhosts = append(vhosts, cmp.Or(e.vhost, core.DefaultVHost))
	}
	if _, err := s.broker.VHost(core.DefaultVHost); err != nil {
		// It was deleted, and comes back only if it is asked for.
		vhosts = append(slices.DeleteFunc(vhosts, func(name string) bool { return name == core.DefaultVHost }), settings.VHosts.All()...)
	}
	slices.Sort(vhosts)
	vhosts = slices.Compact(vhosts)
	for _, name := range vhosts {
		if _, err := s.broker.AddVHost(name, access.Guest); err != nil {
			return err
		}
	}
	admin := settings.Admin
	if admin.User == "" {
		return nil
	}
	// A new salt would end the user's tokens at every start.
	var password *access.Hash
	tags := []string{access.Administrator}
	user, err := s.broker.User(admin.User)
	if err != nil || !user.Account().Password.Matches(string(admin.Password)) {
		password = new(s.broker.HashPassword(string(admin.Password)))
	}
	if err == nil && user.HasTag(access.Administrator) {
		tags = user.Account().Tags
	}
	_, err = s.broker.PutUser(admin.User, password, tags)
	for i := 0; i < len(vhosts) && err == nil; i++ {
		_, err = s.broker.Grant(admin.User, access.Place{VHost: vhosts[i]}, access.Everything)
	}
	if err != nil {
		return fmt.Errorf("admin.user: %w", err)
	}
	return nil
}

// adviseOnUsers speaks up if other machines can reach the broker and none could log in.
func (s *Server) adviseOnUsers() {
	if s.tokens != nil || slices.ContainsFunc(s.broker.Users(), func(u *access.User) bool { return u.Name() != access.Guest }) {
		return
	}
	for _, e := range s.endpoints {
		if slices.ContainsFunc(e.listeners, func(l net.Listener) bool { return !l.Addr().(*net.TCPAddr).IP.IsLoopback() }) {
			s.log.Warn("nobody can log in from another machine, since guest works only on this one: " +
				"start Warren with WARREN_ADMIN_USER and WARREN_ADMIN_PASSWORD set, to make a user who can")
			return
		}
	}
}
