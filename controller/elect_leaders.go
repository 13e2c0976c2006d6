package controller

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// The election types of KIP-460.
const (
	preferredElection = 0
	uncleanElection   = 1
)

// ElectLeaders gives partitions back to their first replicas, or gives those
// without a leader to any live replica, at the price of what that one lacks.
func (c *Controller) ElectLeaders(ctx context.Context, req *kmsg.ElectLeadersRequest) *kmsg.ElectLeadersResponse {
	return administer(ctx, c, req, req.TimeoutMillis, refuseElections)
}

func (c *Controller) electLeaders(image *metadata.Image, req *kmsg.ElectLeadersRequest) ([]metadata.Record, *kmsg.ElectLeadersResponse) {
	r := newRevision(image, c.config.Policy)
	elect := r.electPreferred
	switch {
	case req.ElectionType == uncleanElection:
		elect = r.electUncleanly
	case req.ElectionType != preferredElection && (req.Topics == nil || len(req.Topics) > 0):
		return nil, refuseElections(req, protocol.Errorf(kerr.InvalidRequest,
			"%d is no election type; use 0 for the preferred replica or 1 for an unclean election", req.ElectionType))
	}
	resp := kmsg.NewPtrElectLeadersResponse()
	if req.Topics == nil {
		for topic := range image.Topics() {
			t := electionResults(topic.Name, topic.Indexes(), func(index int32) error { return elect(topic, index) })
			t.Partitions = keep(t.Partitions, func(p kmsg.ElectLeadersResponseTopicPartition) bool {
				return p.ErrorCode != kerr.ElectionNotNeeded.Code
			})
			resp.Topics = append(resp.Topics, t)
		}
	}
	for _, asked := range req.Topics {
		resp.Topics = append(resp.Topics, electionResults(asked.Topic, asked.Partitions, func(index int32) error {
			topic, err := topicWith(image, asked.Topic, index)
			if err != nil {
				return err
			}
			return elect(topic, index)
		}))
	}
	return r.records, resp
}

func (r *revision) electPreferred(topic *metadata.Topic, index int32) error {
	p := topic.Partitions[index]
	switch preferred := p.Replicas[0]; {
	case p.Leader == preferred:
		return kerr.ElectionNotNeeded
	case !slices.Contains(p.ISR, preferred):
		return protocol.Errorf(kerr.PreferredLeaderNotAvailable, "The preferred leader was not available.")
	}
	r.change(topic, index, func(e *edit) { e.Leader = e.Replicas[0] })
	return nil
}

func (r *revision) electUncleanly(topic *metadata.Topic, index int32) error {
	if topic.Partitions[index].Leader != metadata.NoLeader {
		return kerr.ElectionNotNeeded
	}
	if p := r.change(topic, index, func(e *edit) { e.unclean = true }); p.Leader == metadata.NoLeader {
		return protocol.Errorf(kerr.EligibleLeadersNotAvailable, "Eligible topic partition leaders are not available.")
	}
	return nil
}

func refuseElections(req *kmsg.ElectLeadersRequest, err error) *kmsg.ElectLeadersResponse {
	resp := kmsg.NewPtrElectLeadersResponse()
	resp.ErrorCode = protocol.Code(err)
	for _, asked := range req.Topics {
		resp.Topics = append(resp.Topics, electionResults(asked.Topic, asked.Partitions, func(int32) error { return err }))
	}
	return resp
}

func electionResults(topic string, indexes []int32, outcome func(index int32) error) kmsg.ElectLeadersResponseTopic {
	t := kmsg.NewElectLeadersResponseTopic()
	t.Topic = topic
	for _, index := range indexes {
		p, err := kmsg.NewElectLeadersResponseTopicPartition(), outcome(index)
		p.Partition, p.ErrorCode, p.ErrorMessage = index, protocol.Code(err), protocol.Message(err)
		t.Partitions = append(t.Partitions, p)
	}
	return t
}
