package boltstore_test

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/raft"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/boltstore"
	"github.com/ottla/ottla/controller/metadata"
)

// withoutSnapshots makes a stop look like a crash to the next start.
type withoutSnapshots struct{ raft.SnapshotStore }

func (withoutSnapshots) Create(raft.SnapshotVersion, uint64, uint64, raft.Configuration, uint64, raft.Transport) (raft.SnapshotSink, error) {
	return nil, syscall.ENOSPC
}

// Each life creates a topic and deletes another, and grows the first life's.
func TestAControllerCarriesOnAfterStopsAndCrashes(t *testing.T) {
	dir, logger := t.TempDir(), slog.New(slog.DiscardHandler)
	for life, crash := range []bool{true, false, true, false, false} {
		synctest.Test(t, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			stores, closer, err := boltstore.Open(dir, logger)
			check(err)
			if crash {
				stores.Snapshots = withoutSnapshots{stores.Snapshots}
			}
			c, err := controller.Start(t.Context(), controller.Config{
				NodeID: 1, ClusterID: fmt.Sprint("cluster-", life), Stores: stores, Logger: logger,
				DeleteTopicEnable: true, MaxPartitions: 100, ValidateTopicConfigs: func(*metadata.Image, map[string]string) error { return nil },
				Policy: func(*metadata.Image, map[string]string, int) controller.Policy { return controller.Policy{MinISR: 1} },
			})
			check(err)
			defer func() { check(errors.Join(c.Close(), closer.Close())) }()
			epoch, err := c.RegisterBroker(t.Context(), metadata.Broker{ID: 1})
			check(err)
			firstID, _, err := c.AllocateProducerIDs(t.Context(), 1, epoch)
			check(err)
			codes := changeTopics(t, c, life)

			var leaderEpochs, wantEpochs []int
			for index, partition := range c.Image().Topic("t0").Partitions {
				leaderEpochs, wantEpochs = append(leaderEpochs, int(partition.LeaderEpoch)), append(wantEpochs, life-max(index-1, 0))
			}
			got := fmt.Sprintln(c.Image().ClusterID, epoch, firstID, codes, len(slices.Collect(c.Image().Topics())), leaderEpochs)
			if want := fmt.Sprintln("cluster-0", life+1, life*1000, []int16{0, 0, 0, 0}, life+1, wantEpochs); got != want {
				t.Errorf("life %d has %sand should have %s", life, got, want)
			}
		})
	}
}

func changeTopics(t *testing.T, c *controller.Controller, life int) (codes []int16) {
	for _, name := range []string{fmt.Sprint("t", life), "brief"} {
		create := kmsg.NewPtrCreateTopicsRequest()
		create.Version, create.Topics = 7, []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: 1, ReplicationFactor: 1}}
		codes = append(codes, c.CreateTopics(t.Context(), create).Topics[0].ErrorCode)
	}
	remove, grow := kmsg.NewPtrDeleteTopicsRequest(), kmsg.NewPtrCreatePartitionsRequest()
	remove.Version, remove.Topics = 6, []kmsg.DeleteTopicsRequestTopic{{Topic: new("brief")}}
	grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: "t0", Count: int32(life + 2)}}
	return append(codes, c.DeleteTopics(t.Context(), remove).Topics[0].ErrorCode, c.CreatePartitions(t.Context(), grow).Topics[0].ErrorCode)
}
