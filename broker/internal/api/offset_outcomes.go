package api

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// offsetOutcomes sorts the partitions of an offset commit or deletion into
// those that exist, which go to the coordinator, and the rest. It then lays out
// the response as Kafka does.
type offsetOutcomes struct {
	refused   []offsetTopicOutcome
	forwarded []offsetTopicOutcome
}

// An offsetTopicRef is a topic as a request names it: by name or by id.
type offsetTopicRef struct {
	name string
	id   protocol.UUID
}

type offsetTopicOutcome struct {
	ref        offsetTopicRef
	partitions []offsetPartitionOutcome
}

type offsetPartitionOutcome struct {
	index int32
	code  int16
}

// refuseTopic records an entry that goes no further.
func (o *offsetOutcomes) refuseTopic(ref offsetTopicRef, indexes []int32, err error) {
	outcome := offsetTopicOutcome{ref: ref}
	for _, index := range indexes {
		outcome.partitions = append(outcome.partitions, offsetPartitionOutcome{index, protocol.Code(err)})
	}
	o.refused = append(o.refused, outcome)
}

// screen records an entry whose topic exists, and calls forward with the
// position in indexes of each partition that does too.
func (o *offsetOutcomes) screen(ref offsetTopicRef, topic *metadata.Topic, indexes []int32, forward func(i int)) {
	var unknown []int32
	known := offsetTopicOutcome{ref: ref}
	for i, index := range indexes {
		if !topic.HasPartition(index) {
			unknown = append(unknown, index)
			continue
		}
		known.partitions = append(known.partitions, offsetPartitionOutcome{index: index})
		forward(i)
	}
	if len(unknown) > 0 {
		o.refuseTopic(ref, unknown, kerr.UnknownTopicOrPartition)
	}
	if len(known.partitions) > 0 {
		o.forwarded = append(o.forwarded, known)
	}
}

// settle takes the error of the nth forwarded partition from errorOf. If there
// were refusals they come first, and entries for one topic are merged.
func (o *offsetOutcomes) settle(errorOf func(n int) error) []offsetTopicOutcome {
	n := 0
	for _, topic := range o.forwarded {
		for i := range topic.partitions {
			topic.partitions[i].code = protocol.Code(errorOf(n))
			n++
		}
	}
	if len(o.refused) == 0 {
		return o.forwarded
	}
	var merged []offsetTopicOutcome
	position := make(map[offsetTopicRef]int)
	for _, topic := range append(o.refused, o.forwarded...) {
		if i, ok := position[topic.ref]; ok {
			merged[i].partitions = append(merged[i].partitions, topic.partitions...)
		} else {
			position[topic.ref] = len(merged)
			merged = append(merged, topic)
		}
	}
	return merged
}
