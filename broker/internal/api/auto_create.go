package api

import (
	"context"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/protocol"
)

// autoCreateTimeoutMillis keeps a lost quorum from holding up the rest of a Metadata reply.
const autoCreateTimeoutMillis = 2000

// autoCreate makes those of the topics that are missing, and returns once they
// can be used, which saves the client the retry that Kafka costs it.
func (h *Handler) autoCreate(ctx context.Context, from conn.Client, names []string) {
	req, image := kmsg.NewPtrCreateTopicsRequest(), h.image()
	for _, name := range names {
		switch {
		case image.Topic(name) != nil || controller.ValidateTopicName(name) != nil:
		case name == protocol.ConsumerOffsetsTopic:
			req.Topics = append(req.Topics, h.offsetsTopic())
		case name == protocol.TransactionStateTopic:
			req.Topics = append(req.Topics, h.transactionsTopic())
		case name == protocol.ShareGroupStateTopic:
			req.Topics = append(req.Topics, h.shareStateTopic())
		default:
			topic := kmsg.NewCreateTopicsRequestTopic()
			topic.Topic, topic.NumPartitions, topic.ReplicationFactor = name, -1, -1
			req.Topics = append(req.Topics, topic)
		}
	}
	if len(req.Topics) == 0 {
		return
	}
	req.Version, req.TimeoutMillis = req.MaxVersion(), autoCreateTimeoutMillis
	for _, result := range h.controller.CreateTopics(ctx, req).Topics {
		if result.ErrorCode != 0 && result.ErrorCode != kerr.TopicAlreadyExists.Code && result.ErrorMessage != nil && !h.diagnoseReplicas(from, req, &result, true) {
			h.creationFailures.Do(func() { // the client is only told to try again
				h.logger.Warn("cannot create a topic on its first use", "topic", result.Topic, "cause", *result.ErrorMessage)
			})
		}
	}
	h.awaitImage(ctx)
}

// clusterSize counts every voter as a broker until it has said otherwise, so that
// the first to start does not make an internal topic for itself alone.
func (h *Handler) clusterSize() int {
	cluster, image := h.config.Cluster, h.image()
	if cluster == nil {
		return 1
	} else if cluster.Brokers > 0 {
		return cluster.Brokers
	}
	size := 0
	for range image.Brokers() {
		size++
	}
	for id := range cluster.Voters {
		if image.Broker(id) == nil && !slices.Contains(image.Controllers, id) {
			size++
		}
	}
	return size
}

func (h *Handler) offsetsTopic() kmsg.CreateTopicsRequestTopic {
	return h.internalTopic(protocol.ConsumerOffsetsTopic, h.config.OffsetsTopicPartitions, h.config.OffsetsTopicReplicationFactor, [][2]string{
		{"cleanup.policy", "compact"},
		{"compression.type", "producer"},
		config.SegmentSize(h.config.OffsetsTopicSegmentBytes),
	})
}

func (h *Handler) transactionsTopic() kmsg.CreateTopicsRequestTopic {
	cfg := h.config.Transactions
	settings := [][2]string{
		{"cleanup.policy", "compact"},
		{"compression.type", "uncompressed"},
		config.SegmentSize(cfg.SegmentBytes),
		{"unclean.leader.election.enable", "false"},
	}
	if cfg.MinISR > 0 {
		settings = append(settings, [2]string{"min.insync.replicas", strconv.Itoa(cfg.MinISR)})
	}
	return h.internalTopic(protocol.TransactionStateTopic, cfg.Partitions, cfg.ReplicationFactor, settings)
}

// internalTopic takes 0 replicas for as many as the cluster's size allows.
func (h *Handler) internalTopic(name string, partitions int32, replicas int16, settings [][2]string) kmsg.CreateTopicsRequestTopic {
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = name, partitions, replicas
	if replicas == 0 {
		topic.ReplicationFactor = int16(min(h.clusterSize(), controller.MaxInternalReplicas))
	}
	for _, setting := range settings {
		c := kmsg.NewCreateTopicsRequestTopicConfig()
		c.Name, c.Value = setting[0], &setting[1]
		topic.Configs = append(topic.Configs, c)
	}
	return topic
}
