package kafkacli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The times that stand for the ends of a log.
const (
	latest   = -1
	earliest = -2
)

type partition struct {
	topic string
	index int32
}

func (p partition) String() string { return fmt.Sprintf("%s-%d", p.topic, p.index) }

func (p partition) compare(q partition) int {
	return cmp.Or(cmp.Compare(p.topic, q.topic), cmp.Compare(p.index, q.index))
}

func inOrder[V any](m map[partition]V) []partition {
	return slices.SortedFunc(maps.Keys(m), partition.compare)
}

// leaders has every partition that the user may see, with -1 for one that has none.
func (c *call) leaders() (map[partition]int32, error) {
	cluster, err := c.metadata()
	if err != nil {
		return nil, err
	}
	leaders := map[partition]int32{}
	for _, t := range cluster.Topics {
		for _, p := range t.Partitions {
			leaders[partition{*t.Topic, p.Partition}] = p.Leader
		}
	}
	return leaders, nil
}

// listOffsets gives -1 where no record is that late. Each partition is in one of the two maps.
func (c *call) listOffsets(ctx context.Context, partitions []partition, millis int64, isolation int8) (map[partition]int64, map[partition]error) {
	offsets, failures, req := map[partition]int64{}, map[partition]error{}, kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = isolation
	for _, p := range slices.Compact(slices.SortedFunc(slices.Values(partitions), partition.compare)) {
		if last := len(req.Topics) - 1; last < 0 || req.Topics[last].Topic != p.topic {
			topic := kmsg.NewListOffsetsRequestTopic()
			topic.Topic = p.topic
			req.Topics = append(req.Topics, topic)
		}
		asked, t := kmsg.NewListOffsetsRequestTopicPartition(), &req.Topics[len(req.Topics)-1]
		asked.Partition, asked.Timestamp = p.index, millis
		t.Partitions = append(t.Partitions, asked)
	}
	if len(partitions) == 0 {
		return offsets, failures
	}
	var unanswered error
	for _, shard := range c.client.RequestSharded(ctx, req) {
		if shard.Err != nil {
			unanswered = shard.Err
			continue
		}
		for _, t := range shard.Resp.(*kmsg.ListOffsetsResponse).Topics {
			for _, p := range t.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					failures[partition{t.Topic, p.Partition}] = err
				} else {
					offsets[partition{t.Topic, p.Partition}] = p.Offset
				}
			}
		}
	}
	for _, p := range partitions {
		if _, found := offsets[p]; !found && failures[p] == nil {
			failures[p] = cmp.Or(unanswered, errors.New("the broker's answer leaves it out"))
		}
	}
	return offsets, failures
}

// allOffsets is listOffsets for a caller that needs every one.
func (c *call) allOffsets(partitions []partition, millis int64) (map[partition]int64, error) {
	offsets, failures := c.listOffsets(c.ctx, partitions, millis, 0)
	if len(failures) > 0 {
		return nil, failures[inOrder(failures)[0]]
	}
	return offsets, nil
}
