package controller

import (
	"context"
	"slices"

	"github.com/ottla/ottla/controller/metadata"
)

// Succeed has the active controller of a new cluster, which no client has seen yet,
// carry on from an erased one whose clients still run. Their producer ids are not
// given out again. Topics that both have keep their ids, since some clients never take
// a new one, under a higher leader epoch, from which consumers learn that the log was cut.
func (c *Controller) Succeed(ctx context.Context, erased *metadata.Image) error {
	return c.enqueue(ctx, &operation{decide: func(image *metadata.Image) (records []metadata.Record) {
		if image.NextProducerID < erased.NextProducerID {
			records = append(records, metadata.Record{ReserveProducerIDs: &erased.NextProducerID})
		}
		for topic := range image.Topics() {
			if old := erased.Topic(topic.Name); old != nil && old.ID != topic.ID {
				records = append(records, metadata.Record{DeleteTopic: &topic.ID}, metadata.Record{CreateTopic: heirOf(old, *topic)})
			}
		}
		return records
	}})
}

func heirOf(old *metadata.Topic, heir metadata.Topic) *metadata.Topic {
	heir.ID, heir.Partitions = old.ID, slices.Clone(heir.Partitions)
	for i := range min(len(heir.Partitions), len(old.Partitions)) {
		heir.Partitions[i].LeaderEpoch = old.Partitions[i].LeaderEpoch + 1
	}
	return &heir
}
