package replica

import (
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A following is a partition's copying of one leader in one epoch. Only that
// leader's fetcher uses it, and the log refuses it once the epoch has ended.
type following struct {
	*Partition
	epoch   protocol.LeaderEpoch
	retryAt time.Time
	backoff time.Duration
	// deletionsAtStart is the leader's DeletionsBelow when this log was last empty.
	deletionsAtStart protocol.Offset
}

// A position is what a follower tells its leader of one partition.
type position struct {
	epoch, lastEpoch          protocol.LeaderEpoch
	start, end, highWatermark protocol.Offset
}

// position syncs first: the leader takes all below the fetch offset to be durable.
func (f *following) position() (position, error) {
	offsets, err := f.log.Offsets()
	if err == nil && offsets.Durable < offsets.End {
		err = f.log.Sync()
	}
	at := position{f.epoch, f.log.LastEpoch(), offsets.Start, offsets.End, math.MaxInt64}
	if f.set.config.Cluster.ReadFromFollowers { // then each rise of it is worth a response (KIP-1166)
		f.mu.Lock()
		at.highWatermark = max(f.watermark.offset, offsets.Start)
		f.mu.Unlock()
	}
	return at, err
}

// apply acts on the leader's answer to a fetch from at.
func (f *following) apply(at position, answer *kmsg.FetchResponseTopicPartition) error {
	leaderStart := protocol.Offset(answer.LogStartOffset)
	switch err := kerr.ErrorForCode(answer.ErrorCode); {
	case answer.ErrorCode == kerr.OffsetOutOfRange.Code && leaderStart >= 0:
		return f.cut(f.log.Reset, leaderStart)
	case err != nil:
		return err
	case answer.DivergingEpoch.EndOffset >= 0:
		// The logs agree at most up to where either ends the epoch that the leader
		// names. The next fetch asks again from there (KIP-101, KIP-279).
		end := protocol.Offset(answer.DivergingEpoch.EndOffset)
		if _, own := f.log.EpochEnd(protocol.LeaderEpoch(answer.DivergingEpoch.Epoch)); own != protocol.NoOffset {
			end = min(end, own)
		}
		return f.cut(f.log.Truncate, end)
	}
	compaction := compactionStateOf(answer)
	if f.missesDeletions(at, compaction.Compacted) {
		f.set.logger.Warn("copying a replica anew, since its leader has compacted away deletions that it never saw", "topic_id", f.id.Topic, "partition", f.id.Index)
		return f.cut(f.log.Reset, leaderStart)
	}
	if err := f.copy(at, answer.RecordBatches, compaction.Compacted); err != nil {
		return err
	}
	offsets, err := f.log.Offsets()
	f.mu.Lock()
	current := f.checkEpoch(f.epoch) == nil
	if current {
		f.raiseWatermark(min(protocol.Offset(answer.HighWatermark), offsets.End))
		f.replicated = compaction.Replicated
	}
	f.mu.Unlock()
	if err == nil && current && leaderStart > offsets.Start {
		err = f.log.DeleteBefore(min(leaderStart, offsets.End))
	}
	return err
}

func (f *following) copy(at position, records []byte, leader logdir.Compacted) error {
	if len(records) < batch.HeaderSize {
		return nil
	}
	// An empty log was reset to the leader's start, which may lie inside a batch.
	if base := batch.Batch(records).BaseOffset(); at.start == at.end && 0 <= base && base < at.end {
		if err := f.cut(f.log.Reset, base); err != nil {
			return err
		}
	}
	if err := f.log.Inherit(leader, f.epoch); err != nil {
		return err
	}
	f.mu.Lock()
	rolling := f.settings.rolling
	f.mu.Unlock()
	return f.log.Replicate(records, f.epoch, rolling, time.Now().UnixMilli())
}

// cut shortens the log, and after an unclean election the high watermark with it.
func (f *following) cut(change func(protocol.Offset, protocol.LeaderEpoch) error, offset protocol.Offset) error {
	err := change(offset, f.epoch)
	f.mu.Lock()
	defer f.mu.Unlock()
	offsets, _ := f.log.Offsets()
	f.watermark.offset, f.replicated = min(f.watermark.offset, offsets.End), min(f.replicated, offsets.End)
	return err
}
