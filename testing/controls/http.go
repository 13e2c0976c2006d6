package controls

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	maxBodyBytes = 64 << 10
	// maxWaits bounds the waits under way, each of which polls.
	maxWaits = 256
)

//go:embed openapi.yaml
var openAPI string

// An operation returns the body of its answer.
type operation func(*http.Request) (any, error)

// operations are by path and method, as in openapi.yaml.
func (c *Cluster) operations() map[string]map[string]operation {
	const get, post, remove = http.MethodGet, http.MethodPost, http.MethodDelete
	return map[string]map[string]operation{
		"/api/openapi.yaml":               {get: func(*http.Request) (any, error) { return openAPI, nil }},
		"/api/state":                      {get: c.thenState(func() {})},
		"/api/reset":                      {post: bare(func(r *http.Request) (any, error) { return c.stateUnless(c.Reset(r.Context())) })},
		"/api/brokers/{broker}/stop":      {post: c.onBrokers(c.Stop)},
		"/api/brokers/{broker}/crash":     {post: c.onBrokers(c.Crash)},
		"/api/brokers/{broker}/cut-power": {post: c.onBrokers(c.CutPower)},
		"/api/brokers/{broker}/start":     {post: c.onBrokers(c.Start)},
		"/api/brokers/{broker}/restart":   {post: c.onBrokers(c.Restart)},
		"/api/links":                      {remove: c.thenState(c.MendLinks)},
		"/api/links/cut":                  {post: c.onLink(c.CutLink)},
		"/api/links/delay":                {post: c.onLink(c.DelayLink)},
		"/api/links/mend":                 {post: c.onLink(c.MendLink)},
		"/api/leader":                     {post: withBody(c.MoveLeader, "topic")},
		"/api/rules": {
			get: func(*http.Request) (any, error) { return c.Rules(), nil }, remove: c.thenState(c.ClearRules),
			post: withBody(c.addRule, "api", "action"),
		},
		"/api/rules/{rule}": {get: onRule(c.Rule), remove: onRule(c.RemoveRule)},
		"/api/wait":         {post: limited(withBody(c.Wait, "group", "until"))},
	}
}

// Handler serves the paths under /api/. It checks neither Host, Origin nor login.
func (c *Cluster) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		answer(w, nil, refuse(http.StatusNotFound, "there is no control at %.200q; /api/openapi.yaml lists them", r.URL.Path))
	})
	for path, methods := range c.operations() {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if do := methods[r.Method]; do != nil {
				r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
				body, err := do(r)
				answer(w, body, err)
				return
			}
			allowed := strings.Join(slices.Sorted(maps.Keys(methods)), ", ")
			w.Header().Set("Allow", allowed)
			answer(w, nil, refuse(http.StatusMethodNotAllowed, "%s takes %s, and not %.20s", path, allowed, r.Method))
		})
	}
	return mux
}

func answer(w http.ResponseWriter, body any, err error) {
	if text, ok := body.(string); ok {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = io.WriteString(w, text)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		status := http.StatusInternalServerError
		if refusal, ok := errors.AsType[*Error](err); ok {
			status = refusal.Status
		}
		w.WriteHeader(status)
		body = Error{Message: err.Error()}
	}
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}

func (c *Cluster) stateUnless(err error) (State, error) { return c.State(), err }

func (c *Cluster) thenState(do func()) operation {
	return bare(func(*http.Request) (any, error) { do(); return c.State(), nil })
}

func (c *Cluster) addRule(_ context.Context, rule Rule) (Rule, error) {
	added, err := c.AddRule(rule)
	if err != nil {
		return Rule{}, err
	}
	return added.Rule(), nil
}

func (c *Cluster) onLink(do func(Link) error) operation {
	return withBody(func(_ context.Context, l Link) (State, error) { return c.stateUnless(do(l)) }, "broker")
}

func (c *Cluster) onBrokers(do func(context.Context, ...int32) error) operation {
	return bare(func(r *http.Request) (any, error) {
		var ids []int32
		if list := r.PathValue("broker"); list != "all" {
			for text := range strings.SplitSeq(list, ",") {
				id, err := strconv.ParseInt(text, 10, 32)
				if err != nil {
					return nil, refuse(http.StatusBadRequest, "%.100q is no broker's id; give a number, several with commas, or all", text)
				}
				ids = append(ids, int32(id))
			}
		}
		return c.stateUnless(do(r.Context(), ids...))
	})
}

func onRule(do func(id int) (Rule, error)) operation {
	return bare(func(r *http.Request) (any, error) {
		id, err := strconv.Atoi(r.PathValue("rule"))
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "%.100q is no rule's id, which is a number", r.PathValue("rule"))
		}
		return do(id)
	})
}

func limited(do operation) operation {
	slots := make(chan struct{}, maxWaits)
	return func(r *http.Request) (any, error) {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			return do(r)
		default:
			return nil, refuse(http.StatusConflict, "%d waits are under way, which is the most", maxWaits)
		}
	}
}
