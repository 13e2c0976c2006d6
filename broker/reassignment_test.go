package broker_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/kafkatest"
	"github.com/ottla/ottla/testing/wire"
)

// An operator works on the one partition of the topic "t", through broker 1.
// Brokers 4 and 5 are no voters, so both can be stopped.
type operator struct {
	*kafkatest.Cluster
	t      *testing.T
	ctx    context.Context
	client *kgo.Client
	conn   *wire.Conn
}

func operate(t *testing.T, replicas ...int32) *operator { return operateWith(t, nil, replicas...) }

func operateWith(t *testing.T, options []kafkatest.Option, replicas ...int32) *operator {
	t.Parallel()
	cluster := kafkatest.Start(t, append(options, kafkatest.Brokers(5), kafkatest.Topic("t", 1))...)
	o := &operator{cluster, t, patient(t), quickClient(t, cluster, kgo.ConsumeTopics("t")), dial(t, cluster.Addr())}
	o.moveTo(replicas...)
	if err := o.elect(kadm.ElectPreferredReplica); !errors.Is(err, kerr.ElectionNotNeeded) {
		must(0, err)
	}
	return o
}

func (o *operator) await(done func() bool) {
	for !done() {
		must(0, o.ctx.Err())
	}
}

// reassign cancels if it is given no replicas.
func (o *operator) reassign(mayResize bool, replicas ...int32) error {
	p, t := kmsg.NewAlterPartitionAssignmentsRequestTopicPartition(), kmsg.NewAlterPartitionAssignmentsRequestTopic()
	p.Replicas = replicas
	t.Topic, t.Partitions = "t", append(t.Partitions, p)
	req := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	req.Version, req.AllowReplicationFactorChange, req.Topics = 1, mayResize, append(req.Topics, t)
	return kerr.ErrorForCode(must(req.RequestWith(o.ctx, o.conn)).Topics[0].Partitions[0].ErrorCode)
}

func (o *operator) moves() []kmsg.ListPartitionReassignmentsResponseTopic {
	resp := must(kmsg.NewPtrListPartitionReassignmentsRequest().RequestWith(o.ctx, o.conn))
	return must(resp.Topics, kerr.ErrorForCode(resp.ErrorCode))
}

func (o *operator) moveTo(replicas ...int32) {
	must(0, o.reassign(true, replicas...))
	o.await(func() bool { return len(o.moves()) == 0 && len(o.partition().ISR) == len(replicas) })
}

func (o *operator) elect(how kadm.ElectLeadersHow) error {
	t, req := kmsg.NewElectLeadersRequestTopic(), kmsg.NewPtrElectLeadersRequest()
	t.Topic, t.Partitions = "t", []int32{0}
	req.Version, req.ElectionType, req.Topics = 2, int8(how), append(req.Topics, t)
	return kerr.ErrorForCode(must(req.RequestWith(o.ctx, o.conn)).Topics[0].Partitions[0].ErrorCode)
}

func (o *operator) partition() kmsg.DescribeTopicPartitionsResponseTopicPartition {
	o.moves() // brings the broker up to date
	return must(kmsg.NewPtrDescribeTopicPartitionsRequest().RequestWith(o.ctx, o.conn)).Topics[0].Partitions[0]
}

func (o *operator) want(what string, got []int32, want ...int32) {
	if o.t.Helper(); !slices.Equal(got, want) {
		o.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (o *operator) wantError(got, want error) {
	if o.t.Helper(); !errors.Is(got, want) {
		o.t.Fatalf("got %v, want %v", got, want)
	}
}

func (o *operator) write(from, to int) {
	for i := from; i < to; i++ {
		must(0, o.client.ProduceSync(o.ctx, kgo.StringRecord(strconv.Itoa(i))).FirstErr())
	}
}

func (o *operator) wantRecords(count int) {
	for next := 0; next < count; must(0, o.ctx.Err()) {
		for r := range o.client.PollFetches(o.ctx).RecordsAll() {
			if string(r.Value) != strconv.Itoa(next) {
				o.t.Fatalf("record %d is %s", next, r.Value)
			}
			next++
		}
	}
}

func (o *operator) folders(broker int) []string {
	req := kmsg.NewPtrDescribeLogDirsRequest()
	req.Version = 5
	conn := must(wire.Dial(o.ctx, o.Addrs()[broker-1], "test"))
	defer func() { _ = conn.Close() }()
	return must(filepath.Glob(filepath.Join(must(req.RequestWith(o.ctx, conn)).Dirs[0].Dir, "t-0.*")))
}

func TestAPartitionMovesUnderTrafficAndLeavesNoFolder(t *testing.T) {
	o := operate(t, 1, 2)
	o.write(0, 100)
	if len(o.folders(1)) != 1 {
		t.Fatalf("broker 1 has the folders %q", o.folders(1))
	}
	moved, written := make(chan struct{}), make(chan int)
	go func() {
		for next := 100; ; next++ {
			select {
			case <-moved:
				written <- next
				return
			default:
				o.write(next, next+1)
			}
		}
	}()
	for _, replicas := range [][]int32{{3, 4}, {5, 1, 2}, {4}, {3, 4, 5}} {
		o.moveTo(replicas...)
		o.want("the replicas", o.partition().Replicas, replicas...)
	}
	close(moved)
	o.wantRecords(<-written)
	o.await(func() bool { return len(o.folders(1))+len(o.folders(2)) == 0 })
}

func TestAMoveCanBeReplacedAndCancelled(t *testing.T) {
	o := operate(t, 1, 2)
	o.write(0, 10)
	o.StopBroker(4)
	o.StopBroker(5)
	o.wantError(o.reassign(false, 1, 2, 4), kerr.InvalidReplicationFactor)
	must(0, o.reassign(false, 2, 4))
	must(0, o.reassign(false, 5, 2))
	move := o.moves()[0].Partitions[0]
	o.want("the replicas", move.Replicas, 5, 2, 1, 4)
	o.want("those to add", move.AddingReplicas, 5)
	o.want("those to remove", move.RemovingReplicas, 1, 4)
	o.write(10, 20)
	must(0, o.reassign(false))
	o.want("the replicas", o.partition().Replicas, 2, 1)
	o.wantError(o.reassign(false), kerr.NoReassignmentInProgress)

	must(0, o.reassign(false, 2, 4))
	o.moveTo(2, 3) // does not wait for broker 4
	o.wantRecords(20)
}

func TestTheLastReplicaInSyncOutlivesACancelAndAReplacement(t *testing.T) {
	o := operate(t, 4)
	o.StopBroker(5)
	must(0, o.reassign(true, 3, 5))
	o.await(func() bool { return len(o.partition().ISR) == 2 })
	o.StopBroker(4)
	o.write(0, 10) // only broker 3 has these
	o.wantError(o.reassign(true), kerr.InvalidReplicaAssignment)
	must(0, o.reassign(true, 4))
	o.want("the ISR", o.partition().ISR, 3)
	o.StartBrokers(4)
	o.await(func() bool { return len(o.moves()) == 0 })
	o.want("the replicas", o.partition().Replicas, 4)
	o.wantRecords(10)
}
