package api

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// DescribeTopicPartitions v0 pages through partitions in the order of their
// topics' names, and shows their eligible replicas (KIP-966).

// maxPagePartitions is Kafka's default for max.request.partition.size.limit.
const maxPagePartitions = 2000

func (h *Handler) describeTopicPartitions(from conn.Client, req *kmsg.DescribeTopicPartitionsRequest) *kmsg.DescribeTopicPartitionsResponse {
	resp, image := kmsg.NewPtrDescribeTopicPartitionsResponse(), h.image()
	names, first, err := topicsFromCursor(image, req)
	if err != nil {
		for _, asked := range req.Topics {
			t := kmsg.NewDescribeTopicPartitionsResponseTopic()
			t.Topic, t.ErrorCode = &asked.Topic, protocol.Code(err)
			resp.Topics = append(resp.Topics, t)
		}
		return resp
	}
	var refused []kmsg.DescribeTopicPartitionsResponseTopic
	names = slices.DeleteFunc(names, func(name string) bool {
		if len(req.Topics) == 0 {
			return !h.allows(from, auth.Describe, auth.Topic(name))
		}
		t := kmsg.NewDescribeTopicPartitionsResponseTopic()
		if t.Topic, t.ErrorCode = &name, protocol.Code(h.check(from, auth.Describe, auth.Topic(name))); t.ErrorCode != 0 {
			refused = append(refused, t)
		}
		return t.ErrorCode != 0
	})
	if len(names) > 0 && req.Cursor != nil && names[0] != req.Cursor.Topic {
		first = 0
	}
	room := max(min(int(req.ResponsePartitionLimit), maxPagePartitions), 1)
	for _, name := range names {
		if room == 0 {
			resp.NextCursor = cursorAt(name, 0)
			break
		}
		t, topic := kmsg.NewDescribeTopicPartitionsResponseTopic(), image.Topic(name)
		t.Topic, t.IsInternal, t.AuthorizedOperations = &name, protocol.IsInternalTopic(name), h.authorizer.Operations(from.Identity, auth.Topic(name))
		if topic == nil {
			t.ErrorCode = protocol.Code(cmp.Or(controller.ValidateTopicName(name), error(kerr.UnknownTopicOrPartition)))
		} else {
			t.TopicID = topic.ID
		}
		for ; topic.HasPartition(first) && room > 0; first, room = first+1, room-1 {
			t.Partitions = append(t.Partitions, describePartition(image, topic, first, from.Listener))
		}
		if resp.Topics = append(resp.Topics, t); topic.HasPartition(first) {
			resp.NextCursor = cursorAt(name, first)
			break
		}
		first = 0
	}
	resp.Topics = append(resp.Topics, refused...)
	return resp
}

// topicsFromCursor returns the names that are left, and the partition at which the first starts.
func topicsFromCursor(image *metadata.Image, req *kmsg.DescribeTopicPartitionsRequest) (names []string, first int32, err error) {
	for _, asked := range req.Topics {
		names = append(names, asked.Topic)
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) == 0 {
		for topic := range image.Topics() {
			names = append(names, topic.Name)
		}
	}
	if req.Cursor == nil {
		return names, 0, nil
	}
	at, found := slices.BinarySearch(names, req.Cursor.Topic)
	switch {
	case req.Cursor.Partition < 0 || !found && len(req.Topics) > 0:
		return nil, 0, kerr.InvalidRequest
	case found:
		first = req.Cursor.Partition
	}
	return names[at:], first, nil
}

func cursorAt(topic string, index int32) *kmsg.DescribeTopicPartitionsResponseNextCursor {
	cursor := kmsg.NewDescribeTopicPartitionsResponseNextCursor()
	cursor.Topic, cursor.Partition = topic, index
	return &cursor
}

func describePartition(image *metadata.Image, topic *metadata.Topic, index int32, listener string) kmsg.DescribeTopicPartitionsResponseTopicPartition {
	p, state := kmsg.NewDescribeTopicPartitionsResponseTopicPartition(), topic.Partitions[index]
	p.Partition, p.LeaderID, p.LeaderEpoch = index, metadata.NoLeader, int32(state.LeaderEpoch)
	p.Replicas, p.ISR = state.Replicas, state.ISR
	// Null would say that the broker does not keep these lists.
	p.EligibleLeaderReplicas, p.LastKnownELR = append([]int32{}, state.Eligible...), []int32{}
	for _, survivor := range state.Survivors {
		p.LastKnownELR = append(p.LastKnownELR, survivor.Broker)
	}
	for _, id := range state.Replicas {
		if _, live := liveNode(image, id, listener); !live {
			p.OfflineReplicas = append(p.OfflineReplicas, id)
		} else if id == state.Leader {
			p.LeaderID = id
		}
	}
	return p
}
