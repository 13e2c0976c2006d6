package api

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/protocol"
)

// InitializeShareGroupState, ReadShareGroupState and DeleteShareGroupState v0;
// WriteShareGroupState and ReadShareGroupStateSummary v0-1. Brokers send these to
// each other (KIP-932). v1 adds the count of records whose delivery is complete (KIP-1226).

func (h *Handler) shareGroupState(ctx context.Context, req kmsg.Request) kmsg.Response {
	resp := req.ResponseKind()
	requests, whole := sharestate.DecodeRequest(req)
	if !whole { // Kafka answers with no results, and no error
		return resp
	}
	results := h.shareStore.Local.Serve(ctx, kmsg.Key(req.Key()), requests)
	// Each mention of a key takes effect, and the last one is answered.
	last := make(map[sharestate.Key]int, len(requests))
	for i := range requests {
		last[requests[i].Key] = i
	}
	kept := 0
	for i := range requests {
		if last[requests[i].Key] == i {
			requests[kept], results[kept] = requests[i], results[i]
			kept++
		}
	}
	sharestate.EncodeResponse(resp, requests[:kept], results[:kept])
	return resp
}

func refuseShareGroupState(req kmsg.Request, err error) kmsg.Response {
	resp := req.ResponseKind()
	requests, _ := sharestate.DecodeRequest(req)
	sharestate.EncodeResponse(resp, requests, sharestate.Failed(len(requests), err))
	return resp
}

// CreateShareStateTopic tries to create __share_group_state, unless it exists.
func (h *Handler) CreateShareStateTopic(ctx context.Context) {
	h.autoCreate(ctx, conn.Client{}, []string{protocol.ShareGroupStateTopic})
}

func (h *Handler) shareStateTopic() kmsg.CreateTopicsRequestTopic {
	cfg := h.config.ShareState
	settings := [][2]string{
		{"cleanup.policy", "delete"},
		{"compression.type", "producer"},
		config.SegmentSize(cfg.SegmentBytes),
		{"retention.ms", "-1"},
	}
	if cfg.MinISR > 0 {
		settings = append(settings, [2]string{"min.insync.replicas", strconv.Itoa(cfg.MinISR)})
	}
	return h.internalTopic(protocol.ShareGroupStateTopic, cfg.Partitions, cfg.ReplicationFactor, settings)
}
