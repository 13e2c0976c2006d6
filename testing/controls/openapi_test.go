package controls

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"
)

type schema struct {
	Ref        string `yaml:"$ref"`
	Type       string
	Required   []string
	Properties map[string]schema
	Items      *schema
	Enum       []string
	Example    any
}

// A payload is a request's body or a response, or a reference to one.
type payload struct {
	Ref     string `yaml:"$ref"`
	Content map[string]struct{ Schema schema }
}

type document struct {
	Paths map[string]map[string]struct {
		RequestBody *payload `yaml:"requestBody"`
		Responses   map[string]payload
	}
	Components struct {
		Schemas       map[string]schema
		Responses     map[string]payload
		RequestBodies map[string]payload `yaml:"requestBodies"`
	}
}

func readDocument() (d document) {
	must(0, yaml.Unmarshal([]byte(openAPI), &d))
	return d
}

func lastPart(ref string) string { return ref[strings.LastIndex(ref, "/")+1:] }

func (d document) resolve(s schema) schema {
	if s.Ref != "" {
		return d.Components.Schemas[lastPart(s.Ref)]
	}
	return s
}

func (d document) schemaOf(p payload, shared map[string]payload) schema {
	if p.Ref != "" {
		p = shared[lastPart(p.Ref)]
	}
	return d.resolve(p.Content["application/json"].Schema)
}

func (d document) check(t *testing.T, where string, s schema, value any) {
	s, kind := d.resolve(s), "null"
	switch value := value.(type) {
	case map[string]any:
		kind = "object"
		for _, name := range s.Required {
			if value[name] == nil {
				t.Errorf("%s lacks %s", where, name)
			}
		}
		for name, part := range value {
			if _, ok := s.Properties[name]; !ok {
				t.Errorf("%s has %s, which the file lacks", where, name)
			}
			d.check(t, where+"."+name, s.Properties[name], part)
		}
	case []any:
		kind = "array"
		for _, item := range value {
			d.check(t, where, *s.Items, item)
		}
	case string:
		if kind = "string"; s.Enum != nil && !slices.Contains(s.Enum, value) {
			t.Errorf("%s is %s, which is not among %v", where, value, s.Enum)
		}
	case float64:
		kind = "integer"
	case bool:
		kind = "boolean"
	}
	if s.Type != "" && s.Type != kind {
		t.Errorf("%s is of type %s, and not %s", where, kind, s.Type)
	}
}

func TestTheOpenAPIFileHasEveryOperationAndField(t *testing.T) {
	d := readDocument()
	var described, served []string
	for path, methods := range d.Paths {
		for method := range methods {
			described = append(described, strings.ToUpper(method)+" "+path)
		}
	}
	for path, methods := range new(Cluster).operations() {
		for method := range methods {
			served = append(served, method+" "+path)
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(described)), slices.Sorted(slices.Values(served))); diff != "" {
		t.Errorf("-described +served:\n%s", diff)
	}
	bodies := []any{State{}, Broker{}, Link{}, Move{}, Rule{}, Wait{}, Group{}, Error{}}
	if len(bodies) != len(d.Components.Schemas) {
		t.Errorf("the file has %d schemas, for %d types", len(d.Components.Schemas), len(bodies))
	}
	for _, body := range bodies {
		var fields []string
		kind := reflect.TypeOf(body)
		for field := range kind.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
				fields = append(fields, name)
			}
		}
		if diff := cmp.Diff(slices.Sorted(maps.Keys(d.Components.Schemas[kind.Name()].Properties)), slices.Sorted(slices.Values(fields))); diff != "" {
			t.Errorf("%s, -described +served:\n%s", kind.Name(), diff)
		}
	}
	var tree map[string]any
	must(0, yaml.Unmarshal([]byte(openAPI), &tree))
	for _, ref := range regexp.MustCompile(`#/components/(\w+)/(\w+)`).FindAllStringSubmatch(openAPI, -1) {
		if tree["components"].(map[string]any)[ref[1]].(map[string]any)[ref[2]] == nil {
			t.Errorf("%s leads nowhere", ref[0])
		}
	}
}

func TestEveryOperationTakesItsExampleAndAnswersAsDescribed(t *testing.T) {
	d := readDocument()
	for path, methods := range d.Paths {
		for method, described := range methods {
			inBubble(t, 2, func(t *testing.T, r rig) {
				request := strings.ToUpper(method) + " " + strings.NewReplacer("{broker}", "2", "{rule}", "1").Replace(path)
				if path == "/api/openapi.yaml" {
					r.expect(request, 200, openAPI)
					return
				}
				r.expect(`POST /api/rules {"api": "Fetch", "action": "error", "error": 1}`, 200, "")
				r.expect(`POST /api/links/cut {"broker": 2}`, 200, "")
				if described.RequestBody != nil {
					example := d.schemaOf(*described.RequestBody, d.Components.RequestBodies).Example.(map[string]any)
					if example = maps.Clone(example); path == "/api/links/delay" {
						example["delayMs"] = 1
					}
					request += " " + strings.ReplaceAll(string(must(json.Marshal(example))), "orders", "t")
				}
				want, response := 200, described.Responses["200"]
				if path == "/api/wait" { // for a group that never comes
					want, response = 504, described.Responses["default"]
				}
				status, body := r.call(request)
				if status != want {
					t.Fatalf("%s: %d %s", request, status, body)
				}
				var value any
				must(0, json.Unmarshal([]byte(body), &value))
				d.check(t, request, d.schemaOf(response, d.Components.Responses), value)
			})
		}
	}
}
