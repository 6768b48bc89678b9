package operate

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

// listing is a list command.
type listing struct {
	// plural is also the path under /api, unless there is a fetch.
	plural, example string
	// columns begin with the name.
	columns []column
	// searched are the fields that a pattern is tried on, besides the name.
	searched []string
	// inVHost says that the list is of one vhost, or with --all-vhosts of each.
	inVHost bool
	// fetch is given an empty vhost for all of them.
	fetch func(s *remote.Session, vhost string, query url.Values) ([]object, error)
}

var vhostColumn = column{"vhost", "vhost", nil}

func (l listing) command() *cobra.Command {
	var order string
	var fields, headings []string
	cmd := command(help{
		use: "list [PATTERN]", short: "List " + l.plural, example: l.example,
		long: "PATTERN is a regular expression, which is searched for in: " + strings.Join(l.searchedFields(), ", ") + ".",
	}, func(s *remote.Session, args []string) error { return l.run(s, strings.Join(args, ""), order, fields) })
	if l.inVHost {
		cmd.Flags().BoolP("all-vhosts", "A", false, "list those of every vhost")
		cmd.MarkFlagsMutuallyExclusive("all-vhosts", "vhost")
	}
	cmd.Flags().StringVar(&order, "sort", "", "sort by this `column`, with the largest number first")
	cmd.Flags().StringSliceVar(&fields, "fields", nil, "show these `fields` of the JSON as the columns")
	cmd.Flags().Bool("names", false, "print only the first column, with no heading")
	cmd.MarkFlagsMutuallyExclusive("names", "fields", "json")
	for _, c := range l.columns {
		headings = append(headings, c.heading)
	}
	complete(cmd, "sort", oneOf(headings...))
	return cmd
}

func (l listing) searchedFields() []string {
	return append([]string{l.columns[0].field}, l.searched...)
}

func (l listing) run(s *remote.Session, pattern, order string, fields []string) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return exit.Usage.Errorf("PATTERN: %w", err)
	}
	shown, vhost, where := l.columns, "", ""
	if s.Flag("all-vhosts") {
		shown = slices.Insert(slices.Clone(shown), 1, vhostColumn)
	} else if l.inVHost {
		vhost, where = s.VHost, inVHost(s)
	}
	known := slices.Clone(shown)
	if fields != nil {
		shown = nil
		for _, field := range fields {
			shown = append(shown, column{field, field, nil})
		}
		known = append(known, shown...)
	}
	compare, err := comparison(known, order)
	if err != nil {
		return err
	}
	objects, err := l.get(s, vhost, known)
	if err != nil {
		return err
	}
	searched := l.searchedFields()
	objects = slices.DeleteFunc(objects, func(o object) bool {
		return !slices.ContainsFunc(searched, func(field string) bool { return wanted.MatchString(o.text(field)) })
	})
	slices.SortStableFunc(objects, compare)
	switch {
	case s.JSON:
		return output.JSON(s.Out, append([]object{}, objects...))
	case s.Flag("names"):
		return tabulate(objects, shown[:1], false).Write(s.Out)
	case len(objects) == 0 && pattern != "":
		s.Note("no %s match%s", l.plural, where)
	case len(objects) == 0:
		s.Note("no %s%s", l.plural, where)
	default:
		return tabulate(objects, shown, true).Write(s.Out)
	}
	return nil
}

// get asks only for the fields that a table needs, which is far less to send and decode.
func (l listing) get(s *remote.Session, vhost string, columns []column) ([]object, error) {
	query := url.Values{}
	if !s.JSON {
		fields := l.searchedFields()
		for _, c := range columns {
			fields = append(fields, c.field)
		}
		query.Set("columns", strings.Join(fields, ","))
	}
	if l.fetch != nil {
		return l.fetch(s, vhost, query)
	}
	return getList(s, l.plural, vhost, query)
}

func getList(s *remote.Session, plural, vhost string, query url.Values) (objects []object, err error) {
	request := api.Request{Path: api.Path("api", plural), Query: query}
	if vhost != "" {
		request.Path += api.Path(vhost)
	}
	_, err = s.Client.Call(s.Context, request, &objects)
	return objects, explainVHost(s, err)
}

// comparison keeps the broker's order if the heading is empty.
func comparison(columns []column, heading string) (func(a, b object) int, error) {
	if heading == "" {
		return func(_, _ object) int { return 0 }, nil
	}
	var headings []string
	for _, c := range columns {
		if headings = append(headings, c.heading); strings.EqualFold(c.heading, heading) || c.field == heading {
			return func(a, b object) int {
				if order := cmp.Compare(number(b.at(c.field)), number(a.at(c.field))); order != 0 {
					return order
				}
				return strings.Compare(a.text(c.field), b.text(c.field))
			}, nil
		}
	}
	return nil, exit.Usage.Errorf("--sort takes one of %s", strings.Join(headings, ", "))
}
