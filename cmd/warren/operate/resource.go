package operate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

// resource is something with a name and a path of its own under /api.
type resource struct {
	s          *remote.Session
	name, path string
	// title is such as `queue "orders" in vhost "/"`.
	title string
	// lister is the command that shows what there is.
	lister string
	scoped bool
}

func global(s *remote.Session, noun, plural, name string) resource {
	return resource{s, name, api.Path("api", plural, name), fmt.Sprintf("%s %q", noun, name), plural, false}
}

func scoped(s *remote.Session, noun, plural, name string) resource {
	return resource{s, name, api.Path("api", plural, s.VHost, name), fmt.Sprintf("%s %q%s", noun, name, inVHost(s)), plural, true}
}

func queue(s *remote.Session, name string) resource { return scoped(s, "queue", "queues", name) }
func user(s *remote.Session, name string) resource  { return global(s, "user", "users", name) }
func vhost(s *remote.Session, name string) resource { return global(s, "vhost", "vhosts", name) }

func exchange(s *remote.Session, name string) resource {
	return scoped(s, "exchange", "exchanges", cmp.Or(name, defaultExchange))
}

func inVHost(s *remote.Session) string { return fmt.Sprintf(" in vhost %q", s.VHost) }

// call takes the request's path as one below the resource's.
func (r resource) call(request api.Request, into any) (status int, err error) {
	request.Path = r.path + request.Path
	status, err = r.s.Client.Call(r.s.Context, request, into)
	return status, r.explain(err)
}

func (r resource) get() (o object, err error) {
	_, err = r.call(api.Request{}, &o)
	return o, err
}

// find returns nil if there is none.
func (r resource) find() (o object, err error) {
	if err = r.s.Client.Get(r.s.Context, r.path, &o); api.HasStatus(err, http.StatusNotFound) {
		return nil, nil
	}
	return o, err
}

func (r resource) list(below ...string) (objects []object, err error) {
	_, err = r.call(api.Request{Path: api.Path(below...)}, &objects)
	return objects, err
}

// explain says what is missing, which the API does not.
func (r resource) explain(err error) error {
	if !api.HasStatus(err, http.StatusNotFound) {
		return err
	}
	if r.scoped {
		if explained := explainVHost(r.s, err); !errors.Is(explained, err) {
			return explained
		}
	}
	return exit.NotFound.Errorf(`there is no %s: "warren %s" lists them`, r.title, r.lister)
}

// explainVHost blames the session's vhost for a 404, if that is missing.
func explainVHost(s *remote.Session, err error) error {
	if api.HasStatus(err, http.StatusNotFound) {
		if names, listErr := s.Client.Names(s.Context, api.Path("api", "vhosts")); listErr == nil && !slices.Contains(names, s.VHost) {
			return exit.NotFound.Errorf(`there is no vhost %q: "warren vhosts" lists them`, s.VHost)
		}
	}
	return err
}

// put creates the resource, or says what else it has done, such as "updated".
func (r resource) put(body any, otherwise string) error {
	status, err := r.call(api.Request{Method: http.MethodPut, Body: body}, nil)
	if err != nil {
		return err
	}
	if status == http.StatusCreated {
		return r.done("created")
	}
	return r.done(otherwise)
}

func (r resource) done(result string) error {
	answer := object{"name": r.name, "result": result}
	if r.scoped {
		answer["vhost"] = r.s.VHost
	}
	return r.s.DoneOne(answer, "%s %s", result, r.title)
}

// section is a table under a resource's own fields, and a field of its JSON.
type section struct {
	field   string
	objects []object
	columns []column
}

func show(s *remote.Session, o object, columns []column, sections ...section) error {
	if s.JSON {
		for _, part := range sections {
			o[part.field] = append([]object{}, part.objects...)
		}
		return output.JSON(s.Out, o)
	}
	err := describe(o, columns).Write(s.Out)
	for _, part := range sections {
		if err == nil && len(part.objects) > 0 {
			_, err = io.WriteString(s.Out, "\n"+strings.ToUpper(part.field[:1])+strings.ReplaceAll(part.field[1:], "_", " ")+":\n")
			err = cmp.Or(err, tabulate(part.objects, part.columns, true).Write(s.Out))
		}
	}
	return err
}

// removal destroys resources, or what they hold. All are looked up before the one question, so
// that a misspelt name leaves the others alone.
type removal struct {
	verb, done string
	// loss says what else goes, such as "with 3 messages". It may be nil.
	loss func(found []object) string
	// request has a path below the resource's.
	request api.Request
}

// maxNamed is how many a question names.
const maxNamed = 10

func (m removal) run(s *remote.Session, kind func(*remote.Session, string) resource, names []string) error {
	var targets []resource
	var found []object
	seen := map[string]bool{}
	for _, name := range names {
		r := kind(s, name)
		if seen[r.path] {
			continue
		}
		seen[r.path] = true
		o, err := r.get()
		if exit.Of(err) == exit.NotFound && s.Flag("if-exists") {
			continue
		} else if err != nil {
			return err
		}
		targets, found = append(targets, r), append(found, o)
	}
	if len(targets) == 0 {
		return nil
	}
	return m.carryOut(s, targets, found)
}

func (m removal) carryOut(s *remote.Session, targets []resource, found []object) error {
	var titles []string
	for _, r := range targets[:min(len(targets), maxNamed)] {
		titles = append(titles, r.title)
	}
	question := strings.Join(titles, ", ")
	if len(targets) > maxNamed {
		question += fmt.Sprintf(" and %d more", len(targets)-maxNamed)
	}
	if m.loss != nil {
		question += ", " + m.loss(found)
	}
	if err := s.Confirm("%s %s", m.verb, question); err != nil {
		return err
	}
	m.request.Method = http.MethodDelete
	for _, r := range targets {
		// A queue that deletes itself, or a client that leaves, may have gone meanwhile.
		if _, err := r.call(m.request, nil); err != nil && exit.Of(err) != exit.NotFound {
			return err
		}
		if err := r.done(m.done); err != nil {
			return err
		}
	}
	return nil
}

// withMessages is the loss of a removal that takes the messages which a field counts.
func withMessages(field string) func([]object) string {
	return func(found []object) string {
		total := 0
		for _, o := range found {
			total += o.count(field)
		}
		return "with " + output.Count(total, "message")
	}
}

// deletion gives a delete command its flags.
func deletion(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("if-exists", false, "succeed if there is none")
	return remote.Destructive(cmd)
}
