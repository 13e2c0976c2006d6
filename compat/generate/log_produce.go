package generate

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Produce writes batches, and returns once consumers can see what was stored.
type Produce struct {
	Version int16
	// Acks is usually -1.
	Acks   int16
	Writes []Write
}

// A Write is one partition's part of a Produce.
type Write struct {
	Topic     string
	Partition int32
	Batch     Batch
	// Follows counts the batch's sequence from the one that its producer is to send next.
	Follows bool
}

type sequenceKey struct {
	topic     string
	partition int32
	producer  int64
	epoch     int16
}

func (w Write) key() sequenceKey {
	return sequenceKey{w.Topic, w.Partition, w.Batch.Producer, w.Batch.Epoch}
}

// Run implements Op.
func (op Produce) Run(s *State) {
	req := op.request(s)
	if req.Acks == 0 {
		s.produceUnanswered(req)
	} else if resp, ok := s.Do(req).(*kmsg.ProduceResponse); ok && len(op.Writes) == 1 {
		s.noteSequence(op.Writes[0], resp.Topics[0].Partitions[0])
	}
	answered := time.Now()
	if req.Acks != -1 {
		for _, w := range op.Writes {
			s.AwaitWatermark(s.Topic(w.Topic), w.Partition)
		}
	}
	// Whether two appends get the same LogAppendTime must not be left to chance.
	s.Until("the next millisecond", func() bool { return time.Since(answered) >= time.Millisecond })
}

func (op Produce) request(s *State) *kmsg.ProduceRequest {
	req := kmsg.NewPtrProduceRequest()
	req.Version, req.Acks = op.Version, usually(op.Acks, -1)
	for name, writes := range runsByTopic(op.Writes, func(w Write) string { return w.Topic }) {
		t := kmsg.NewProduceRequestTopic()
		t.Topic, t.TopicID = s.Topic(name), s.idOrMadeUp(name)
		for _, w := range writes {
			if w.Follows {
				w.Batch.Sequence += s.log.sequences[w.key()]
			}
			p := kmsg.NewProduceRequestTopicPartition()
			p.Partition, p.Records = w.Partition, w.Batch.Bytes()
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	return req
}

// produceUnanswered sends an empty request behind req, to show whether the connection lives.
func (s *State) produceUnanswered(req *kmsg.ProduceRequest) {
	conn, next := s.Connect(), kmsg.NewPtrDeleteRecordsRequest()
	s.Check(conn.SendFrame(slices.Concat(conn.Frame(nil, req), conn.Frame(nil, next))))
	s.Note("Produce v%d with acks=0, and then", req.Version)
	s.Receive(conn, next)
	s.Check(conn.Close())
}

func (s *State) noteSequence(w Write, result kmsg.ProduceResponseTopicPartition) {
	if s.log.sequences == nil {
		s.log.sequences = map[sequenceKey]int32{}
	}
	if result.ErrorCode == 0 && w.Follows && w.Batch.Sequence >= 0 {
		s.log.sequences[w.key()] += w.Batch.Sequence + int32(max(1, len(w.Batch.Times)))
	}
}

// InitProducerID asks for an idempotent producer's id.
type InitProducerID struct {
	Version int16
	// ID and Epoch are the producer's current ones, and usually -1.
	ID    int64
	Epoch int16
	// EmptyTransactionalID sends "" in place of null.
	EmptyTransactionalID bool
}

// Run implements Op.
func (op InitProducerID) Run(s *State) {
	req := kmsg.NewPtrInitProducerIDRequest()
	s.Until("a block of producer ids", func() bool { return s.Ask(req).(*kmsg.InitProducerIDResponse).ErrorCode == 0 })
	req.Version, req.ProducerID, req.ProducerEpoch = op.Version, usually(op.ID, -1), usually(op.Epoch, -1)
	if op.EmptyTransactionalID {
		req.TransactionalID = new("")
	}
	s.Do(req)
}
