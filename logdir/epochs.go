package logdir

import (
	"cmp"
	"sort"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/ottla/ottla/protocol"
)

// epochs lists where each leader's writes begin (KIP-101). Both fields rise.
type epochs []epochStart

type epochStart struct {
	epoch protocol.LeaderEpoch
	start protocol.Offset
}

// assign notes that epoch writes from start on. An epoch that wrote nothing
// gives way, even to a lower one: a leader may come to follow an older history.
func (es *epochs) assign(epoch protocol.LeaderEpoch, start protocol.Offset) {
	if es.latest() == epoch {
		return
	}
	for n := len(*es); n > 0 && (*es)[n-1].start >= start; n-- {
		*es = (*es)[:n-1]
	}
	if epoch > es.latest() {
		*es = append(*es, epochStart{epoch, start})
	}
}

func (es epochs) latest() protocol.LeaderEpoch {
	if len(es) == 0 {
		return protocol.NoLeaderEpoch
	}
	return es[len(es)-1].epoch
}

// dropBefore forgets what lies below a new log start.
func (es *epochs) dropBefore(start protocol.Offset) {
	if n := sort.Search(len(*es), func(i int) bool { return (*es)[i].start > start }); n > 0 {
		*es = (*es)[n-1:]
		(*es)[0].start = start
	}
}

func (es epochs) appendTo(dst []byte) []byte {
	dst = kbin.AppendArrayLen(dst, len(es))
	for _, e := range es {
		dst = kbin.AppendInt64(kbin.AppendInt32(dst, int32(e.epoch)), int64(e.start))
	}
	return dst
}

func readEpochs(r *kbin.Reader) (es epochs) {
	for range r.ArrayLen() {
		es = append(es, epochStart{protocol.LeaderEpoch(r.Int32()), protocol.Offset(r.Int64())})
	}
	return es
}

// BeginEpoch notes that a new leader epoch starts at the log's end, and returns that.
func (l *Log) BeginEpoch(epoch protocol.LeaderEpoch) protocol.Offset {
	l.refuseLaterEpochs(epoch)
	l.disinherit()
	l.writing.lock()
	defer l.writing.unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fence = epoch
	l.epochs.assign(epoch, l.end)
	return l.end
}

// LastEpoch returns the epoch of the log's last batch, if it has one.
func (l *Log) LastEpoch() protocol.LeaderEpoch {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lastEpoch()
}

func (c *contents) lastEpoch() protocol.LeaderEpoch { return c.epochs.at(c.end - 1) }

// at returns the epoch in which offset was written, if that is known.
func (es epochs) at(offset protocol.Offset) protocol.LeaderEpoch {
	return es[:sort.Search(len(es), func(i int) bool { return es[i].start > offset })].latest()
}

// refuseLaterEpochs treats a batch of an epoch that has not begun as damage. As
// leader, such a log would have every follower truncate what it holds.
func (l *Log) refuseLaterEpochs(current protocol.LeaderEpoch) {
	last := l.LastEpoch()
	if last <= current {
		return
	}
	_, from := l.EpochEnd(current)
	if l.dir.options.Repair {
		l.dir.options.Logger.Warn("repairing a log by giving up its records of a leader epoch that has not begun", "folder", l.folder, "offset", int64(from))
		_ = l.Truncate(from, current) // a failure takes the log offline
	} else if v, err := l.viewAt(from); err == nil {
		_ = l.readFailure(&v, from, l.withCursor(&v.segment, func(c *cursor) error {
			at, _, err := c.seekOffset(from)
			return cmp.Or[error](err, v.damage(at, "it reaches leader epoch %d, and the metadata only %d", last, current))
		}))
	}
}

// EpochEnd returns the highest epoch that is not above the given one, and the
// offset where it ends. It knows neither for an epoch above the log's latest.
func (l *Log) EpochEnd(epoch protocol.LeaderEpoch) (protocol.LeaderEpoch, protocol.Offset) {
	l.mu.Lock()
	defer l.mu.Unlock()
	es := l.epochs
	higher := sort.Search(len(es), func(i int) bool { return es[i].epoch > epoch })
	switch {
	case epoch == protocol.NoLeaderEpoch || epoch > es.latest() || len(es) == 0:
		return protocol.NoLeaderEpoch, protocol.NoOffset
	case higher == len(es):
		return epoch, l.end
	case higher == 0:
		return epoch, es[0].start
	default:
		return es[higher-1].epoch, es[higher].start
	}
}

// StartEpoch returns the epoch at the log's start.
func (l *Log) StartEpoch() protocol.LeaderEpoch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.epochs) == 0 || l.epochs[0].start > l.start {
		return protocol.NoLeaderEpoch
	}
	return l.epochs[0].epoch
}
