package group

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// joinCooperatively joins a classic member that goes on using some partitions of t.
func joinCooperatively(s *script, result *JoinResult, owned ...int32) {
	sub := kmsg.NewConsumerMemberMetadata()
	sub.Version, sub.Topics = 1, []string{"t"}
	sub.OwnedPartitions = []kmsg.ConsumerMemberMetadataOwnedPartition{{Topic: "t", Partitions: owned}}
	s.step("", func(step *coordinator.Step) {
		s.shard.join(step, JoinRequest{
			Group: "g", Identity: Identity{MemberID: result.MemberID}, SessionTimeout: time.Minute, RebalanceTimeout: time.Minute,
			ProtocolType: consumerProtocolType, Protocols: []Protocol{{"cooperative-sticky", sub.AppendTo(nil)}},
		}, func(_ *coordinator.Step, r JoinResult) { *result = r })
	})
}

func TestAnUpgradeWaitsForWhatACooperativeMemberStillUses(t *testing.T) {
	for name, interrupt := range map[string]func(*script, *JoinResult){
		"it was told to give them up": func(s *script, old *JoinResult) {
			s.step("", func(step *coordinator.Step) {
				req := SyncRequest{Group: "g", Identity: Identity{MemberID: old.MemberID}, Generation: old.Generation}
				s.shard.sync(step, req, func(*coordinator.Step, SyncResult) {})
			})
		},
		"its generation was abandoned": func(s *script, _ *JoinResult) { joinCooperatively(s, new(JoinResult)) },
	} {
		t.Run(name, func(t *testing.T) {
			s, old := newScript(), new(JoinResult)
			joinCooperatively(s, old, 0, 1, 2, 3)
			interrupt(s, old)
			modern := &consumer{Identity: Identity{MemberID: "a"}, topics: []string{"t"}}
			modern.turn(s, false)
			s.restart()
			if modern.turn(s, false); modern.epoch == 0 || len(modern.owned) > 0 {
				t.Fatalf("in epoch %d the new member has %v, which the classic one still uses", modern.epoch, modern.owned)
			}
			joinCooperatively(s, old)
			if modern.turn(s, false); len(modern.owned) == 0 {
				t.Error("the new member got nothing once the partitions were free")
			}
		})
	}
}

func TestStaticMembersAreAssignedInAGroupTooLargeToDowngrade(t *testing.T) {
	s := newScript()
	modern := &consumer{Identity: Identity{MemberID: "a"}, topics: []string{"t"}}
	all := []*consumer{modern}
	for _, instance := range []string{"i", "j", "k", "l"} {
		all = append(all, &consumer{Identity: Identity{InstanceID: &instance}, classic: true, topics: []string{"t"}})
	}
	settle := func(consumers []*consumer) {
		for range 12 {
			for _, c := range consumers {
				c.turn(s, false)
			}
		}
	}
	settle(all)
	s.run("config max-batch=400")
	modern.leave(s, leaveEpoch)
	settle(all[1:])
	isIdle := func(c *consumer) bool { return len(c.owned) != 1 }
	if want := (Listing{"g", consumerType, Stable, consumerProtocolType}); s.shard.list()[0] != want || slices.ContainsFunc(all[1:], isIdle) {
		t.Errorf("the members do not have a partition each, in %v", s.shard.list())
	}
}
