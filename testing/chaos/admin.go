package chaos

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A partitionState is a partition as one broker describes it.
type partitionState struct {
	leader, leaderEpoch int32
	leaderAddress       string
	replicas, isr       []int32
	topicID             [16]byte
}

// A layout is every partition, by TOPIC-INDEX.
type layout map[string]partitionState

func partitionName(topic string, index int32) string { return fmt.Sprint(topic, "-", index) }

// describe returns nothing if the broker does not answer.
func (w *workload) describe(address string) layout {
	req := kmsg.NewPtrMetadataRequest()
	req.Version = 12
	resp, ok := only[*kmsg.MetadataResponse](w.ask(address, req))
	if !ok {
		return nil
	}
	return layoutOf(resp)
}

func layoutOf(resp *kmsg.MetadataResponse) layout {
	addresses, described := map[int32]string{}, layout{}
	for _, b := range resp.Brokers {
		addresses[b.NodeID] = joinAddress(b.Host, b.Port)
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			described[partitionName(*t.Topic, p.Partition)] = partitionState{p.Leader, p.LeaderEpoch, addresses[p.Leader], p.Replicas, p.ISR, t.TopicID}
		}
	}
	return described
}

// health returns the layout, and whether all brokers agree on it and every ISR is full.
func (w *workload) health() (first layout, healthy bool) {
	agree := func(a, b partitionState) bool {
		return a.leaderEpoch == b.leaderEpoch && slices.Equal(a.replicas, b.replicas) && len(b.isr) == len(b.replicas)
	}
	for i, address := range w.brokers {
		described := w.describe(address)
		if i == 0 {
			first = described
		}
		if len(described) != partitions*len(allTopics()) || !maps.EqualFunc(first, described, agree) {
			return described, false
		}
	}
	return first, true
}

func (w *workload) createTopic(name string, replicas int, cleanupPolicy string, segmentBytes int) bool {
	req, t := kmsg.NewPtrCreateTopicsRequest(), kmsg.NewCreateTopicsRequestTopic()
	for key, value := range map[string]string{"cleanup.policy": cleanupPolicy, "internal.segment.bytes": fmt.Sprint(segmentBytes)} {
		c := kmsg.NewCreateTopicsRequestTopicConfig()
		c.Name, c.Value = key, &value
		t.Configs = append(t.Configs, c)
	}
	t.Topic, t.NumPartitions, t.ReplicationFactor = name, partitions, int16(replicas)
	req.Version, req.Topics = 7, append(req.Topics, t)
	resp, ok := only[*kmsg.CreateTopicsResponse](w.ask(w.anyBroker(), req))
	return ok && (resp.Topics[0].ErrorCode == 0 || resp.Topics[0].ErrorCode == kerr.TopicAlreadyExists.Code)
}

// reassign reports whether the cluster is known to have accepted the move.
func (w *workload) reassign(topic string, partition int32, replicas []int32) bool {
	req, t := kmsg.NewPtrAlterPartitionAssignmentsRequest(), kmsg.NewAlterPartitionAssignmentsRequestTopic()
	p := kmsg.NewAlterPartitionAssignmentsRequestTopicPartition()
	p.Partition, p.Replicas = partition, replicas
	t.Topic, t.Partitions = topic, append(t.Partitions, p)
	req.TimeoutMillis, req.Topics = brokerTimeoutMs, append(req.Topics, t)
	resp, ok := only[*kmsg.AlterPartitionAssignmentsResponse](w.ask(w.anyBroker(), req))
	return ok && resp.ErrorCode == 0 && resp.Topics[0].Partitions[0].ErrorCode == 0
}

// electPreferred reports whether the cluster is known to have held the elections.
func (w *workload) electPreferred() bool {
	req := kmsg.NewPtrElectLeadersRequest()
	req.Version, req.TimeoutMillis = 2, brokerTimeoutMs
	resp, ok := only[*kmsg.ElectLeadersResponse](w.ask(w.anyBroker(), req))
	return ok && resp.ErrorCode == 0
}
