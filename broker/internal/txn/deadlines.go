package txn

import (
	"time"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// untilCheck returns the time to the first multiple of interval after both now
// and the deadline. Kafka scans all ids at such intervals; a timer for each
// has the same effect, and costs nothing for the ids that are not due.
func untilCheck(now time.Time, deadlineMs int64, interval time.Duration) time.Duration {
	nowMs, intervalMs := now.UnixMilli(), interval.Milliseconds()
	checkMs := (max(nowMs, deadlineMs)/intervalMs + 1) * intervalMs
	return time.Duration(checkMs-nowMs) * time.Millisecond
}

func (s *shard) scheduleTimeout(step *coordinator.Step, e *entry) {
	producer, startedMs := e.Producer, e.StartedMs
	// The transaction may end by itself while the fence waits for a producer id.
	stillOpen := func() bool { return e.State == ongoing && e.Producer == producer && e.StartedMs == startedMs }
	abort := request{
		transactionalID: e.TransactionalID,
		run: func(step *coordinator.Step) error {
			if !stillOpen() {
				return nil
			}
			return s.fence(step, e)
		},
		reply: func(step *coordinator.Step, _ error) {
			if stillOpen() {
				s.scheduleTimeout(step, e)
			}
		},
	}
	delay := untilCheck(step.Now, startedMs+int64(e.TimeoutMs), s.config.TimeoutCheckInterval)
	step.Schedule(&e.timer, delay, func(step *coordinator.Step) { s.serve(step, abort) })
}

func (s *shard) scheduleExpiry(step *coordinator.Step, e *entry) {
	delay := untilCheck(step.Now, e.updatedMs+s.config.IDExpiration.Milliseconds(), s.config.ExpirationCheckInterval)
	step.Schedule(&e.timer, delay, func(step *coordinator.Step) {
		s.write(step, tombstone(e.TransactionalID))
		delete(s.entries, e.TransactionalID)
	})
}
