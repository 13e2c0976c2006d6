package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/prometheus/procfs"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

const (
	longLogBytes           = 10 * gib
	appendLong, appendNew  = "Append to 10 GiB", "Append to an empty log"
	seekLong, seekNew      = "Random seek in 10 GiB", "Random seek in a new log"
	seekAgain, seekReads   = "The same seeks in 10 GiB again", "Read from the disk for a seek in 10 GiB"
	restartLong            = "Restart after kill -9, to the next ack"
	longLogRecordsPerBatch = 16 // the Java client's default batch.size
)

// A longLog is one partition that every run adds to.
type longLog struct {
	topic
	batch batch.Batch
	count int
}

func longLogLoad() load {
	log := &longLog{}
	return load{name: "long-log", contenders: []*contender{ottla}, prepare: log.prepare, run: log.run, targets: []target{
		{figure: appendLong, of: ottla, overFigure: appendNew, atLeast: 0.9},
		{figure: seekLong, of: ottla, overFigure: seekNew, atMost: 1.1},
		{figure: seekAgain, of: ottla, overFigure: seekNew, atMost: 1.1},
		{figure: restartLong, of: ottla, atMost: 1000},
	}}
}

func (l *longLog) prepare(ctx context.Context, t *trial) error {
	running, err := t.who.start(ctx, t.config, 1, nil)
	if err != nil {
		return err
	}
	t.cluster, t.afterLoad = running, append(t.afterLoad, func(bool) error { return running.Close() })
	l.batch = newBatch(longLogRecordsPerBatch, bulkRecordBytes)
	if l.topic, err = t.createTopic(ctx, newName(), 1, nil); err != nil {
		return err
	}
	const writers = 16 // which share syncs
	share := longLogBytes / writers / len(l.batch)
	l.count = writers * share
	if err := together(ctx, writers, func(ctx context.Context, _ int) error { return l.fill(ctx, l.batch, share) }); err != nil {
		return err
	}
	return l.readAll(ctx, l.batch, l.count)
}

// Two logs are compared in short turns, so that the disk's moods strike both alike.
const turns, appendsInTurn, seeksInTurn = 10, 200, 500

func (l *longLog) run(ctx context.Context, t *trial) error {
	made, err := t.newTopic(ctx, 1, nil)
	if err != nil {
		return err
	}
	short := &longLog{topic: made, batch: l.batch}
	took, err := inTurns(func(int) error { return l.extend(ctx, appendsInTurn) }, func(int) error { return short.extend(ctx, appendsInTurn) })
	if err != nil {
		return err
	}
	for i, figure := range []string{appendLong, appendNew} {
		t.record(figure, "MiB/s", float64(short.count*len(l.batch))/mib/took[i].Seconds())
	}
	if err := l.compareSeeks(ctx, t, short); err != nil {
		return err
	}
	t.Kill(1)
	began := time.Now()
	if err := errors.Join(t.Restart(ctx, 1), l.extend(ctx, 1)); err != nil {
		return err
	}
	t.record(restartLong, "ms", milliseconds(time.Since(began)))
	return errors.Join(l.readBack(ctx, 0, l.batch, l.count-short.count-1, short.count+1), made.readAll(ctx, l.batch, short.count))
}

// inTurns returns the time that each job took in all.
func inTurns(jobs ...func(turn int) error) ([]time.Duration, error) {
	took := make([]time.Duration, len(jobs))
	for turn := range turns {
		for i, job := range jobs {
			began := time.Now()
			if err := job(turn); err != nil {
				return nil, err
			}
			took[i] += time.Since(began)
		}
	}
	return took, nil
}

func (l *longLog) extend(ctx context.Context, count int) error {
	l.count += count
	return l.fill(ctx, l.batch, count)
}

// compareSeeks repeats those in the long log, which tells the broker's share from the disk's.
func (l *longLog) compareSeeks(ctx context.Context, t *trial, short *longLog) error {
	proc, err := procfs.NewProc(t.ProcessIDs()[0])
	if err != nil {
		return err
	}
	seed := rand.Uint64()
	seek := func(log *longLog) func(int) error {
		return func(turn int) error { return log.seek(ctx, rand.New(rand.NewPCG(seed, uint64(turn)))) }
	}
	before, beforeErr := proc.IO()
	took, err := inTurns(seek(l), seek(l), seek(short))
	after, afterErr := proc.IO()
	if err := errors.Join(beforeErr, err, afterErr); err != nil {
		return err
	}
	for i, figure := range []string{seekLong, seekAgain, seekNew} {
		t.record(figure, "µs", 1e6*took[i].Seconds()/(turns*seeksInTurn))
	}
	t.record(seekReads, "KiB", float64(after.ReadBytes-before.ReadBytes)/1024/(turns*seeksInTurn))
	return nil
}

func (l *longLog) seek(ctx context.Context, random *rand.Rand) error {
	return connect(ctx, l.leaders[0], func(conn *wire.Conn) (err error) {
		for i := 0; i < seeksInTurn && err == nil; i++ {
			err = expect(ctx, conn, l.name, 0, l.batch, random.IntN(l.count), 1)
		}
		return err
	})
}
