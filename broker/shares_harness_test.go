package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/wire"
)

const (
	accept  = 1
	release = 2
	renew   = 4

	lockDuration = 15 * time.Second
)

// A queue is the share group "q" on the topic "t", as seen over one connection.
type queue struct {
	*testing.T
	conn    *wire.Conn
	topicID [16]byte
}

func newQueue(t *testing.T, conn *wire.Conn) queue {
	req := kmsg.NewPtrMetadataRequest()
	req.Version, req.Topics = 12, []kmsg.MetadataRequestTopic{{Topic: new("t")}}
	return queue{t, conn, must(req.RequestWith(t.Context(), conn)).Topics[0].TopicID}
}

// loneQueue starts the group at offset 0.
func loneQueue(t *testing.T, test func(*loneBroker, queue), settings ...string) {
	runLone(t, loneConfig(append(settings, "share.coordinator.state.topic.num.partitions=1", "group.share.record.lock.duration.ms=15000")...), func(b *loneBroker) {
		conn := b.dial(openDoor)
		b.loadCoordinators(conn)
		q := newQueue(b.T, conn)
		must(0, q.moveTo(0, 0))
		test(b, q)
	})
}

// moveTo is an administrator's change of the start offset.
func (q queue) moveTo(offset int64, partitions ...int32) error {
	topic := kmsg.AlterShareGroupOffsetsRequestTopic{Topic: "t"}
	for _, index := range partitions {
		topic.Partitions = append(topic.Partitions, kmsg.AlterShareGroupOffsetsRequestTopicPartition{Partition: index, StartOffset: offset})
	}
	resp := must((&kmsg.AlterShareGroupOffsetsRequest{GroupID: "q", Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{topic}}).RequestWith(q.Context(), q.conn))
	if resp.ErrorCode != 0 {
		return kerr.ErrorForCode(resp.ErrorCode)
	}
	return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
}

// put writes a batch of one record, count times.
func (q queue) put(partition int32, count int) {
	for range count {
		must(0, kerr.ErrorForCode(produce(q.T, q.conn, "t", partition, batchOf("v")).ErrorCode))
	}
}

// A taker is a member with a share session, on a connection of its own.
type taker struct {
	queue
	id         string
	epoch      int32
	maxRecords int32
	partitions []int32
}

func (q queue) taker(id string, conn *wire.Conn) *taker {
	q.conn = conn
	return &taker{queue: q, id: id, maxRecords: 100, partitions: []int32{0}}
}

func (m *taker) request(wait time.Duration) *kmsg.ShareFetchRequest {
	req, topic := kmsg.NewPtrShareFetchRequest(), kmsg.ShareFetchRequestTopic{TopicID: m.topicID}
	for _, index := range m.partitions {
		topic.Partitions = append(topic.Partitions, kmsg.ShareFetchRequestTopicPartition{Partition: index})
	}
	req.Version, req.GroupID, req.MemberID, req.ShareSessionEpoch, req.Topics = 2, new("q"), &m.id, m.epoch, append(req.Topics, topic)
	req.MaxWaitMillis, req.MinBytes, req.MaxRecords, req.BatchSize = int32(wait.Milliseconds()), 1, m.maxRecords, m.maxRecords
	m.epoch++
	return req
}

// fetch describes what it gets, as in "0:3-4#1" for a first delivery from partition 0.
func (m *taker) fetch(wait time.Duration) string {
	return describeShared(must(m.request(wait).RequestWith(m.Context(), m.conn)))
}

func describeShared(resp *kmsg.ShareFetchResponse) string {
	if resp.ErrorCode != 0 {
		return kerr.TypedErrorForCode(resp.ErrorCode).Message
	}
	var got []string
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 {
				got = append(got, kerr.TypedErrorForCode(p.ErrorCode).Message)
			}
			for _, r := range p.AcquiredRecords {
				got = append(got, fmt.Sprintf("%d:%d-%d#%d", p.Partition, r.FirstOffset, r.LastOffset, r.DeliveryCount))
			}
		}
	}
	return strings.Join(got, " ")
}

func (m *taker) want(records string) {
	m.Helper()
	if got := m.fetch(time.Second); got != records {
		m.Errorf("%s got %q, want %q", m.id, got, records)
	}
}

// acknowledge is for partition 0.
func (m *taker) acknowledge(first, last int64, kind int8) error {
	batch := kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{FirstOffset: first, LastOffset: last, AcknowledgeTypes: []int8{kind}}
	req := &kmsg.ShareAcknowledgeRequest{Version: 2, GroupID: new("q"), MemberID: &m.id, ShareSessionEpoch: m.epoch, IsRenewAck: kind == renew}
	req.Topics = []kmsg.ShareAcknowledgeRequestTopic{{TopicID: m.topicID, Partitions: make([]kmsg.ShareAcknowledgeRequestTopicPartition, 1)}}
	req.Topics[0].Partitions[0].AcknowledgementBatches = append(req.Topics[0].Partitions[0].AcknowledgementBatches, batch)
	m.epoch++
	resp := must(req.RequestWith(m.Context(), m.conn))
	must(0, kerr.ErrorForCode(resp.ErrorCode))
	return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
}
