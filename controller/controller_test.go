package controller

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/raft"
	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/goleak"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // -rapid.seed=0 on the command line draws a new one
	goleak.VerifyTestMain(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a controller with broker 1 registered, and that broker's epoch.
func start(t *testing.T, stores quorum.Stores, clusterID string) (*Controller, int64) {
	t.Helper()
	c, err := Start(t.Context(), Config{
		NodeID: 1, ClusterID: clusterID, Stores: stores, Logger: slog.New(slog.DiscardHandler),
		DefaultPartitions: 1, DefaultReplicationFactor: 1, DeleteTopicEnable: true, MaxPartitions: 100_000, MaxGroups: 100, ValidateTopicConfigs: validateConfigs,
		AlterConfigs: setEach,
		Policy:       func(*metadata.Image, map[string]string, int) Policy { return Policy{MinISR: 2} },
	})
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	epoch, err := c.RegisterBroker(t.Context(), metadata.Broker{ID: 1, Fenced: true})
	must(t, err)
	return c, epoch
}

func create(t *testing.T, c *Controller, name string) string {
	result := c.CreateTopics(t.Context(), createRequest(topic(name, -1, -1))).Topics[0]
	return outcome(result.ErrorCode, result.ErrorMessage)
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s:\n%s", what, diff)
	}
}

// noSnapshots makes every stop look like a crash to the next start.
type noSnapshots struct{ raft.SnapshotStore }

func (noSnapshots) Create(raft.SnapshotVersion, uint64, uint64, raft.Configuration, uint64, raft.Transport) (raft.SnapshotSink, error) {
	return nil, syscall.ENOSPC
}

// Each life creates a topic and deletes another, and grows the first life's.
func TestRestart(t *testing.T) {
	kept := quorum.MemoryStores()
	for life, crash := range []bool{true, false, true, false, false} {
		synctest.Test(t, func(t *testing.T) {
			stores := kept
			if crash {
				stores.Snapshots = noSnapshots{stores.Snapshots}
			}
			c, epoch := start(t, stores, fmt.Sprint("cluster-", life))
			want(t, "cluster id", c.Image().ClusterID, "cluster-0")
			want(t, "broker", c.Image().Broker(1), &metadata.Broker{ID: 1, Epoch: int64(life + 1)})

			first, count, err := c.AllocateProducerIDs(t.Context(), 1, epoch)
			must(t, err)
			want(t, "producer ids", []int64{first, int64(count)}, []int64{int64(life) * 1000, 1000})

			want(t, "create", create(t, c, fmt.Sprint("t", life)), "ok")
			want(t, "create what the last life deleted", create(t, c, "brief"), "ok")
			want(t, "delete", c.DeleteTopics(t.Context(), deleteRequest(6, "brief")).Topics[0].ErrorCode, 0)
			want(t, "grow", c.CreatePartitions(t.Context(), growRequest(grow("t0", int32(life+2)))).Topics[0].ErrorCode, 0)

			want(t, "topics", len(slices.Collect(c.Image().Topics())), life+1)
			for index, partition := range c.Image().Topic("t0").Partitions {
				born := max(index-1, 0)
				want(t, "leader epoch", partition.LeaderEpoch, protocol.LeaderEpoch(life-born))
			}
			must(t, c.Close())
		})
	}
}

func TestClusterIDIsGenerated(t *testing.T) {
	c, _ := start(t, quorum.MemoryStores(), "")
	var id protocol.UUID
	must(t, id.UnmarshalText([]byte(c.Image().ClusterID)))
}

func TestProducerIDsNeedTheCurrentBrokerEpoch(t *testing.T) {
	c, epoch := start(t, quorum.MemoryStores(), "")
	for broker, epoch := range map[int32]int64{1: epoch - 1, 2: epoch} {
		if _, _, err := c.AllocateProducerIDs(t.Context(), broker, epoch); !errors.Is(err, kerr.StaleBrokerEpoch) {
			t.Errorf("broker %d: got %v", broker, err)
		}
	}
	want(t, "next producer id", c.Image().NextProducerID, 0)
}

func TestUpdatesSignalsOnlyNewImages(t *testing.T) {
	c, _ := start(t, quorum.MemoryStores(), "")
	<-c.Updates()
	create(t, c, "not valid")
	want(t, "signals after a refusal", len(c.Updates()), 0)
	create(t, c, "a")
	create(t, c, "b")
	want(t, "signals after two changes", len(c.Updates()), 1)
}

// A disk can stall its next append, or refuse them all.
type disk struct {
	raft.LogStore
	stall atomic.Pointer[chan struct{}]
	full  atomic.Bool
}

