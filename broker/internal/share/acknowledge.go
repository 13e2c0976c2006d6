package share

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// The types of acknowledgement. Renew came with KIP-1222.
const (
	Gap int8 = iota
	Accept
	Release
	Reject
	Renew
)

// An Acknowledgement has one type for all of its offsets, or one for each.
type Acknowledgement struct {
	First, Last protocol.Offset
	Types       []int8
}

// CheckAcknowledgements refuses what is malformed, whatever a partition's state.
func CheckAcknowledgements(acks []Acknowledgement, mayRenew bool) error {
	previous := protocol.NoOffset
	for _, a := range acks {
		var flaw string
		switch {
		case a.First > a.Last || a.First < previous:
			flaw = "is out of order"
		case len(a.Types) != 1 && (len(a.Types) == 0 || a.Last-a.First != protocol.Offset(len(a.Types)-1)):
			flaw = "needs one type, or one for each offset"
		case slices.Min(a.Types) < Gap || slices.Max(a.Types) > Renew:
			flaw = "has an unknown type"
		case !mayRenew && slices.Contains(a.Types, Renew):
			flaw = "renews a lock in a request that is not marked as a renewal"
		default:
			previous = a.Last
			continue
		}
		return protocol.Errorf(kerr.InvalidRequest, "the acknowledgement of offsets %d to %d %s", a.First, a.Last, flaw)
	}
	return nil
}

// rules are a group's settings, as they are at one moment.
type rules struct {
	lockDuration  time.Duration
	deliveryLimit int16
	maxLocks      int64
	mayRenew      bool
	readCommitted bool
}

// acknowledge applies all of the checked acknowledgements, or none. Offsets below
// the start are complete already, so any word on them is let pass.
func (w *window) acknowledge(member string, acks []Acknowledgement, r rules, now time.Time) error {
	previous := protocol.NoOffset
	for _, a := range acks {
		if a.Last < w.start {
			continue
		}
		if err := w.checkHeld(member, max(a.First, w.start), a.Last); err != nil {
			return err
		} else if a.First == previous && previous >= w.start {
			return protocol.Errorf(kerr.InvalidRecordState, "offset %d is acknowledged twice", a.First)
		} else if !r.mayRenew && slices.Contains(a.Types, Renew) {
			return protocol.Errorf(kerr.InvalidRecordState, "the group may not renew locks; see share.renew.acknowledge.enable")
		}
		previous = a.Last
	}
	for _, a := range acks {
		for first, types := a.First, a.Types; len(types) > 0; {
			n := 1
			for n < len(types) && types[n] == types[0] {
				n++
			}
			last := first + protocol.Offset(n-1)
			if n == len(types) {
				last = a.Last
			}
			w.change(first, last, func(s *standing) { s.acknowledge(types[0], r, now) })
			first, types = last+1, types[n:]
		}
	}
	return nil
}

func (w *window) checkHeld(member string, first, last protocol.Offset) error {
	if len(w.spans) == 0 {
		return protocol.Errorf(kerr.InvalidRecordState, "offset %d is not acquired, nor is any other", first)
	} else if last >= w.end() {
		return protocol.Errorf(kerr.InvalidRequest, "offset %d lies past all that was acquired", last)
	}
	for _, s := range w.spans[w.find(first) : w.find(last)+1] {
		if s.state != acquired || s.member != member {
			return protocol.Errorf(kerr.InvalidRecordState, "the member does not hold offset %d; its lock may have run out", max(first, s.first))
		}
	}
	return nil
}

func (s *standing) acknowledge(kind int8, r rules, now time.Time) {
	switch kind {
	case Accept:
		s.unlock(acknowledged, r.deliveryLimit)
	case Release:
		s.unlock(available, r.deliveryLimit)
	case Renew:
		s.deadline = now.Add(r.lockDuration)
	default:
		s.unlock(archived, r.deliveryLimit)
	}
}
