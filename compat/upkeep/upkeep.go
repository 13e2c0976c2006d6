// Package upkeep is what checks with real programs need of any cluster: to wait
// for it, and to leave it as they found it.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
)

// PollInterval is the pause between two attempts of Await.
const PollInterval = 25 * time.Millisecond

const cleanTimeout = 30 * time.Second

type final struct{ error }

func (f final) Unwrap() error { return f.error }

// Final marks an error that waiting does not mend.
func Final(err error) error { return final{err} }

// Await repeats an attempt until it succeeds or its error is Final. Brokers show
// a change some time after they acknowledge it, and each at its own time.
func Await(ctx context.Context, attempt func() error) error {
	var last error
	for {
		err := attempt()
		if _, isFinal := errors.AsType[final](err); err == nil || isFinal {
			return err
		}
		if last == nil || ctx.Err() == nil { // an attempt that was cut short says nothing
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		case <-time.After(PollInterval):
		}
	}
}

// AwaitWhole waits until that many brokers run, and every replica is in sync.
func AwaitWhole(ctx context.Context, admin *kadm.Client, brokers int) error {
	return Await(ctx, func() error {
		described, err := admin.Metadata(ctx)
		if err == nil && len(described.Brokers) < brokers {
			err = fmt.Errorf("%d of %d brokers are running", len(described.Brokers), brokers)
		}
		described.Topics.EachPartition(func(p kadm.PartitionDetail) {
			if len(p.ISR) < len(p.Replicas) {
				err = fmt.Errorf("partition %d of %s has %v of %v in sync", p.Partition, p.Topic, p.ISR, p.Replicas)
			}
		})
		return err
	})
}

// Clean removes the groups and topics under a prefix, even if ctx has ended.
// Name the topics that may be too new for a broker to list. Its error is a *session.CleanUpError.
func Clean(ctx context.Context, kafka *kgo.Client, prefix string, topics ...string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanTimeout)
	defer cancel()
	err := Await(ctx, func() error {
		return errors.Join(deleteGroups(ctx, kafka, prefix), deleteTopics(ctx, kafka, prefix, topics))
	})
	if err != nil {
		return &session.CleanUpError{Prefix: prefix, Err: err}
	}
	return nil
}

func deleteTopics(ctx context.Context, kafka *kgo.Client, prefix string, topics []string) error {
	listed, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, kafka) // past franz-go's cache
	if err != nil {
		return err
	}
	for _, topic := range listed.Topics {
		if name := topic.Topic; name != nil && strings.HasPrefix(*name, prefix) && !slices.Contains(topics, *name) {
			topics = append(slices.Clip(topics), *name)
		}
	}
	for _, topic := range topics {
		if _, deleteErr := kadm.NewClient(kafka).DeleteTopic(ctx, topic); !errors.Is(deleteErr, kerr.UnknownTopicOrPartition) {
			err = errors.Join(err, deleteErr)
		}
	}
	return err
}

func deleteGroups(ctx context.Context, kafka *kgo.Client, prefix string) error {
	admin := kadm.NewClient(kafka)
	listed, err := admin.ListGroups(ctx)
	for _, group := range slices.DeleteFunc(listed.Groups(), func(g string) bool { return !strings.HasPrefix(g, prefix) }) {
		evictErr := evict(ctx, kafka, listed[group])
		_, deleteErr := admin.DeleteGroup(ctx, group)
		err = errors.Join(err, evictErr, deleteErr)
	}
	return err
}

// evict removes killed clients from a group, where they would otherwise stay
// until their sessions end, and stop its deletion.
func evict(ctx context.Context, kafka *kgo.Client, group kadm.ListedGroup) error {
	admin, req := kadm.NewClient(kafka), kmsg.NewPtrLeaveGroupRequest()
	req.Group = group.Group
	add := func(memberID string) {
		leaving := kmsg.NewLeaveGroupRequestMember()
		leaving.MemberID = memberID
		req.Members = append(req.Members, leaving)
	}
	var err error
	switch strings.ToLower(group.GroupType) {
	case "share":
		return evictShareMembers(ctx, kafka, group.Group)
	case "consumer":
		groups, describeErr := admin.DescribeConsumerGroups(ctx, group.Group)
		err = errors.Join(describeErr, groups.Error())
		for _, member := range groups[group.Group].Members {
			add(member.MemberID)
		}
	default:
		groups, describeErr := admin.DescribeGroups(ctx, group.Group)
		err = errors.Join(describeErr, groups.Error())
		for _, member := range groups[group.Group].Members {
			add(member.MemberID)
		}
	}
	if err == nil && len(req.Members) > 0 {
		_, err = req.RequestWith(ctx, kafka)
	}
	return err
}

// evictShareMembers leaves in each member's name, since LeaveGroup is not for share groups.
func evictShareMembers(ctx context.Context, kafka *kgo.Client, group string) error {
	groups, err := kadm.NewClient(kafka).DescribeShareGroups(ctx, group)
	for _, member := range groups[group].Members {
		req := kmsg.NewPtrShareGroupHeartbeatRequest()
		req.GroupID, req.MemberID, req.MemberEpoch = group, member.MemberID, -1
		_, leaveErr := req.RequestWith(ctx, kafka)
		err = errors.Join(err, leaveErr)
	}
	return errors.Join(err, groups.Error())
}
