package api

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// lagPatience is how long each of the two steps of Lags waits for other brokers.
const lagPatience = time.Second

// A Lag is how far a group is behind in one partition.
type Lag struct {
	Group, Topic string
	Partition    int32
	// Offset is the committed one, or a share group's start offset.
	Offset protocol.Offset
	// End is the high watermark, and Records what is left below it. Both are -1 if the leader did not answer.
	End     protocol.Offset
	Records int64

	id protocol.PartitionID
	// settled counts a share group's records from Offset on that need no more delivery.
	settled int64
}

// Lags returns those of the named groups, or of all, that this broker coordinates,
// wherever they have an offset. It checks nobody's rights, and leaves out what it
// cannot learn in time.
func (h *Handler) Lags(ctx context.Context, only ...string) []Lag {
	image := h.image()
	lags := h.positions(ctx, image, only)
	byLeader := map[int32][]protocol.PartitionID{}
	for _, lag := range lags {
		if _, partition := image.Partition(lag.id); partition != nil {
			byLeader[partition.Leader] = append(byLeader[partition.Leader], lag.id)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, lagPatience)
	defer cancel()
	var asking sync.WaitGroup
	var mu sync.Mutex
	ends := map[protocol.PartitionID]latestOffset{}
	for _, partitions := range byLeader { // all at once, so that a silent leader hides only its own
		asking.Go(func() {
			found := h.latestOffsets(ctx, image, partitions)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(ends, found)
		})
	}
	asking.Wait()
	for i := range lags {
		lag := &lags[i]
		lag.End, lag.Records = protocol.NoOffset, -1
		if end, ok := ends[lag.id]; ok && end.err == nil {
			lag.End, lag.Records = end.offset, max(int64(end.offset-lag.Offset)-lag.settled, 0)
		}
	}
	return lags
}

func (h *Handler) positions(ctx context.Context, image *metadata.Image, only []string) (lags []Lag) {
	ctx, cancel := context.WithTimeout(ctx, lagPatience)
	defer cancel()
	listings, _ := h.groups.List(ctx, nil, nil) // none while a coordinator is loading
	var requests []group.FetchRequest
	var shared []sharestate.Key
	for _, g := range listings {
		switch {
		case len(only) > 0 && !slices.Contains(only, g.ID):
		case g.Type == "share":
			partitions, _ := h.groups.SharePartitions(ctx, g.ID)
			for _, id := range partitions {
				shared = append(shared, sharestate.Key{Group: g.ID, TopicID: id.Topic, Partition: id.Index})
			}
		default:
			requests = append(requests, group.FetchRequest{Group: g.ID, All: true, MemberEpoch: -1})
		}
	}
	add := func(groupID string, topic *metadata.Topic, index int32, offset protocol.Offset, settled int64) {
		if topic.HasPartition(index) && offset >= 0 {
			id := protocol.PartitionID{Topic: topic.ID, Index: index}
			lags = append(lags, Lag{Group: groupID, Topic: topic.Name, Partition: index, Offset: offset, id: id, settled: settled})
		}
	}
	for i, result := range h.groups.FetchOffsets(ctx, requests) {
		for _, f := range result.Value {
			add(requests[i].Group, image.Topic(f.Topic), f.Partition, f.Offset, 0)
		}
	}
	for i, s := range h.shareStore.Summaries(ctx, shared) {
		if key := shared[i]; s.Err == nil {
			add(key.Group, image.TopicByID(key.TopicID), key.Partition, s.StartOffset, max(int64(s.DeliveryComplete), 0))
		}
	}
	return lags
}
