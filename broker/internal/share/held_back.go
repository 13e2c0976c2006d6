package share

import "github.com/ottla/ottla/broker/internal/replica"

// HeldBack reports whether an open transaction is why Fetch left a part empty, and what it saw of the log.
func (r *Request) HeldBack(p *Part) (*replica.View, bool) {
	v := &p.leader.View
	return v, r.rules.readCommitted && p.isLive() && p.offer.isOpen && len(p.Acquired) == 0 && v.LastStable < v.HighWatermark && p.offer.first >= v.LastStable
}
