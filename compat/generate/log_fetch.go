package generate

import (
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Fetch reads partitions, without waiting unless it says so.
type Fetch struct {
	Version   int16
	Isolation int8
	// MaxBytes is usually no limit, and Replica -1.
	MaxBytes, Replica   int32
	MinBytes, MaxWaitMs int32
	// Session is "open", "next" or "close" for the script's one fetch session,
	// "stale" for it with a wrong epoch, "unknown" for another, or empty for none.
	Session       string
	Reads, Forget []Read
}

// A Read is one partition's part of a Fetch.
type Read struct {
	Topic     string
	Partition int32
	Offset    int64
	// MaxBytes is usually no limit, and the leader epochs are usually -1.
	MaxBytes, Epoch, LastEpoch int32
}

// Run implements Op.
func (op Fetch) Run(s *State) {
	req := op.Request(s)
	resp, ok := s.Do(req).(*kmsg.FetchResponse)
	switch {
	case !ok || resp.SessionID == 0:
	case req.SessionEpoch == 0:
		s.log.sessionID, s.log.sessionEpoch = resp.SessionID, 1
	default:
		s.log.sessionEpoch++
	}
}

// Request is for a script that does more before it awaits the answer.
func (op Fetch) Request(s *State) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.IsolationLevel = op.Version, op.Isolation
	req.MinBytes, req.MaxBytes, req.MaxWaitMillis = op.MinBytes, usually(op.MaxBytes, math.MaxInt32), op.MaxWaitMs
	if req.ReplicaID = usually(op.Replica, -1); op.Version >= 15 {
		req.ReplicaState.ID = req.ReplicaID
	}
	req.SessionID, req.SessionEpoch = s.log.session(op.Session)
	for name, reads := range runsByTopic(op.Reads, func(r Read) string { return r.Topic }) {
		t := kmsg.NewFetchRequestTopic()
		t.Topic, t.TopicID = s.Topic(name), s.idOrMadeUp(name)
		for _, r := range reads {
			p := kmsg.NewFetchRequestTopicPartition()
			p.Partition, p.FetchOffset, p.PartitionMaxBytes = r.Partition, r.Offset, usually(r.MaxBytes, math.MaxInt32)
			p.CurrentLeaderEpoch, p.LastFetchedEpoch = usually(r.Epoch, -1), usually(r.LastEpoch, -1)
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	for _, r := range op.Forget {
		t := kmsg.NewFetchRequestForgottenTopic()
		t.Topic, t.TopicID, t.Partitions = s.Topic(r.Topic), s.idOrMadeUp(r.Topic), []int32{r.Partition}
		req.ForgottenTopics = append(req.ForgottenTopics, t)
	}
	return req
}

func (l *logState) session(step string) (id, epoch int32) {
	switch step {
	case "open":
		return l.sessionID, 0
	case "next":
		return l.sessionID, max(l.sessionEpoch, 1)
	case "close":
		return l.sessionID, -1
	case "stale":
		return l.sessionID, l.sessionEpoch + 5
	case "unknown":
		return 12345, 1
	}
	return 0, -1
}
