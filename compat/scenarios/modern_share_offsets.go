package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

func shareOffsetScenarios() []Scenario {
	return []Scenario{
		modernScenario("describe-share-group-offsets/every-version", 2, func(s modernScript) {
			s.createTopic("u", 1)
			s.produce("t", recordsAt(1, 2, 3))
			s.AwaitWatermark(s.Topic("t"), 0)
			s.sharer("a").joinAndAwait("t").leave()
			s.shareOffsets(1, "*")
			s.alterShareOffsets("t:0", 1)
			for version := range logVersions(0, 1) {
				for _, list := range []string{"*", "", "t:0", "t:1 u:0 absent:0"} {
					s.shareOffsets(version, list)
				}
			}
		}),
		modernScenario("describe-share-group-offsets/several-groups", 1, func(s modernScript) {
			s.AwaitShareState()
			s.alterShareOffsets("t:0", 0)
			s.in("BB").consumer("a").join("t")
			for _, list := range []string{"*", "t:0"} {
				req := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
				req.Version = 1
				for _, group := range []string{"C#", "Aa", "BB", "Aa"} {
					req.Groups = append(req.Groups, s.in(group).shareOffsetsOf(list))
				}
				s.Do(req)
			}
			s.Do(new(with(kmsg.NewDescribeShareGroupOffsetsRequest(), func(r *kmsg.DescribeShareGroupOffsetsRequest) { r.Version = 1 })))
			s.group = ""
			s.shareOffsets(1, "*")
		}),
		modernScenario("describe-share-group-offsets/a-topic-without-partitions", 1, func(s modernScript) { s.shareOffsets(1, "t:") }),
		modernScenario("alter-share-group-offsets/makes-a-group", 2, func(s modernScript) {
			s.AwaitShareState()
			s.produce("t", recordsAt(1, 2, 3))
			s.AwaitWatermark(s.Topic("t"), 0)
			s.alterShareOffsets("t:0", 2)
			s.describeShare()
			s.list(nil, nil)
			for _, offset := range []int64{0, 10, -1} {
				s.alterShareOffsets("t:0", offset)
				s.shareOffsets(1, "t:0,1")
			}
		}),
		modernScenario("alter-share-group-offsets/refusals", 2, func(s modernScript) {
			m := s.sharer("a").joinAndAwait("t")
			s.alterShareOffsets("t:0 absent:0", 0)
			s.shareOffsets(1, "*")
			m.leave()
			for _, list := range []string{"", "absent:0", "t:7", "t:0,7 absent:0"} {
				s.alterShareOffsets(list, 0)
			}
			s.shareOffsets(1, "*")
			s.group = ""
			s.alterShareOffsets("t:0", 0)
		}),
		modernScenario("alter-share-group-offsets/nothing-to-alter-in-no-group", 1, func(s modernScript) {
			s.AwaitShareState()
			for _, list := range []string{"", "absent:0", "t:7"} {
				s.alterShareOffsets(list, 0)
				s.list(nil, nil)
			}
		}),
		modernScenario("alter-share-group-offsets/a-negative-offset", 1, func(s modernScript) {
			s.AwaitShareState()
			s.alterShareOffsets("t:0", 0)
			s.alterShareOffsets("t:0", -2)
			s.shareOffsets(1, "t:0")
		}),
		modernScenario("alter-share-group-offsets/repeats", 2, func(s modernScript) {
			s.AwaitShareState()
			s.alterShareOffsets("t:0,0", 0)
			s.alterShareOffsets("t:0 t:1", 0)
			s.shareOffsets(1, "t:0,0")
			s.shareOffsets(1, "t:0 t:1")
			s.deleteShareOffsets("t", "t")
		}),
		modernScenario("delete-share-group-offsets/topics", 2, func(s modernScript) {
			s.createTopic("u", 1)
			s.createTopic("unused", 1)
			s.deleteShareOffsets("t")
			m := s.sharer("a").joinAndAwait("t", "u")
			s.deleteShareOffsets("t")
			m.leave()
			s.alterShareOffsets("t:0,1 u:0", 0)
			s.deleteShareOffsets()
			s.deleteShareOffsets("t", "unused", "absent")
			s.shareOffsets(1, "*")
			s.shareOffsets(1, "t:0,1")
			s.deleteShareOffsets("t")
			s.Note("the next member starts afresh")
			m.join("t").await()
			s.shareOffsets(1, "*")
			s.group = ""
			s.deleteShareOffsets("t")
		}),
		modernScenario("delete-share-group-offsets/with-their-group", 1, func(s modernScript) {
			s.sharer("a").joinAndAwait("t").leave()
			s.alterShareOffsets("t:0", 0)
			s.deleteGroup()
			s.shareOffsets(1, "t:0")
			s.sharer("a").join("t").await()
			s.shareOffsets(1, "*")
		}),
	}
}

// shareOffsetsOf takes "*" for all.
func (s modernScript) shareOffsetsOf(list string) kmsg.DescribeShareGroupOffsetsRequestGroup {
	group := kmsg.NewDescribeShareGroupOffsetsRequestGroup()
	group.GroupID = s.group
	if list != "*" {
		group.Topics = []kmsg.DescribeShareGroupOffsetsRequestGroupTopic{}
		for _, t := range s.parse(list) {
			group.Topics = append(group.Topics, with(kmsg.NewDescribeShareGroupOffsetsRequestGroupTopic(), func(r *kmsg.DescribeShareGroupOffsetsRequestGroupTopic) {
				r.Topic, r.Partitions = t.topic, t.partitions
			}))
		}
	}
	return group
}

func (s modernScript) shareOffsets(version int16, list string) {
	s.do(new(with(kmsg.NewDescribeShareGroupOffsetsRequest(), func(r *kmsg.DescribeShareGroupOffsetsRequest) {
		r.Version, r.Groups = version, []kmsg.DescribeShareGroupOffsetsRequestGroup{s.shareOffsetsOf(list)}
	})))
}

func (s modernScript) alterShareOffsets(list string, offset int64) {
	req := kmsg.NewPtrAlterShareGroupOffsetsRequest()
	req.GroupID = s.group
	for _, altered := range s.parse(list) {
		t := kmsg.NewAlterShareGroupOffsetsRequestTopic()
		t.Topic = altered.topic
		for _, partition := range altered.partitions {
			t.Partitions = append(t.Partitions, with(kmsg.NewAlterShareGroupOffsetsRequestTopicPartition(), func(r *kmsg.AlterShareGroupOffsetsRequestTopicPartition) {
				r.Partition, r.StartOffset = partition, offset
			}))
		}
		req.Topics = append(req.Topics, t)
	}
	s.do(req)
}

func (s modernScript) deleteShareOffsets(topics ...string) {
	req := kmsg.NewPtrDeleteShareGroupOffsetsRequest()
	req.GroupID = s.group
	for _, topic := range s.topics(topics...) {
		req.Topics = append(req.Topics, with(kmsg.NewDeleteShareGroupOffsetsRequestTopic(), func(r *kmsg.DeleteShareGroupOffsetsRequestTopic) { r.Topic = topic }))
	}
	s.do(req)
}
