package management

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/internal/pattern"
)

const (
	defaultPageSize = 100
	maxPageSize     = 500
	// writeSize is how much of a list is gathered before it is sent.
	writeSize = 64 << 10
)

// answer sends one thing, with the columns that the query asks for.
func (c *call) answer(described any) error {
	return c.JSONBlob(http.StatusOK, appendJSON(nil, parseColumns(c.QueryParam("columns")).of(described)))
}

// row is an item of a list, with what it is sorted by.
type row[T any] struct {
	item        T
	vhost, name string
	key         sortKey
}

// answerList filters, sorts and pages items as the query asks. By default they are in the order
// of what identify returns, whose name is also what is filtered by. Only the items that are sent
// are described, unless they are sorted by another field. The filter also finds an item by its aliases.
func answerList[T any](c *call, items []T, identify func(T) (vhost, name string), describe func(T) object, aliases ...func(T) string) error {
	matches, filterErr := c.nameFilter()
	page, size, pageErr := c.page()
	if err := cmp.Or(pageErr, filterErr); err != nil {
		return err
	}
	order := c.QueryParam("sort")
	path := strings.SplitN(order, ".", maxPathDepth)
	rows := make([]*row[T], 0, len(items))
	for _, item := range items {
		vhost, name := identify(item)
		if !matches(name) && !slices.ContainsFunc(aliases, func(alias func(T) string) bool { return matches(alias(item)) }) {
			continue
		}
		r := &row[T]{item, vhost, name, sortKey{text: name}}
		if order == "" {
			r.key.text = ""
		} else if order != "name" {
			r.key = sortKeyOf(dig(describe(item), path))
		}
		rows = append(rows, r)
	}
	slices.SortFunc(rows, (*row[T]).compare)
	if c.flag("sort_reverse") {
		slices.Reverse(rows)
	}
	if page == 0 {
		return sendRows(c, nil, rows, describe, "")
	}
	found, from := len(rows), (page-1)*size
	if from > found {
		return &failure{http.StatusBadRequest, "page_out_of_range", fmt.Sprintf("Page out of range, page: %d page size: %d, len: %d", page, size, found)}
	}
	rows = rows[from:min(from+size, found)]
	head := fmt.Appendf(nil, `{"filtered_count":%d,"item_count":%d,"page":%d,"page_count":%d,"page_size":%d,"total_count":%d,"items":`,
		found, len(rows), page, (found+size-1)/size, size, len(items))
	return sendRows(c, head, rows, describe, "}")
}

// answerObjects is answerList for a few things that are described already, and in order.
func (c *call) answerObjects(all []object) error {
	return answerList(c, all, func(o object) (vhost, name string) {
		vhost, _ = dig(o, []string{"vhost"}).(string)
		name, _ = dig(o, []string{"name"}).(string)
		return vhost, name
	}, func(o object) object { return o })
}

func sendRows[T any](c *call, text []byte, rows []*row[T], describe func(T) object, tail string) error {
	w, wanted := c.Response(), parseColumns(c.QueryParam("columns"))
	w.Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	text = append(text, '[')
	for i, r := range rows {
		if i > 0 {
			text = append(text, ',')
		}
		if text = appendJSON(text, wanted.of(describe(r.item))); len(text) >= writeSize {
			if _, err := w.Write(text); err != nil {
				return err
			}
			text = text[:0]
		}
	}
	_, err := w.Write(append(append(text, ']'), tail...))
	return err
}

// page returns zero if the whole list is wanted.
func (c *call) page() (page, size int, err error) {
	if c.QueryParam("page") == "" {
		return 0, 0, nil
	}
	page, pageErr := strconv.Atoi(c.QueryParam("page"))
	size, sizeErr := strconv.Atoi(cmp.Or(c.QueryParam("page_size"), strconv.Itoa(defaultPageSize)))
	switch {
	case pageErr != nil || sizeErr != nil:
		err = badRequest("Pagination parameters are invalid")
	case page < 1 || page > math.MaxInt32 || size < 1 || size > maxPageSize:
		err = &failure{http.StatusBadRequest, "invalid_pagination_parameters", fmt.Sprintf("Invalid pagination parameters: page number %d, page size %d", page, size)}
	}
	return page, size, err
}

// maxFilterSize bounds the time that matching every name takes.
const maxFilterSize = 4 << 10

// nameFilter ignores case, as RabbitMQ does.
func (c *call) nameFilter() (func(string) bool, error) {
	switch wanted := c.QueryParam("name"); {
	case wanted == "":
		return func(string) bool { return true }, nil
	case len(wanted) > maxFilterSize:
		return nil, badRequest("name is longer than %d bytes", maxFilterSize)
	case c.flag("use_regex"):
		compiled, err := pattern.CompileCaseless(wanted)
		if err != nil {
			return nil, badRequest("name is %v", err)
		}
		return compiled.Matches, nil
	default:
		wanted = strings.ToLower(wanted)
		return func(name string) bool { return strings.Contains(strings.ToLower(name), wanted) }, nil
	}
}

// sortKey puts numbers before text. A field that is missing counts as zero.
type sortKey struct {
	number float64
	text   string
}

func sortKeyOf(value any) (key sortKey) {
	switch value := value.(type) {
	case nil:
	case string:
		key.number, key.text = math.Inf(1), value
	case int:
		key.number = float64(value)
	case int64:
		key.number = float64(value)
	case uint64:
		key.number = float64(value)
	case tenths:
		key.number = float64(value)
	case json.Number:
		key.number, _ = value.Float64() // one that is out of range is infinite
	default:
		key.text = string(appendJSON(nil, value))
	}
	return key
}

func (r *row[T]) compare(other *row[T]) int {
	if r.key != other.key {
		return cmp.Or(cmp.Compare(r.key.number, other.key.number), strings.Compare(r.key.text, other.key.text))
	}
	if r.vhost != other.vhost {
		return strings.Compare(r.vhost, other.vhost)
	}
	return strings.Compare(r.name, other.name)
}
