package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// offsetFetch serves OffsetFetch v1-10. Old requests are handled in the shape of v8.
//
//	v2   null topics mean all; the group's error has a field, until then it is on every partition
//	v5   leader epochs
//	v7   RequireStable, which matters only while a transaction has offsets pending
//	v8   several groups
//	v9   a member id and epoch, which classic groups ignore
//	v10  topic ids in place of names
func (h *Handler) offsetFetch(ctx context.Context, from conn.Client, req *kmsg.OffsetFetchRequest) *kmsg.OffsetFetchResponse {
	groups := req.Groups
	if req.Version < 8 {
		groups = []kmsg.OffsetFetchRequestGroup{soleFetchedGroup(req)}
	}
	queries := make([]offsetQuery, len(groups))
	var requests []group.FetchRequest
	for i, asked := range groups {
		if queries[i] = h.newOffsetQuery(from, req, asked); queries[i].refusal == nil {
			requests = append(requests, queries[i].request)
		}
	}
	resp, results := kmsg.NewPtrOffsetFetchResponse(), h.groups.FetchOffsets(ctx, requests)
	for _, q := range queries {
		if q.refusal != nil {
			resp.Groups = append(resp.Groups, q.answer(nil, q.refusal))
		} else {
			resp.Groups, results = append(resp.Groups, q.answer(results[0].Value, results[0].Err)), results[1:]
		}
	}
	if req.Version < 8 {
		unwrapSoleFetchedGroup(resp)
	}
	return resp
}

// An offsetQuery is one group's part of an OffsetFetch.
type offsetQuery struct {
	image   *metadata.Image
	version int16
	refusal error // of the whole group
	// shows reports whether the client may know of a topic.
	shows   func(topic string) bool
	request group.FetchRequest
	asked   []kmsg.OffsetFetchRequestGroupTopic
	topics  []kmsg.OffsetFetchRequestGroupTopic // whose partitions are in request, in order
	failed  []kmsg.OffsetFetchResponseGroupTopic
}

// newOffsetQuery resolves topic ids. An unknown name, unlike an unknown id, is
// no error: it just has no offsets.
func (h *Handler) newOffsetQuery(from conn.Client, req *kmsg.OffsetFetchRequest, asked kmsg.OffsetFetchRequestGroup) offsetQuery {
	q := offsetQuery{
		image: h.image(), version: req.Version, asked: asked.Topics, refusal: h.check(from, auth.Describe, auth.Group(asked.Group)),
		shows:   func(topic string) bool { return h.allows(from, auth.Describe, auth.Topic(topic)) },
		request: group.FetchRequest{Group: asked.Group, All: asked.Topics == nil, RequireStable: req.RequireStable, MemberID: asked.MemberID, MemberEpoch: asked.MemberEpoch},
	}
	for i, topic := range asked.Topics {
		known, err := findTopic(q.image, topic.Topic, topic.TopicID, req.Version >= 10)
		if topic.Topic = nameOf(known, topic.Topic); err == nil {
			err = h.check(from, auth.Describe, auth.Topic(topic.Topic))
		}
		if err != nil {
			q.failed = append(q.failed, failedOffsetTopics(asked.Topics[i:i+1], err)...)
			continue
		}
		q.topics = append(q.topics, topic)
		for _, index := range topic.Partitions {
			q.request.Partitions = append(q.request.Partitions, group.TopicPartition{Topic: topic.Topic, Partition: index})
		}
	}
	return q
}

func (q *offsetQuery) answer(fetched []group.Fetched, err error) kmsg.OffsetFetchResponseGroup {
	if errors.Is(err, kerr.CoordinatorNotAvailable) {
		err = kerr.NotCoordinator // old Java consumers give up on the former here
	}
	answer := kmsg.NewOffsetFetchResponseGroup()
	answer.Group = q.request.Group
	switch {
	case err != nil && q.version < 2:
		answer.Topics = failedOffsetTopics(q.asked, err)
	case err != nil:
		answer.ErrorCode = protocol.Code(err)
	case q.request.All:
		answer.Topics = q.allTopics(fetched)
	default:
		answer.Topics = append(q.namedTopics(fetched), q.failed...)
	}
	return answer
}

func (q *offsetQuery) namedTopics(fetched []group.Fetched) (topics []kmsg.OffsetFetchResponseGroupTopic) {
	for _, asked := range q.topics {
		topic := kmsg.NewOffsetFetchResponseGroupTopic()
		topic.Topic, topic.TopicID = asked.Topic, asked.TopicID
		for i, index := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, fetchedOffset(index, fetched[i].Position, fetched[i].Err))
		}
		fetched = fetched[len(asked.Partitions):]
		topics = append(topics, topic)
	}
	return topics
}

func (q *offsetQuery) allTopics(fetched []group.Fetched) (topics []kmsg.OffsetFetchResponseGroupTopic) {
	for _, f := range fetched {
		if !q.shows(f.Topic) {
			continue
		}
		if len(topics) == 0 || topics[len(topics)-1].Topic != f.Topic {
			topic := kmsg.NewOffsetFetchResponseGroupTopic()
			topic.Topic = f.Topic
			if known := q.image.Topic(f.Topic); known != nil {
				topic.TopicID = known.ID
			} else if q.version >= 10 {
				continue // there is no way to name it
			}
			topics = append(topics, topic)
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, fetchedOffset(f.Partition, f.Position, f.Err))
	}
	return topics
}

func failedOffsetTopics(failed []kmsg.OffsetFetchRequestGroupTopic, err error) (topics []kmsg.OffsetFetchResponseGroupTopic) {
	for _, asked := range failed {
		topic := kmsg.NewOffsetFetchResponseGroupTopic()
		topic.Topic, topic.TopicID = asked.Topic, asked.TopicID
		for _, index := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, fetchedOffset(index, group.NoPosition(), err))
		}
		topics = append(topics, topic)
	}
	return topics
}

func fetchedOffset(index int32, position group.Position, err error) kmsg.OffsetFetchResponseGroupTopicPartition {
	partition := kmsg.NewOffsetFetchResponseGroupTopicPartition()
	partition.Partition, partition.ErrorCode = index, protocol.Code(err)
	partition.Offset, partition.LeaderEpoch = int64(position.Offset), int32(position.LeaderEpoch)
	partition.Metadata = &position.Metadata
	return partition
}

// soleFetchedGroup keeps null topics apart from none.
func soleFetchedGroup(req *kmsg.OffsetFetchRequest) kmsg.OffsetFetchRequestGroup {
	asked := kmsg.NewOffsetFetchRequestGroup()
	asked.Group = req.Group
	if req.Topics != nil {
		asked.Topics = make([]kmsg.OffsetFetchRequestGroupTopic, len(req.Topics))
	}
	for i, topic := range req.Topics {
		asked.Topics[i] = kmsg.NewOffsetFetchRequestGroupTopic()
		asked.Topics[i].Topic, asked.Topics[i].Partitions = topic.Topic, topic.Partitions
	}
	return asked
}

func unwrapSoleFetchedGroup(resp *kmsg.OffsetFetchResponse) {
	sole := resp.Groups[0]
	resp.Groups, resp.ErrorCode = nil, sole.ErrorCode
	for _, t := range sole.Topics {
		topic := kmsg.NewOffsetFetchResponseTopic()
		topic.Topic = t.Topic
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
		}
		resp.Topics = append(resp.Topics, topic)
	}
}
