package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// updateFeatures serves v0-2. v1 adds upgrade types and validate-only (KIP-778),
// and v2 drops the result for each feature.
func (h *Handler) updateFeatures(ctx context.Context, req *kmsg.UpdateFeaturesRequest) *kmsg.UpdateFeaturesResponse {
	resp := h.controller.UpdateFeatures(ctx, req)
	h.awaitImage(ctx)
	return resp
}
