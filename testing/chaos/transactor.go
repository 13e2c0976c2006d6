package chaos

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// transactionTimeout is short enough for an outage to outlast it.
const transactionTimeout = 4 * time.Second

// A target is a partition that a transaction writes to.
type target struct {
	topic     string
	partition int32
}

// An incarnation is a transactional producer within one epoch.
type incarnation struct {
	id        int64
	epoch     int16
	sequences map[target]int32
}

// A transactor speaks the transaction protocol. It repeats each request until it
// succeeds or is refused for good, and its methods report which.
type transactor struct {
	*workload
	incarnation
	transactionalID string
	// v2 is transaction.version=2 (KIP-890), which a client chooses by its request versions.
	v2 bool
	// unanswered says that a request of this epoch may still be on its way.
	unanswered bool
	// hasty makes it give up at the first failure, as a client that crashes then would.
	hasty       bool
	coordinator *client
	group       committer
	leaders     map[target]*client
}

func (w *workload) newTransactor(name string, v2 bool) *transactor {
	return &transactor{
		workload: w, transactionalID: name, v2: v2, leaders: map[target]*client{},
		coordinator: w.coordinatorClient(transactionKey, name), group: committer{w.coordinatorClient(groupKey, name), name},
	}
}

func (t *transactor) close() {
	for _, c := range append(slices.Collect(maps.Values(t.leaders)), t.coordinator, t.group.client) {
		c.close()
	}
}

func (t *transactor) leader(of target) *client {
	if t.leaders[of] == nil {
		t.leaders[of] = t.leaderClient(of.topic, of.partition)
	}
	return t.leaders[of]
}

// version is old, or the next if that is the one for v2.
func (t *transactor) version(old int16) int16 {
	if t.v2 {
		return old + 1
	}
	return old
}

// insist takes a refusal only if a timeout or a late InitProducerId can explain it.
func insist[R kmsg.Response](t *transactor, c *client, req kmsg.Request, codeOf func(R) int16) (resp R, ok bool) {
	for first := true; (first || !t.hasty) && c.connect(); c.retreat() {
		first = false
		if resp, ok = only[R](c.exchange(req)); !ok {
			t.unanswered = true
			continue
		}
		switch code := codeOf(resp); code {
		case 0:
			c.backoff = 0
			return resp, true
		case kerr.ProducerFenced.Code, kerr.InvalidProducerEpoch.Code, kerr.InvalidTxnState.Code, kerr.TransactionAbortable.Code:
			return resp, false
		case kerr.ConcurrentTransactions.Code:
		default:
			if err := kerr.ErrorForCode(code); !kerr.IsRetriable(err) {
				t.history.complain("%s of %s: %v", kmsg.NameForKey(req.Key()), t.transactionalID, err)
				return resp, false
			}
		}
	}
	return resp, false
}

// initialize fences the last incarnation, and aborts what that left open.
func (t *transactor) initialize() bool {
	req := kmsg.NewPtrInitProducerIDRequest()
	req.Version, req.TransactionalID, req.TransactionTimeoutMillis = 5, &t.transactionalID, int32(transactionTimeout.Milliseconds())
	resp, ok := insist(t, t.coordinator, req, func(r *kmsg.InitProducerIDResponse) int16 { return r.ErrorCode })
	if ok {
		t.incarnation, t.unanswered = incarnation{resp.ProducerID, resp.ProducerEpoch, map[target]int32{}}, false
	}
	return ok
}

// write sends records in the open transaction.
func (t *transactor) write(to target, records []batch.Record) bool {
	if !t.v2 && !t.addPartition(to) {
		return false
	}
	_, ok := insist(t, t.leader(to), t.produceRequest(t.incarnation, to, records), func(r *kmsg.ProduceResponse) int16 {
		return r.Topics[0].Partitions[0].ErrorCode
	})
	t.sequences[to] += int32(len(records))
	return ok
}

func (t *transactor) addPartition(to target) bool {
	req, asked := kmsg.NewPtrAddPartitionsToTxnRequest(), kmsg.NewAddPartitionsToTxnRequestTopic()
	asked.Topic, asked.Partitions = to.topic, []int32{to.partition}
	req.Version, req.TransactionalID, req.ProducerID, req.ProducerEpoch = 3, t.transactionalID, t.id, t.epoch
	req.Topics = append(req.Topics, asked)
	_, ok := insist(t, t.coordinator, req, func(r *kmsg.AddPartitionsToTxnResponse) int16 { return r.Topics[0].Partitions[0].ErrorCode })
	return ok
}

func (t *transactor) produceRequest(as incarnation, to target, records []batch.Record) *kmsg.ProduceRequest {
	b := batch.Build(records...)
	b.SetTransactional(as.id, as.epoch, as.sequences[to])
	req := wire.Produce(to.topic, to.partition, -1, b)
	req.Version, req.TransactionID, req.TimeoutMillis = t.version(11), &t.transactionalID, brokerTimeoutMs
	return req
}

// sendOffset commits the group's offset in the open transaction.
func (t *transactor) sendOffset(partition int32, offset int64) bool {
	if !t.v2 {
		req := kmsg.NewPtrAddOffsetsToTxnRequest()
		req.Version, req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Group = 3, t.transactionalID, t.id, t.epoch, t.group.name
		if _, ok := insist(t, t.coordinator, req, func(r *kmsg.AddOffsetsToTxnResponse) int16 { return r.ErrorCode }); !ok {
			return false
		}
	}
	_, ok := insist(t, t.group.client, t.offsetRequest(t.incarnation, partition, offset), func(r *kmsg.TxnOffsetCommitResponse) int16 {
		return r.Topics[0].Partitions[0].ErrorCode
	})
	return ok
}

func (t *transactor) offsetRequest(as incarnation, partition int32, offset int64) *kmsg.TxnOffsetCommitRequest {
	req, asked, p := kmsg.NewPtrTxnOffsetCommitRequest(), kmsg.NewTxnOffsetCommitRequestTopic(), kmsg.NewTxnOffsetCommitRequestTopicPartition()
	p.Partition, p.Offset = partition, offset
	asked.Topic, asked.Partitions = topic, append(asked.Partitions, p)
	req.Version, req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Group = t.version(4), t.transactionalID, as.id, as.epoch, t.group.name
	req.Topics = append(req.Topics, asked)
	return req
}

func (t *transactor) end(commit bool) bool {
	req := kmsg.NewPtrEndTxnRequest()
	req.Version, req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Commit = t.version(4), t.transactionalID, t.id, t.epoch, commit
	resp, ok := insist(t, t.coordinator, req, func(r *kmsg.EndTxnResponse) int16 { return r.ErrorCode })
	if ok && t.v2 {
		t.incarnation, t.unanswered = incarnation{resp.ProducerID, resp.ProducerEpoch, map[target]int32{}}, false
	}
	return ok
}
