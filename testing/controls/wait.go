package controls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

const defaultWaitMs = 30_000

var errNoGroup = errors.New("it does not exist")

// A sighting is a group as its coordinator describes it.
type sighting struct {
	Group
	coordinator int32
	// topics are those that its members read.
	topics []string
	// unsettled says why a group that calls itself stable is not.
	unsettled error
}

// Wait returns once the group is as wanted. When time runs out, its error says what was still wrong.
func (c *Cluster) Wait(ctx context.Context, w Wait) (Group, error) {
	timeout, err := duration("timeoutMs", cmp.Or(w.TimeoutMs, defaultWaitMs))
	switch {
	case err != nil:
		return Group{}, err
	case w.Group == "":
		return Group{}, refuse(http.StatusBadRequest, "group is missing")
	case w.Until != Stable && w.Until != NoLag:
		return Group{}, refuse(http.StatusBadRequest, "until must be %s or %s, and is %.100q", Stable, NoLag, w.Until)
	case w.Members < 0:
		return Group{}, refuse(http.StatusBadRequest, "members must be positive, and is %d", w.Members)
	case !c.isBroker():
		return Group{}, refuse(http.StatusConflict, "this node is only a controller, and knows no groups; ask a broker")
	}
	ctx, cancel := c.bounded(ctx, timeout)
	defer cancel()
	var seen sighting
	err = poll(ctx, func() (err error) { seen, err = c.check(ctx, w); return err })
	if err != nil && c.open.Err() != nil {
		return Group{}, errClosed
	} else if err != nil {
		goal := map[Condition]string{Stable: "is not stable", NoLag: "has not caught up"}[w.Until]
		return Group{}, refuse(http.StatusGatewayTimeout, "group %.300q %s after %v: %v", w.Group, goal, timeout, err)
	}
	return seen.Group, nil
}

func (c *Cluster) isBroker() bool {
	return c.options.Config.Cluster == nil || c.options.Config.Cluster.IsBroker
}

func (c *Cluster) check(ctx context.Context, w Wait) (sighting, error) {
	via, image, err := c.newest()
	if err != nil {
		return sighting{}, err
	}
	seen, err := c.sight(ctx, via.id, image, w.Group)
	switch {
	case err != nil:
		return seen, err
	case w.Members != 0 && seen.Members != w.Members:
		return seen, fmt.Errorf("it is %s, and its members number %d, not %d", seen.State, seen.Members, w.Members)
	case seen.State != "Stable" && (w.Until == Stable || seen.State != "Empty"):
		return seen, fmt.Errorf("it is %s, and its members number %d", seen.State, seen.Members)
	case w.Until == Stable:
		return seen, seen.unsettled
	}
	return seen, c.checkLag(ctx, image, seen)
}

func (c *Cluster) sight(ctx context.Context, via int32, image *metadata.Image, group string) (sighting, error) {
	seen := sighting{Group: Group{Group: group}}
	if image.Topic(protocol.ConsumerOffsetsTopic) == nil { // to ask would create it
		return seen, errNoGroup
	}
	req := kmsg.NewPtrFindCoordinatorRequest()
	req.CoordinatorKeys = []string{group}
	resp, err := ask[*kmsg.FindCoordinatorResponse](ctx, c, via, req)
	if err == nil {
		seen.coordinator, err = resp.Coordinators[0].NodeID, kerr.ErrorForCode(resp.Coordinators[0].ErrorCode)
	}
	if err != nil {
		return seen, fmt.Errorf("it has no coordinator: %w", err)
	}
	for _, describe := range []func(context.Context, *metadata.Image, *sighting) error{c.describeConsumer, c.describeShare, c.describeClassic} {
		if err := describe(ctx, image, &seen); err == nil {
			return seen, nil
		} else if !errors.Is(err, kerr.GroupIDNotFound) && !errors.Is(err, kerr.UnsupportedVersion) { // of another type, or that is turned off
			return seen, fmt.Errorf("its coordinator cannot describe it: %w", err)
		}
	}
	return seen, errNoGroup
}

func (c *Cluster) describeClassic(ctx context.Context, _ *metadata.Image, seen *sighting) error {
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{seen.Group.Group}
	resp, err := ask[*kmsg.DescribeGroupsResponse](ctx, c, seen.coordinator, req)
	if err != nil {
		return err
	}
	g := resp.Groups[0]
	seen.Type, seen.State, seen.Members = "classic", g.State, len(g.Members)
	for _, m := range g.Members {
		if subscription := kmsg.NewConsumerMemberMetadata(); g.ProtocolType == "consumer" && subscription.ReadFrom(m.ProtocolMetadata) == nil {
			seen.topics = append(seen.topics, subscription.Topics...)
		}
	}
	return kerr.ErrorForCode(g.ErrorCode)
}

func (c *Cluster) describeConsumer(ctx context.Context, _ *metadata.Image, seen *sighting) error {
	req := kmsg.NewPtrConsumerGroupDescribeRequest()
	req.Groups = []string{seen.Group.Group}
	resp, err := ask[*kmsg.ConsumerGroupDescribeResponse](ctx, c, seen.coordinator, req)
	if err != nil {
		return err
	}
	g := resp.Groups[0]
	seen.Type, seen.State, seen.Members = "consumer", g.State, len(g.Members)
	for _, m := range g.Members {
		seen.topics = append(seen.topics, m.SubscribedTopics...)
		for _, t := range m.Assignment.TopicPartitions { // what a pattern has matched
			seen.topics = append(seen.topics, t.Topic)
		}
	}
	return kerr.ErrorForCode(g.ErrorCode)
}

// describeShare looks beyond the state, which is Stable from the first member on.
func (c *Cluster) describeShare(ctx context.Context, image *metadata.Image, seen *sighting) error {
	req := kmsg.NewPtrShareGroupDescribeRequest()
	req.GroupIDs = []string{seen.Group.Group}
	resp, err := ask[*kmsg.ShareGroupDescribeResponse](ctx, c, seen.coordinator, req)
	if err != nil {
		return err
	}
	g, assigned := resp.Groups[0], map[topicPartition]bool{}
	seen.Type, seen.State, seen.Members = "share", g.GroupState, len(g.Members)
	for _, m := range g.Members {
		if seen.topics = append(seen.topics, m.SubscribedTopicNames...); m.MemberEpoch != g.GroupEpoch {
			seen.unsettled = fmt.Errorf("member %.100q has yet to get its assignment", m.MemberID)
		}
		for _, t := range m.Assignment.TopicPartitions {
			for _, index := range t.Partitions {
				assigned[topicPartition{t.Topic, index}] = true
			}
		}
	}
	partitions := partitionsOf(image, seen.topics)
	if i := slices.IndexFunc(partitions, func(p topicPartition) bool { return !assigned[p] }); i >= 0 {
		seen.unsettled = fmt.Errorf("no member has %v yet", partitions[i])
	}
	return kerr.ErrorForCode(g.ErrorCode)
}
