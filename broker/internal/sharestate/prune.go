package sharestate

import (
	"context"
	"time"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// An update needs all the records back to its snapshot, so the topic cannot be
// compacted. Instead a shard snapshots every entry, and deletes what lies before
// those snapshots once they are committed: by then each replica that may lead has them.
const (
	// pruneInterval is how long a record that is no longer needed may stay, as in Kafka.
	pruneInterval = 5 * time.Minute
	// A busy shard is pruned sooner, which bounds the time that a failover takes to
	// load it: after this many records, and recordsPerEntry more for each entry.
	pruneRecords    = 50_000
	recordsPerEntry = 4
)

// planPruning sets no timer for a log of snapshots alone, so an idle shard writes nothing.
func (s *shard) planPruning(step *coordinator.Step) {
	if !s.pruning.IsSet() && s.records > len(s.entries) {
		step.Schedule(&s.pruning, pruneInterval, s.prune)
	}
}

func (s *shard) hastenPruning(step *coordinator.Step) {
	if s.records > pruneRecords+recordsPerEntry*len(s.entries) {
		step.Schedule(&s.pruning, 0, s.prune)
	}
}

func (s *shard) prune(step *coordinator.Step) {
	s.records = len(s.entries)
	for key, e := range s.entries {
		if fits(step, key, e.batches) != nil { // max.message.bytes was lowered
			return
		}
	}
	before := s.logEnd()
	for key, e := range s.entries {
		s.snapshot(step, key, e)
	}
	step.WriteEach(s.unwritten...)
	s.unwritten = nil
	step.Go(func(ctx context.Context) func(*coordinator.Step) {
		s.deleteBefore(ctx, before)
		return func(*coordinator.Step) {}
	})
}
