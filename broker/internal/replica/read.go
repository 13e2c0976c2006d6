package replica

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// Read finds the batches from the one that holds offset up to limit, which is the
// high watermark for all but followers. The caller releases the range.
func (v *View) Read(offset, limit protocol.Offset, maxBytes int64, atLeastOne bool) (logdir.Range, error) {
	return v.partition.log.Read(logdir.Span{From: offset, Limit: limit, MaxBytes: maxBytes, AtLeastOne: atLeastOne})
}

// ReadCommitted is Read up to the last stable offset. It also names the aborted
// transactions, whose records the consumer skips.
func (v *View) ReadCommitted(offset protocol.Offset, maxBytes int64, atLeastOne bool) (logdir.Range, []logdir.Aborted, error) {
	return v.partition.log.ReadCommitted(logdir.Span{From: offset, Limit: v.LastStable, MaxBytes: maxBytes, AtLeastOne: atLeastOne})
}

// ReadHeaders finds the batches that hold the span's offsets up to last, each with its
// header. Up to the last stable offset, those of aborted transactions are marked.
func (v *View) ReadHeaders(span logdir.Span, last protocol.Offset, isolation Isolation, scratch []logdir.Header) (logdir.Range, []logdir.Header, error) {
	span.Limit = v.Limit(isolation)
	return v.partition.log.ReadHeaders(span, last, isolation == ToLastStable, scratch)
}

// Replay visits every batch of the log, committed or not.
func (l *Leader) Replay(ctx context.Context, visit func(batch.Batch) error) error {
	offsets, err := l.partition.log.Offsets()
	if err != nil {
		return err
	}
	return l.partition.log.Scan(offsets.Start, func(b batch.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(b)
	})
}

// EpochEnd returns the highest epoch that is not above the given one, and where it ends.
func (v *View) EpochEnd(epoch protocol.LeaderEpoch) (protocol.LeaderEpoch, protocol.Offset) {
	return v.partition.log.EpochEnd(epoch)
}

// The timestamps by which ListOffsets asks for something other than a time.
const (
	Latest                = -1
	Earliest              = -2
	MaxTimestamp          = -3
	EarliestLocal         = -4
	LatestTiered          = -5
	EarliestPendingUpload = -6
)

// An Isolation says how much of a log a reader may see.
type Isolation int

// Followers see all that is written, and consumers what their isolation.level allows.
const (
	ToEnd Isolation = iota
	ToHighWatermark
	ToLastStable
)

// Limit returns the first offset that a reader may not see.
func (v *View) Limit(isolation Isolation) protocol.Offset {
	return [...]protocol.Offset{ToEnd: v.End, ToHighWatermark: v.HighWatermark, ToLastStable: v.LastStable}[isolation]
}

// ListOffset returns the record that a timestamp stands for, or nil.
func (l *Leader) ListOffset(timestamp int64, isolation Isolation) (found *logdir.Found, err error) {
	log, codecs := l.partition.log, &l.partition.set.codecs
	limit := l.Limit(isolation)
	switch timestamp {
	case Earliest, EarliestLocal:
		return &logdir.Found{Offset: l.Start, Timestamp: protocol.NoTimestamp, LeaderEpoch: log.StartEpoch()}, nil
	case Latest:
		return &logdir.Found{Offset: limit, Timestamp: protocol.NoTimestamp, LeaderEpoch: l.Epoch}, l.checkCaughtUp(isolation)
	case LatestTiered, EarliestPendingUpload: // there is no tiered storage
		return nil, nil
	case MaxTimestamp:
		found, err = log.FindMaxTime(codecs, l.settings.MaxRecordBytes)
	default:
		found, err = log.FindTime(timestamp, codecs, l.settings.MaxRecordBytes)
	}
	if err == nil && (found == nil || found.Offset >= limit) {
		return nil, l.checkCaughtUp(isolation)
	}
	return found, err
}

// checkCaughtUp keeps a new leader from reporting less than its predecessor did (KIP-207).
func (l *Leader) checkCaughtUp(isolation Isolation) error {
	if isolation != ToEnd && l.HighWatermark < l.epochStart {
		return kerr.OffsetNotAvailable
	}
	return nil
}
