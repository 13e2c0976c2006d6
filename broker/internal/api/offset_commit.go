package api

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// offsetCommit serves OffsetCommit v1-10. Every error is per partition.
//
//	v1   a commit time for each partition, in this version only
//	v2   a retention time, up to v4
//	v6   leader epochs
//	v7   static members
//	v9   member epochs; a missing group is GROUP_ID_NOT_FOUND, not ILLEGAL_GENERATION
//	v10  topic ids in place of names
func (h *Handler) offsetCommit(ctx context.Context, from conn.Client, req *kmsg.OffsetCommitRequest) *kmsg.OffsetCommitResponse {
	commits, outcomes := h.screenOffsetCommits(from, req.Topics, req.Version >= 10, h.check(from, auth.Read, auth.Group(req.Group)))
	var errs []error
	var err error
	if len(commits) > 0 {
		errs, err = h.groups.CommitOffsets(ctx, group.CommitRequest{
			Group:       req.Group,
			Identity:    group.Identity{MemberID: req.MemberID, InstanceID: req.InstanceID},
			Generation:  req.Generation,
			RetentionMs: req.RetentionTimeMillis,
			Commits:     commits,

			PredatesEpochs: req.Version < 9,
		})
	}

	resp := kmsg.NewPtrOffsetCommitResponse()
	for _, outcome := range outcomes.settle(wholeOrEach(err, errs)) {
		topic := kmsg.NewOffsetCommitResponseTopic()
		topic.Topic, topic.TopicID = outcome.ref.name, outcome.ref.id
		for _, p := range outcome.partitions {
			partition := kmsg.NewOffsetCommitResponseTopicPartition()
			partition.Partition, partition.ErrorCode = p.index, p.code
			topic.Partitions = append(topic.Partitions, partition)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

// wholeOrEach gives every commit the request's error, if it has one.
func wholeOrEach(whole error, each []error) func(n int) error {
	return func(n int) error {
		if whole != nil {
			return whole
		}
		return each[n]
	}
}

// screenOffsetCommits gives every partition the refusal, if there is one.
func (h *Handler) screenOffsetCommits(from conn.Client, topics []kmsg.OffsetCommitRequestTopic, byID bool, refusal error) (commits []group.Commit, outcomes offsetOutcomes) {
	image := h.image()
	for _, asked := range topics {
		ref := offsetTopicRef{asked.Topic, asked.TopicID}
		indexes := make([]int32, len(asked.Partitions))
		for i, p := range asked.Partitions {
			indexes[i] = p.Partition
		}
		topic, err := h.findCommittedTopic(from, image, ref, byID)
		if err = cmp.Or(refusal, err); err != nil {
			outcomes.refuseTopic(ref, indexes, err)
			continue
		}
		outcomes.screen(ref, topic, indexes, func(i int) {
			p := asked.Partitions[i]
			commit := group.Commit{
				TopicPartition: group.TopicPartition{Topic: topic.Name, Partition: p.Partition},
				Position:       group.Position{Offset: protocol.Offset(p.Offset), LeaderEpoch: protocol.LeaderEpoch(p.LeaderEpoch)},
				TopicID:        topic.ID,
				TimestampMs:    p.Timestamp,
			}
			if p.Metadata != nil {
				commit.Metadata = *p.Metadata
			}
			commits = append(commits, commit)
		})
	}
	return commits, outcomes
}

// findCommittedTopic returns one whose offsets the client may change.
func (h *Handler) findCommittedTopic(from conn.Client, image *metadata.Image, ref offsetTopicRef, byID bool) (*metadata.Topic, error) {
	topic, err := findTopic(image, ref.name, ref.id, byID)
	if err == nil {
		err = h.check(from, auth.Read, auth.Topic(nameOf(topic, ref.name)))
	}
	if err == nil && topic == nil {
		err = kerr.UnknownTopicOrPartition
	}
	return topic, err
}
