package broker_test

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (o *operator) wantLeader(id int32) {
	o.t.Helper()
	o.want("the leader", []int32{o.partition().LeaderID}, id)
}

func TestThePreferredReplicaIsElectedOnceItIsInSync(t *testing.T) {
	o := operate(t, 4, 5)
	o.wantError(o.elect(kadm.ElectPreferredReplica), kerr.ElectionNotNeeded)
	o.StopBroker(4)
	o.write(0, 10)
	o.wantError(o.elect(kadm.ElectPreferredReplica), kerr.PreferredLeaderNotAvailable)
	o.StartBrokers(4)
	o.await(func() bool { return len(o.partition().ISR) == 2 })
	o.wantLeader(5)
	must(0, o.elect(kadm.ElectPreferredReplica))
	o.wantLeader(4)
	o.wantRecords(10)
}

func TestAnUncleanElectionIsHeldOnlyWhenAskedFor(t *testing.T) {
	o := operate(t, 4, 5)
	o.wantError(o.elect(kadm.ElectLiveReplica), kerr.ElectionNotNeeded)
	o.write(0, 10)
	o.StopBroker(5)
	o.write(10, 20)
	o.StopBroker(4)
	o.wantError(o.elect(kadm.ElectLiveReplica), kerr.EligibleLeadersNotAvailable)
	o.StartBrokers(5)
	o.wantError(o.elect(kadm.ElectPreferredReplica), kerr.PreferredLeaderNotAvailable)
	o.wantLeader(-1)
	o.want("the eligible replicas", o.partition().EligibleLeaderReplicas, 4)
	must(0, o.elect(kadm.ElectLiveReplica))
	o.wantLeader(5)
	o.wantRecords(10)
}

func (o *operator) unregister(id int32) error {
	req := kmsg.NewPtrUnregisterBrokerRequest()
	req.BrokerID = id
	return kerr.ErrorForCode(must(req.RequestWith(o.ctx, o.conn)).ErrorCode)
}

func (o *operator) observers() (ids []int32) {
	t, req := kmsg.NewDescribeQuorumRequestTopic(), kmsg.NewPtrDescribeQuorumRequest()
	t.Topic, t.Partitions = "__cluster_metadata", append(t.Partitions, kmsg.NewDescribeQuorumRequestTopicPartition())
	req.Version, req.Topics = 2, append(req.Topics, t)
	resp := must(req.RequestWith(o.ctx, o.conn))
	if len(resp.Nodes) != 3 || resp.Nodes[0].Listeners[0].Port == 0 {
		o.t.Errorf("the voters are %+v", resp.Nodes)
	}
	for _, observer := range resp.Topics[0].Partitions[0].Observers {
		ids = append(ids, observer.ReplicaID)
	}
	return ids
}

func TestAnUnregisteredBrokerLeavesItsPartitionsAndTheQuorum(t *testing.T) {
	o := operate(t, 4, 5)
	o.write(0, 10)
	o.want("the observers", o.observers(), 4, 5)
	must(0, o.unregister(4))
	o.wantLeader(5)
	o.want("the ISR", o.partition().ISR, 5)
	o.want("the observers", o.observers(), 5)
	o.wantError(o.unregister(4), kerr.BrokerIDNotRegistered)
	o.wantError(o.reassign(true, 4), kerr.InvalidReplicaAssignment)

	o.StopBroker(4)
	o.StartBrokers(4)
	o.await(func() bool { return slices.Contains(o.partition().ISR, 4) })
	o.write(10, 20)
	o.wantRecords(20)
}

func TestABrokerThatRunsAloneIsNotUnregistered(t *testing.T) {
	o := &operator{t: t, ctx: patient(t), conn: dial(t, startDurable(t, 1).Addr())}
	o.wantError(o.unregister(1), kerr.InvalidRequest)
}
