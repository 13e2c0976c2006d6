package broker_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// A transactor is the producer of transactional id "x". Each broker N alone holds a topic "tN".
type transactor struct {
	*simulated
	classic     bool
	coordinator int32
	id          int64
	epoch       int16
	sequences   map[int32]int32 // by broker
}

func topicOn(broker int32) string { return fmt.Sprint("t", broker) }

// underBothProtocols runs test with the brokers that do not coordinate at first.
func underBothProtocols(t *testing.T, test func(p *transactor, others []int32)) {
	settings := []config.Setting{
		{Key: "transaction.state.log.num.partitions", Value: "1"},
		{Key: "auto.leader.rebalance.enable", Value: "false"},
	}
	for name, classic := range map[string]bool{"classic": true, "version 2": false} {
		t.Run(name, func(t *testing.T) {
			simulate(t, settings, func(s *simulated) {
				p := &transactor{simulated: s, classic: classic, sequences: map[int32]int32{}}
				p.createTopics()
				p.findCoordinator(1)
				req := kmsg.NewPtrInitProducerIDRequest()
				req.Version, req.TransactionalID, req.TransactionTimeoutMillis = 5, new("x"), 20_000
				s.await("a producer id", func() bool {
					resp := must(req.RequestWith(s.Context(), s.at(p.coordinator)))
					p.id, p.epoch = resp.ProducerID, resp.ProducerEpoch
					return resp.ErrorCode == 0
				})
				test(p, slices.DeleteFunc([]int32{1, 2, 3}, func(id int32) bool { return id == p.coordinator }))
			})
		})
	}
}

func (p *transactor) createTopics() {
	req := kmsg.NewPtrCreateTopicsRequest()
	for id := range p.machines {
		topic, assignment := kmsg.NewCreateTopicsRequestTopic(), kmsg.NewCreateTopicsRequestTopicReplicaAssignment()
		assignment.Replicas = []int32{id}
		topic.Topic, topic.NumPartitions, topic.ReplicationFactor = topicOn(id), -1, -1
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, assignment)
		req.Topics = append(req.Topics, topic)
	}
	for _, result := range must(req.RequestWith(p.Context(), p.at(1))).Topics {
		must(0, kerr.ErrorForCode(result.ErrorCode))
	}
	time.Sleep(time.Second) // for every broker to learn of them
}

// findCoordinator waits until broker names another than the one known.
func (p *transactor) findCoordinator(broker int32) {
	req, old := kmsg.NewPtrFindCoordinatorRequest(), p.coordinator
	req.Version, req.CoordinatorType, req.CoordinatorKey = 3, 1, "x"
	p.await("a coordinator", func() bool {
		p.coordinator = must(req.RequestWith(p.Context(), p.at(broker))).NodeID
		return p.coordinator > 0 && p.coordinator != old
	})
}

// write sends one record to each broker's topic.
func (p *transactor) write(brokers ...int32) {
	p.Helper()
	for _, id := range brokers {
		b := batchOf("v")
		b.SetTransactional(p.id, p.epoch, p.sequences[id])
		p.sequences[id]++
		req := wire.Produce(topicOn(id), 0, -1, b)
		if req.TransactionID = new("x"); p.classic {
			req.Version = 11
			p.add(id)
		}
		if err := kerr.ErrorForCode(must(req.RequestWith(p.Context(), p.at(id))).Topics[0].Partitions[0].ErrorCode); err != nil {
			p.Fatalf("writing to broker %d: %v", id, err)
		}
	}
}

func (p *transactor) add(broker int32) {
	req, topic := kmsg.NewPtrAddPartitionsToTxnRequest(), kmsg.NewAddPartitionsToTxnRequestTopic()
	topic.Topic, topic.Partitions = topicOn(broker), []int32{0}
	req.Version, req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Topics = 3, "x", p.id, p.epoch, append(req.Topics, topic)
	if err := kerr.ErrorForCode(must(req.RequestWith(p.Context(), p.at(p.coordinator))).Topics[0].Partitions[0].ErrorCode); err != nil {
		p.Fatalf("adding %s: %v", topic.Topic, err)
	}
}

func (p *transactor) commit() error {
	req := kmsg.NewPtrEndTxnRequest()
	req.Version, req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Commit = 5, "x", p.id, p.epoch, true
	if p.classic {
		req.Version = 4
	}
	resp := must(req.RequestWith(p.Context(), p.at(p.coordinator)))
	if resp.ErrorCode == 0 && !p.classic {
		p.id, p.epoch = resp.ProducerID, resp.ProducerEpoch
		clear(p.sequences)
	}
	return kerr.ErrorForCode(resp.ErrorCode)
}

func (p *transactor) awaitState(want string) {
	p.Helper()
	req := kmsg.NewPtrDescribeTransactionsRequest()
	req.TransactionalIDs = []string{"x"}
	p.await(want, func() bool {
		return must(req.RequestWith(p.Context(), p.at(p.coordinator))).TransactionStates[0].State == want
	})
}

