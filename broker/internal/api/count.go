package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/broker/internal/share"
)

// countFetched takes offsets for records, since batches go out unread.
func countFetched(from conn.Client, req *kmsg.FetchRequest, parts []fetched) {
	if from.Observed == nil {
		return
	}
	flow, visible := observe.Consumed, isolation(!isFollower(req), req.IsolationLevel)
	if isFollower(req) {
		flow = observe.ReplicatedOut
	}
	for i := range parts {
		if p := &parts[i]; p.records.Size > 0 {
			records := p.view.EndOf(p.records, p.offset, visible) - p.offset
			from.Observed.Count(flow, p.topicID, observe.Volume{Bytes: p.records.Size, Records: int64(records)})
		}
	}
}

func countAcquired(from conn.Client, part *share.Part) {
	volume := observe.Volume{Bytes: part.Records.Size}
	for _, a := range part.Acquired {
		volume.Records += int64(a.Last-a.First) + 1
	}
	from.Observed.Count(observe.Consumed, part.ID.Topic, volume)
}
