package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/reference"
	"github.com/ottla/ottla/testing/wire"
)

// A farm is a cluster of real processes, whose first three nodes are the voters.
type farm struct {
	t         *testing.T
	ctx       context.Context
	dir       string
	addresses []string // by node id, from 1
	roles     map[int]string
	nodes     map[int]*exec.Cmd
}

func newFarm(t *testing.T) *farm {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	f := &farm{t: t, ctx: ctx, dir: t.TempDir(), roles: map[int]string{}, nodes: map[int]*exec.Cmd{}}
	var err error
	f.addresses, err = reference.FreeAddresses(ctx, 6)
	f.check(err)
	return f
}

func (f *farm) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *farm) command(id, place int, settings ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.ctx, "ottla", "serve", freeConsole, "--listen", f.addresses[place], "--data-dir", filepath.Join(f.dir, fmt.Sprint(place)))
	for _, setting := range append(settings, fmt.Sprint("node.id=", id), "process.roles="+f.roles[id], "offsets.topic.num.partitions=4",
		fmt.Sprintf("controller.quorum.voters=1@%s,2@%s,3@%s", f.addresses[1], f.addresses[2], f.addresses[3])) {
		if !strings.HasSuffix(setting, "=") {
			cmd.Args = append(cmd.Args, "--override", setting)
		}
	}
	return cmd
}

// launch starts a node, and returns a channel that says whether it got ready.
func (f *farm) launch(id int) <-chan bool {
	cmd, ready := f.command(id, id), make(chan bool, 1)
	cmd.Stderr = f.t.Output()
	stdout, err := cmd.StdoutPipe()
	f.check(err)
	f.check(cmd.Start())
	f.nodes[id] = cmd
	f.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	go func() { ready <- bufio.NewScanner(stdout).Scan() }()
	return ready
}

func (f *farm) start(ids ...int) {
	f.t.Helper()
	var starting []<-chan bool
	for _, id := range ids {
		starting = append(starting, f.launch(id))
	}
	for _, ready := range starting {
		if !<-ready {
			f.t.Fatal("a node ended before it was ready")
		}
	}
}

func (f *farm) signal(id int, signal os.Signal) {
	f.check(f.nodes[id].Process.Signal(signal))
	if err := f.nodes[id].Wait(); signal == syscall.SIGTERM {
		f.check(err)
	}
}

func (f *farm) client(options ...kgo.Opt) *kgo.Client {
	return quickClient(f.t, f.addresses[1]+","+f.addresses[2], options...)
}

func (f *farm) await(what string, done func(kadm.Metadata) bool) {
	f.t.Helper()
	for admin := kadm.NewClient(f.client()); ; time.Sleep(20 * time.Millisecond) {
		if described, err := admin.Metadata(f.ctx); err == nil && done(described) {
			return
		} else if f.ctx.Err() != nil {
			f.t.Fatalf("waited in vain for %s: %+v", what, described)
		}
	}
}

func inSync(described kadm.Metadata) (all bool) {
	all = true
	described.Topics.EachPartition(func(p kadm.PartitionDetail) { all = all && len(p.ISR) == len(p.Replicas) })
	return all
}

// A traffic writes numbered records to two topics of two partitions, and has two groups read them.
type traffic struct {
	*farm
	stop    atomic.Bool
	workers sync.WaitGroup
	written atomic.Int64
	read    [2]atomic.Int64
}

func (f *farm) startTraffic(replicas int16) *traffic {
	_, err := kadm.NewClient(f.client()).CreateTopics(f.ctx, 2, replicas, nil, "a", "b")
	f.check(err)
	tr := &traffic{farm: f}
	reading, stopReading := context.WithCancel(f.ctx)
	var readers sync.WaitGroup
	for group := range tr.read {
		consumer := f.client(kgo.ConsumerGroup(fmt.Sprint("g", group)), kgo.ConsumeTopics("a", "b"), kgo.AutoCommitInterval(100*time.Millisecond))
		readers.Go(func() { tr.consume(reading, consumer, &tr.read[group]) })
	}
	producer := f.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	tr.workers.Go(func() {
		for round := 0; !tr.stop.Load(); round++ {
			var records []*kgo.Record
			for i := range int32(4) {
				records = append(records, &kgo.Record{Topic: "ab"[i/2:][:1], Partition: i % 2, Value: []byte(strconv.Itoa(round))})
			}
			if err := producer.ProduceSync(f.ctx, records...).FirstErr(); err != nil {
				f.t.Error(err)
				return
			}
			tr.written.Add(4)
		}
	})
	f.t.Cleanup(func() { tr.stop.Store(true); stopReading(); readers.Wait(); tr.workers.Wait() })
	tr.awaitProgress()
	return tr
}

// consume allows a group to go back to its last commit, and never to skip.
func (tr *traffic) consume(ctx context.Context, consumer *kgo.Client, count *atomic.Int64) {
	next := map[string]int64{}
	for ctx.Err() == nil {
		for r := range consumer.PollFetches(ctx).RecordsAll() {
			key := fmt.Sprint(r.Topic, r.Partition)
			if r.Offset > next[key] || string(r.Value) != fmt.Sprint(r.Offset) {
				tr.t.Errorf("%s holds %s at offset %d, and %d was due", key, r.Value, r.Offset, next[key])
			} else if r.Offset == next[key] {
				next[key]++
				count.Add(1)
			}
		}
	}
}

