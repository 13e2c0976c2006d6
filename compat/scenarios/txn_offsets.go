package scenarios

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	op "github.com/ottla/ottla/compat/generate"
)

func txnOffsetScenarios() []Scenario {
	return slices.Concat([]Scenario{
		txnScenario("txn-offset-commit/every-version", func(s txnScript) {
			s.Coordinator(s.group())
			p := s.producer(0)
			for version := range logVersions(0, 6) {
				p.addOffsets(3)
				p.commitOffsets(version, "t:0,2 absent:0", int64(10+version))
				p.end(4, commit)
				s.stableOffsets()
			}
		}),
		// From v5 the group's coordinator adds its partition itself.
		txnScenario("txn-offset-commit/offsets-that-were-not-added", func(s txnScript) {
			p := s.producer(0)
			p.add(3, "t:0")
			for version := range logVersions(0, 5) {
				p.commitOffsets(version, "t:0", 5)
				s.stableOffsets()
			}
		}),
		txnScenario("txn-offset-commit/the-wrong-producer", func(s txnScript) {
			s.Coordinator(s.group())
			s.producer(0)
			p := s.producer(0)
			p.addOffsets(3)
			for version := range logVersions(0, 6) {
				for _, wrong := range p.impostors()[:4] {
					wrong.commitOffsets(version, "t:0", 5)
				}
			}
			s.stableOffsets()
		}),
		txnScenario("txn-offset-commit/members", commitAsMembers),
		txnScenario("txn-offset-commit/metadata", func(s txnScript) {
			p := s.producer(0)
			req := p.offsetsRequest(5, "t:0,1", 5)
			req.Topics[0].Partitions[0].Metadata, req.Topics[0].Partitions[1].Metadata = nil, new(strings.Repeat("m", 4097))
			s.Do(req)
			p.end(5, commit)
			s.stableOffsets()
		}),
		// The offset that was written last wins, whichever is committed last.
		txnScenario("txn-offset-commit/among-other-commits", func(s txnScript) {
			first, second := s.producer(0), s.producer(1)
			first.commitOffsets(5, "t:0,1", 10)
			s.run(op.OffsetCommit{V: 9, Partitions: "t:0", Offset: 20})
			second.commitOffsets(5, "t:1", 30)
			second.end(5, commit)
			s.stableOffsets()
			first.end(5, commit)
			s.stableOffsets()
		}),
		txnScenario("txn-offset-commit/deleted-while-pending", func(s txnScript) {
			p := s.producer(0)
			p.commitOffsets(5, "t:0,1", 10)
			s.run(op.OffsetDelete{Partitions: "t:0"})
			s.stableOffsets()
			p = p.end(5, commit)
			s.stableOffsets()
			p.commitOffsets(5, "t:0", 20)
			s.run(op.DeleteGroups{V: 2})
			p.end(5, commit)
			s.stableOffsets()
		}),
		// Stable offsets can be asked for from v7 (KIP-447).
		txnScenario("offset-fetch/pending-in-a-transaction", func(s txnScript) {
			s.CreateTopic("u", 1)
			s.run(op.OffsetCommit{V: 9, Partitions: "t:0,1", Offset: 1})
			s.producer(0).commitOffsets(5, "t:0 u:0", 10)
			for version := range logVersions(1, 10) {
				s.run(op.OffsetFetch{V: version, Partitions: "t:0,1 u:0"})
				s.run(op.OffsetFetch{V: version, Partitions: "*"})
			}
			s.Note("stable offsets are not required")
			req := kmsg.NewPtrOffsetFetchRequest()
			req.Version, req.Group = 7, s.group()
			s.Do(req)
		}),
	}, inBothProtocols("txn-offset-commit/outcomes", func(s txnScript, protocol txnProtocol) {
		s.Coordinator(s.group())
		p := s.producer(0)
		for i, outcome := range []bool{abort, commit, abort} {
			p.sendOffsets(protocol, "t:0", int64(10+i))
			s.stableOffsets()
			next := p.end(protocol.end, outcome)
			s.Note("late")
			p.commitOffsets(protocol.offsetCommit, "t:1", 99)
			s.stableOffsets()
			p = next
		}
	}))
}

// commitAsMembers shows that a consumer that has lost its partitions cannot commit through a producer (KIP-447).
func commitAsMembers(s txnScript) {
	s.Coordinator(s.group())
	p := s.producer(0)
	p.addOffsets(3)
	as := func(member string, instance *string, generation int32) {
		s.Note("%q in generation %d", member, generation)
		for version := range logVersions(3, 6) {
			req := p.offsetsRequest(version, "t:0", int64(generation)+10)
			req.MemberID, req.InstanceID, req.Generation = member, instance, generation
			s.Do(req)
		}
	}
	as("no-group", nil, 1)
	s.run(steps{op.JoinGroup{V: 5, Member: "x", Instance: "i"}, op.SyncGroup{V: 3, Member: "x", Instance: "i"}})
	describe := kmsg.NewPtrDescribeGroupsRequest()
	describe.Groups = []string{s.group()}
	member := s.Ask(describe).(*kmsg.DescribeGroupsResponse).Groups[0].Members[0].MemberID
	as("", nil, -1)
	as(member, new("i"), 1)
	as(member, nil, 0)
	as(member, nil, 2)
	as("stranger", nil, 1)
	as("replaced", new("i"), 1)
	p.end(4, commit)
	s.stableOffsets()
}
