package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/quota"
	"github.com/ottla/ottla/controller/metadata"
)

// maxCountedWait is the most that a request other than a produce counts toward
// request_percentage. The rest is taken to be waiting, since Go has no CPU clock
// for a goroutine.
const maxCountedWait = time.Millisecond

func (h *Handler) quotaOf(from conn.Client, kind string) quota.Quota {
	return quota.Find(h.controller.Image(), kind, quota.Client{User: from.User(), ID: from.ID})
}

// serveWithinQuotas answers at once, with the pause that the client must then make (KIP-219).
func (h *Handler) serveWithinQuotas(ctx context.Context, from conn.Client, req kmsg.Request) conn.Reply {
	began := time.Now()
	reply := h.serve(ctx, from, req)
	if h.isBetweenBrokers(from, req) {
		return reply
	}
	now := time.Now()
	busy := now.Sub(began)
	if req.Key() == kmsg.Produce.Int16() {
		reply.Throttle = h.meters.Use(h.quotaOf(from, metadata.ProducerByteRate), float64(from.RequestBytes), now)
	} else {
		busy = min(busy, maxCountedWait)
	}
	const percent = 100
	pause := h.meters.Use(h.quotaOf(from, metadata.RequestPercentage), percent*busy.Seconds(), now)
	reply.Throttle = max(reply.Throttle, min(pause, h.config.Limits.QuotaWindow))
	if resp, ok := reply.Response.(kmsg.SetThrottleResponse); ok {
		resp.SetThrottle(int32(reply.Throttle.Milliseconds()))
	}
	return reply
}

// isBetweenBrokers is true of what no client's quota may hold up.
func (h *Handler) isBetweenBrokers(from conn.Client, request kmsg.Request) bool {
	switch req := request.(type) {
	case *kmsg.FetchRequest:
		return isFollower(req) && h.checkFollower(from) == nil
	case *kmsg.WriteTxnMarkersRequest:
		return h.allows(from, auth.ClusterAction, auth.Cluster())
	case *kmsg.AddPartitionsToTxnRequest:
		return req.Version >= 4 && h.allows(from, auth.ClusterAction, auth.Cluster())
	}
	return false
}

// limitFetch keeps a consumer from asking for more than its quota could ever pass at once.
func (h *Handler) limitFetch(req *kmsg.FetchRequest, q quota.Quota) {
	if q.PerSecond > 0 {
		req.MaxBytes = int32(min(float64(req.MaxBytes), h.meters.Burst(q)))
	}
}

// throttleFetch returns the pause that a consumer gets in place of these records, if any.
func (h *Handler) throttleFetch(q quota.Quota, parts []fetched) time.Duration {
	if q.PerSecond == 0 {
		return 0
	}
	var bytes int64
	for i := range parts {
		bytes += parts[i].records.Size
	}
	return h.meters.Ask(q, float64(bytes), time.Now())
}
