package console

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/observe"
)

const maxEvents = 200

// A clientRow sums a client up over the brokers of this process.
type clientRow struct {
	Key         string  `json:"key"`
	ID          string  `json:"id"`
	Host        string  `json:"host"`
	Listener    string  `json:"listener"`
	Principal   string  `json:"principal"`
	Library     string  `json:"library"`
	Version     string  `json:"version"`
	IsNode      bool    `json:"isNode"`
	Brokers     []int32 `json:"brokers"`
	Connections int     `json:"connections"`
	Requests    int64   `json:"requests"`
	Errors      int64   `json:"errors"`
	LastSeen    int64   `json:"lastSeen"`
	LastError   string  `json:"lastError"`

	identity    observe.Identity
	lastErrorAt time.Time
}

// An event is a run of like requests, or else the end of a connection.
type event struct {
	Time    int64               `json:"time"`
	Broker  int32               `json:"broker"`
	API     string              `json:"api"`
	Version int16               `json:"version"`
	Kind    observe.SubjectKind `json:"kind"`
	Subject string              `json:"subject"`
	Count   int                 `json:"count"`
	TookMs  float64             `json:"tookMs"`
	// Outcome is an error's name, or why the connection ended.
	Outcome string `json:"outcome"`
	Failed  bool   `json:"failed"`
}

func codeName(code int16) string {
	if err := kerr.TypedErrorForCode(code); err == nil {
		return ""
	} else if err.Code == code {
		return err.Message
	}
	return fmt.Sprint("error ", code)
}

func (v *view) allClients() (rows []*clientRow, err error) {
	if err := v.need(auth.Describe, auth.Cluster()); err != nil {
		return nil, err
	}
	byIdentity := map[observe.Identity]*clientRow{}
	for _, n := range v.nodes {
		for _, c := range n.Observer.Clients() {
			row := byIdentity[c.Identity]
			if row == nil {
				row = &clientRow{
					Key: c.Key(), ID: c.ID, Host: c.Host.String(), Listener: c.Listener, Principal: c.Principal,
					Library: c.Library, Version: c.Version, IsNode: c.IsNode, identity: c.Identity,
				}
				byIdentity[c.Identity], rows = row, append(rows, row)
			}
			row.Brokers, row.LastSeen = append(row.Brokers, n.ID), max(row.LastSeen, c.LastSeen.UnixMilli())
			row.Connections, row.Requests, row.Errors = row.Connections+c.Connections, row.Requests+c.Requests, row.Errors+c.Errors
			if c.LastError.At.After(row.lastErrorAt) {
				row.LastError, row.lastErrorAt = codeName(c.LastError.Error), c.LastError.At
			}
		}
	}
	return rows, nil
}

func (v *view) clients(r *http.Request) (any, error) {
	rows, err := v.allClients()
	wanted, withNodes := filterOf(r), r.FormValue("nodes") != ""
	rows = slices.DeleteFunc(rows, func(c *clientRow) bool {
		return c.IsNode && !withNodes || !slices.ContainsFunc([]string{c.ID, c.Host, c.Library, c.Principal}, wanted)
	})
	slices.SortFunc(rows, func(a, b *clientRow) int {
		return cmp.Or(cmp.Compare(min(b.Connections, 1), min(a.Connections, 1)), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Key, b.Key))
	})
	return map[string]any{"clients": pageOf(r, rows, same)}, err
}

func (v *view) client(r *http.Request) (any, error) {
	rows, err := v.allClients()
	if err != nil {
		return nil, err
	}
	key := r.FormValue("key")
	i := slices.IndexFunc(rows, func(c *clientRow) bool { return c.Key == key })
	if i < 0 {
		return nil, refuse(http.StatusNotFound, "This client has gone, and is no longer remembered.")
	}
	events := []event{}
	for _, n := range v.nodes {
		timeline := n.Observer.Timeline(rows[i].identity)
		for _, req := range timeline.Requests {
			e := event{
				Time: req.At.UnixMilli(), Broker: n.ID, API: req.API.Name(), Version: req.Version, Count: req.Count,
				TookMs: float64(req.Took) / float64(time.Millisecond), Outcome: codeName(req.Error), Failed: req.Error != 0,
			}
			if v.mayName(req.Subject) {
				e.Kind, e.Subject = req.Subject.Kind, req.Subject.Name
			}
			events = append(events, e)
		}
		for _, closing := range timeline.Closings {
			events = addClosing(events, event{Time: closing.At.UnixMilli(), Broker: n.ID, Count: 1, Outcome: closing.Cause, Failed: closing.IsFault})
		}
	}
	if r.FormValue("errors") != "" {
		events = slices.DeleteFunc(events, func(e event) bool { return !e.Failed })
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(b.Time, a.Time) })
	return map[string]any{"client": rows[i], "events": events[:min(len(events), maxEvents)]}, nil
}

// addClosing makes one line of the connections that a client closes together.
func addClosing(events []event, e event) []event {
	if len(events) > 0 {
		last := &events[len(events)-1]
		if last.API == "" && last.Broker == e.Broker && last.Outcome == e.Outcome && last.Time-e.Time < time.Second.Milliseconds() {
			last.Count++
			return events
		}
	}
	return append(events, e)
}

func (v *view) mayName(s observe.Subject) bool {
	switch s.Kind {
	case observe.Topic:
		return v.may(auth.Describe, auth.Topic(s.Name))
	case observe.Group:
		return v.may(auth.Describe, auth.Group(s.Name))
	case observe.TransactionalID:
		return v.may(auth.Describe, auth.TransactionalID(s.Name))
	default:
		return false
	}
}
