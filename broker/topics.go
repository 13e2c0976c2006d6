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

func (b *Broker) createTopics(ctx context.Context) (err error) {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Version = req.MaxVersion()
	for _, topic := range b.options.Topics {
		if b.controller.Image().Topic(topic.Name) == nil {
			t := kmsg.NewCreateTopicsRequestTopic()
			t.Topic, t.NumPartitions, t.ReplicationFactor = topic.Name, topic.Partitions, topic.Replicas
			req.Topics = append(req.Topics, t)
		}
	}
	if len(req.Topics) == 0 {
		return nil
	}
	for _, result := range b.controller.CreateTopics(ctx, req).Topics {
		if cause := kerr.ErrorForCode(result.ErrorCode); cause != nil {
			if result.ErrorMessage != nil {
				cause = errors.New(*result.ErrorMessage)
			}
			err = errors.Join(err, fmt.Errorf("cannot create topic %q: %w", result.Topic, cause))
		}
	}
	b.replicas.AwaitImage(ctx, b.controller.Image().Version)
	return err
}
