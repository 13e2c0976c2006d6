package logdir

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/ottla/ottla/protocol"
)

// A checkpoint lists an offset up to which each log is known to be durable. It
// is what tells damage from a torn tail, and a lost folder from a log that was
// never written. It may lag, but it must never be ahead of a log.
type checkpoint map[protocol.PartitionID]checkpointEntry

type checkpointEntry struct {
	durable, highWatermark protocol.Offset
}

// HighWatermark returns the last one that was set, or at first the checkpoint's.
func (l *Log) HighWatermark() protocol.Offset {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.highWatermark
}

// SetHighWatermark has the next checkpoint remember it, so that a replica that
// starts without its peers can serve what it knew to be committed. The
// log may then forget the transactions that are decided below it.
func (l *Log) SetHighWatermark(offset protocol.Offset) {
	l.mu.Lock()
	l.highWatermark = offset
	l.mu.Unlock()
	l.dir.scheduleCheckpoint()
}

func (d *Dir) readCheckpoint() (checkpoint, error) {
	data, err := readFile(d.fs, checkpointName, math.MaxInt32)
	if errors.Is(err, fs.ErrNotExist) {
		return checkpoint{}, nil
	}
	if err == nil {
		data, _, err = cutBlock(data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w: remove it to start without knowing how long each log should be",
			d.fs.Path(checkpointName), err)
	}
	known := checkpoint{}
	r := kbin.Reader{Src: data}
	for range r.ArrayLen() {
		id := protocol.PartitionID{Topic: r.Uuid(), Index: r.Int32()}
		known[id] = checkpointEntry{protocol.Offset(r.Int64()), protocol.Offset(r.Int64())}
	}
	return known, nil
}

// writeCheckpoint records the logs as they are now, unless nothing has changed.
func (d *Dir) writeCheckpoint() error {
	d.checkpointing.lock()
	defer d.checkpointing.unlock()
	d.mu.Lock()
	// A log that is not open keeps its entry, so that its damage is found again.
	next, err := maps.Clone(d.unopened), d.err
	for id, l := range d.logs {
		l.mu.Lock()
		if l.synced > 0 {
			next[id] = checkpointEntry{l.synced, min(l.highWatermark, l.synced)}
		}
		l.mu.Unlock()
	}
	d.mu.Unlock()
	if err != nil || maps.Equal(next, d.checkpointed) {
		return err
	}
	data := kbin.AppendArrayLen(nil, len(next))
	for id, entry := range next {
		data = kbin.AppendInt32(kbin.AppendUuid(data, id.Topic), id.Index)
		data = kbin.AppendInt64(kbin.AppendInt64(data, int64(entry.durable)), int64(entry.highWatermark))
	}
	d.checkpointed = checkpoint{{}: {}} // equals nothing: a failure leaves either version
	if err := d.replaceFile(checkpointName, appendBlock(nil, data)); err != nil {
		return err
	}
	d.checkpointed = next
	return nil
}
