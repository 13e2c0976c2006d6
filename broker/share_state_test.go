package broker_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/protocol"
)

// sharedTopic is one group's state of the topic "shared".
type sharedTopic struct {
	*simulated
	keys []sharestate.Key
}

func simulateShareState(t *testing.T, partitions int32, test func(sharedTopic)) {
	simulate(t, []config.Setting{
		{Key: "share.coordinator.state.topic.num.partitions", Value: "3"},
		{Key: "share.coordinator.snapshot.update.records.per.snapshot", Value: "2"},
	}, func(sim *simulated) {
		create := &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: 10000, Topics: []kmsg.CreateTopicsRequestTopic{
			{Topic: "shared", NumPartitions: partitions, ReplicationFactor: 1},
		}}
		test(share(sim, must(create.RequestWith(sim.Context(), sim.at(1))).Topics[0].TopicID, partitions))
	})
}

func share(sim *simulated, topic protocol.UUID, partitions int32) sharedTopic {
	s := sharedTopic{simulated: sim}
	var starts []sharestate.Start
	for i := range partitions {
		s.keys = append(s.keys, sharestate.Key{Group: "g", TopicID: topic, Partition: i})
		starts = append(starts, sharestate.Start{Key: s.keys[i], Offset: sharestate.Unset})
	}
	must(0, errors.Join(s.store(1).Initialize(patient(s.T), 1, starts)...))
	s.expect(1, 1, sharestate.State{StateEpoch: 1, StartOffset: sharestate.Unset})
	return s
}

func (s sharedTopic) store(id int32) *sharestate.Store { return s.machines[id].broker.ShareStore() }

func (s sharedTopic) eachKey(do func(context.Context, sharestate.Key)) {
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	var calls sync.WaitGroup
	for _, key := range s.keys {
		calls.Go(func() { do(ctx, key) })
	}
	calls.Wait()
}

func accepted(first, last protocol.Offset) []sharestate.Batch {
	return []sharestate.Batch{{First: first, Last: last, State: sharestate.Acknowledged, Count: 1}}
}

func (s sharedTopic) accept(via int32, epoch protocol.LeaderEpoch, offset protocol.Offset, want error) {
	s.eachKey(func(ctx context.Context, key sharestate.Key) {
		update := sharestate.Update{StateEpoch: 1, LeaderEpoch: epoch, Batches: accepted(offset, offset)}
		if err := s.store(via).Write(ctx, key, update); !errors.Is(err, want) {
			s.Errorf("writing offset %d of %v: got %v, want %v", offset, key, err, want)
		}
	})
}

func (s sharedTopic) expect(via int32, epoch protocol.LeaderEpoch, want sharestate.State) {
	s.eachKey(func(ctx context.Context, key sharestate.Key) {
		if got, err := s.store(via).Read(ctx, key, epoch); err != nil || !cmp.Equal(got, want) {
			s.Errorf("%v: got %v and %v, want %v", key, got, err, want)
		}
	})
}

// stored counts the records in the partitions of the state that a broker leads.
func (s sharedTopic) stored(id int32) (records int64) {
	for partition := range int32(3) {
		list := &kmsg.ListOffsetsRequest{Version: 4, ReplicaID: -2}
		for sign, timestamp := range map[int64]int64{1: -1, -1: -2} {
			list.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: protocol.ShareGroupStateTopic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{
				{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: timestamp},
			}}}
			p := must(list.RequestWith(s.Context(), s.at(id))).Topics[0].Partitions[0]
			if p.ErrorCode != kerr.NotLeaderForPartition.Code {
				records += sign * must(p.Offset, kerr.ErrorForCode(p.ErrorCode))
			}
		}
	}
	return records
}

func TestShareStateOutlivesFailoversAndPruning(t *testing.T) {
	simulateShareState(t, 12, func(s sharedTopic) {
		for down := int32(1); down <= 3; down++ {
			via, epoch, offset := down%3+1, protocol.LeaderEpoch(down), protocol.Offset(2*down)
			s.accept(via, epoch, offset, nil)
			s.halt(down)
			s.accept(via, epoch, offset+1, nil)
			if down == 1 { // it will come back behind its leaders' starts
				time.Sleep(6 * time.Minute)
				if n := s.stored(2) + s.stored(3); n != int64(len(s.keys)) {
					s.Errorf("%d records are kept for %d keys", n, len(s.keys))
				}
			}
			s.expect(via, epoch+1, sharestate.State{StateEpoch: 1, Batches: accepted(2, offset+1)})
			s.start(down)
			s.accept(down, epoch, 100, kerr.FencedLeaderEpoch)
			time.Sleep(5 * time.Second)
		}
		s.halt(1, 2, 3)
		s.start(1, 2, 3)
		s.expect(1, 4, sharestate.State{StateEpoch: 1, Batches: accepted(2, 7)})
	})
}

