package kafkatest

import (
	"time"

	"github.com/ottla/ottla/testing/controls"
)

// Always is the Count of a rule that lasts until it is removed.
const Always = controls.Always

// Requests say which requests a rule acts on. A field that is left out matches all.
// None matches what brokers send each other.
type Requests struct {
	// API is Kafka's name for it, such as "Produce", and must be given.
	API    string
	Broker int32
	// A request that names Topic or Group is affected as a whole.
	ClientID, Topic, Group string
	// Count is how many, or Always. Left out, it is 1.
	Count int
}

// A Rule acts on the next matching requests. Of several that match, the oldest does.
// Its methods are safe for concurrent use.
type Rule struct {
	controls *controls.Cluster
	added    *controls.AddedRule
}

// FailRequests answers them with an error, by Kafka's name for it or its code, and does not carry them out.
func (c *Cluster) FailRequests(requests Requests, errorName string) *Rule {
	c.t.Helper()
	return c.addRule(requests, controls.Rule{Action: controls.Fail, Error: controls.ErrorName(errorName)})
}

// DelayRequests holds each of them up, with its connection, and then carries it out.
func (c *Cluster) DelayRequests(requests Requests, delay time.Duration) *Rule {
	c.t.Helper()
	return c.addRule(requests, controls.Rule{Action: controls.Delay, DelayMs: milliseconds(delay)})
}

// DropReplies carries them out, and closes the connection in place of each reply.
func (c *Cluster) DropReplies(requests Requests) *Rule {
	c.t.Helper()
	return c.addRule(requests, controls.Rule{Action: controls.DropReply})
}

func (c *Cluster) addRule(r Requests, rule controls.Rule) *Rule {
	c.t.Helper()
	rule.API, rule.ClientID, rule.Topic, rule.Group, rule.Count = r.API, r.ClientID, r.Topic, r.Group, r.Count
	if r.Broker != 0 && r.Broker != AnyBroker {
		rule.Broker = &r.Broker
	}
	added, err := c.controls.AddRule(rule)
	c.check(err)
	return &Rule{c.controls, added}
}

// ClearRules removes them all.
func (c *Cluster) ClearRules() { c.controls.ClearRules() }

// Fired returns how many requests the rule has acted on.
func (r *Rule) Fired() int { return r.added.Rule().Fired }

// Remove ends the rule, if nothing else has, and lets go the requests that it delays.
func (r *Rule) Remove() { _, _ = r.controls.RemoveRule(r.added.Rule().ID) }
