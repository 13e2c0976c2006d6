package controls

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// maxRules counts those that are used up too, of which the oldest makes way for a new one.
const maxRules = 1000

type rules struct {
	// any spares requests the lock while there is no rule.
	any atomic.Bool

	mu     sync.Mutex
	list   []*AddedRule // oldest first
	lastID int
}

// An AddedRule still knows how often it has fired once it is removed.
type AddedRule struct {
	rule    Rule
	api     protocol.API
	cause   *kerr.Error
	delay   time.Duration
	fired   atomic.Int64
	removed chan struct{}
}

// Rule returns it as it is now.
func (r *AddedRule) Rule() Rule {
	rule := r.rule
	rule.Fired = int(r.fired.Load())
	return rule
}

func (r *AddedRule) isUsedUp() bool { return r.fired.Load() == int64(r.rule.Count) }

// AddRule has a rule act on the requests that arrive from now on.
func (c *Cluster) AddRule(rule Rule) (*AddedRule, error) {
	added, err := compile(rule)
	if err == nil && rule.Broker != nil {
		_, err = c.find([]int32{*rule.Broker})
	}
	if err == nil {
		err = c.rules.add(added)
	}
	if err != nil {
		return nil, err
	}
	c.note("a rule is added", "id", added.rule.ID, "api", added.rule.API, "action", rule.Action, "count", added.rule.Count)
	return added, nil
}

func compile(rule Rule) (r *AddedRule, err error) {
	r = &AddedRule{rule: rule, removed: make(chan struct{})}
	if r.api, err = findAPI(rule.API); err != nil {
		return nil, err
	}
	r.rule.API, r.rule.Count = apiName(r.api.Key), cmp.Or(rule.Count, 1)
	switch request := reflect.TypeOf(r.api.Key.Request()); {
	case rule.Count < Always:
		err = refuse(http.StatusBadRequest, "count must be positive, or -1 for all requests, and is %d", rule.Count)
	case rule.Topic != "" && !topics.canBeIn(request):
		err = refuse(http.StatusBadRequest, "%s requests name no topic, so the rule would never match", r.rule.API)
	case rule.Group != "" && !groups.canBeIn(request):
		err = refuse(http.StatusBadRequest, "%s requests name no group, so the rule would never match", r.rule.API)
	case !slices.Contains([]Action{Fail, Delay, DropReply}, rule.Action):
		err = refuse(http.StatusBadRequest, "action must be %s, %s or %s, and is %.100q", Fail, Delay, DropReply, rule.Action)
	case rule.Action != Fail && rule.Error != "":
		err = refuse(http.StatusBadRequest, "the action %s takes no error", rule.Action)
	case rule.Action != Delay && rule.DelayMs != 0:
		err = refuse(http.StatusBadRequest, "the action %s takes no delayMs", rule.Action)
	case rule.Action == Delay:
		r.delay, err = duration("delayMs", rule.DelayMs)
	case rule.Action == Fail:
		if r.cause, err = findError(rule.Error); err == nil {
			r.rule.Error = errorName(r.cause)
		}
	}
	return r, err
}

func (rs *rules) add(r *AddedRule) error {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if len(rs.list) == maxRules {
		oldest := slices.IndexFunc(rs.list, (*AddedRule).isUsedUp)
		if oldest < 0 {
			return refuse(http.StatusConflict, "%d rules are in force, which is the most; remove some", maxRules)
		}
		rs.removeAt(oldest)
	}
	rs.lastID++
	r.rule.ID, rs.list = rs.lastID, append(rs.list, r)
	rs.any.Store(true)
	return nil
}

func (rs *rules) removeAt(i int) {
	close(rs.list[i].removed)
	rs.list = slices.Delete(rs.list, i, i+1)
	rs.any.Store(len(rs.list) > 0)
}

func (rs *rules) index(id int) (int, error) {
	i := slices.IndexFunc(rs.list, func(r *AddedRule) bool { return r.rule.ID == id })
	if i < 0 {
		return i, refuse(http.StatusNotFound, "there is no rule %d", id)
	}
	return i, nil
}

