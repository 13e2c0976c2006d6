package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// maxMembers is how many of a group's are shown.
const maxMembers = 200

// A listing is a group as its coordinator lists it.
type listing struct {
	ID          string `json:"id"`
	Type        string `json:"type"`
	State       string `json:"state"`
	Coordinator int32  `json:"coordinator"`
}

type groupRow struct {
	listing
	// Members and Lag are nil if they are not known.
	Members *int        `json:"members"`
	Lag     *exact      `json:"lag"`
	Topics  []string    `json:"topics"`
	History []lagSample `json:"history"`
}

type rebalanceRow struct {
	Time     int64  `json:"time"`
	Epoch    int32  `json:"epoch"`
	Cause    string `json:"cause"`
	ClientID string `json:"clientId"`
	MemberID string `json:"memberId"`
	Reason   string `json:"reason"`
}

// listGroups shows all to a user who may describe the cluster, as Kafka does.
func (v *view) listGroups(broker int32) (groups []listing, err error) {
	req := kmsg.NewPtrListGroupsRequest()
	req.Version = 5
	resp, err := ask[*kmsg.ListGroupsResponse](v, broker, req)
	if err != nil {
		return nil, err
	}
	if err = kerr.ErrorForCode(resp.ErrorCode); err != nil {
		v.note("Broker %d answered %s, so its groups may be missing here.", broker, errorName(err))
	}
	seesAll := v.may(auth.Describe, auth.Cluster())
	for _, g := range resp.Groups {
		if seesAll || v.may(auth.Describe, auth.Group(g.Group)) {
			groups = append(groups, listing{g.Group, g.GroupType, g.GroupState, broker})
		}
	}
	return groups, err
}

func (v *view) coordinatorOf(group string) int32 {
	topic := v.image.Topic(protocol.ConsumerOffsetsTopic)
	if topic == nil {
		return metadata.NoLeader
	}
	return topic.Partitions[coordinator.PartitionFor(group, int32(len(topic.Partitions)))].Leader
}

func (v *view) groups(r *http.Request) (any, error) {
	var all []listing
	wanted := filterOf(r)
	for b := range v.image.Brokers() {
		groups, _ := v.listGroups(b.ID) // noted
		all = append(all, slices.DeleteFunc(groups, func(g listing) bool { return !wanted(g.ID) || v.coordinatorOf(g.ID) != b.ID })...)
	}
	if topic := v.image.Topic(protocol.ConsumerOffsetsTopic); topic != nil && censusOf(topic.Partitions)[offline] > 0 {
		v.note("Some groups have no coordinator now, and are missing here.")
	}
	slices.SortFunc(all, func(a, b listing) int { return cmp.Compare(a.ID, b.ID) })
	list := pageOf(r, all, func(groups []listing) (rows []groupRow) {
		for _, g := range groups {
			row := groupRow{listing: g, Topics: []string{}, History: []lagSample{}}
			if v.may(auth.Describe, auth.Group(g.ID)) {
				row, _, _ = v.inspect(g)
				const sparkline = 60
				row.History = row.History[max(len(row.History)-sparkline, 0):]
			}
			rows = append(rows, row)
		}
		return rows
	})
	return map[string]any{"groups": list, "notes": v.notes}, nil
}

func (v *view) inspect(g listing) (groupRow, description, []lagRow) {
	row := groupRow{listing: g, Topics: []string{}}
	d, err := v.describe(g)
	if err == nil {
		row.Members = new(len(d.Members))
	} else {
		v.note("The members of some groups are not shown: %s.", errorName(err))
	}
	lags, total := v.lagOf(g, d.Members)
	for _, l := range lags {
		row.Topics = append(row.Topics, l.Topic)
	}
	row.Lag, row.Topics, row.History = total, slices.Compact(row.Topics), v.watchLag(g, total)
	return row, d, lags
}

func (v *view) findGroup(id string) (listing, error) {
	if err := v.need(auth.Describe, auth.Group(id)); err != nil {
		return listing{}, err
	}
	var groups []listing
	var err error
	if v.image.Topic(protocol.ConsumerOffsetsTopic) != nil {
		groups, err = v.listGroups(v.coordinatorOf(id))
	}
	if i := slices.IndexFunc(groups, func(g listing) bool { return g.ID == id }); i >= 0 {
		return groups[i], nil
	} else if err != nil {
		return listing{}, refuse(http.StatusServiceUnavailable, "The group's coordinator is not available: %s.", errorName(err))
	}
	return listing{}, refuse(http.StatusNotFound, "There is no group of this name.")
}

func (v *view) group(r *http.Request) (any, error) {
	g, err := v.findGroup(r.FormValue("id"))
	if err != nil {
		return nil, err
	}
	row, d, lags := v.inspect(g)
	if len(lags) > pageSize { // those that matter come first
		slices.SortStableFunc(lags, func(a, b lagRow) int { return cmp.Compare(*cmp.Or(b.Lag, new(exact)), *cmp.Or(a.Lag, new(exact))) })
	}
	return map[string]any{
		"group": row, "assignor": d.Assignor, "members": listOf(d.Members[:min(len(d.Members), maxMembers)]),
		"partitions": pageOf(r, lags, same), "rebalances": v.rebalancesOf(g), "notes": v.notes,
	}, nil
}

// rebalancesOf is nil if the coordinator is in another process.
func (v *view) rebalancesOf(g listing) []rebalanceRow {
	n := v.local(g.Coordinator)
	if n == nil {
		return nil
	}
	rows := []rebalanceRow{}
	history, _ := n.Groups.Rebalances(v.ctx, g.ID) // a coordinator that has just moved has none
	for _, r := range history {
		rows = append(rows, rebalanceRow{r.Time.UnixMilli(), r.Epoch, r.Cause, r.ClientID, r.MemberID, r.Reason})
	}
	return rows
}
