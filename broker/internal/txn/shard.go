package txn

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol/batch"
)

// A request for an id whose transaction is ending waits, since that mostly takes
// far less than the backoff that CONCURRENT_TRANSACTIONS would cost the client.
const (
	endPatience = time.Second
	maxWaiting  = 64 // for each id
)

// errNoSpareID makes [shard.serve] get a producer id and try again.
var errNoSpareID = errors.New("no producer id is at hand")

// effects are what a shard asks of the world. It calls them only in tasks.
type effects struct {
	// mark returns once the transaction's markers are committed, or ctx has ended.
	mark           func(ctx context.Context, t Transaction)
	nextProducerID func(ctx context.Context) (int64, error)
}

// A shard holds the transactional ids of one partition of __transaction_state.
type shard struct {
	config  *Config
	effects effects
	entries map[string]*entry
	// maxIDs bounds the entries that clients make, if it is set.
	maxIDs  int
	spareID int64 // a producer id that nobody has had, or noProducerID

	unwritten []batch.Record // empty between steps
	flush     coordinator.Timer
}

type entry struct {
	Transaction
	// timer is the timeout of an ongoing transaction, the patience of those who
	// wait for one that is ending, and otherwise the expiry of the id.
	timer   coordinator.Timer
	waiting []request // in order of arrival; only while the transaction is ending
}

// A request is an operation on one transactional id. Unless run succeeds it
// changes nothing, but for the fence in [shard.initProducer].
type request struct {
	transactionalID string
	run             func(*coordinator.Step) error
	reply           coordinator.Reply[error]
}

func newShard(config *Config, effects effects) *shard {
	return &shard{config: config, effects: effects, entries: map[string]*entry{}, spareID: noProducerID}
}

// Loaded takes up the transactions that the last coordinator left unfinished.
func (s *shard) Loaded(step *coordinator.Step) {
	for _, id := range slices.Sorted(maps.Keys(s.entries)) {
		s.follow(step, s.entries[id])
	}
}

// serve runs a request as soon as no transaction of its id is ending.
func (s *shard) serve(step *coordinator.Step, r request) {
	if e := s.entries[r.transactionalID]; e != nil && e.isEnding() {
		e.wait(step, r)
		return
	}
	if err := r.run(step); !errors.Is(err, errNoSpareID) {
		r.reply(step, err)
		return
	}
	step.Go(func(ctx context.Context) func(*coordinator.Step) {
		id, err := s.effects.nextProducerID(ctx)
		return func(step *coordinator.Step) {
			if err != nil {
				r.reply(step, err)
				return
			}
			s.spareID = id
			s.serve(step, r)
		}
	})
}

func (s *shard) takeProducerID() (int64, error) {
	id := s.spareID
	if id == noProducerID {
		return id, errNoSpareID
	}
	s.spareID = noProducerID
	return id, nil
}

func (e *entry) wait(step *coordinator.Step, r request) {
	if len(e.waiting) == maxWaiting {
		r.reply(step, kerr.ConcurrentTransactions)
		return
	}
	e.waiting = append(e.waiting, r)
	if !e.timer.IsSet() {
		step.Schedule(&e.timer, endPatience, func(step *coordinator.Step) {
			for _, r := range e.waiting {
				r.reply(step, kerr.ConcurrentTransactions)
			}
			e.waiting = nil
		})
	}
}

// store is the one way in which a transaction changes.
func (s *shard) store(step *coordinator.Step, next Transaction) {
	e := s.entries[next.TransactionalID]
	if e == nil {
		e = &entry{Transaction: next}
		s.entries[next.TransactionalID] = e
	}
	next.previousID, next.updatedMs = e.ID, step.Now.UnixMilli()
	e.Transaction = next
	s.write(step, next.record())
	s.follow(step, e)
}

// write puts a step's records into one batch. The first of two batches would
// start a sync of its own, which the second had to wait out.
func (s *shard) write(step *coordinator.Step, record batch.Record) {
	s.unwritten = append(s.unwritten, record)
	step.Schedule(&s.flush, 0, func(step *coordinator.Step) {
		step.WriteEach(s.unwritten...)
		s.unwritten = nil
	})
}

// follow starts what the entry's state calls for.
func (s *shard) follow(step *coordinator.Step, e *entry) {
	switch {
	case e.isEnding():
		step.Cancel(&e.timer)
		decided := e.Transaction
		step.Go(func(ctx context.Context) func(*coordinator.Step) {
			s.effects.mark(ctx, decided)
			return func(step *coordinator.Step) { s.complete(step, e) }
		})
	case e.State == ongoing:
		s.scheduleTimeout(step, e)
	default:
		s.scheduleExpiry(step, e)
	}
}

// find returns the entry that the producer holds, in its current epoch.
func (s *shard) find(p Producer) (*entry, error) {
	switch e := s.entries[p.TransactionalID]; {
	case e == nil || e.ID != p.ID:
		return nil, kerr.InvalidProducerIDMapping
	case e.Epoch != p.Epoch:
		return nil, kerr.ProducerFenced
	default:
		return e, nil
	}
}
