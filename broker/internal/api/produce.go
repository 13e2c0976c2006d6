package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// Produce v3-13. v7 allows zstd, v8 names bad records (KIP-467), v12 adds its
// partitions to the transaction (KIP-890), and v13 gives topics by id (KIP-516).

const acksAll = -1

// adminClientID is how Kafka's own tools ask to write to an internal topic.
const adminClientID = "__admin_client"

// An uncommitted is an append whose acknowledgement must wait.
type uncommitted struct {
	leader replica.Leader
	end    protocol.Offset
	result *kmsg.ProduceResponseTopicPartition
}

// A production is one request being carried out.
type production struct {
	*Handler
	from    conn.Client
	req     *kmsg.ProduceRequest
	waiting []uncommitted
	// admissions has the partitions with a transactional batch.
	admissions map[txn.Partition]*admission
}

func (h *Handler) produce(ctx context.Context, from conn.Client, req *kmsg.ProduceRequest) conn.Reply {
	resp := req.ResponseKind().(*kmsg.ProduceResponse)
	resp.Topics = make([]kmsg.ProduceResponseTopic, 0, len(req.Topics))
	p, image := production{Handler: h, from: from, req: req}, h.image()
	var failure error
	refusal := p.screenRequest()
	topics := mergeTopics(req.Topics, producedTopic)
	if refusal == nil && req.TransactionID != nil {
		refusal = p.admit(ctx, image, topics)
	}
	for _, asked := range topics {
		t := kmsg.NewProduceResponseTopic()
		t.Topic, t.TopicID = asked.Topic, asked.TopicID
		t.Partitions = make([]kmsg.ProduceResponseTopicPartition, len(asked.Partitions))
		topic, unknown := p.findTopic(image, &asked)
		for i, data := range asked.Partitions {
			result := &t.Partitions[i]
			*result = kmsg.NewProduceResponseTopicPartition()
			result.Partition, result.BaseOffset = data.Partition, int64(protocol.NoOffset)
			err := cmp.Or(refusal, unknown)
			if err == nil {
				err = p.append(topic, data.Records, result)
			}
			if err != nil {
				failure = err
				failProduce(result, err)
			}
		}
		resp.Topics = append(resp.Topics, t)
	}
	switch {
	case req.Acks == 0 && failure != nil: // hanging up is the only way to tell this client
		return conn.Reply{Close: fmt.Errorf("a produce with acks=0 failed: %w", failure)}
	case req.Acks == 0:
		return conn.Reply{}
	case len(p.waiting) == 0:
		if failure != nil {
			h.nameProduceLeaders(resp, from.Listener)
		}
		return conn.Reply{Response: resp}
	}
	waiting, deadline := p.waiting, time.Now().Add(time.Duration(req.TimeoutMillis)*time.Millisecond)
	return conn.Reply{Response: resp, Await: func(ctx context.Context) {
		awaitCommits(ctx, deadline, waiting)
		h.nameProduceLeaders(resp, from.Listener)
	}}
}

// nameProduceLeaders sends a producer straight on to the new leader (KIP-951). It
// asks the controller, whose image is never older than a partition's state.
func (h *Handler) nameProduceLeaders(resp *kmsg.ProduceResponse, listener string) {
	image := h.controller.Image()
	for _, t := range resp.Topics {
		for i := range t.Partitions {
			p := &t.Partitions[i]
			if p.ErrorCode != kerr.NotLeaderForPartition.Code {
				continue
			}
			topic, _ := findTopic(image, t.Topic, t.TopicID, resp.Version >= 13)
			if !topic.HasPartition(p.Partition) {
				continue
			}
			state := topic.Partitions[p.Partition]
			p.CurrentLeader.LeaderID, p.CurrentLeader.LeaderEpoch = state.Leader, int32(state.LeaderEpoch)
			listed := slices.ContainsFunc(resp.Brokers, func(b kmsg.ProduceResponseBroker) bool { return b.NodeID == state.Leader })
			if n, ok := liveNode(image, state.Leader, listener); ok && !listed {
				b := kmsg.NewProduceResponseBroker()
				b.NodeID, b.Host, b.Port, b.Rack = n.id, n.host, n.port, n.rack
				resp.Brokers = append(resp.Brokers, b)
			}
		}
	}
}

func producedTopic(t *kmsg.ProduceRequestTopic) (fetchKey, *[]kmsg.ProduceRequestTopicPartition) {
	return fetchKey{name: t.Topic, id: t.TopicID}, &t.Partitions
}

// screenRequest finds what fails every partition of a request. Kafka looks at
// each first batch for a transaction before it does anything else.
func (p *production) screenRequest() error {
	req := p.req
	for _, t := range req.Topics {
		for _, data := range t.Partitions {
			transactional, err := batch.StartsTransactional(data.Records)
			if transactional && req.TransactionID == nil {
				return kerr.TransactionalIDAuthorizationFailed
			} else if err != nil {
				return err
			} else if transactional {
				return p.check(p.from, auth.Write, auth.TransactionalID(*req.TransactionID))
			}
		}
	}
	return nil
}

