package clients

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// awayEpoch is that of a static member which has left and means to return.
const awayEpoch = -2

// awaitConsumerGroup waits for a consumer group at rest, whose members use these protocols.
func (t *trial) awaitConsumerGroup(ctx context.Context, want ...Protocol) (group kadm.DescribedConsumerGroup, err error) {
	memberTypes := map[int8]Protocol{0: Classic, 1: Consumer}
	err = t.await(ctx, func() (err error) {
		if err = t.confirmType(ctx, Consumer); err != nil {
			return err
		}
		if group, err = t.consumerGroup(ctx); err != nil {
			return err
		}
		var got []Protocol
		for _, m := range group.Members {
			got = append(got, memberTypes[m.MemberType])
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("the group's members use %q, want %q", got, want)
		}
		if len(want) > 0 && group.State != "Stable" {
			return fmt.Errorf("the group is %s", group.State)
		}
		return nil
	})
	return group, err
}

// awaitType waits for a consumer group if any member uses that protocol, and else for a classic one.
func (r *rebalance) awaitType(ctx context.Context) error {
	var protocols []Protocol
	for _, m := range r.members {
		protocols = append(protocols, m.protocol)
	}
	if !slices.Contains(protocols, Consumer) {
		return r.await(ctx, func() error { return r.confirmType(ctx, Classic) })
	}
	_, err := r.awaitConsumerGroup(ctx, protocols...)
	return err
}

func (t *trial) countMembers(ctx context.Context) (int, error) {
	if t.protocol == Consumer {
		if group, err := t.consumerGroup(ctx); !errors.Is(err, kerr.GroupIDNotFound) {
			return len(group.Members), err
		}
	}
	group, err := t.classicGroup(ctx)
	return len(group.Members), err
}

// checkMigration rolls a group from the classic protocol to the new one and back. It is never empty meanwhile.
func checkMigration(ctx context.Context, t *trial) error {
	r := &rebalance{trial: t}
	if err := t.createTopic(ctx, wavePartitions); err != nil {
		return err
	}
	if err := r.admit(ctx, "old", request{Protocol: Classic}); err != nil {
		return err
	}
	for _, protocol := range []Protocol{Consumer, Classic} {
		if err := r.admit(ctx, string(protocol), request{Protocol: protocol}); err != nil {
			return err
		}
		if err := r.dismiss(ctx, r.members[0]); err != nil {
			return err
		}
	}
	return r.dismiss(ctx, r.members[0])
}

// checkStatic restarts a static member. Its partitions must wait for it, with no rebalance.
func checkStatic(ctx context.Context, t *trial) error {
	r, static := &rebalance{trial: t}, request{Instance: "instance"}
	if err := t.createTopic(ctx, wavePartitions); err != nil {
		return err
	}
	if err := r.admit(ctx, "static", static); err != nil {
		return err
	}
	if err := r.admit(ctx, "dynamic", request{}); err != nil {
		return err
	}
	dynamic := r.members[1]
	before, err := t.consumerGroup(ctx)
	if err == nil {
		err = r.stop(ctx, r.members[0])
	}
	if err == nil {
		err = t.awaitAway(ctx, static.Instance)
	}
	if err == nil {
		err = r.writeWave(ctx, "while it is away")
	}
	if err != nil {
		return err
	}
	missed := r.waves[len(r.waves)-1]
	if err := r.admit(ctx, "restarted", static); err != nil {
		return err
	}
	if !r.shared(missed) {
		return errors.New("what was written while the static member was away did not wait for it")
	}
	if after, err := t.consumerGroup(ctx); err != nil {
		return err
	} else if after.Epoch != before.Epoch {
		return fmt.Errorf("the restart moved the group from epoch %d to %d", before.Epoch, after.Epoch)
	}
	if err := r.dismiss(ctx, dynamic); err != nil {
		return err
	}
	return r.stop(ctx, r.members[0])
}

func (t *trial) awaitAway(ctx context.Context, instance string) error {
	return t.await(ctx, func() error {
		group, err := t.consumerGroup(ctx)
		if err == nil && !slices.ContainsFunc(group.Members, func(m kadm.ConsumerGroupMember) bool {
			return m.InstanceID != nil && *m.InstanceID == instance && m.MemberEpoch == awayEpoch
		}) {
			return errors.New("the group does not keep the static member's place")
		}
		return err
	})
}

// checkRegex has the broker find the topics that match, one of them made after the member has joined.
func checkRegex(ctx context.Context, t *trial) error {
	fill := func(name string) ([]record, error) {
		t.topic = t.prefix + name
		if err := t.createTopic(ctx, 1); err != nil {
			return nil, err
		}
		return t.write(ctx, record{Key: new("key"), Value: &name})
	}
	if _, err := fill("other"); err != nil {
		return err
	}
	early, err := fill("match-early")
	if err != nil {
		return err
	}
	member, err := t.begin(ctx, t.programs, request{Verb: "join", Group: t.group, Pattern: "^" + t.prefix + "match-.*", Until: "match-late"})
	if err != nil {
		return err
	}
	if err := t.await(ctx, func() error {
		if !received(member, early[0]) {
			return errors.New("no record reaches the member")
		}
		return nil
	}); err != nil {
		return err
	}
	group, err := t.awaitConsumerGroup(ctx, Consumer)
	if err != nil {
		return err
	}
	if m := group.Members[0]; m.SubscribedTopicRegex == nil || *m.SubscribedTopicRegex == "" || len(m.SubscribedTopics) > 0 {
		return fmt.Errorf("the member has resolved the expression itself, to %q", m.SubscribedTopics)
	}
	late, err := fill("match-late")
	if err != nil {
		return err
	}
	got, err := member.wait(ctx)
	if err != nil {
		return fmt.Errorf("after a new topic was made: %w", err)
	}
	return compare("consumed", slices.Concat(early, late), got.records)
}
