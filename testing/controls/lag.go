package controls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
)

// ListOffsets' timestamps for the two ends of a log.
const (
	latest   = -1
	earliest = -2
)

type topicPartition struct {
	topic string
	index int32
}

func (p topicPartition) String() string { return fmt.Sprintf("%s-%d", p.topic, p.index) }

// partitionsOf leaves out the topics that do not exist.
func partitionsOf(image *metadata.Image, names []string) (partitions []topicPartition) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if topic := image.Topic(name); topic != nil {
			for _, index := range topic.Indexes() {
				partitions = append(partitions, topicPartition{name, index})
			}
		}
	}
	return partitions
}

// checkLag names the first partition in which the group has a record left to read.
func (c *Cluster) checkLag(ctx context.Context, image *metadata.Image, seen sighting) error {
	read := c.committedOffsets
	if seen.Type == "share" {
		read = c.shareLags
	}
	progress, err := read(ctx, seen)
	if err != nil {
		return fmt.Errorf("its offsets cannot be read: %w", err)
	}
	for p := range progress {
		seen.topics = append(seen.topics, p.topic)
	}
	partitions := partitionsOf(image, seen.topics)
	if len(partitions) == 0 {
		return errors.New("it reads no topic that exists")
	}
	starts, startsErr := c.listOffsets(ctx, image, partitions, earliest)
	ends, endsErr := c.listOffsets(ctx, image, partitions, latest)
	if err := cmp.Or(startsErr, endsErr); err != nil {
		return err
	}
	for _, p := range partitions {
		at, begun := progress[p]
		if begun && seen.Type == "share" {
			if at > 0 {
				return fmt.Errorf("%v has a lag of %d", p, at)
			}
			continue
		}
		at = max(at, starts[p])
		if left, err := c.holdsRecords(ctx, image, p, at, ends[p]); err != nil {
			return fmt.Errorf("%v cannot be read: %w", p, err)
		} else if left && begun {
			return fmt.Errorf("%v has a lag of %d: the group has committed offset %d, and the end is %d", p, ends[p]-at, progress[p], ends[p])
		} else if left {
			return fmt.Errorf("%v has a lag of %d: the group has no offset there", p, ends[p]-at)
		}
	}
	return nil
}

func (c *Cluster) committedOffsets(ctx context.Context, seen sighting) (map[topicPartition]int64, error) {
	req, g := kmsg.NewPtrOffsetFetchRequest(), kmsg.NewOffsetFetchRequestGroup()
	g.Group = seen.Group.Group
	req.Groups = append(req.Groups, g)
	resp, err := ask[*kmsg.OffsetFetchResponse](ctx, c, seen.coordinator, req)
	if err != nil {
		return nil, err
	}
	_, image, err := c.newest()
	if err != nil {
		return nil, err
	}
	offsets := map[topicPartition]int64{}
	for _, t := range resp.Groups[0].Topics {
		for _, p := range t.Partitions {
			if topic := image.TopicByID(t.TopicID); topic != nil && p.Offset >= 0 {
				offsets[topicPartition{topic.Name, p.Partition}] = p.Offset
			}
		}
	}
	return offsets, kerr.ErrorForCode(resp.Groups[0].ErrorCode)
}

// shareLags leaves out the partitions that the group has never fetched from.
func (c *Cluster) shareLags(ctx context.Context, seen sighting) (map[topicPartition]int64, error) {
	req, g := kmsg.NewPtrDescribeShareGroupOffsetsRequest(), kmsg.NewDescribeShareGroupOffsetsRequestGroup()
	g.GroupID = seen.Group.Group
	req.Groups = append(req.Groups, g)
	resp, err := ask[*kmsg.DescribeShareGroupOffsetsResponse](ctx, c, seen.coordinator, req)
	if err != nil {
		return nil, err
	}
	lags, code := map[topicPartition]int64{}, resp.Groups[0].ErrorCode
	for _, t := range resp.Groups[0].Topics {
		for _, p := range t.Partitions {
			if code = cmp.Or(code, p.ErrorCode); p.StartOffset >= 0 && p.Lag >= 0 {
				lags[topicPartition{t.Topic, p.Partition}] = p.Lag
			}
		}
	}
	return lags, kerr.ErrorForCode(code)
}

// listOffsets needs the partitions of a topic side by side.
func (c *Cluster) listOffsets(ctx context.Context, image *metadata.Image, partitions []topicPartition, timestamp int64) (map[topicPartition]int64, error) {
	requests := map[int32]*kmsg.ListOffsetsRequest{}
	for _, p := range partitions {
		leader := image.Topic(p.topic).Partitions[p.index].Leader
		if leader == metadata.NoLeader {
			return nil, fmt.Errorf("%v has no leader", p)
		} else if requests[leader] == nil {
			requests[leader] = kmsg.NewPtrListOffsetsRequest()
		}
		req := requests[leader]
		if len(req.Topics) == 0 || req.Topics[len(req.Topics)-1].Topic != p.topic {
			req.Topics = append(req.Topics, kmsg.NewListOffsetsRequestTopic())
		}
		t, asked := &req.Topics[len(req.Topics)-1], kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.Timestamp = p.index, timestamp
		req.ReplicaID, t.Topic, t.Partitions = -1, p.topic, append(t.Partitions, asked)
	}
	offsets := map[topicPartition]int64{}
	for leader, req := range requests {
		resp, err := ask[*kmsg.ListOffsetsResponse](ctx, c, leader, req)
		if err != nil {
			return nil, err
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if offsets[topicPartition{t.Topic, p.Partition}] = p.Offset; p.ErrorCode != 0 {
					return nil, fmt.Errorf("the end of %s-%d is unknown: %w", t.Topic, p.Partition, kerr.ErrorForCode(p.ErrorCode))
				}
			}
		}
	}
	return offsets, nil
}

// holdsRecords looks past transactions' markers and aborted records, which many
// clients never commit. A transaction that is still open counts as records.
func (c *Cluster) holdsRecords(ctx context.Context, image *metadata.Image, at topicPartition, from, end int64) (bool, error) {
	const readCommitted, stepBytes = 1, 16 << 10
	topic := image.Topic(at.topic)
	for from < end {
		req, t, p := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopic(), kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = at.index, from, stepBytes
		t.TopicID, t.Partitions = topic.ID, append(t.Partitions, p)
		req.IsolationLevel, req.SessionEpoch, req.Topics = readCommitted, -1, append(req.Topics, t)
		resp, err := ask[*kmsg.FetchResponse](ctx, c, topic.Partitions[at.index].Leader, req)
		if err != nil || len(resp.Topics) == 0 {
			return true, cmp.Or(err, kerr.ErrorForCode(kerr.UnknownServerError.Code))
		}
		options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted(), Topic: at.topic, Partition: at.index}
		read, next := kgo.ProcessFetchPartition(options, &resp.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
		if err := cmp.Or(read.Err, ctx.Err()); err != nil || len(read.Records) > 0 || next <= from {
			return true, err
		}
		from = next
	}
	return false, nil
}
