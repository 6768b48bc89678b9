package operate

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

var (
	userColumns = []column{nameColumn, {"tags", "tags", nil}, {"password", "has_password", nil}, {"limits", "limits", nil}}
	knownTags   = []string{"administrator", "monitoring", "policymaker", "management", "impersonator"}
)

func usersCommand() *cobra.Command {
	list := listing{
		plural: "users", columns: userColumns, searched: []string{"tags"}, example: "warren users list administrator",
		fetch: func(s *remote.Session, _ string, _ url.Values) ([]object, error) {
			users, err := getList(s, "users", "", nil)
			for _, u := range users {
				hideHash(u)
			}
			return users, err
		},
	}
	remove := deletion(command(help{use: "delete USER...", short: "Delete users, and close their connections", example: "warren users delete ada"},
		func(s *remote.Session, names []string) error {
			deleting := removal{verb: "delete", done: "deleted"}
			// Last, or the login would fail for the rest.
			if at := slices.Index(names, s.Client.User); at >= 0 {
				names = append(slices.Delete(names, at, at+1), s.Client.User)
				deleting.loss = func([]object) string { return "and so your own login" }
			}
			return deleting.run(s, user, names)
		}))
	return family("users", "Show, add, change and delete users", list.command, showUserCommand(), addUserCommand(), setUserCommand(),
		limitCommand("user", user, "max-connections", "max-channels"), remove)
}

// hideHash keeps it out of terminals and the logs of scripts.
func hideHash(u object) {
	u["has_password"] = u.text("password_hash") != ""
	delete(u, "password_hash")
}

func showUserCommand() *cobra.Command {
	return command(help{use: "show USER", short: "Show a user, with all permissions", example: "warren users show ada"},
		func(s *remote.Session, args []string) error {
			u := user(s, args[0])
			o, err := u.get()
			permissions, permissionsErr := permissionsOf(u)
			if err := cmp.Or(err, permissionsErr); err != nil {
				return err
			}
			hideHash(o)
			return show(s, o, userColumns, section{"permissions", permissions, append([]column{vhostColumn}, permissionColumns[1:]...)})
		})
}

// account has the flags that add and set share.
type account struct{ tags []string }

func (a *account) flags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringSliceVar(&a.tags, "tags", nil, "all of the user's `tags`: administrator, monitoring, policymaker or management")
	complete(cmd, "tags", oneOf(knownTags...))
	cmd.Flags().Bool("no-password", false, "allow no password, for a user who shows a certificate")
	return cmd
}

// body has what the flags change.
func (a *account) body(s *remote.Session, name string, needsPassword bool) (body object, err error) {
	if s.Given("password") && !s.Given("user") {
		return nil, exit.Usage.Errorf("--password is for your own login: the new one is asked for, or read from stdin")
	}
	body = object{"tags": append([]string{}, a.tags...)}
	for _, tag := range a.tags {
		if !slices.Contains(knownTags, tag) {
			s.Note("the tag %q gives no rights: those that do are %s", tag, strings.Join(knownTags, ", "))
		}
	}
	if s.Flag("no-password") {
		body["password_hash"] = ""
	} else if needsPassword {
		body["password"], err = newPassword(s, name)
	}
	return body, err
}

func newPassword(s *remote.Session, name string) (string, error) {
	if !output.IsTerminal(s.In) {
		return s.ReadSecretLine()
	}
	password, err := s.AskSecret("New password of "+output.Escape(name)+": ", "pipe it in")
	if err != nil {
		return "", err
	} else if password == "" {
		return "", exit.Usage.Errorf("the password is empty: --no-password makes a user without one")
	}
	again, err := s.AskSecret("The same again: ", "pipe it in")
	if err == nil && again != password {
		err = errors.New("the two differ, so nothing was done")
	}
	return password, err
}

func addUserCommand() *cobra.Command {
	var a account
	return a.flags(command(help{
		use: "add NAME", short: "Create a user",
		long: "The password is asked for on a terminal, and is otherwise a line of stdin. A new\nuser can do nothing before \"warren permissions set\".",
		example: `warren users add ada --tags administrator
warren users add lamp-1 < password.txt`,
	}, func(s *remote.Session, args []string) error {
		u := user(s, args[0])
		if existing, err := u.find(); err != nil {
			return err
		} else if existing != nil {
			return exit.Refused.Errorf(`%s exists: "warren users set" changes it`, u.title)
		}
		body, err := a.body(s, u.name, true)
		if err != nil {
			return err
		}
		return u.put(body, "changed")
	}))
}

func setUserCommand() *cobra.Command {
	var a account
	cmd := a.flags(command(help{
		use: "set USER", short: "Change a user's password or tags", long: "What is not given stays as it is.",
		example: `warren users set ada --new-password
warren users set ada --tags monitoring,policymaker
warren users set ada --tags ''`,
	}, func(s *remote.Session, args []string) error {
		u := user(s, args[0])
		existing, err := u.get()
		if err != nil {
			return err
		}
		body, err := a.body(s, u.name, s.Flag("new-password"))
		if err != nil {
			return err
		}
		if !s.Given("tags") {
			body["tags"] = existing["tags"]
		}
		return u.put(body, "changed")
	}))
	cmd.Flags().Bool("new-password", false, "ask for a new password, or read it from stdin")
	cmd.MarkFlagsOneRequired("tags", "new-password", "no-password")
	cmd.MarkFlagsMutuallyExclusive("new-password", "no-password")
	return cmd
}
