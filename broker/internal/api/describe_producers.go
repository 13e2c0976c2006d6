package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// DescribeProducers v0 (KIP-664). A follower answers too, so that an operator can
// compare replicas.

func (h *Handler) describeProducers(from conn.Client, req *kmsg.DescribeProducersRequest) *kmsg.DescribeProducersResponse {
	resp := req.ResponseKind().(*kmsg.DescribeProducersResponse)
	image := h.image()
	for _, asked := range req.Topics {
		t := kmsg.NewDescribeProducersResponseTopic()
		t.Topic = asked.Topic
		refusal := controller.ValidateTopicName(asked.Topic)
		if refusal == nil {
			refusal = h.check(from, auth.Read, auth.Topic(asked.Topic))
		}
		for _, index := range asked.Partitions {
			p, err := kmsg.NewDescribeProducersResponseTopicPartition(), refusal
			if err == nil {
				p.ActiveProducers, err = h.activeProducers(image.Topic(asked.Topic), index)
			}
			p.Partition, p.ErrorCode, p.ErrorMessage = index, protocol.Code(err), protocol.Message(refusal)
			t.Partitions = append(t.Partitions, p)
		}
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}

func (h *Handler) activeProducers(topic *metadata.Topic, index int32) (all []kmsg.DescribeProducersResponseTopicPartitionActiveProducer, err error) {
	view, err := h.replicas.View(topic, index, protocol.NoLeaderEpoch)
	if err != nil {
		return nil, err
	}
	for _, state := range view.Producers() {
		p := kmsg.NewDescribeProducersResponseTopicPartitionActiveProducer()
		p.ProducerID, p.ProducerEpoch, p.CoordinatorEpoch = state.ID, int32(state.Epoch), state.CoordinatorEpoch
		p.LastSequence, p.LastTimestamp, p.CurrentTxnStartOffset = state.LastSequence, state.LastTimestamp, int64(state.TransactionStart)
		all = append(all, p)
	}
	return all, nil
}
