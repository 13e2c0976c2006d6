package broker_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// A rawTransactor speaks transaction version 2 on one connection, and never retries.
type rawTransactor struct {
	*wire.Conn
	id    int64
	epoch int16
}

func newRawTransactor(t *testing.T, address string) *rawTransactor {
	id, epoch, err := newClient(t, address, kgo.TransactionalID("x")).ProducerID(patient(t))
	return &rawTransactor{dial(t, address), must(id, err), epoch}
}

func (p *rawTransactor) request(sequence int32) *kmsg.ProduceRequest {
	b := batchOf(fmt.Sprint(sequence))
	b.SetTransactional(p.id, p.epoch, sequence)
	req := wire.Produce("t", 0, -1, b)
	req.TransactionID, req.TimeoutMillis = kmsg.StringPtr("x"), 60_000
	return req
}

// pipeline sends all its batches before it reads a reply, and returns their offsets.
func (p *rawTransactor) pipeline(t *testing.T, batches int32) (offsets []int64) {
	t.Helper()
	for sequence := range batches {
		must(0, p.Send(p.request(sequence)))
	}
	for sequence := range batches {
		result := must(p.Receive(p.request(sequence))).(*kmsg.ProduceResponse).Topics[0].Partitions[0]
		if result.ErrorCode != 0 {
			t.Fatalf("sequence %d: %v", sequence, kerr.ErrorForCode(result.ErrorCode))
		}
		offsets = append(offsets, result.BaseOffset)
	}
	return offsets
}

func (p *rawTransactor) end(t *testing.T, commit bool) {
	req := kmsg.NewPtrEndTxnRequest()
	req.Version, req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Commit = 5, "x", p.id, p.epoch, commit
	resp := must(req.RequestWith(t.Context(), p))
	p.epoch = must(resp.ProducerEpoch, kerr.ErrorForCode(resp.ErrorCode))
}

func TestPipelinedBatchesStayInOrderBehindTheirVerification(t *testing.T) {
	p := newRawTransactor(t, startDurable(t, 1).Addr())
	for round := range int64(10) { // each begins while the marker of the one before is on its way
		first := round * 4
		if got, want := p.pipeline(t, 3), []int64{first, first + 1, first + 2}; !slices.Equal(got, want) {
			t.Fatalf("the batches are at %v, want %v", got, want)
		}
		p.end(t, round%2 == 0)
	}
}

func TestAReadCommittedSessionWaitsForTheMarker(t *testing.T) {
	address := startDurable(t, 1).Addr()
	p, consumer := newRawTransactor(t, address), dial(t, address)
	p.pipeline(t, 2)
	fetch := wire.Fetch("t", 0, 0, 1<<20)
	fetch.IsolationLevel, fetch.SessionEpoch = 1, 0
	opened := must(fetch.RequestWith(t.Context(), consumer))
	if got := opened.Topics[0].Partitions[0]; got.HighWatermark != 2 || got.LastStableOffset != 0 || len(got.RecordBatches) > 0 {
		t.Fatalf("an open transaction is served as %+v", got)
	}
	fetch.SessionID, fetch.SessionEpoch, fetch.Topics, fetch.MaxWaitMillis = opened.SessionID, 1, nil, math.MaxInt32
	must(0, consumer.Send(fetch))
	p.end(t, false)
	got := must(consumer.Receive(fetch)).(*kmsg.FetchResponse).Topics[0].Partitions[0]
	if aborted := got.AbortedTransactions; got.LastStableOffset != 3 || len(valuesOf(got.RecordBatches)) != 3 ||
		len(aborted) != 1 || aborted[0].ProducerID != p.id || aborted[0].FirstOffset != 0 {
		t.Errorf("an aborted transaction is served as %+v", got)
	}
}

func TestAMarkerHasTheTimestampTypeOfItsTopic(t *testing.T) {
	p := newRawTransactor(t, startDurable(t, 1).Addr())
	for round, kind := range []string{"CreateTime", "LogAppendTime"} {
		must(0, topicResource("t").set(t, p.Conn, "message.timestamp.type="+kind))
		first := p.pipeline(t, 1)[0]
		p.end(t, true)
		fetch := wire.Fetch("t", 0, first+1, 1<<20)
		fetch.MinBytes, fetch.MaxWaitMillis = 1, math.MaxInt32
		b := must(batch.Only(must(fetch.RequestWith(t.Context(), p)).Topics[0].Partitions[0].RecordBatches))
		if !b.IsControl() || !b.ChecksumValid() || b.IsLogAppendTime() != (round == 1) {
			t.Errorf("under %s the marker is %x", kind, b)
		}
	}
}

// A reload of the group coordinator would forget the member id that it has given out.
func TestAMarkerWithoutAProducerLeavesGroupsAlone(t *testing.T) {
	simulate(t, []config.Setting{{Key: "offsets.topic.num.partitions", Value: "1"}}, func(s *simulated) {
		find, join := kmsg.NewPtrFindCoordinatorRequest(), kmsg.NewPtrJoinGroupRequest()
		find.Version, find.CoordinatorKey = 3, "g"
		join.Version, join.Group, join.ProtocolType, join.SessionTimeoutMillis = 5, "g", "consumer", 30_000
		join.Protocols = append(join.Protocols, kmsg.NewJoinGroupRequestProtocol())
		var coordinator brokerAt
		s.await("a member id", func() bool {
			if coordinator = s.at(must(find.RequestWith(s.Context(), s.at(1))).NodeID); coordinator.id > 0 {
				join.MemberID = must(join.RequestWith(s.Context(), coordinator)).MemberID
			}
			return join.MemberID != ""
		})
		req, marker, topic := kmsg.NewPtrWriteTxnMarkersRequest(), kmsg.NewWriteTxnMarkersRequestMarker(), kmsg.NewWriteTxnMarkersRequestMarkerTopic()
		topic.Topic, topic.Partitions = protocol.ConsumerOffsetsTopic, []int32{0}
		marker.ProducerID, marker.Topics = -1, append(marker.Topics, topic)
		req.Version, req.Markers = 1, append(req.Markers, marker)
		if code := must(req.RequestWith(s.Context(), coordinator)).Markers[0].Topics[0].Partitions[0].ErrorCode; code != kerr.UnknownServerError.Code {
			s.Errorf("the marker gets %v", kerr.ErrorForCode(code))
		}
		if err := kerr.ErrorForCode(must(join.RequestWith(s.Context(), coordinator)).ErrorCode); err != nil {
			s.Errorf("the member's join gets %v", err)
		}
	})
}

func TestVerificationCanBeTurnedOffWhileTheBrokerRuns(t *testing.T) {
	address := startDurable(t, 1).Addr()
	p := newRawTransactor(t, address)
	req := p.request(0)
	req.Version = 11 // which does not add its partition
	send := func() error {
		return kerr.ErrorForCode(must(req.RequestWith(t.Context(), p)).Topics[0].Partitions[0].ErrorCode)
	}
	if err := send(); !errors.Is(err, kerr.TransactionAbortable) {
		t.Errorf("a batch outside the transaction gets %v", err)
	}
	off := []kadm.AlterConfig{{Name: "transaction.partition.verification.enable", Value: kmsg.StringPtr("false")}}
	must(0, must(kadm.NewClient(newClient(t, address)).AlterBrokerConfigs(patient(t), off))[0].Err)
	if err := send(); err != nil {
		t.Errorf("with verification off it gets %v", err)
	}
}
