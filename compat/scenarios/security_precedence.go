package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/wire"
)

// These show whether a refusal comes before or after a request's other faults.
func precedenceScenarios() []Scenario {
	byTopic := []kmsg.Key{
		kmsg.Metadata, kmsg.DescribeTopicPartitions, kmsg.CreateTopics, kmsg.CreatePartitions, kmsg.DeleteTopics, kmsg.DeleteRecords,
		kmsg.DescribeProducers, kmsg.DescribeConfigs, kmsg.ListOffsets, kmsg.OffsetForLeaderEpoch,
	}
	return []Scenario{
		securedScenario("rights/a-topic-given-twice", func(s securedScript) {
			s.CreateTopic("t", 1)
			s.user("a-stranger").try(s.about("t", "t"), append(byTopic, kmsg.IncrementalAlterConfigs)...)
		}),
		securedScenario("rights/internal-and-invalid-topics", func(s securedScript) {
			about := s.about("t")
			s.Coordinator(about.groups[0])
			c := s.user("a-stranger")
			for _, name := range []string{protocol.ConsumerOffsetsTopic, "__cluster_metadata", "a b", ""} {
				about.topics = []string{name}
				c.try(about, byTopic...)
				c.do(s.sample(kmsg.Produce, 12, about))
			}
		}),
		securedScenario("rights/empty-ids", func(s securedScript) {
			about := subjects{[]string{s.Topic("t")}, []string{""}, []string{""}}
			s.user("a-stranger").try(about, kmsg.FindCoordinator, kmsg.JoinGroup, kmsg.SyncGroup, kmsg.Heartbeat, kmsg.LeaveGroup,
				kmsg.OffsetCommit, kmsg.OffsetFetch, kmsg.OffsetDelete, kmsg.DescribeGroups, kmsg.DeleteGroups,
				kmsg.InitProducerID, kmsg.AddOffsetsToTxn, kmsg.EndTxn, kmsg.TxnOffsetCommit, kmsg.DescribeTransactions)
		}),
		securedScenario("rights/odd-produce-requests", func(s securedScript) {
			topic, c := s.CreateTopic("t", 1), s.user("a-stranger")
			records := recordsAt(1).Bytes()
			c.do(wire.Produce(topic, 9, -1, records), wire.Produce(topic, 0, 2, records), wire.Produce(topic, 0, -1, []byte{}))
			c.do(wire.Produce(topic, 0, 0, records))
		}),
		securedScenario("rights/other-kinds-of-config", func(s securedScript) {
			c := s.user("a-stranger")
			describe := s.sample(kmsg.DescribeConfigs, 4, s.about("t")).(*kmsg.DescribeConfigsRequest)
			change := s.sample(kmsg.IncrementalAlterConfigs, 1, s.about("t")).(*kmsg.IncrementalAlterConfigsRequest)
			for _, kind := range []kmsg.ConfigResourceType{kmsg.ConfigResourceTypeBrokerLogger, kmsg.ConfigResourceTypeClientMetrics, kmsg.ConfigResourceTypeGroupConfig} {
				describe.Resources[0].ResourceType, describe.Resources[0].ResourceName = kind, "1"
				change.Resources[0].ResourceType, change.Resources[0].ResourceName = kind, "1"
				c.do(describe, change)
			}
		}),
		securedScenario("rights/pages-pass-over-hidden-topics", func(s securedScript) {
			for _, name := range []string{"a", "b", "c", "d"} {
				s.CreateTopic(name, 2)
			}
			c := s.user("u", allow(mayDescribe, onTopic, s.Topic("a")), allow(mayDescribe, onTopic, s.Topic("c")))
			for _, cursor := range []*kmsg.DescribeTopicPartitionsRequestCursor{nil, {Topic: s.Topic("b"), Partition: 1}, {Topic: s.Topic("c")}} {
				req := s.sample(kmsg.DescribeTopicPartitions, 0, s.about("a", "b", "c", "d")).(*kmsg.DescribeTopicPartitionsRequest)
				req.Cursor, req.ResponsePartitionLimit = cursor, 2
				c.do(req)
				req.Topics = nil
				c.do(req)
			}
		}),
	}
}
