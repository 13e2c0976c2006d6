package scenarios

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
)

func memberScenarios() []Scenario {
	const metadataTopic = "__cluster_metadata"
	return []Scenario{
		{Name: "unregister-broker/not-registered", ClusterWide: true, Run: func(s *session.Session) {
			for _, id := range []int32{absentBroker, -1} {
				req := kmsg.NewPtrUnregisterBrokerRequest()
				req.BrokerID = id
				s.Do(req)
			}
		}},
		{Name: "describe-quorum/versions", Run: func(s *session.Session) {
			for version := range logVersions(0, 2) {
				s.DoPart(quorumRequest(version, []string{metadataTopic}, 0), func(resp kmsg.Response) {
					keepQuorumLeader(s, resp.(*kmsg.DescribeQuorumResponse))
				})
			}
		}},
		{Name: "describe-quorum/other-partitions", Run: func(s *session.Session) {
			s.Do(quorumRequest(2, []string{metadataTopic}, 1))
			s.Do(quorumRequest(2, []string{metadataTopic}, 0, 0))
			s.Do(quorumRequest(2, []string{metadataTopic}))
			s.Do(quorumRequest(2, []string{s.Topic("a")}, 0))
			s.Do(quorumRequest(2, []string{metadataTopic, s.Topic("a")}, 0))
			s.Do(quorumRequest(2, nil))
		}},
	}
}

func quorumRequest(version int16, topics []string, partitions ...int32) *kmsg.DescribeQuorumRequest {
	req := kmsg.NewPtrDescribeQuorumRequest()
	req.Version = version
	for _, topic := range topics {
		t := kmsg.NewDescribeQuorumRequestTopic()
		t.Topic = topic
		for _, partition := range partitions {
			p := kmsg.NewDescribeQuorumRequestTopicPartition()
			p.Partition = partition
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	return req
}

// keepQuorumLeader notes how the numbers relate, and then leaves out what depends
// on the cluster's size and history.
func keepQuorumLeader(s *session.Session, resp *kmsg.DescribeQuorumResponse) {
	p := &resp.Topics[0].Partitions[0]
	leader := p.CurrentVoters[slices.IndexFunc(p.CurrentVoters, func(v kmsg.DescribeQuorumResponseTopicPartitionReplicaState) bool {
		return v.ReplicaID == p.LeaderID
	})]
	s.Note("the leader has an epoch: %t; it holds all that is committed: %t; each voter has a node: %t",
		p.LeaderEpoch > 0, 0 < p.HighWatermark && p.HighWatermark <= leader.LogEndOffset, len(resp.Nodes) == len(p.CurrentVoters))
	leader.ReplicaID, leader.LogEndOffset, leader.ReplicaDirectoryID = 0, 0, [16]byte{}
	p.LeaderID, p.LeaderEpoch, p.HighWatermark = 0, 0, 0
	p.CurrentVoters, p.Observers, resp.Nodes = append(p.CurrentVoters[:0], leader), nil, nil
}
