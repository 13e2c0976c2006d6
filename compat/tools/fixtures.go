package tools

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// epoch is when the scripts' records were made, 2020-09-13T12:26:40Z, in milliseconds.
const epoch = 1_600_000_000_000

func record(second int64, key, value string) batch.Record {
	return batch.Record{Timestamp: epoch + 1000*second, Key: []byte(key), Value: []byte(value)}
}

// produce writes to a partition that the home broker leads.
func (s *shell) produce(topic string, partition int32, b batch.Batch) {
	resp := s.Ask(wire.Produce(s.Topic(topic), partition, -1, b)).(*kmsg.ProduceResponse)
	s.Check(kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode))
}

// fill makes a topic whose partitions hold that many records, a second apart.
func (s *shell) fill(topic string, counts ...int64) {
	s.CreateTopic(topic, int32(len(counts)))
	for partition, count := range counts {
		for i := range count {
			s.produce(topic, int32(partition), batch.Build(record(i, "key", fmt.Sprint("value-", i))))
		}
	}
}

// commit stores offsets for the first partitions of a topic, in a group without members.
func (s *shell) commit(group, topic string, offsets ...int64) {
	t, req := kmsg.NewOffsetCommitRequestTopic(), kmsg.NewPtrOffsetCommitRequest()
	t.Topic = s.Topic(topic)
	for partition, offset := range offsets {
		p := kmsg.NewOffsetCommitRequestTopicPartition()
		p.Partition, p.Offset = int32(partition), offset
		t.Partitions = append(t.Partitions, p)
	}
	req.Version, req.Group, req.Topics = 8, s.Group(group), append(req.Topics, t)
	for _, p := range s.Ask(req).(*kmsg.OffsetCommitResponse).Topics[0].Partitions {
		s.Check(kerr.ErrorForCode(p.ErrorCode))
	}
}

// join gives a group one member, which holds these partitions until the script ends.
func (s *shell) join(group, topic string, partitions ...int32) {
	const tenMinutes = 600_000
	subscription, strategy, join := kmsg.NewConsumerMemberMetadata(), kmsg.NewJoinGroupRequestProtocol(), kmsg.NewPtrJoinGroupRequest()
	subscription.Topics = []string{s.Topic(topic)}
	strategy.Name, strategy.Metadata = "range", subscription.AppendTo(nil)
	join.Version, join.Group, join.ProtocolType, join.Protocols = 3, s.Group(group), "consumer", append(join.Protocols, strategy)
	join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = tenMinutes, tenMinutes
	joined := s.Ask(join).(*kmsg.JoinGroupResponse)
	s.Check(kerr.ErrorForCode(joined.ErrorCode))

	held, assignment := kmsg.NewConsumerMemberAssignmentTopic(), kmsg.NewConsumerMemberAssignment()
	held.Topic, held.Partitions = s.Topic(topic), partitions
	assignment.Topics = append(assignment.Topics, held)
	share, sync := kmsg.NewSyncGroupRequestGroupAssignment(), kmsg.NewPtrSyncGroupRequest()
	share.MemberID, share.MemberAssignment = joined.MemberID, assignment.AppendTo(nil)
	sync.Group, sync.Generation, sync.MemberID = join.Group, joined.Generation, joined.MemberID
	sync.GroupAssignment = append(sync.GroupAssignment, share)
	s.Check(kerr.ErrorForCode(s.Ask(sync).(*kmsg.SyncGroupResponse).ErrorCode))
}

// transactionTimeout outlasts any script.
const transactionTimeout = 10 * time.Minute

// A producer is transactional. Close it.
type producer struct {
	*kgo.Client
	s           *shell
	id          string
	coordinator int32
}

func (s *shell) producer(name string) producer {
	id := s.TransactionalID(name)
	coordinator := s.TransactionCoordinator(id)
	client, err := kgo.NewClient(kgo.SeedBrokers(s.target.Bootstrap), kgo.TransactionalID(id),
		kgo.TransactionTimeout(transactionTimeout), kgo.RecordDeliveryTimeout(wire.Timeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	s.Check(err)
	return producer{client, s, id, coordinator}
}

// begin opens a transaction, with each value in a batch of its own in the topic's first partition.
func (p producer) begin(topic string, values ...string) {
	p.s.Check(p.BeginTransaction())
	for _, value := range values {
		p.s.Check(p.ProduceSync(p.s.ctx, &kgo.Record{Topic: p.s.Topic(topic), Value: []byte(value)}).FirstErr())
	}
}

// end returns once the markers are written, which Kafka does after its reply.
func (p producer) end(how kgo.TransactionEndTry) {
	p.s.Check(p.EndTransaction(p.s.ctx, how))
	p.s.AwaitTransaction(p.coordinator, p.id, "Ongoing")
}
