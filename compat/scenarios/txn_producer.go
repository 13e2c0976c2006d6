package scenarios

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/wire"
)

// txnTimeoutMs outlasts every scenario.
const txnTimeoutMs = 600_000

// The outcomes of a transaction.
const (
	commit = true
	abort  = false
)

// A txnProducer is what a client believes about itself. A copy that is kept
// while the original moves on is a zombie.
type txnProducer struct {
	s     txnScript
	name  string
	id    int64
	epoch int16
}

// unborn is a producer that has not yet asked for its id.
func (s txnScript) unborn(number int) txnProducer {
	return txnProducer{s, s.TransactionalID(txnNames()[number]), -1, -1}
}

// producer starts a new instance, which fences any earlier one.
func (s txnScript) producer(number int) txnProducer {
	p := s.unborn(number)
	if p.init(4, txnTimeoutMs) == kerr.ConcurrentTransactions.Code {
		p.init(4, txnTimeoutMs)
	}
	return p
}

// ahead is p with another epoch.
func (p txnProducer) ahead(epochs int16) txnProducer {
	p.epoch += epochs
	return p
}

// impostors are p with one thing wrong.
func (p txnProducer) impostors() []txnProducer {
	otherID, unknownName, noName := p, p, p
	otherID.id, unknownName.name, noName.name = 1<<50, p.s.unborn(2).name, ""
	p.s.Note("an older epoch, a newer one, another producer id, an unknown transactional id, and an empty one")
	return []txnProducer{p.ahead(-1), p.ahead(1), otherID, unknownName, noName}
}

func (p txnProducer) settle(leave ...string) string {
	return p.s.AwaitTransaction(p.s.coordinator, p.name, leave...)
}

func (p txnProducer) describe() { p.s.describeTransactions(p.name) }

func (p txnProducer) initRequest(version int16, timeoutMs int32) *kmsg.InitProducerIDRequest {
	req := kmsg.NewPtrInitProducerIDRequest()
	req.Version, req.TransactionalID, req.TransactionTimeoutMillis = version, &p.name, timeoutMs
	req.ProducerID, req.ProducerEpoch = p.id, p.epoch
	return req
}

// init takes on the id and the epoch that it is given, and waits for any abort that it causes.
func (p *txnProducer) init(version int16, timeoutMs int32) (code int16) {
	resp := p.s.toCoordinator(p.initRequest(version, timeoutMs)).(*kmsg.InitProducerIDResponse)
	if resp.ErrorCode == 0 {
		p.id, p.epoch = resp.ProducerID, resp.ProducerEpoch
	}
	p.settle()
	return resp.ErrorCode
}

// add sends AddPartitionsToTxn, from v4 in the form that brokers send each other.
func (p txnProducer) add(version int16, list string) {
	req := kmsg.NewPtrAddPartitionsToTxnRequest()
	req.Version, req.TransactionalID, req.ProducerID, req.ProducerEpoch = version, p.name, p.id, p.epoch
	req.Transactions = append(req.Transactions, p.addition(list, false))
	for _, t := range req.Transactions[0].Topics {
		req.Topics = append(req.Topics, kmsg.AddPartitionsToTxnRequestTopic(t))
	}
	p.s.toCoordinator(req)
}

func (p txnProducer) addition(list string, verifyOnly bool) kmsg.AddPartitionsToTxnRequestTransaction {
	txn := kmsg.NewAddPartitionsToTxnRequestTransaction()
	txn.TransactionalID, txn.ProducerID, txn.ProducerEpoch, txn.VerifyOnly = p.name, p.id, p.epoch, verifyOnly
	for _, added := range p.s.parse(list) {
		t := kmsg.NewAddPartitionsToTxnRequestTransactionTopic()
		t.Topic, t.Partitions = added.topic, added.partitions
		txn.Topics = append(txn.Topics, t)
	}
	return txn
}

func (p txnProducer) addOffsets(version int16) {
	req := kmsg.NewPtrAddOffsetsToTxnRequest()
	req.Version, req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Group = version, p.name, p.id, p.epoch, p.s.group()
	p.s.toCoordinator(req)
}

// batch has the present time, or the first marker would roll the segment.
func (p txnProducer) batch(sequence int32) logBatch {
	return logBatch{Times: []int64{time.Now().UnixMilli()}, Transactional: p.id, Epoch: p.epoch, Sequence: sequence}
}

func (p txnProducer) produceRequest(version int16, topic string, partition int32, b logBatch) *kmsg.ProduceRequest {
	req := wire.Produce(topic, partition, -1, b.Bytes())
	req.Version, req.TransactionID, req.Topics[0].TopicID = version, &p.name, p.s.TopicID(topic)
	return req
}

// produce sends each partition the producer's next batch, in a request of its own.
func (p txnProducer) produce(version int16, list string) {
	for _, t := range p.s.parse(list) {
		for _, partition := range t.partitions {
			key := txnSequence{t.topic, partition, p.id, p.epoch}
			resp := p.s.Do(p.produceRequest(version, t.topic, partition, p.batch(p.s.sequences[key]))).(*kmsg.ProduceResponse)
			if resp.Topics[0].Partitions[0].ErrorCode == 0 {
				p.s.sequences[key]++
			}
		}
	}
}

// produceAt sends partition 0 of "t" a batch with that sequence.
func (p txnProducer) produceAt(version int16, sequence int32) {
	p.s.Do(p.produceRequest(version, p.s.Topic("t"), 0, p.batch(sequence)))
}

// write does what a client of the protocol does to produce.
func (p txnProducer) write(protocol txnProtocol, list string) {
	if protocol.addsItself {
		p.add(3, list)
	}
	p.produce(protocol.produce, list)
}

func (p txnProducer) offsetsRequest(version int16, list string, offset int64) *kmsg.TxnOffsetCommitRequest {
	req := kmsg.NewPtrTxnOffsetCommitRequest()
	req.Version, req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Group = version, p.name, p.id, p.epoch, p.s.group()
	for _, committed := range p.s.parse(list) {
		t := kmsg.NewTxnOffsetCommitRequestTopic()
		if t.Topic, t.TopicID = committed.topic, p.s.TopicID(committed.topic); t.TopicID == [16]byte{} {
			t.TopicID[0] = 1
		}
		for _, partition := range committed.partitions {
			o := kmsg.NewTxnOffsetCommitRequestTopicPartition()
			o.Partition, o.Offset, o.LeaderEpoch, o.Metadata = partition, offset, 7, new("m")
			t.Partitions = append(t.Partitions, o)
		}
		req.Topics = append(req.Topics, t)
	}
	return req
}

func (p txnProducer) commitOffsets(version int16, list string, offset int64) {
	p.s.Do(p.offsetsRequest(version, list, offset))
}

// sendOffsets does what a client of the protocol does to commit offsets.
func (p txnProducer) sendOffsets(protocol txnProtocol, list string, offset int64) {
	if protocol.addsItself {
		p.addOffsets(3)
	}
	p.commitOffsets(protocol.offsetCommit, list, offset)
}

// end waits for the markers, and returns the producer as the answer leaves it.
func (p txnProducer) end(version int16, outcome bool) txnProducer {
	req := kmsg.NewPtrEndTxnRequest()
	req.Version, req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Commit = version, p.name, p.id, p.epoch, outcome
	if resp := p.s.toCoordinator(req).(*kmsg.EndTxnResponse); resp.ErrorCode == 0 && version >= 5 {
		p.id, p.epoch = resp.ProducerID, resp.ProducerEpoch
	}
	p.settle()
	return p
}
