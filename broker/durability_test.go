package broker_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/wire"
)

func commit(t *testing.T, conn *wire.Conn, offset int) error {
	p, topic, req := kmsg.NewOffsetCommitRequestTopicPartition(), kmsg.NewOffsetCommitRequestTopic(), kmsg.NewPtrOffsetCommitRequest()
	p.Offset = int64(offset)
	topic.Topic, topic.Partitions = "t", append(topic.Partitions, p)
	req.Version, req.Group, req.Topics = 8, "g", append(req.Topics, topic)
	return kerr.ErrorForCode(must(req.RequestWith(t.Context(), conn)).Topics[0].Partitions[0].ErrorCode)
}

func committed(t *testing.T, conn *wire.Conn) int {
	topic, req := kmsg.NewOffsetFetchRequestTopic(), kmsg.NewPtrOffsetFetchRequest()
	topic.Topic, topic.Partitions = "t", []int32{0}
	req.Version, req.Group, req.Topics = 7, "g", append(req.Topics, topic)
	resp := must(req.RequestWith(t.Context(), conn))
	must(0, kerr.ErrorForCode(resp.ErrorCode))
	return int(resp.Topics[0].Partitions[0].Offset)
}

// Three of these fill a segment.
func sequenced(i int) batch.Batch {
	b := batchOf(fmt.Sprint(i, strings.Repeat(" ", 300_000)))
	b.SetProducer(1, 0, int32(i))
	return b
}

func TestAcknowledgedWritesSurviveAPowerCutAtEveryStep(t *testing.T) {
	const count = 7
	for step, cut := int64(1), true; cut; step++ {
		disk, n := faultfs.New(), newNode("log.segment.bytes=1048576", "offsets.topic.num.partitions=1")
		b := must(n.start(t, disk.Mount()))
		conn := dial(t, addressOf(b))
		must(kmsg.NewPtrFindCoordinatorRequest().RequestWith(t.Context(), conn))
		var steps atomic.Int64
		disk.SetHook(func(faultfs.Step) error {
			if steps.Add(1) == step {
				disk.CutPower(uint64(step), []float64{0, 0.5, 0.999}[step%3])
			}
			return nil
		})
		produced, commits := 0, -1
		for produced < count && produce(t, conn, "t", 0, sequenced(produced)).ErrorCode == 0 {
			if produced++; commit(t, conn, produced) != nil {
				break
			}
			commits = produced
		}
		_ = b.Close()
		cut = steps.Load() >= step
		disk.SetHook(nil)

		b = must(n.start(t, disk.Mount()))
		conn = dial(t, addressOf(b))
		if kept, offset := len(readAll(t, conn)), committed(t, conn); kept < produced || offset < commits {
			t.Fatalf("step %d: %d of %d records are left, and offset %d of %d", step, kept, produced, offset, commits)
		}
		// The producer sends the unacknowledged batch again, and it is there once.
		var want []string
		for i := range count {
			if want = append(want, valuesOf(sequenced(i))...); i >= produced {
				produce(t, conn, "t", 0, sequenced(i))
			}
		}
		if got := readAll(t, conn); !slices.Equal(got, want) {
			t.Fatalf("step %d: the log holds %d records", step, len(got))
		}
		must(0, b.Close())
	}
}

func TestAFullDiskFailsWritesUntilThereIsRoom(t *testing.T) {
	disk := faultfs.New()
	conn := dial(t, addressOf(must(newNode().start(t, disk.Mount()))))
	produce(t, conn, "t", 0, batchOf("before"))
	disk.SetFree(100)
	if got := produce(t, conn, "t", 0, sequenced(0)); got.ErrorCode != kerr.KafkaStorageError.Code {
		t.Errorf("got %+v", got)
	}
	// The producer's next batch fits, but must not overtake the one that it will send again.
	next := batchOf("after")
	next.SetProducer(1, 0, 1)
	if got := produce(t, conn, "t", 0, next); got.ErrorCode != kerr.OutOfOrderSequenceNumber.Code {
		t.Errorf("got %+v", got)
	}
	disk.SetFree(-1)
	produce(t, conn, "t", 0, sequenced(0))
	produce(t, conn, "t", 0, next)
	if got := readAll(t, conn); !slices.Equal(got, []string{"before", valuesOf(sequenced(0))[0], "after"}) {
		t.Errorf("the log holds %d records", len(got))
	}
}

func TestARetryIsNotAcknowledgedBeforeItsOriginalIsDurable(t *testing.T) {
	disk := faultfs.New()
	conn := dial(t, addressOf(must(newNode().start(t, disk.Mount()))))
	release := make(chan struct{})
	defer close(release)
	disk.SetHook(func(step faultfs.Step) error {
		if step.Op == "sync" {
			<-release
		}
		return nil
	})
	req := wire.Produce("t", 0, -1, sequenced(0))
	req.TimeoutMillis = 1
	for range 2 {
		if got := must(req.RequestWith(t.Context(), conn)).Topics[0].Partitions[0]; got.ErrorCode != kerr.RequestTimedOut.Code {
			t.Errorf("got %+v", got)
		}
	}
}

func TestOlderMetadataCostsNoRecords(t *testing.T) {
	disk, older, newer := faultfs.New(), newNode("ottla.cluster.id=same"), newNode("ottla.cluster.id=same")
	must(0, must(older.start(t, faultfs.New().Mount())).Close())
	b := must(newer.start(t, disk.Mount()))
	produce(t, dial(t, addressOf(b)), "t", 0, batchOf("kept"))
	must(0, b.Close())
	must(0, must(older.start(t, disk.Mount())).Close())
	if got := readAll(t, dial(t, addressOf(must(newer.start(t, disk.Mount()))))); len(got) != 1 {
		t.Errorf("the log holds %q", got)
	}
}

func TestPartitionsOutliveMetadataThatIsNotTheirs(t *testing.T) {
	disk, n := faultfs.New(), newNode("ottla.cluster.id=same")
	b := must(n.start(t, disk.Mount()))
	produce(t, dial(t, addressOf(b)), "t", 0, batchOf("kept"))
	must(0, b.Close())
	foreign := newNode()
	must(0, must(foreign.start(t, faultfs.New().Mount())).Close())
	for want, other := range map[string]*node{
		"metadata is missing":       {quorum.MemoryStores(), n.settings},
		"partitions beside it":      foreign,
		"belongs to node 1":         {n.stores, []string{"node.id=2"}},
		`belongs to cluster "same"`: {n.stores, []string{"ottla.cluster.id=other"}},
	} {
		if _, err := other.start(t, disk.Mount()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if got := readAll(t, dial(t, addressOf(must(n.start(t, disk.Mount()))))); len(got) != 1 {
		t.Errorf("the log holds %q", got)
	}
}

func TestAnInterruptedTopicDeletionIsFinishedAtTheNextStart(t *testing.T) {
	disk, n := faultfs.New(), newNode()
	b := must(n.start(t, disk.Mount()))
	conn := dial(t, addressOf(b))
	produce(t, conn, "t", 0, batchOf("doomed"))
	disk.Kill()
	deletion := kmsg.NewPtrDeleteTopicsRequest()
	deletion.TopicNames = []string{"t"}
	must(deletion.RequestWith(t.Context(), conn))
	_ = b.Close()
	must(n.start(t, disk.Mount()))
	if names := must(disk.Mount().List(".")); slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "t-0") }) {
		t.Errorf("the directory holds %q", names)
	}
}
