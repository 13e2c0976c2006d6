package chaos

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// stayInShareGroup sends a sharer's heartbeats, which make the coordinator set up the group's partitions.
func (w *workload) stayInShareGroup(id string) {
	c := w.coordinatorClient(groupKey, shareGroup)
	defer c.close()
	req := kmsg.NewPtrShareGroupHeartbeatRequest()
	req.Version, req.GroupID, req.MemberID, req.SubscribedTopicNames = 1, shareGroup, id, sharedTopics()
	for c.takesPart() {
		switch resp, ok := only[*kmsg.ShareGroupHeartbeatResponse](c.exchange(req)); {
		case !ok:
		case resp.ErrorCode == 0:
			if req.MemberEpoch = resp.MemberEpoch; resp.Assignment != nil {
				for _, t := range resp.Assignment.TopicPartitions {
					w.assigned.Or(uint32(setOf(w.topicName(t.TopicID), t.Partitions...)))
				}
			}
			c.rest(memberSession)
			continue
		case resp.ErrorCode == kerr.UnknownMemberID.Code, resp.ErrorCode == kerr.FencedMemberEpoch.Code, resp.ErrorCode == kerr.GroupIDNotFound.Code:
			req.MemberEpoch = 0
		default:
			w.expectRetriable(req, id, resp.ErrorCode)
		}
		c.retreat()
	}
}

// probeShareStarts follows the share group's start offsets.
func (w *workload) probeShareStarts() {
	c := w.coordinatorClient(groupKey, shareGroup)
	defer c.close()
	for c.takesPart() {
		resp, ok := only[*kmsg.DescribeShareGroupOffsetsResponse](c.exchange(shareOffsetsRequest()))
		if !ok || resp.Groups[0].ErrorCode != 0 {
			c.retreat()
			continue
		}
		for _, t := range resp.Groups[0].Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode == 0 {
					add(w.history, &w.history.shareStarts, shareStart{sharedRecord{target{t.Topic, p.Partition}, p.StartOffset}, w.history.now()})
				}
			}
		}
		c.rest(2 * recordLock)
	}
}

func shareOffsetsRequest() *kmsg.DescribeShareGroupOffsetsRequest {
	req, asked := kmsg.NewPtrDescribeShareGroupOffsetsRequest(), kmsg.NewDescribeShareGroupOffsetsRequestGroup()
	req.Version, asked.GroupID = 1, shareGroup
	req.Groups = append(req.Groups, asked)
	return req
}

// shareGroupHasNoLag must hold before the group is judged. Lost fetches can
// excuse a record that is gone, but must not excuse one that is still to come.
func (w *workload) shareGroupHasNoLag() bool {
	resp, ok := only[*kmsg.DescribeShareGroupOffsetsResponse](w.ask(w.findCoordinator(groupKey, shareGroup), shareOffsetsRequest()))
	if !ok {
		return false
	}
	done := 0
	for _, t := range resp.Groups[0].Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode == 0 && p.Lag == 0 {
				done++
			}
		}
	}
	return done == len(partitionsOf(sharedTopics()))
}