// expectOutcomes checks how each broker's topic has ended its transactions, and that none is open.
func (p *transactor) expectOutcomes(want []string, brokers ...int32) {
	p.Helper()
	for _, id := range brokers {
		fetched := must(wire.Fetch(topicOn(id), 0, 0, 1<<20).RequestWith(p.Context(), p.at(id))).Topics[0].Partitions[0]
		var got []string
		open := false
		for records := fetched.RecordBatches; len(records) > 0; {
			b, rest, err := batch.Cut(records)
			must(0, err)
			marker, isMarker := b.Marker()
			if isMarker && open { // else it is a repetition
				got = append(got, map[bool]string{true: "commit", false: "abort"}[marker.Commit])
			}
			records, open = rest, !isMarker
		}
		if !slices.Equal(got, want) || fetched.LastStableOffset != fetched.HighWatermark {
			p.Errorf("broker %d has %v and is stable at %d of %d, want %v", id, got, fetched.LastStableOffset, fetched.HighWatermark, want)
		}
	}
}

func TestANewCoordinatorFinishesADecidedTransaction(t *testing.T) {
	underBothProtocols(t, func(p *transactor, others []int32) {
		first := p.coordinator
		p.write(1, 2, 3)
		p.halt(others[0])
		p.await("the commit", func() bool { return p.commit() == nil })
		p.awaitState("PrepareCommit")
		p.halt(first)
		p.start(others[0])
		p.findCoordinator(others[1])
		p.start(first)
		p.awaitState("CompleteCommit")
		p.expectOutcomes([]string{"commit"}, 1, 2, 3)
	})
}

func TestADecisionThatIsNotCommittedReachesNoPartition(t *testing.T) {
	underBothProtocols(t, func(p *transactor, others []int32) {
		p.write(1, 2, 3)
		mend := p.isolate(p.coordinator)
		if p.commit() == nil {
			p.Fatal("a coordinator committed by itself")
		}
		p.findCoordinator(others[0])
		p.awaitState("PrepareAbort") // by its timeout
		mend()
		p.awaitState("CompleteAbort")
		p.expectOutcomes([]string{"abort"}, 1, 2, 3)
	})
}

func TestAnOpenTransactionOutlivesItsCoordinator(t *testing.T) {
	underBothProtocols(t, func(p *transactor, others []int32) {
		p.write(others[0])
		p.halt(p.coordinator)
		p.findCoordinator(others[0])
		p.awaitState("Ongoing")
		time.Sleep(time.Second) // for the other broker to learn of it
		p.write(others...)
		must(0, p.commit())
		p.awaitState("CompleteCommit")
		p.expectOutcomes([]string{"commit"}, others...)
	})
}

func TestADeletedTopicDoesNotHoldUpATransaction(t *testing.T) {
	underBothProtocols(t, func(p *transactor, others []int32) {
		p.write(1, 2, 3)
		p.halt(others[0])
		p.await("the commit", func() bool { return p.commit() == nil })
		p.awaitState("PrepareCommit")
		req := kmsg.NewPtrDeleteTopicsRequest()
		req.TopicNames = []string{topicOn(others[0])}
		must(0, kerr.ErrorForCode(must(req.RequestWith(p.Context(), p.at(p.coordinator))).Topics[0].ErrorCode))
		p.awaitState("CompleteCommit")
		p.expectOutcomes([]string{"commit"}, p.coordinator, others[1])
	})
}

func TestInternalTopicsGainReplicasAsBrokersJoin(t *testing.T) {
	settings := []config.Setting{{Key: "transaction.state.log.num.partitions", Value: "1"}, {Key: "offsets.topic.num.partitions", Value: "1"}}
	simulateVoters(t, 1, settings, func(s *simulated) {
		req := kmsg.NewPtrMetadataRequest()
		req.Version, req.AllowAutoTopicCreation = 9, true
		for _, name := range []string{protocol.TransactionStateTopic, protocol.ConsumerOffsetsTopic} {
			topic := kmsg.NewMetadataRequestTopic()
			topic.Topic = &name
			req.Topics = append(req.Topics, topic)
		}
		for size := 1; size <= 3; size++ {
			if size > 1 {
				s.start(int32(size))
			}
			s.await(fmt.Sprint(size, " replicas in sync"), func() bool {
				topics := must(req.RequestWith(s.Context(), s.at(1))).Topics
				return len(topics) == 2 && !slices.ContainsFunc(topics, func(topic kmsg.MetadataResponseTopic) bool {
					return len(topic.Partitions) != 1 || len(topic.Partitions[0].Replicas) != size || len(topic.Partitions[0].ISR) != size
				})
			})
		}
	})
}

// They are those of the partition's addition, the record, the decision and the marker.
func TestBackToBackTransactionsWaitForFourSyncsEach(t *testing.T) {
	const count = 10
	underBothProtocols(t, func(p *transactor, others []int32) {
		for _, leader := range []int32{p.coordinator, others[0]} {
			p.write(leader) // which makes the partition's files
			must(0, p.commit())
			began := time.Now()
			for range count {
				p.write(leader)
				must(0, p.commit())
			}
			if syncs := time.Since(began) / syncTime; syncs != 4*count {
				p.Errorf("%d transactions on broker %d waited for %d syncs", count, leader, int(syncs))
			}
			p.awaitState("CompleteCommit")
			p.expectOutcomes(slices.Repeat([]string{"commit"}, 1+count), leader)
		}
	})
}
