package share

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

// A Demand is what a fetch asks of all its partitions together.
type Demand struct {
	Appetite
	MinBytes, MaxBytes int64
	MaxWait            time.Duration
}

// A Part is one partition of a fetch. The caller sets Topic or Err before Fetch,
// and releases Records after it.
type Part struct {
	ID    protocol.PartitionID
	Topic *metadata.Topic
	// TopicName is what the id last stood for. The session remembers it.
	TopicName string
	Err       error

	Records    logdir.Range
	Acquired   []Acquired
	IsReported bool

	subscription *subscription
	isChecked    bool
	// partition is nil before it is opened, and again once it turns out to be dropped.
	partition *partition
	// isGivenUp is for a partition that could not be loaded.
	isGivenUp bool
	leader    replica.Leader
	offer     offer
}

func (p *Part) isLive() bool { return p.Err == nil && !p.isGivenUp }

// A verdict is what follows a pass over the parts. The highest counts.
type verdict int

const (
	wait verdict = iota
	again
	answer
)

// Fetch acquires records, and waits for some if there are none.
func (r *Request) Fetch(ctx context.Context, d Demand) {
	ctx, cancel := context.WithTimeout(ctx, d.MaxWait)
	defer cancel()
	for !r.isSessionClosed() && r.open(ctx) {
		isLast := ctx.Err() != nil
		next := r.gather(d, isLast)
		if !r.confirm() {
			next = again
		}
		if next == answer || isLast {
			return
		} else if next == wait {
			r.await(ctx)
		}
	}
}

func (r *Request) isSessionClosed() bool {
	select {
	case <-r.session.closed:
		return true
	default:
		return false
	}
}

// open finds the parts' partitions, and waits for those that it has to load or check.
// It reports false if there is nothing to fetch, or a leader has just moved.
func (r *Request) open(ctx context.Context) (goOn bool) {
	var rounds []*round
	now, hasMoved := time.Now(), false
	for i := range r.Parts {
		p := &r.Parts[i]
		if p.isLive() && p.partition == nil {
			wasLed := p.leader.IsLeader
			if p.leader, p.Err = r.set.config.Lead(p.Topic, p.ID.Index, protocol.NoLeaderEpoch); p.Err != nil {
				hasMoved = hasMoved || wasLed
				continue
			}
			var isNew bool
			if p.partition, isNew = r.session.group.open(r.set, p.Topic, p.ID.Index, p.leader.Epoch); isNew || !p.isChecked {
				rounds, p.isChecked = append(rounds, p.partition.check(false)), true
			} else {
				p.partition.checkIfDue(now)
			}
		}
		// A failed load does not end the wait, or its client would ask again without a pause.
		goOn = goOn || p.Err == nil || p.isGivenUp
	}
	for _, round := range rounds {
		_ = round.await(ctx) // gather finds a dropped partition
	}
	return goOn && !hasMoved
}

// gather acquires from the parts in order, until the demand is met.
func (r *Request) gather(d Demand, isLast bool) (next verdict) {
	var bytes int64
	for i := range r.Parts {
		if p := &r.Parts[i]; p.isLive() {
			next = max(next, r.look(p, d))
			if p.offer.isOpen && d.MinBytes > 1 && bytes < d.MinBytes {
				bytes += r.measure(p, d.MinBytes)
			}
		}
	}
	if d.MinBytes > 1 && bytes < d.MinBytes && !isLast {
		return next
	}
	isFirst := true
	for i := range r.Parts {
		p := &r.Parts[i]
		if !p.isLive() || !p.offer.isOpen || p.offer.first >= p.leader.Limit(r.isolation()) || d.MaxRecords <= 0 {
			continue
		}
		next = max(next, r.take(p, d, isFirst))
		for _, a := range p.Acquired {
			d.MaxRecords -= int64(a.Last-a.First) + 1
		}
		d.MaxBytes, isFirst = d.MaxBytes-p.Records.Size, isFirst && len(p.Acquired) == 0
	}
	return next
}

func (r *Request) isolation() replica.Isolation {
	if r.rules.readCommitted {
		return replica.ToLastStable
	}
	return replica.ToHighWatermark
}

