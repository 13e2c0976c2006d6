package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

func consumerOffsetScenarios() []Scenario {
	return []Scenario{
		modernScenario("consumer-offsets/commits-need-v9", 1, func(s modernScript) {
			c := s.consumer("a").join("t")
			for version := range logVersions(2, 10) {
				s.commit(version, c.id, c.epoch, "t:0", int64(version))
			}
			s.fetchOffsets(9, nil, -1)
		}),
		modernScenario("consumer-offsets/commits-by-epoch", 4, func(s modernScript) {
			s.byEpoch(func(member string, epoch int32, list string, offset int64) {
				s.commit(9, member, epoch, list, offset)
				s.commit(10, member, epoch, list, offset)
			})
			s.fetchOffsets(9, nil, -1)
		}),
		txnScenario("consumer-offsets/transactional-commits-by-epoch", func(txn txnScript) {
			s := newModernScript(txn.Session)
			s.growTopic("t", 2, 4)
			s.Coordinator(s.group)
			p := txn.producer(0)
			p.addOffsets(3)
			s.byEpoch(func(member string, epoch int32, list string, offset int64) {
				for version := range logVersions(3, 6) {
					req := p.offsetsRequest(version, list, offset)
					req.MemberID, req.Generation = member, epoch
					s.Do(req)
				}
			})
			p.commitOffsets(2, "t:3", 99)
			p.end(4, commit)
			s.fetchOffsets(9, nil, -1)
		}),
		modernScenario("consumer-offsets/commits-during-a-revocation", 2, func(s modernScript) {
			a := s.consumer("a").join("t")
			first := a.epoch
			a.subscribe("t", "absent")
			s.consumer("b").join("t")
			a.beat()
			s.commit(9, a.id, first, "t:1", 1)
			s.commit(9, a.id, a.epoch, "t:1", 2)
			revoking := a.epoch
			a.acknowledge()
			s.commit(9, a.id, revoking, "t:1", 3)
			s.fetchOffsets(9, nil, -1)
		}),
		modernScenario("consumer-offsets/commits-of-a-static-member-that-restarts", 1, func(s modernScript) {
			a := s.staticConsumer("a", "i").join("t")
			a.leave(leaveForAWhile)
			s.commit(9, a.id, a.epoch, "t:0", 1)
			b := s.staticConsumer("b", "i").join("t")
			s.commit(9, a.id, a.epoch, "t:0", 2)
			s.commit(9, b.id, 0, "t:0", 3)
			s.fetchOffsets(9, nil, -1)
		}),
		modernScenario("consumer-offsets/fetches-by-epoch", 1, func(s modernScript) {
			c := s.consumer("a").join("t")
			s.commit(9, c.id, c.epoch, "t:0", 5)
			for version := range logVersions(8, 10) {
				s.fetchOffsets(version, nil, -1)
				for _, epoch := range []int32{-1, c.epoch - 1, c.epoch, c.epoch + 1} {
					s.fetchOffsets(version, &c.id, epoch)
				}
				s.fetchOffsets(version, new(""), -1)
				s.fetchOffsets(version, new("stranger"), c.epoch)
			}
		}),
		modernScenario("consumer-offsets/a-fetch-with-an-epoch-and-no-member", 1, func(s modernScript) {
			s.fetchOffsets(9, nil, s.consumer("a").join("t").epoch)
		}),
		modernScenario("consumer-offsets/an-empty-group", 1, func(s modernScript) {
			s.commit(9, "", -1, "t:0", 1)
			c := s.consumer("a").join("t")
			s.fetchOffsets(9, &c.id, c.epoch)
			c.leave(leaveForGood)
			s.commit(9, c.id, c.epoch, "t:0", 2)
			s.commit(2, "anybody", -1, "t:0", 3)
			s.fetchOffsets(9, nil, -1)
			s.list(nil, nil)
			s.deleteGroup()
			s.fetchOffsets(9, nil, -1)
			s.Note("no group")
			s.commit(8, c.id, c.epoch, "t:0", 4)
			s.commit(9, c.id, c.epoch, "t:0", 4)
			c.join("t")
		}),
		modernScenario("consumer-offsets/deletion", 2, func(s modernScript) {
			s.createTopic("u", 1)
			c := s.consumer("a").join("t")
			s.commit(9, c.id, c.epoch, "t:0,1 u:0", 5)
			s.deleteOffsets("t:0 u:0")
			s.fetchOffsets(9, nil, -1)
			c.leave(leaveForGood)
			s.deleteOffsets("t:0")
			s.fetchOffsets(9, nil, -1)
		}),
	}
}

// byEpoch commits as "a", which has had t:0,1 since its first epoch, and has lost
// and regained t:2,3. An older epoch passes for what was held all along (KIP-1251).
func (s modernScript) byEpoch(commit func(member string, epoch int32, list string, offset int64)) {
	a := s.consumer("a").join("t")
	first, offset := a.epoch, int64(0)
	try := func(member string, epoch int32, list string) {
		offset++
		s.Note("%q in epoch %d commits %d to %s", member, epoch, offset, list)
		commit(member, epoch, list, offset)
	}
	b := s.consumer("b").join("t")
	s.settle(a, b)
	try(a.id, a.epoch, "t:2")
	try(a.id, first, "t:2")
	b.leave(leaveForGood)
	a.beat()
	try(a.id, first, "t:0")
	try(a.id, first, "t:1,2")
	try(a.id, first-1, "t:0")
	try(a.id, a.epoch+1, "t:0")
	try(a.id, -1, "t:0")
	try(b.id, b.epoch, "t:0")
	try("", -1, "t:3")
}

func (s modernScript) commit(version int16, member string, epoch int32, list string, offset int64) {
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Version, req.Group, req.MemberID, req.Generation = version, s.group, member, epoch
	for _, committed := range s.parse(list) {
		t := kmsg.NewOffsetCommitRequestTopic()
		t.Topic, t.TopicID = committed.topic, s.TopicID(committed.topic)
		for _, partition := range committed.partitions {
			p := kmsg.NewOffsetCommitRequestTopicPartition()
			p.Partition, p.Offset = partition, offset
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	s.do(req)
}

// fetchOffsets asks for all of them.
func (s modernScript) fetchOffsets(version int16, member *string, epoch int32) {
	if member != nil {
		s.Note("as %q in epoch %d", *member, epoch)
	}
	s.do(new(with(kmsg.NewOffsetFetchRequest(), func(r *kmsg.OffsetFetchRequest) {
		r.Version, r.Groups = version, []kmsg.OffsetFetchRequestGroup{{Group: s.group, MemberID: member, MemberEpoch: epoch}}
	})))
}

func (s modernScript) deleteOffsets(list string) {
	req := kmsg.NewPtrOffsetDeleteRequest()
	req.Group = s.group
	for _, deleted := range s.parse(list) {
		t := kmsg.NewOffsetDeleteRequestTopic()
		t.Topic = deleted.topic
		for _, partition := range deleted.partitions {
			t.Partitions = append(t.Partitions, with(kmsg.NewOffsetDeleteRequestTopicPartition(), func(r *kmsg.OffsetDeleteRequestTopicPartition) { r.Partition = partition }))
		}
		req.Topics = append(req.Topics, t)
	}
	s.do(req)
}
