package chaos

import (
	"fmt"
	"sync"
	"time"
)

// A value is one record's content. Each producer counts up from 0.
type value struct{ producer, number int }

type place struct {
	partition int32
	offset    int64
}

// A sighting is a client's word that a value is at a place.
type sighting struct {
	place
	value
	at time.Duration
}

// A watermark is an answer to ListOffsets.
type watermark struct {
	place
	leaderEpoch int32
	at          time.Duration
}

type groupEventKind string

const (
	commitAcknowledged groupEventKind = "commit acknowledged"
	// A refused commit may have been stored, though before any later one.
	commitRefused groupEventKind = "commit refused"
	// An unanswered commit may still be on its way, and land after later ones.
	commitUnanswered groupEventKind = "commit unanswered"
	// offsetRead is a read from a coordinator that is known not to have been deposed.
	offsetRead groupEventKind = "offset read"
)

// A groupEvent is a step of a group's only committer, whose offsets rise.
type groupEvent struct {
	group  string
	kind   groupEventKind
	offset int64
	at     time.Duration
}

// A storedBatch tells one batch on a disk from any other.
type storedBatch struct {
	offset      int64
	leaderEpoch int32
	checksum    uint32
}

// A replicaLog is what one broker's disk holds of a partition at the end.
type replicaLog struct {
	partition string
	broker    int32
	batches   []storedBatch
}

// A txnID names a copier's transaction. Serials count from 1.
type txnID struct{ copier, serial int }

type txnOutcome string

const (
	neverCommitted  txnOutcome = "no commit sent"
	maybeCommitted  txnOutcome = "commit not acknowledged"
	surelyCommitted txnOutcome = "commit acknowledged"
)

// A transaction is what its copier knows of it.
type transaction struct {
	txnID
	records    int // for each partition of copiesTopic
	outcome    txnOutcome
	commitSent time.Duration
}

// A copySighting is a record of copiesTopic, seen with read_committed.
type copySighting struct {
	sighting
	in txnID
}

// An update is a record that was sent to tableTopic.
type update struct {
	partition  int32
	key, value string // a tombstone has no value
	in         txnID  // zero outside a transaction
}

// A keyedRecord is a committed record of a compacted partition.
type keyedRecord struct {
	offset      int64
	leaderEpoch int32
	key, value  string
}

func (r keyedRecord) String() string {
	return fmt.Sprintf("%q=%q at offset %d in epoch %d", r.key, r.value, r.offset, r.leaderEpoch)
}

// A compactedLog is what a broker's disk or a consumer has of a compacted partition at the end.
type compactedLog struct {
	partition, holder string
	records           []keyedRecord
	end               int64
}

// A history is all that a run has seen. Each list is in the order of time.
type history struct {
	began time.Time

	mu           sync.Mutex
	acknowledged []sighting
	consumed     []sighting
	watermarks   []watermark
	groups       []groupEvent
	// final has each partition that could be read to its end after the faults.
	final    map[int32][]sighting
	replicas []replicaLog

	transactions   []transaction
	consumedCopies []copySighting
	finalCopies    map[int32][]copySighting // like final
	copied         []place                  // each copier's last stable offset
	hanging        []string                 // where a transaction is open at the end
	updates        []update
	compacted      []compactedLog

	groupHistory

	// problems are what went wrong in plain sight, such as a lack of progress.
	problems []string
	schedule []string
	logs     []byte
}

func newHistory() *history {
	return &history{began: time.Now(), final: map[int32][]sighting{}, finalCopies: map[int32][]copySighting{}}
}

func (h *history) now() time.Duration { return time.Since(h.began) }

func add[T any](h *history, list *[]T, items ...T) {
	h.mu.Lock()
	defer h.mu.Unlock()
	*list = append(*list, items...)
}

func (h *history) complain(format string, args ...any) {
	add(h, &h.problems, fmt.Sprintf(format, args...))
}

// note adds to the schedule, and marks that moment in the logs.
func (h *history) note(format string, args ...any) {
	line := fmt.Sprintf("%v: %s", h.now(), fmt.Sprintf(format, args...))
	add(h, &h.schedule, line)
	add(h, &h.logs, []byte("=== "+line+"\n")...)
}

// Write takes the brokers' logs.
func (h *history) Write(p []byte) (int, error) {
	add(h, &h.logs, p...)
	return len(p), nil
}

func (h *history) acknowledgements() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.acknowledged)
}