// Rules returns them oldest first, with those that are used up.
func (c *Cluster) Rules() []Rule {
	c.rules.mu.Lock()
	defer c.rules.mu.Unlock()
	all := []Rule{}
	for _, r := range c.rules.list {
		all = append(all, r.Rule())
	}
	return all
}

// Rule returns one of Rules.
func (c *Cluster) Rule(id int) (Rule, error) {
	c.rules.mu.Lock()
	defer c.rules.mu.Unlock()
	i, err := c.rules.index(id)
	if err != nil {
		return Rule{}, err
	}
	return c.rules.list[i].Rule(), nil
}

// RemoveRule also lets go the requests that the rule delays.
func (c *Cluster) RemoveRule(id int) (Rule, error) {
	c.rules.mu.Lock()
	defer c.rules.mu.Unlock()
	i, err := c.rules.index(id)
	if err != nil {
		return Rule{}, err
	}
	defer c.rules.removeAt(i)
	return c.rules.list[i].Rule(), nil
}

// ClearRules removes them all.
func (c *Cluster) ClearRules() {
	c.rules.mu.Lock()
	defer c.rules.mu.Unlock()
	for len(c.rules.list) > 0 {
		c.rules.removeAt(len(c.rules.list) - 1)
	}
}

func (rs *rules) hook(node int32) broker.Hook {
	return func(ctx context.Context, clientID string, req kmsg.Request, image *metadata.Image) broker.Verdict {
		if !rs.any.Load() {
			return broker.Verdict{}
		}
		r, verdict := rs.fire(node, clientID, req, image)
		if r == nil || r.rule.Action != Delay {
			return verdict
		}
		select {
		case <-time.After(r.delay):
		case <-r.removed:
		case <-ctx.Done():
			return broker.Verdict{Refuse: true, HangUp: true}
		}
		return verdict
	}
}

// fire counts the request against the first rule that matches it, if any does.
func (rs *rules) fire(node int32, clientID string, req kmsg.Request, image *metadata.Image) (*AddedRule, broker.Verdict) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.list {
		if r.isUsedUp() || !r.matchesHeader(node, clientID, req) {
			continue
		}
		if fetch, ok := req.(*kmsg.FetchRequest); ok && r.needsWholeFetch() {
			if verdict, ended := endFetchSession(fetch); ended {
				return nil, verdict
			}
		}
		if !r.matchesBody(req, image) {
			continue
		}
		verdict, fits := broker.Verdict{HangUp: r.rule.Action == DropReply}, true
		if r.rule.Action == Fail {
			verdict, fits = failure(req, r.cause)
		}
		if fits {
			r.fired.Add(1)
			return r, verdict
		}
	}
	return nil, broker.Verdict{}
}

func (r *AddedRule) matchesHeader(node int32, clientID string, req kmsg.Request) bool {
	return req.Key() == r.api.Key.Int16() && r.api.Serves(req.GetVersion()) &&
		(r.rule.Broker == nil || *r.rule.Broker == node) && (r.rule.ClientID == "" || r.rule.ClientID == clientID)
}

func (r *AddedRule) matchesBody(req kmsg.Request, image *metadata.Image) bool {
	body := reflect.ValueOf(req).Elem()
	return (r.rule.Topic == "" || topics.isIn(body, r.rule.Topic, image)) && (r.rule.Group == "" || groups.isIn(body, r.rule.Group, image))
}

func (r *AddedRule) needsWholeFetch() bool {
	return r.rule.Topic != "" || r.cause != nil && !slices.Contains(fetchSessionErrors, r.cause)
}

// endFetchSession makes a client name all its partitions, which it does not within a
// session (KIP-227). It is told that its session is gone, as any may be, and gets no new one.
func endFetchSession(req *kmsg.FetchRequest) (broker.Verdict, bool) {
	if req.SessionEpoch > 0 {
		return failure(req, kerr.FetchSessionIDNotFound)
	}
	req.SessionEpoch = -1
	return broker.Verdict{}, false
}