func TestOnlyPruningRemovesShareState(t *testing.T) {
	for key, c := range map[string]struct {
		kind        kmsg.ConfigResourceType
		name, value string
	}{
		"log.retention.bytes": {kmsg.ConfigResourceTypeBroker, "", "0"},
		"retention.ms":        {kmsg.ConfigResourceTypeTopic, protocol.ShareGroupStateTopic, "1"},
		"cleanup.policy":      {kmsg.ConfigResourceTypeTopic, protocol.ShareGroupStateTopic, "compact"},
	} {
		t.Run(key, func(t *testing.T) {
			simulateShareState(t, 3, func(s sharedTopic) {
				alter := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
					ResourceType: c.kind, ResourceName: c.name, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: key, Value: &c.value}},
				}}}
				must(0, kerr.ErrorForCode(must(alter.RequestWith(s.Context(), s.at(1))).Resources[0].ErrorCode))
				s.accept(1, 1, 5, nil)
				time.Sleep(11 * time.Minute) // for pruning, and for retention after it
				if n := s.stored(1) + s.stored(2) + s.stored(3); n != int64(len(s.keys)) {
					s.Errorf("%d records are kept for %d keys", n, len(s.keys))
				}
				s.halt(1, 2, 3)
				s.start(1, 2, 3)
				s.expect(1, 1, sharestate.State{StateEpoch: 1, Batches: accepted(5, 5)})
			})
		})
	}
}

func TestConcurrentShareWritesShareSyncs(t *testing.T) {
	simulateShareState(t, 600, func(s sharedTopic) {
		began := time.Now()
		s.accept(2, 1, 5, nil)
		if syncs := time.Since(began) / syncTime; syncs > 10 {
			s.Errorf("%d writes took as long as %d syncs", len(s.keys), syncs)
		}
		s.expect(3, 1, sharestate.State{StateEpoch: 1, Batches: accepted(5, 5)})
	})
}

func TestShareStateIsDeletedAndGoesWithItsTopic(t *testing.T) {
	simulateShareState(t, 12, func(s sharedTopic) {
		s.accept(1, 1, 5, nil)
		must(0, errors.Join(s.store(2).Delete(s.Context(), s.keys[:6])...))
		want := slices.Concat(
			slices.Repeat([]sharestate.Summary{{StartOffset: sharestate.Unset, DeliveryComplete: sharestate.Unset}}, 6),
			slices.Repeat([]sharestate.Summary{{StateEpoch: 1, LeaderEpoch: 1}}, 6))
		if got := s.store(3).Summaries(s.Context(), s.keys); !slices.Equal(got, want) {
			s.Errorf("got %v, want %v", got, want)
		}
		must((&kmsg.DeleteTopicsRequest{Version: 4, TimeoutMillis: 10000, TopicNames: []string{"shared"}}).RequestWith(s.Context(), s.at(1)))
		time.Sleep(time.Second)
		s.accept(1, 1, 6, kerr.InvalidRequest)
		for _, summary := range s.store(1).Summaries(s.Context(), s.keys) {
			if !errors.Is(summary.Err, kerr.UnknownTopicOrPartition) {
				s.Errorf("got %v", summary)
			}
		}
	})
}

func TestShareStateTravelsBetweenSecuredNodes(t *testing.T) {
	simulateSecured(t, oneNodeListener, config.SCRAMSHA256, func(c *securedCluster) {
		client := c.client()
		defer client.Close()
		topic := must(kadm.NewClient(client).CreateTopic(patient(c.T), 12, 1, nil, "shared"))
		time.Sleep(time.Second) // for every broker to hear of it
		s := share(&c.simulated, protocol.UUID(topic.ID), 12)
		time.Sleep(7 * time.Second) // the nodes' logins run out
		s.accept(1, 1, 5, nil)
		s.expect(2, 1, sharestate.State{StateEpoch: 1, Batches: accepted(5, 5)})
	})
}
