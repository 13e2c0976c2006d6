package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/quorum"
)

const createRetry = 100 * time.Millisecond

// mayYetCreate is true of a refusal that ends once the cluster's other nodes have started.
func (b *Broker) mayYetCreate(code int16) bool {
	cluster := b.config.Cluster
	if cluster == nil || code != kerr.InvalidReplicationFactor.Code {
		return cluster != nil && (code == kerr.NotController.Code || code == kerr.RequestTimedOut.Code)
	}
	return cluster.Brokers == 0 || len(slices.Collect(b.controller.Image().Brokers())) < cluster.Brokers
}

// A Topic is one to create at the start. A count of -1 means the broker's default.
type Topic struct {
	Name       string
	Partitions int32
	Replicas   int16
	// CleanupPolicy is empty for the broker's default.
	CleanupPolicy string
}

func (b *Broker) createTopics(ctx context.Context) error {
	if !b.isBroker() {
		return nil
	}
	for _, topic := range b.options.Topics {
		if b.controller.Image().Topic(topic.Name) != nil {
			continue
		}
		req, t := kmsg.NewPtrCreateTopicsRequest(), kmsg.NewCreateTopicsRequestTopic()
		t.Topic, t.NumPartitions, t.ReplicationFactor = topic.Name, topic.Partitions, topic.Replicas
		if topic.CleanupPolicy != "" {
			policy := kmsg.NewCreateTopicsRequestTopicConfig()
			policy.Name, policy.Value = "cleanup.policy", &topic.CleanupPolicy
			t.Configs = append(t.Configs, policy)
		}
		req.Version, req.Topics = req.MaxVersion(), append(req.Topics, t)
		result := b.controller.CreateTopics(ctx, req).Topics[0]
		for attempt := 0; b.mayYetCreate(result.ErrorCode) && quorum.Sleep(ctx, createRetry); attempt++ {
			if attempt%100 == 50 {
				b.options.Logger.Warn("waiting for more brokers, to create a topic", "topic", topic.Name, "cause", *result.ErrorMessage)
			}
			result = b.controller.CreateTopics(ctx, req).Topics[0]
		}
		if cause := kerr.ErrorForCode(result.ErrorCode); cause != nil && !errors.Is(cause, kerr.TopicAlreadyExists) {
			if result.ErrorMessage != nil {
				cause = errors.New(*result.ErrorMessage)
			}
			return fmt.Errorf("cannot create topic %q: %w", topic.Name, cause)
		}
	}
	b.replicas.AwaitImage(ctx, b.controller.Image().Version)
	return nil
}
