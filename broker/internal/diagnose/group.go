package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A count of rebalances cannot tell a sick group from a large one that grows or is
// rolled. What can is that the same place keeps changing hands: a member goes, another
// comes in its stead, and soon that one goes too. A roll replaces each member once.
const (
	// maxTurns is how often a place may be given up in a row.
	maxTurns = 3
	// settledAfter is twice the default of max.poll.interval.ms, so that a member which always overruns that never settles.
	settledAfter = 10 * time.Minute
	maxPlaces    = 64
	// maxRejoins is how many rebalances the same members may ask for, each within quietAfter of the last.
	maxRejoins = 10
)

// A Move is what a member did to its group.
type Move int8

// The moves. The zero value is a change that no member made.
const (
	Joined Move = iota + 1
	Left
	Expired  // it sent no heartbeat
	Overran  // it did not do its part of a rebalance in time
	Rejoined // it asked for a rebalance, or changed its subscription
)

// A Change is one cause of a rebalance.
type Change struct {
	Time               time.Time
	Move               Move
	MemberID, ClientID string
	Cause, Reason      string // in the broker's words, and in the client's
	Members            int    // after the change
}

// A Churn follows the changes of one group. Its owner's lock guards it, and its zero value is ready.
type Churn struct {
	places     []place // those that have changed hands lately, the latest last
	rejoins    int
	lastRejoin time.Time
}

type place struct {
	holder       string // empty while it is vacant
	turns        int
	first, since time.Time
}

// Changed adds a change to a group's churn.
func (b *Board) Changed(group string, churn *Churn, c Change) {
	churn.places = slices.DeleteFunc(churn.places, func(p place) bool { return c.Time.Sub(p.since) > settledAfter })
	if c.Move != Rejoined || c.Time.Sub(churn.lastRejoin) > quietAfter {
		churn.rejoins = 0
	}
	var pattern string
	lasts := quietAfter
	switch c.Move {
	case Joined:
		churn.fill(c)
	case Left, Expired, Overran:
		if p := churn.vacate(c); p.turns > maxTurns {
			span := c.Time.Sub(p.first)
			pattern = fmt.Sprintf("%d times in %s, a member has dropped out and come back or been replaced", p.turns, span.Round(time.Second))
			lasts += 2 * span / time.Duration(p.turns-1)
		}
	case Rejoined:
		if churn.rejoins, churn.lastRejoin = churn.rejoins+1, c.Time; churn.rejoins > maxRejoins {
			pattern = fmt.Sprintf("the same members have caused %d rebalances in a row", churn.rejoins)
		}
	}
	if pattern == "" {
		return
	}
	said := ""
	if c.Reason != "" {
		said = ", which said " + quote(c.Reason)
	}
	b.raise(finding{
		kind: RebalancingGroup, key: key{Subject: Subject{Group: group}}, remedy: c.remedy(), lasts: lasts,
		text: fmt.Sprintf("Group %s keeps rebalancing: %s. The last time, %s (client %s%s).", quote(group), pattern, c.Cause, quote(c.ClientID), said),
	})
}

func (churn *Churn) fill(c Change) {
	for i, p := range slices.Backward(churn.places) {
		if p.holder == "" {
			churn.places[i].holder, churn.places[i].since = c.MemberID, c.Time
			return
		}
	}
}

func (churn *Churn) vacate(c Change) place {
	p := place{first: c.Time}
	if i := slices.IndexFunc(churn.places, func(p place) bool { return p.holder == c.MemberID }); i >= 0 {
		p = churn.places[i]
		churn.places = slices.Delete(churn.places, i, i+1)
	}
	if c.Members == 0 && c.Move == Left && !c.blamesPolling() { // a job has ended, and disturbed nobody
		churn.places = nil
		return place{}
	}
	if len(churn.places) == maxPlaces {
		churn.places = slices.Delete(churn.places, 0, 1)
	}
	p.holder, p.turns, p.since = "", p.turns+1, c.Time
	churn.places = append(churn.places, p)
	return p
}

// blamesPolling knows the Java client's "consumer poll timeout has expired".
func (c *Change) blamesPolling() bool { return strings.Contains(c.Reason, "poll timeout") }

func (c *Change) remedy() string {
	const slow = "raise max.poll.interval.ms (the rebalance timeout), or lower max.poll.records"
	switch {
	case c.Move == Rejoined:
		return "Have each consumer subscribe once, and to the same topics as the others. Look for code that subscribes or forces a rebalance in its poll loop."
	case c.Move == Expired:
		return "Members stop sending heartbeats. See whether they crash or pause; if they only pause, raise session.timeout.ms " +
			"(group.consumer.session.timeout.ms or group.share.session.timeout.ms on the broker, for the newer protocols)."
	case c.Move == Overran, c.blamesPolling():
		return "A consumer takes too long over its records: " + slow + "."
	}
	return "Keep one consumer open rather than making one for each task, and see whether its process keeps restarting. If it leaves because it is slow between polls, " + slow + "."
}
