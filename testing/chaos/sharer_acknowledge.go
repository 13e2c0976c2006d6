package chaos

import (
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The types of an acknowledgement.
const (
	ackGap int8 = iota
	ackAccept
	ackRelease
	ackReject
	ackRenew
)

// acknowledgements have a type for each offset, and are in the order of offsets.
type acknowledgements map[target][]kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch

// decide gives up all that the sharer holds. Some records are released by
// everybody, so that they reach the limit.
func (s *sharer) decide() acknowledgements {
	defer clear(s.session.held)
	acceptAll := rand.N(2) == 0
	return s.forHeld(func(offset int64, isRecord bool) int8 {
		switch dice := rand.N(10); {
		case !isRecord:
			return ackGap
		case offset%150 == 7:
			return ackRelease
		case acceptAll || dice > 2:
			return ackAccept
		case dice > 0:
			return ackRelease
		}
		return ackReject
	})
}

func (s *sharer) renewals() acknowledgements {
	return s.forHeld(func(int64, bool) int8 { return ackRenew })
}

func (s *sharer) forHeld(typeOf func(offset int64, isRecord bool) int8) acknowledgements {
	acks := acknowledgements{}
	for from, ranges := range s.session.held {
		for _, r := range ranges {
			b := kmsg.NewShareAcknowledgeRequestTopicPartitionAcknowledgementBatch()
			b.FirstOffset, b.LastOffset = r.first, r.first+int64(len(r.isRecord))-1
			for i, isRecord := range r.isRecord {
				b.AcknowledgeTypes = append(b.AcknowledgeTypes, typeOf(r.first+int64(i), isRecord))
			}
			acks[from] = append(acks[from], b)
		}
	}
	return acks
}

func (s *sharer) acknowledge(acks acknowledgements, renews bool) bool {
	req := kmsg.NewPtrShareAcknowledgeRequest()
	req.Version, req.GroupID, req.MemberID, req.ShareSessionEpoch, req.IsRenewAck = 2, new(shareGroup), &s.id, s.session.epoch, renews
	for _, name := range sharedTopics() {
		t := kmsg.NewShareAcknowledgeRequestTopic()
		t.TopicID = s.topicIDs[name]
		for from, batches := range acks {
			if from.topic == name {
				p := kmsg.NewShareAcknowledgeRequestTopicPartition()
				p.Partition, p.AcknowledgementBatches = from.partition, batches
				t.Partitions = append(t.Partitions, p)
			}
		}
		if len(t.Partitions) > 0 {
			req.Topics = append(req.Topics, t)
		}
	}
	resp, ok := only[*kmsg.ShareAcknowledgeResponse](s.exchange(req))
	if !ok {
		s.settle(acks, nil)
		return false
	} else if !s.sessionGoesOn(req, resp.ErrorCode) {
		return false
	}
	codes := map[target]int16{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			codes[target{s.topicName(t.TopicID), p.Partition}] = p.ErrorCode
		}
	}
	s.settle(acks, codes)
	return true
}

// settle notes what was accepted or rejected, by each partition's answer, if it has one.
func (s *sharer) settle(acks acknowledgements, codes map[target]int16) {
	for from, batches := range acks {
		code, answered := codes[from]
		// A lock may have lapsed, or the leader may have loaded the partition anew and know nothing of these offsets.
		if code == kerr.InvalidRecordState.Code || code == kerr.InvalidRequest.Code {
			s.history.did("sharers: acknowledgements refused")
			continue
		}
		s.expectRetriable(kmsg.NewPtrShareAcknowledgeRequest(), s.id, code)
		for _, b := range batches {
			for i, ack := range b.AcknowledgeTypes {
				if ack == ackAccept || ack == ackReject {
					add(s.history, &s.history.settlements,
						settlement{sharedRecord{from, b.FirstOffset + int64(i)}, s.id, answered && code == 0, s.led[from], s.history.now()})
				}
			}
		}
	}
}
