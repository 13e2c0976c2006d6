package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Topic is one to create at the start. A count of -1 means the broker's default.
type Topic struct {
	Name       string
	Partitions int32
	Replicas   int16
}

func (b *Broker) createTopics(ctx context.Context) error {
	for _, topic := range b.options.Topics {
		if b.controller.Image().Topic(topic.Name) != nil {
			continue
		}
		req, t := kmsg.NewPtrCreateTopicsRequest(), kmsg.NewCreateTopicsRequestTopic()
		t.Topic, t.NumPartitions, t.ReplicationFactor = topic.Name, topic.Partitions, topic.Replicas
		req.Version, req.Topics = req.MaxVersion(), append(req.Topics, t)
		result := b.controller.CreateTopics(ctx, req).Topics[0]
		if cause := kerr.ErrorForCode(result.ErrorCode); cause != nil {
			if result.ErrorMessage != nil {
				cause = errors.New(*result.ErrorMessage)
			}
			return fmt.Errorf("cannot create topic %q: %w", topic.Name, cause)
		}
	}
	b.replicas.AwaitImage(ctx, b.controller.Image().Version)
	return nil
}
