package controller

import (
	"context"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
)

// DescribeQuorum shows the Raft log as the partition that Kafka keeps its
// metadata in. An offset is a count of entries, and an epoch is a term.
func (c *Controller) DescribeQuorum(ctx context.Context, req *kmsg.DescribeQuorumRequest) *kmsg.DescribeQuorumResponse {
	return administer(ctx, c, req, 0, refuseDescribeQuorum)
}

func refuseDescribeQuorum(_ *kmsg.DescribeQuorumRequest, err error) *kmsg.DescribeQuorumResponse {
	resp := kmsg.NewPtrDescribeQuorumResponse()
	resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
	return resp
}

func (c *Controller) describeQuorum(req *kmsg.DescribeQuorumRequest) *kmsg.DescribeQuorumResponse {
	resp := kmsg.NewPtrDescribeQuorumResponse()
	for _, asked := range req.Topics {
		t := kmsg.NewDescribeQuorumResponseTopic()
		t.Topic = asked.Topic
		for _, partition := range asked.Partitions {
			p := kmsg.NewDescribeQuorumResponseTopicPartition()
			p.Partition = partition.Partition
			if len(req.Topics) == 1 && len(asked.Partitions) == 1 && t.Topic == metadataTopic && p.Partition == 0 {
				status := c.quorum.Status()
				p.LeaderID, p.LeaderEpoch, p.HighWatermark = c.config.NodeID, int32(status.Term), int64(status.CommitIndex)
				p.CurrentVoters, p.Observers = replicaStates(status.Voters, status), replicaStates(status.Observers, status)
				resp.Nodes = c.voterNodes()
			} else {
				err := protocol.Errorf(kerr.UnknownTopicOrPartition, "ask for partition 0 of %s, and nothing else", metadataTopic)
				p.ErrorCode, p.ErrorMessage = protocol.Code(err), protocol.Message(err)
			}
			t.Partitions = append(t.Partitions, p)
		}
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}

func replicaStates(nodes map[int32]quorum.Progress, status quorum.Status) (states []kmsg.DescribeQuorumResponseTopicPartitionReplicaState) {
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		state := kmsg.NewDescribeQuorumResponseTopicPartitionReplicaState()
		state.ReplicaID, state.LogEndOffset = id, -1
		if progress := nodes[id]; !progress.At.IsZero() {
			state.LogEndOffset, state.LastFetchTimestamp = int64(progress.LastIndex), progress.At.UnixMilli()
			if progress.LastIndex >= status.CommitIndex {
				state.LastCaughtUpTimestamp = state.LastFetchTimestamp
			}
		}
		states = append(states, state)
	}
	return states
}

// voterNodes gives no listener for a node that runs alone, as its controller has none.
func (c *Controller) voterNodes() (nodes []kmsg.DescribeQuorumResponseNode) {
	for _, id := range c.quorum.Voters() {
		node := kmsg.NewDescribeQuorumResponseNode()
		node.NodeID = id
		if cluster := c.config.Cluster; cluster != nil {
			host, port, _ := net.SplitHostPort(cluster.Voters[id]) // checked with the settings
			number, _ := strconv.ParseUint(port, 10, 16)
			listener := kmsg.NewDescribeQuorumResponseNodeListener()
			listener.Name, listener.Host, listener.Port = cluster.ListenerName, host, uint16(number)
			node.Listeners = append(node.Listeners, listener)
		}
		nodes = append(nodes, node)
	}
	return nodes
}
