package api

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxRepeats bounds how often a request may ask again for what it has asked for.
// Kafka answers each mention in full, so a small request could cost gigabytes.
const maxRepeats = 32

func checkRepeats(request kmsg.Request) error {
	type subject struct {
		outer, name string
		index       int32
	}
	var seen map[subject]bool
	mentions := 0
	mention := func(s subject) {
		if seen == nil {
			seen = map[subject]bool{}
		}
		seen[s], mentions = true, mentions+1
	}
	names := func(ids []string) {
		for _, id := range ids {
			mention(subject{name: id})
		}
	}
	partitions := func(outer, topic string, indexes []int32) {
		for _, index := range indexes {
			mention(subject{outer, topic, index})
		}
	}
	switch req := request.(type) {
	case *kmsg.DescribeConfigsRequest:
		for _, r := range req.Resources {
			if r.ResourceType == kmsg.ConfigResourceTypeBroker { // 1 and 01 are the same
				r.ResourceName = ""
			}
			mention(subject{name: r.ResourceName, index: int32(r.ResourceType)})
		}
	case *kmsg.DescribeGroupsRequest:
		names(req.Groups)
	case *kmsg.ConsumerGroupDescribeRequest:
		names(req.Groups)
	case *kmsg.ShareGroupDescribeRequest:
		names(req.GroupIDs)
	case *kmsg.DescribeTransactionsRequest:
		names(req.TransactionalIDs)
	case *kmsg.DescribeShareGroupOffsetsRequest:
		for _, g := range req.Groups {
			mention(subject{outer: g.GroupID, index: -1})
			for _, t := range g.Topics {
				partitions(g.GroupID, t.Topic, t.Partitions)
			}
		}
	case *kmsg.DescribeProducersRequest:
		for _, t := range req.Topics {
			partitions("", t.Topic, t.Partitions)
		}
	case *kmsg.OffsetFetchRequest:
		for _, t := range req.Topics {
			partitions("", t.Topic, t.Partitions)
		}
		for _, g := range req.Groups {
			mention(subject{outer: g.Group, index: -1})
			for _, t := range g.Topics {
				partitions(g.Group, t.Topic+string(t.TopicID[:]), t.Partitions)
			}
		}
	}
	if mentions-len(seen) > maxRepeats {
		return fmt.Errorf("a %s request repeats itself more than %d times", kmsg.NameForKey(request.Key()), maxRepeats)
	}
	return nil
}

// mergeRepeats keeps the first item with each key. Unless merge is nil, it is given the later ones.
func mergeRepeats[T any, K comparable](items []T, key func(T) K, merge func(first *T, next T)) (merged []T) {
	positions := make(map[K]int)
	for _, item := range items {
		if i, seen := positions[key(item)]; !seen {
			positions[key(item)], merged = len(merged), append(merged, item)
		} else if merge != nil {
			merge(&merged[i], item)
		}
	}
	return merged
}
