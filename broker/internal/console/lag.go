package console

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
)

// A lagRow has nil for what is not known, as the lag of a partition without a commit.
type lagRow struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Offset is the committed one, or a share group's start offset.
	Offset  *exact   `json:"offset"`
	End     *exact   `json:"end"`
	Lag     *exact   `json:"lag"`
	Clients []string `json:"clients"`
}

// A progress is a group's in one partition. Only a share group's comes with its lag.
type progress struct{ offset, lag int64 }

// lagOf has no total unless the lag of every partition with an offset is known.
func (v *view) lagOf(g listing, members []member) (rows []lagRow, total *exact) {
	read := v.committedOffsets
	if g.Type == "share" {
		read = v.shareOffsets
	}
	offsets, err := read(g)
	if err != nil {
		v.note("The offsets of some groups are not shown: %s.", errorName(err))
	}
	maps.DeleteFunc(offsets, func(p partition, _ progress) bool { return !v.may(auth.Describe, auth.Topic(p.topic)) })
	clients := map[partition][]string{}
	for p := range offsets {
		clients[p] = []string{}
	}
	for _, m := range members {
		for _, a := range m.Assignment {
			for _, index := range a.Partitions {
				clients[partition{a.Topic, index}] = append(clients[partition{a.Topic, index}], m.ClientID)
			}
		}
	}
	partitions := slices.SortedFunc(maps.Keys(clients), func(a, b partition) int {
		return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.index, b.index))
	})
	v.learnEnds(partitions)
	var sum exact
	some, all := false, err == nil
	for _, p := range partitions {
		row := lagRow{Topic: p.topic, Partition: p.index, End: known[exact](v.ends, p), Clients: clients[p]}
		if at, ok := offsets[p]; ok && at.offset >= 0 {
			if row.Offset = new(exact(at.offset)); at.lag >= 0 {
				row.Lag = new(exact(at.lag))
			} else if row.End != nil {
				row.Lag = new(max(*row.End-*row.Offset, 0))
			}
			sum, some, all = sum+*cmp.Or(row.Lag, new(exact)), true, all && row.Lag != nil
		}
		rows = append(rows, row)
	}
	if some && all {
		total = &sum
	}
	return rows, total
}

func (v *view) committedOffsets(g listing) (map[partition]progress, error) {
	req, asked := kmsg.NewPtrOffsetFetchRequest(), kmsg.NewOffsetFetchRequestGroup()
	asked.Group = g.ID
	req.Version, req.Groups = 8, append(req.Groups, asked)
	resp, err := ask[*kmsg.OffsetFetchResponse](v, g.Coordinator, req)
	if err != nil {
		return nil, err
	}
	offsets := map[partition]progress{}
	for _, t := range resp.Groups[0].Topics {
		for _, p := range t.Partitions {
			offsets[partition{t.Topic, p.Partition}] = progress{p.Offset, -1}
		}
	}
	return offsets, kerr.ErrorForCode(resp.Groups[0].ErrorCode)
}

func (v *view) shareOffsets(g listing) (map[partition]progress, error) {
	req, asked := kmsg.NewPtrDescribeShareGroupOffsetsRequest(), kmsg.NewDescribeShareGroupOffsetsRequestGroup()
	asked.GroupID = g.ID
	req.Version, req.Groups = 1, append(req.Groups, asked)
	resp, err := ask[*kmsg.DescribeShareGroupOffsetsResponse](v, g.Coordinator, req)
	if err != nil {
		return nil, err
	}
	offsets, code := map[partition]progress{}, resp.Groups[0].ErrorCode
	for _, t := range resp.Groups[0].Topics {
		for _, p := range t.Partitions {
			offsets[partition{t.Topic, p.Partition}], code = progress{p.StartOffset, p.Lag}, cmp.Or(code, p.ErrorCode)
		}
	}
	return offsets, kerr.ErrorForCode(code)
}
