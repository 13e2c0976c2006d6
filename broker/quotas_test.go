package broker_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/testing/wire"
)

func (s *simulated) connectAs(clientID string) *wire.Conn {
	return wire.Over(must(s.network.Host(simulatedIP(100)).Dial(s.Context(), simulatedAddress(1))), clientID)
}

// limitEveryone gives every client id the quota, and so too the followers' if they were not exempt.
func (s *simulated) limitEveryone(conn *wire.Conn, key string, value float64) {
	entity, op, entry := kmsg.NewAlterClientQuotasRequestEntryEntity(), kmsg.NewAlterClientQuotasRequestEntryOp(), kmsg.NewAlterClientQuotasRequestEntry()
	entity.Type, op.Key, op.Value = metadata.QuotaClientID, key, value
	entry.Entity, entry.Ops = append(entry.Entity, entity), append(entry.Ops, op)
	req := kmsg.NewPtrAlterClientQuotasRequest()
	req.Entries = append(req.Entries, entry)
	if code := must(req.RequestWith(s.Context(), conn)).Entries[0].ErrorCode; code != 0 {
		s.Fatalf("setting the quota gives code %d", code)
	}
}

func TestByteQuotasHoldAClientThatIgnoresItsThrottle(t *testing.T) {
	const perSecond, batches = 10_000, 600
	simulate(t, nil, func(s *simulated) {
		conn := s.connectAs("greedy")
		defer func() { _ = conn.Close() }()
		topic, assignment := kmsg.NewCreateTopicsRequestTopic(), kmsg.NewCreateTopicsRequestTopicReplicaAssignment()
		assignment.Replicas = []int32{1, 2, 3}
		topic.Topic, topic.NumPartitions, topic.ReplicationFactor, topic.ReplicaAssignment = "t", -1, -1, append(topic.ReplicaAssignment, assignment)
		create := kmsg.NewPtrCreateTopicsRequest()
		create.Topics = append(create.Topics, topic)
		must(create.RequestWith(s.Context(), conn))
		b := batchOf(strings.Repeat("x", 1000))
		measure := func(what string, move func() (bytes int, throttleMillis int32)) {
			began, moved, told := time.Now(), 0, false
			for moved < batches*len(b) {
				bytes, throttle := move()
				moved, told = moved+bytes, told || throttle > 0
			}
			if rate := float64(moved) / time.Since(began).Seconds(); !told || rate > 1.25*perSecond || rate < 0.75*perSecond {
				s.Errorf("%s at %.0f bytes a second under a quota of %d; told of it: %v", what, rate, perSecond, told)
			}
		}
		s.limitEveryone(conn, metadata.ProducerByteRate, perSecond)
		s.limitEveryone(conn, metadata.ConsumerByteRate, perSecond/100)
		measure("produced", func() (int, int32) {
			resp := must(wire.Produce("t", 0, -1, b).RequestWith(s.Context(), conn))
			if code := resp.Topics[0].Partitions[0].ErrorCode; code != 0 {
				s.Fatalf("a produce gives code %d", code)
			}
			return len(b), resp.ThrottleMillis
		})
		s.limitEveryone(conn, metadata.ConsumerByteRate, perSecond)
		var offset int64
		measure("fetched", func() (int, int32) {
			resp := must(wire.Fetch("t", 0, offset, perSecond/2).RequestWith(s.Context(), conn))
			if resp.ThrottleMillis > 0 && len(resp.Topics) == 0 {
				return 0, resp.ThrottleMillis
			}
			records := resp.Topics[0].Partitions[0].RecordBatches
			offset += int64(len(valuesOf(records)))
			return len(records), resp.ThrottleMillis
		})
	})
}

func TestARequestQuotaPausesOnlyTheClientThatPassedIt(t *testing.T) {
	simulate(t, nil, func(s *simulated) {
		busy, calm := s.connectAs("busy"), s.connectAs("calm")
		defer func() { _, _ = busy.Close(), calm.Close() }()
		s.limitEveryone(calm, metadata.RequestPercentage, 0.001)
		time.Sleep(time.Minute)
		// Only what waits for another node takes simulated time.
		defer s.network.Delay(simulatedIP(1), simulatedIP(2), time.Millisecond)()
		defer s.network.Delay(simulatedIP(1), simulatedIP(3), time.Millisecond)()
		create, list := kmsg.NewPtrMetadataRequest(), kmsg.NewPtrMetadataRequest()
		create.Version, create.AllowAutoTopicCreation, list.Version = 4, true, 4
		create.Topics = append(create.Topics, kmsg.NewMetadataRequestTopic())
		create.Topics[0].Topic = new("t")
		must(create.RequestWith(s.Context(), busy))
		throttle, began := must(list.RequestWith(s.Context(), busy)).ThrottleMillis, time.Now()
		if other := must(list.RequestWith(s.Context(), calm)).ThrottleMillis; throttle != 1000 || other != 0 || time.Since(began) > 0 {
			s.Errorf("the busy client is told %d ms, and the other %d ms after %v", throttle, other, time.Since(began))
		}
		if must(list.RequestWith(s.Context(), busy)); time.Since(began) != time.Second {
			s.Errorf("the busy client's next request is answered after %v", time.Since(began))
		}
	})
}
