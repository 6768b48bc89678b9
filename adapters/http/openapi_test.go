package http

import (
	"encoding/json"
	"log/slog"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

type document struct {
	Paths map[string]map[string]struct {
		Parameters []struct {
			Ref string `json:"$ref"`
		}
	}
	Components struct {
		Parameters map[string]struct{ Name, In string }
		Schemas    map[string]struct{ Properties map[string]any }
	}
}

func readDocument(t *testing.T) (d document) {
	t.Helper()
	if err := json.Unmarshal(openAPI, &d); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestOpenAPIHasEveryRouteWithItsQueryParameters(t *testing.T) {
	s, d := NewServer(&transport.Env{Broker: new(core.Broker), Log: slog.Default()}), readDocument(t)
	served := map[string][]string{}
	for _, r := range s.Handler.(*echo.Echo).Router().Routes() {
		served[r.Method+" "+r.Path] = nil
	}
	for _, r := range s.routes() {
		served[r.method+" "+r.path] = slices.Sorted(slices.Values(append(r.parameters, "vhost")))
	}
	described := map[string][]string{}
	for template, operations := range d.Paths {
		route := regexp.MustCompile(`\{(topic|filter)\}`).ReplaceAllString(template, "*")
		route = regexp.MustCompile(`\{(\w+)\}`).ReplaceAllString(route, ":$1")
		for method, operation := range operations {
			var query []string
			for _, p := range operation.Parameters {
				switch parameter := d.Components.Parameters[path.Base(p.Ref)]; parameter.In {
				case "query":
					query = append(query, parameter.Name)
				case "":
					t.Errorf("%s %s refers to %s, which is missing", method, template, p.Ref)
				}
			}
			slices.Sort(query)
			described[strings.ToUpper(method)+" "+route] = query
		}
	}
	if !maps.EqualFunc(served, described, slices.Equal) {
		t.Errorf("served:\n%v\ndescribed:\n%v", served, described)
	}
}

func TestOpenAPIHasTheFieldsOfEachBody(t *testing.T) {
	schemas := readDocument(t).Components.Schemas
	for name, value := range map[string]any{
		"Error": problem{}, "Published": published{}, "Queue": queueJSON{}, "NewMessage": batchMessage{}, "Message": messageJSON{},
	} {
		var fields []string
		for _, f := range reflect.VisibleFields(reflect.TypeOf(value)) {
			if tag, _, _ := strings.Cut(f.Tag.Get("json"), ","); tag != "" {
				fields = append(fields, tag)
			}
		}
		slices.Sort(fields)
		if described := slices.Sorted(maps.Keys(schemas[name].Properties)); !slices.Equal(fields, described) {
			t.Errorf("%s has %v, and is described with %v", name, fields, described)
		}
	}
}
