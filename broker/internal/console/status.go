package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/protocol"
)

const maxDiagnoses = 100

// A status is what every page shows or needs.
type status struct {
	Time int64 `json:"time"`
	// User is empty for an anonymous one.
	User     string `json:"user"`
	Session  bool   `json:"session"`
	Controls bool   `json:"controls"`
	// Local has the nodes of this process, which alone give the traffic, the diagnoses and the clients.
	Local []int32 `json:"local"`
	// Elsewhere has the live brokers of other processes.
	Elsewhere []int32        `json:"elsewhere"`
	Traffic   *traffic       `json:"traffic"`
	Diagnoses []diagnosisRow `json:"diagnoses"`
}

// traffic has bytes in, bytes out, records in and records out, by broker, since each started.
type traffic map[int32][4]int64

type diagnosisRow struct {
	Kind     diagnose.Kind `json:"kind"`
	Topic    string        `json:"topic"`
	Group    string        `json:"group"`
	ClientID string        `json:"clientId"`
	Host     string        `json:"host"`
	Text     string        `json:"text"`
	Remedy   string        `json:"remedy"`
	Count    int           `json:"count"`
	Last     int64         `json:"last"`
	Holds    bool          `json:"holds"`
}

func (v *view) status(*http.Request) (any, error) {
	s := status{
		Time: time.Now().UnixMilli(), Session: v.server.security.SASL != nil, Local: []int32{}, Elsewhere: []int32{},
		Controls: v.server.parts.Controls != nil && v.may(auth.Alter, auth.Cluster()), Diagnoses: v.diagnoses(),
	}
	if v.who.Principal != protocol.Anonymous {
		s.User = v.who.User()
	}
	if v.may(auth.Describe, auth.Cluster()) {
		s.Traffic = &traffic{}
	}
	for _, n := range v.nodes {
		if s.Local = append(s.Local, n.ID); s.Traffic != nil {
			_, total := n.Observer.Traffic()
			in, out := total[observe.Produced], total[observe.Consumed]
			(*s.Traffic)[n.ID] = [4]int64{in.Bytes, out.Bytes, in.Records, out.Records}
		}
	}
	if len(v.nodes) == 1 && v.server.parts.Config.Cluster != nil { // a process has one node, or else the whole cluster
		for b := range v.image.Brokers() {
			if b.IsLive() && b.ID != v.home.ID {
				s.Elsewhere = append(s.Elsewhere, b.ID)
			}
		}
	}
	return s, nil
}

// diagnoses lists once what several brokers have seen. Those that still hold come first.
func (v *view) diagnoses() []diagnosisRow {
	type key struct {
		diagnose.Kind
		diagnose.Subject
	}
	var all []diagnose.Diagnosis
	for _, n := range v.nodes {
		all = append(all, n.Diagnoses.List()...)
	}
	slices.SortStableFunc(all, func(a, b diagnose.Diagnosis) int { return b.Last.Compare(a.Last) })
	rows, places := []diagnosisRow{}, map[key]int{}
	for _, d := range all {
		if i, seen := places[key{d.Kind, d.Subject}]; seen {
			rows[i].Count, rows[i].Holds = rows[i].Count+d.Count, rows[i].Holds || d.Holds
		} else if v.mayKnow(d) {
			places[key{d.Kind, d.Subject}] = len(rows)
			rows = append(rows, diagnosisRow{d.Kind, d.Topic, d.Group, d.ClientID, d.Host, d.Text, d.Remedy, d.Count, d.Last.UnixMilli(), d.Holds})
		}
	}
	over := map[bool]int{false: 1}
	slices.SortStableFunc(rows, func(a, b diagnosisRow) int { return cmp.Compare(over[a.Holds], over[b.Holds]) })
	return rows[:min(len(rows), maxDiagnoses)]
}

// mayKnow demands the right to all that the text may name. One about
// a client that may be another user's is the cluster's business, like the list of clients.
func (v *view) mayKnow(d diagnose.Diagnosis) bool {
	about := slices.DeleteFunc([]auth.Resource{auth.Topic(d.Topic), auth.Group(d.Group), auth.TransactionalID(d.TransactionalID)},
		func(r auth.Resource) bool { return r.Name == "" })
	if len(about) == 0 || d.Principal != v.who.Principal && (d.Principal != "" || d.Host != "") {
		about = append(about, auth.Cluster())
	}
	return !slices.ContainsFunc(about, func(r auth.Resource) bool { return !v.may(auth.Describe, r) })
}