// findTopic refuses a name before it shows whether there is such a topic.
func (p *production) findTopic(image *metadata.Image, asked *kmsg.ProduceRequestTopic) (*metadata.Topic, error) {
	topic, err := findTopic(image, asked.Topic, asked.TopicID, p.req.Version >= 13)
	if err == nil {
		err = p.check(p.from, auth.Write, auth.Topic(nameOf(topic, asked.Topic)))
	}
	if err != nil {
		return nil, err
	}
	return topic, nil
}

// nameOf returns the name of a topic that may be missing, or have been given by id.
func nameOf(topic *metadata.Topic, asked string) string {
	if topic == nil {
		return asked
	}
	return topic.Name
}

// findTopic resolves the id in versions that carry one, and otherwise the name.
func findTopic(image *metadata.Image, name string, id protocol.UUID, byID bool) (*metadata.Topic, error) {
	if !byID {
		return image.Topic(name), nil
	}
	if topic := image.TopicByID(id); topic != nil {
		return topic, nil
	}
	return nil, kerr.UnknownTopicID
}

func (p *production) append(topic *metadata.Topic, records []byte, result *kmsg.ProduceResponseTopicPartition) error {
	b, err := p.screen(topic, result.Partition, records)
	if err != nil {
		return err
	}
	leader, guard, err := p.lead(topic, result.Partition)
	if err != nil {
		return err
	}
	p.from.Trail.Produced(topic.Name, result.Partition, b)
	appended, err := leader.Produce(b, guard, p.req.Acks == acksAll)
	if err != nil && diagnose.IsOversize(err) {
		p.diagnoses.TooLarge(p.from.Trail, p.from.Diagnosed(), diagnose.Rejection{
			Topic: topic.Name, Partition: result.Partition, Batch: b, MaxBytes: leader.Settings().MaxMessageBytes, Cause: err,
			Server: p.advertisedTo(p.from),
		})
	}
	if err == nil || reportsLogStart(err) {
		result.LogStartOffset = int64(leader.Start)
	}
	if err != nil {
		return err
	}
	if !appended.Duplicate {
		p.from.Observed.Count(observe.Produced, topic.ID, observe.Volume{Bytes: int64(len(records)), Records: int64(appended.Next - appended.Base)})
	}
	result.BaseOffset = int64(appended.Base)
	if leader.Settings().LogAppendTime || appended.Duplicate {
		result.LogAppendTime = appended.MaxTimestamp
	}
	// A duplicate waits too: its original may not be committed yet.
	if p.req.Acks == acksAll && !leader.Committed(appended.Next) {
		p.waiting = append(p.waiting, uncommitted{leader, appended.Next, result})
	}
	return nil
}

// screen makes the checks that Kafka makes before it looks at the transaction.
func (p *production) screen(topic *metadata.Topic, index int32, records []byte) (batch.Batch, error) {
	if !topic.HasPartition(index) {
		return nil, kerr.UnknownTopicOrPartition
	}
	if p.req.Version < 7 { // this comes before any fault in what follows the first batch
		if first, _, _ := batch.Cut(records); first != nil && first.Codec() == batch.Zstd {
			return nil, protocol.Errorf(kerr.UnsupportedCompressionType, "zstd needs Produce v7 or later")
		}
	}
	return batch.Only(records)
}

// lead returns what to append a screened batch with.
func (p *production) lead(topic *metadata.Topic, index int32) (leader replica.Leader, guard logdir.Guard, err error) {
	admitted := p.admissions[txn.Partition{Topic: topic.Name, Index: index}]
	switch {
	case admitted != nil && admitted.err != nil:
		err = admitted.err
	case p.req.Acks < acksAll || p.req.Acks > 1:
		err = kerr.InvalidRequiredAcks
	case protocol.IsInternalTopic(topic.Name) && p.from.ID != adminClientID:
		err = protocol.Errorf(kerr.InvalidTopicException, "only the broker writes to %s", topic.Name)
	case admitted != nil:
		leader, guard = admitted.leader, admitted.guard
	default:
		leader, err = p.replicas.Lead(topic, index, protocol.NoLeaderEpoch)
	}
	return leader, guard, err
}

// reportsLogStart is true of the errors with which Kafka gives the log's start,
// so that a producer can tell that retention took its earlier records.
func reportsLogStart(err error) bool {
	switch protocol.Code(err) {
	case kerr.NotLeaderForPartition.Code, kerr.MessageTooLarge.Code, kerr.RecordListTooLarge.Code,
		kerr.CorruptMessage.Code, kerr.KafkaStorageError.Code:
		return false
	}
	return true
}

func failProduce(result *kmsg.ProduceResponseTopicPartition, err error) {
	result.ErrorCode, result.ErrorMessage = protocol.Code(err), protocol.Message(err)
	if rejected, ok := errors.AsType[*batch.RecordErrors](err); ok {
		for _, record := range rejected.Records {
			r := kmsg.NewProduceResponseTopicPartitionErrorRecord()
			r.RelativeOffset, r.ErrorMessage = record.Index, &record.Message
			result.ErrorRecords = append(result.ErrorRecords, r)
		}
	}
}

func awaitCommits(ctx context.Context, deadline time.Time, waiting []uncommitted) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for _, u := range waiting {
		if err := u.leader.AwaitCommit(ctx, u.end); err != nil {
			failProduce(u.result, err)
		}
	}
}