func (tr *traffic) awaitRead(count int64) {
	tr.t.Helper()
	tr.await("both groups", func(kadm.Metadata) bool { return min(tr.read[0].Load(), tr.read[1].Load()) >= count })
}

func (tr *traffic) awaitProgress() { tr.awaitRead(tr.written.Load() + 200) }

func (tr *traffic) finish() {
	tr.stop.Store(true)
	tr.workers.Wait()
	tr.awaitRead(tr.written.Load())
}

func TestTwoBrokersAndAControllerCarryOnWithoutEitherBroker(t *testing.T) {
	f := newFarm(t)
	f.roles[3] = "controller"
	f.start(1, 2, 3)
	tr := f.startTraffic(2)
	for _, victim := range []int{1, 2} {
		f.signal(victim, os.Kill)
		tr.awaitProgress()
		f.start(victim)
		f.await("full ISRs", func(described kadm.Metadata) bool { return len(described.Brokers) == 2 && inSync(described) })
	}
	tr.finish()
}

func TestAFourthBrokerTakesOverFromTheFirstUnderLoad(t *testing.T) {
	f := newFarm(t)
	f.start(1, 2, 3)
	tr, admin := f.startTraffic(3), kadm.NewClient(f.client())
	f.start(4)
	var moves kadm.AlterPartitionAssignmentsReq
	described, err := admin.Metadata(f.ctx)
	f.check(err)
	described.Topics.EachPartition(func(p kadm.PartitionDetail) { moves.Assign(p.Topic, p.Partition, []int32{4, 2, 3}) })
	moved, err := admin.AlterPartitionAssignments(f.ctx, moves)
	f.check(err)
	f.check(moved.Error())
	f.await("the moves", func(described kadm.Metadata) (done bool) {
		done = inSync(described)
		described.Topics.EachPartition(func(p kadm.PartitionDetail) { done = done && slices.Equal(p.Replicas, []int32{4, 2, 3}) })
		left, _ := filepath.Glob(filepath.Join(f.dir, "1", "*-[0-9].*"))
		return done && len(left) == 0
	})
	f.signal(1, syscall.SIGTERM)
	tr.awaitProgress()
	unregister := kmsg.NewPtrUnregisterBrokerRequest()
	unregister.BrokerID = 1
	resp, err := unregister.RequestWith(f.ctx, f.client())
	f.check(err)
	f.check(kerr.ErrorForCode(resp.ErrorCode))
	tr.awaitProgress()
	tr.finish()
}

func TestStrangersAndNamesakesAreRefusedByName(t *testing.T) {
	f := newFarm(t)
	f.start(1, 2, 3, 4)
	for want, cmd := range map[string]*exec.Cmd{
		`node 5 belongs to cluster "other"`:                          f.command(5, 5, "ottla.cluster.id=other"),
		"node id 4 is in use by the broker at " + f.addresses[4]:     f.command(4, 0),
		"node id 2 is in use by the controller at " + f.addresses[2]: f.command(2, 0),
	} {
		if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("got %v and %s, want %q", err, output, want)
		}
	}
	f.await("all four brokers", func(described kadm.Metadata) bool { return len(described.Brokers) == 4 })
}

// Nodes 1 and 2 have a topic that 3 missed. With 1 down and 2 wiped, the other two
// are a majority that must neither form a cluster nor elect 3.
func TestAWipedVoterWaitsForOneThatKnows(t *testing.T) {
	f := newFarm(t)
	f.start(1, 2, 3)
	f.signal(3, syscall.SIGTERM)
	for created := false; !created; f.check(f.ctx.Err()) {
		_, err := kadm.NewClient(f.client()).CreateTopic(f.ctx, 1, 3, nil, "missed")
		created = err == nil || strings.Contains(err.Error(), "ALREADY_EXISTS")
	}
	f.signal(2, os.Kill)

	conn, err := wire.Dial(f.ctx, f.addresses[1], "test")
	f.check(err)
	defer func() { _ = conn.Close() }()
	create, topic := kmsg.NewPtrCreateTopicsRequest(), kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = "without-a-quorum", 1, 1
	create.Topics = append(create.Topics, topic)
	resp, err := create.RequestWith(f.ctx, conn)
	f.check(err)
	if err := kerr.ErrorForCode(resp.Topics[0].ErrorCode); !kerr.IsRetriable(err) {
		t.Errorf("without a quorum, got %v", err)
	}

	f.signal(1, os.Kill)
	f.check(os.RemoveAll(filepath.Join(f.dir, "2")))
	second, third := f.launch(2), f.launch(3)
	select {
	case <-second:
		t.Fatal("the wiped voter started without the one that knows")
	case <-third:
		t.Fatal("the wiped voter elected one that lacks a committed entry")
	case <-time.After(5 * time.Second): // two rounds of an election; a slower machine can only miss a fault
	}
	if f.start(1); !<-second || !<-third {
		t.Fatal("a node ended")
	}
	f.await("the topic", func(described kadm.Metadata) bool {
		return described.Topics.Has("missed") && inSync(described)
	})
}
