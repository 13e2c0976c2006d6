package scenarios

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

func logDirScenarios() []Scenario {
	return []Scenario{
		{Name: "describe-log-dirs/versions", Run: func(s *session.Session) {
			topic := s.CreateTopic("a", 3)
			records := batch.Build(batch.Record{Timestamp: 1, Value: []byte("value")})
			s.Check(kerr.ErrorForCode(s.Ask(wire.Produce(topic, 1, -1, records)).(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode))
			for version := range logVersions(1, 5) {
				describeLogDirs(s, version, logsOf(topic, 0, 1))
			}
		}},
		{Name: "describe-log-dirs/choice-of-partitions", Run: func(s *session.Session) {
			a, b := s.CreateTopic("a", 3), s.CreateTopic("b", 1)
			describeLogDirs(s, 5, nil)
			describeLogDirs(s, 5, []kmsg.DescribeLogDirsRequestTopic{})
			describeLogDirs(s, 5, slices.Concat(logsOf(a, 2, 2, 3, -1), logsOf(b), logsOf(s.Topic("missing"), 0), logsOf(a, 0)))
		}},
	}
}

func logsOf(topic string, partitions ...int32) []kmsg.DescribeLogDirsRequestTopic {
	t := kmsg.NewDescribeLogDirsRequestTopic()
	t.Topic, t.Partitions = topic, partitions
	return []kmsg.DescribeLogDirsRequestTopic{t}
}

// describeLogDirs notes what holds of any path and disk, and leaves the two out.
// Kafka lists topics and partitions from hash tables.
func describeLogDirs(s *session.Session, version int16, topics []kmsg.DescribeLogDirsRequestTopic) {
	req := kmsg.NewPtrDescribeLogDirsRequest()
	req.Version, req.Topics = version, topics
	s.DoPart(req, func(resp kmsg.Response) {
		dir := &resp.(*kmsg.DescribeLogDirsResponse).Dirs[0]
		s.Note("the path is absolute: %t; the disk has room: %t",
			filepath.IsAbs(dir.Dir) || dir.Dir[0] == '/', 0 < dir.UsableBytes && dir.UsableBytes <= dir.TotalBytes)
		dir.Dir, dir.TotalBytes, dir.UsableBytes = "", -1, -1
		dir.Topics = ownOnly(s, dir.Topics, func(t kmsg.DescribeLogDirsResponseDirTopic) string { return t.Topic })
		slices.SortFunc(dir.Topics, func(a, b kmsg.DescribeLogDirsResponseDirTopic) int { return cmp.Compare(a.Topic, b.Topic) })
		for _, t := range dir.Topics {
			slices.SortFunc(t.Partitions, func(a, b kmsg.DescribeLogDirsResponseDirTopicPartition) int {
				return cmp.Compare(a.Partition, b.Partition)
			})
		}
	})
}
