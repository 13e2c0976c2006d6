package api

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/protocol"
)

// autoCreate makes those of the topics that are missing, and returns once they
// can be used, which saves the client the retry that Kafka costs it.
func (h *Handler) autoCreate(ctx context.Context, names []string) {
	req, image := kmsg.NewPtrCreateTopicsRequest(), h.image()
	for _, name := range names {
		switch {
		case image.Topic(name) != nil || controller.ValidateTopicName(name) != nil:
		case name == protocol.ConsumerOffsetsTopic:
			req.Topics = append(req.Topics, h.offsetsTopic())
		case !protocol.IsInternalTopic(name):
			topic := kmsg.NewCreateTopicsRequestTopic()
			topic.Topic, topic.NumPartitions, topic.ReplicationFactor = name, -1, -1
			req.Topics = append(req.Topics, topic)
		}
	}
	if len(req.Topics) == 0 {
		return
	}
	req.Version = req.MaxVersion()
	for _, result := range h.controller.CreateTopics(ctx, req).Topics {
		if result.ErrorCode != 0 && result.ErrorCode != kerr.TopicAlreadyExists.Code && result.ErrorMessage != nil {
			h.creationFailures.Do(func() { // the client is only told to try again
				h.logger.Warn("cannot create a topic on its first use", "topic", result.Topic, "cause", *result.ErrorMessage)
			})
		}
	}
	h.awaitImage(ctx)
}

func (h *Handler) offsetsTopic() kmsg.CreateTopicsRequestTopic {
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions = protocol.ConsumerOffsetsTopic, h.config.OffsetsTopicPartitions
	if topic.ReplicationFactor = h.config.OffsetsTopicReplicationFactor; topic.ReplicationFactor == 0 {
		for range h.image().Brokers() {
			topic.ReplicationFactor = min(topic.ReplicationFactor+1, 3)
		}
	}
	for _, setting := range [][2]string{
		{"cleanup.policy", "compact"},
		{"compression.type", "producer"},
		{"segment.bytes", strconv.Itoa(int(h.config.OffsetsTopicSegmentBytes))},
	} {
		c := kmsg.NewCreateTopicsRequestTopicConfig()
		c.Name, c.Value = setting[0], &setting[1]
		topic.Configs = append(topic.Configs, c)
	}
	return topic
}