func startOnDisk(t *testing.T) (*Controller, *disk) {
	t.Helper()
	stores := quorum.MemoryStores()
	d := &disk{LogStore: stores.Log}
	stores.Log = d
	c, _ := start(t, stores, "")
	return c, d
}

func (d *disk) stallNext() (resume func()) {
	gate := make(chan struct{})
	d.stall.Store(&gate)
	return func() { close(gate) }
}

func (d *disk) StoreLogs(entries []*raft.Log) error {
	if d.full.Load() {
		return syscall.ENOSPC
	}
	if gate := d.stall.Swap(nil); gate != nil {
		<-*gate
	}
	return d.LogStore.StoreLogs(entries)
}

// queue sends the requests in order, each once the last has to wait.
func queue(t *testing.T, c *Controller, names ...string) (results func() []string) {
	outcomes := make([]string, len(names))
	var callers sync.WaitGroup
	for i, name := range names {
		callers.Go(func() { outcomes[i] = create(t, c, name) })
		synctest.Wait()
	}
	return func() []string {
		callers.Wait()
		return outcomes
	}
}

func TestWaitingRequestsShareAnEntryAndSeeEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, disk := startOnDisk(t)
		before := c.Image()
		resume := disk.stallNext()
		results := queue(t, c, "first", "a.b", "a.b", "a_b", "c")
		want(t, "version before the write ends", c.Image().Version, before.Version)
		resume()
		want(t, "results", results(), []string{"ok", "ok", "TOPIC_ALREADY_EXISTS", "INVALID_TOPIC_EXCEPTION", "ok"})
		want(t, "version", c.Image().Version, before.Version+2)
	})
}

func TestFullDiskFailsTheWholeEntryAndThenRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const failed = "KAFKA_STORAGE_ERROR"
		c, disk := startOnDisk(t)
		resume := disk.stallNext()
		results := queue(t, c, "kept", "a", "a")
		disk.full.Store(true)
		resume()
		want(t, "results", results(), []string{"ok", failed, failed})
		want(t, "delete", c.DeleteTopics(t.Context(), deleteRequest(6, "kept")).Topics[0].ErrorCode, kerr.KafkaStorageError.Code)
		want(t, "grow", c.CreatePartitions(t.Context(), growRequest(grow("kept", 2))).Topics[0].ErrorCode, kerr.KafkaStorageError.Code)

		disk.full.Store(false)
		want(t, "with room", queue(t, c, "a", "kept")(), []string{"ok", "TOPIC_ALREADY_EXISTS"})
	})
}

func TestATimeoutCancelsOnlyWhatIsStillQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, disk := startOnDisk(t)
		resume := disk.stallNext()
		want(t, "results", queue(t, c, "in-flight", "queued")(), []string{"REQUEST_TIMED_OUT", "REQUEST_TIMED_OUT"})
		resume()
		want(t, "retries", queue(t, c, "in-flight", "queued")(), []string{"TOPIC_ALREADY_EXISTS", "ok"})

		req := createRequest(topic("no-timeout", 1, 1))
		req.TimeoutMillis = 0
		want(t, "a timeout of 0", c.CreateTopics(t.Context(), req).Topics[0].ErrorCode, 0)
	})
}

func TestCloseFinishesTheEntryInFlightAndRefusesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, disk := startOnDisk(t)
		resume := disk.stallNext()
		results := queue(t, c, "in-flight", "queued")
		closed := make(chan error)
		go func() { closed <- c.Close() }()
		synctest.Wait()
		resume()
		must(t, <-closed)
		want(t, "results", append(results(), create(t, c, "late")), []string{"ok", "NOT_CONTROLLER", "NOT_CONTROLLER"})
	})
}

func TestAnEntryFromAnOlderImageChangesNothing(t *testing.T) {
	s := newState()
	for i, id := range []string{"first", "late"} {
		verdict, err := s.apply(metadata.Entry{Records: []metadata.Record{{FormCluster: &id}}}.Encode())
		must(t, err)
		want(t, "stale", errors.Is(verdict, metadata.ErrStale), i == 1)
	}
	want(t, "cluster id", s.image.Load().ClusterID, "first")
}

func TestRegistrationDoesNotGrowWithThePartitions(t *testing.T) {
	small := testImage(t)
	created, _ := testRules().createTopics(small, createRequest(topic("wide", MaxNewTopicPartitions, 1)))
	var entries [][]byte
	for _, image := range []*metadata.Image{small, applied(t, small, created)} {
		records, _ := registerBroker(image, metadata.Broker{ID: 1})
		entries = append(entries, metadata.Entry{Records: records}.Encode())
	}
	if !bytes.Equal(entries[0], entries[1]) {
		t.Errorf("entries of %d and %d bytes", len(entries[0]), len(entries[1]))
	}
}