// look brings a part's view of the log and its offer up to date.
func (r *Request) look(p *Part, d Demand) verdict {
	leader, err := r.set.config.Lead(p.Topic, p.ID.Index, p.partition.leaderEpoch)
	if err != nil {
		p.partition.drop(errResigned)
		r.session.group.forget(p.partition)
		p.partition, p.offer = nil, offer{}
		return again
	}
	if p.leader, p.offer = leader, p.partition.offer(leader.Start, d.Appetite, r.rules); p.offer.isOpen {
		if d.MinBytes <= 0 {
			return answer
		}
		return wait
	}
	loaded, err := p.partition.status()
	if err == nil {
		return wait
	} else if p.partition = nil; loaded {
		return again
	}
	// The Java client throws this error at its application, where the next fetch would do.
	if p.isGivenUp = true; !errors.Is(err, kerr.CoordinatorNotAvailable) {
		p.Err = err
	}
	return wait
}

// measure returns how many bytes follow a part's first offset. Another segment, or
// an error, counts as enough.
func (r *Request) measure(p *Part, enough int64) int64 {
	limit := p.leader.Limit(r.isolation())
	if p.offer.first >= limit {
		return 0
	}
	found, err := p.leader.Read(p.offer.first, limit, 0, false)
	if found.Release(); err != nil || found.Sealed {
		return enough
	}
	return found.Available
}

func (r *Request) take(p *Part, d Demand, atLeastOne bool) verdict {
	p.partition.reading <- struct{}{}
	defer func() { <-p.partition.reading }()
	scratch := r.set.headers.Get().(*[]logdir.Header)
	defer r.set.headers.Put(scratch)
	for {
		if p.offer = p.partition.offer(p.leader.Start, d.Appetite, r.rules); !p.offer.isOpen {
			return again
		} else if p.offer.first >= p.leader.Limit(r.isolation()) {
			return wait
		}
		span := logdir.Span{From: p.offer.first, MaxBytes: d.MaxBytes, AtLeastOne: atLeastOne}
		records, batches, err := p.leader.ReadHeaders(span, p.offer.last, r.isolation(), *scratch)
		switch {
		case errors.Is(err, kerr.OffsetOutOfRange): // the log's start has just moved
			return again
		case err != nil:
			p.Err = err
			return answer
		case len(batches) == 0:
			return wait
		}
		*scratch = batches
		if p.Acquired = p.partition.acquire(r.session.member.ID, p.offer, d.Appetite, r.rules, batches); len(p.Acquired) > 0 {
			first, last := p.Acquired[0].First, p.Acquired[len(p.Acquired)-1].Last
			p.Records = records.Of(batches[batchAt(batches, first) : batchAt(batches, last)+1])
			return answer
		}
		if records.Release(); batches[0].First <= p.offer.first { // not a gap, so aborted, of which there may be no end
			return again
		}
	}
}

// confirm withholds the records of partitions that are not current, and reports
// false if that leaves none. The write of an acknowledgement is proof enough.
func (r *Request) confirm() bool {
	var taken []*Part
	var rounds []*round
	for i := range r.Parts {
		if p := &r.Parts[i]; len(p.Acquired) > 0 {
			proof := r.writes[p.partition]
			if proof == nil {
				proof = p.partition.check(len(p.Topic.Partitions[p.ID.Index].Replicas) > 1)
			}
			taken, rounds = append(taken, p), append(rounds, proof)
		}
	}
	withheld := 0
	for i, p := range taken {
		if rounds[i].await(r.connection) != nil {
			p.Records.Release()
			p.Records, p.Acquired = logdir.Range{}, nil
			withheld++
		}
	}
	return withheld == 0 || withheld < len(taken)
}

// await returns when the log or a share partition may have more to give.
func (r *Request) await(ctx context.Context) {
	waker := replica.NewWaker()
	for i := range r.Parts {
		if p := &r.Parts[i]; p.isLive() {
			if p.partition.watch(waker, p.offer.openings); p.offer.isOpen {
				p.leader.Watch(waker, replica.Interest{Commits: true})
			}
		}
	}
	select {
	case <-waker:
	case <-ctx.Done():
	case <-r.session.closed:
	}
	for i := range r.Parts {
		if p := &r.Parts[i]; p.isLive() {
			if p.partition.unwatch(waker); p.offer.isOpen {
				p.leader.Unwatch(waker)
			}
		}
	}
}
