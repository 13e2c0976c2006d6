package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

const (
	keysInBatch          = 1000
	smallLog, tenfoldLog = "One log", "Ten times the log"
	cleanTime, cleanPeak = ", time", ", peak resident memory"
)

func compactionLoad() load {
	return load{
		name: "compaction", contenders: []*contender{ottla},
		targets: []target{
			{figure: tenfoldLog + cleanTime, of: ottla, overFigure: smallLog + cleanTime, atMost: 12},
			{figure: tenfoldLog + cleanPeak, of: ottla, atMost: 64},
		},
		run: func(ctx context.Context, t *trial) error {
			batches := max(1, t.config.Records/10/keysInBatch)
			if err := errors.Join(t.compact(ctx, smallLog, batches*keysInBatch), t.undo(ctx)); err != nil {
				return err
			}
			return t.compact(ctx, tenfoldLog, 10*batches*keysInBatch)
		},
	}
}

// compact writes each key twice, and times the cleaning from when the topic asks for it.
func (t *trial) compact(ctx context.Context, job string, keys int) error {
	if err := t.startAlone(ctx, map[string]string{"log.cleaner.backoff.ms": "5"}); err != nil {
		return err
	}
	to, err := t.createTopic(ctx, newName(), 1, map[string]*string{"segment.bytes": new("16777216"), "segment.ms": new("60000")})
	if err == nil {
		err = to.writeKeysTwice(ctx, keys)
	}
	if err == nil { // forgets the peak so far
		err = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", t.ProcessIDs()[0]), []byte("5"), 0)
	}
	if err != nil {
		return err
	}
	took, err := t.measure(func() error { return t.awaitCleaning(ctx, to, int64(2*keys)) })
	_, peak, memoryErr := memory(t.cluster)
	if err = errors.Join(err, memoryErr); err != nil {
		return err
	}
	t.record(job+cleanTime, "ms", 1000*took.elapsed)
	t.record(job+cleanPeak, "MiB", peak)
	next := keys
	err = to.walk(ctx, 0, int64(2*keys), func(offset int64, r batch.Record) error {
		if offset != int64(next) || !bytes.Equal(r.Value, numbered(next)) {
			return fmt.Errorf("offset %d came where %d was due", offset, next)
		}
		next++
		return nil
	})
	if err == nil && next != 2*keys {
		err = fmt.Errorf("offset %d is missing", next)
	}
	return err
}

// writeKeysTwice ends with a batch that repeats a key, and then a later one that rolls the segment.
func (to topic) writeKeysTwice(ctx context.Context, keys int) error {
	then, records := time.Now().Add(-time.Hour).UnixMilli(), make([]batch.Record, keysInBatch)
	last := batch.Record{Timestamp: then, Key: []byte("last"), Value: numbered(0)}
	ending := []batch.Batch{batch.Build(last, last), batch.Build(batch.Record{Timestamp: time.Now().UnixMilli(), Key: []byte("roll")})}
	return connect(ctx, to.leaders[0], func(conn *wire.Conn) error {
		var written int
		return pipeline(ctx, conn, func() []byte {
			var b batch.Batch
			switch {
			case written < 2*keys:
				for i := range records {
					records[i] = batch.Record{Timestamp: then, Key: fmt.Appendf(nil, "key-%012d", written%keys), Value: numbered(written)}
					written++
				}
				b = batch.Build(records...)
			case len(ending) > 0:
				b, ending = ending[0], ending[1:]
			default:
				return nil
			}
			return conn.Frame(nil, wire.Produce(to.name, 0, acksAll, b))
		})
	})
}

// awaitCleaning returns once the batch at that offset, the last to be cleaned, has lost its repeat.
func (t *trial) awaitCleaning(ctx context.Context, to topic, offset int64) error {
	err := t.administer(func(admin *kadm.Client) error {
		altered, err := admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}}, to.name)
		if err != nil {
			return err
		}
		return altered[0].Err
	})
	if err != nil {
		return err
	}
	return connect(ctx, to.leaders[0], func(conn *wire.Conn) error {
		for ; ; time.Sleep(2 * time.Millisecond) {
			if data, err := fetch(ctx, conn, to.name, 0, offset, 1); err != nil || batch.Batch(data).Count() == 1 {
				return err
			}
		}
	})
}
