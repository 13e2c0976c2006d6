package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

const (
	longLogBytes           = 10 * gib
	appendLong, appendNew  = "Append to 10 GiB", "Append to an empty log"
	seekLong, seekNew      = "Random seek in 10 GiB", "Random seek in a new log"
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

// run alternates the two logs in short turns, so that the disk's moods strike both alike.
func (l *longLog) run(ctx context.Context, t *trial) error {
	const turns, appends, seeks = 10, 400, 2000
	made, err := t.newTopic(ctx, 1, nil)
	logs := []*longLog{l, {topic: made, batch: l.batch}}
	var appending, seeking [2]time.Duration
	for turn := 0; turn < 2*turns && err == nil; turn++ {
		log, began := logs[turn%2], time.Now()
		err = log.fill(ctx, l.batch, appends)
		appending[turn%2] += time.Since(began)
		log.count += appends
	}
	for turn := 0; turn < 2*turns && err == nil; turn++ {
		began := time.Now()
		err = logs[turn%2].seek(ctx, seeks)
		seeking[turn%2] += time.Since(began)
	}
	if err != nil {
		return err
	}
	for i, names := range [][2]string{{appendLong, seekLong}, {appendNew, seekNew}} {
		t.record(names[0], "MiB/s", float64(turns*appends*len(l.batch))/mib/appending[i].Seconds())
		t.record(names[1], "µs", 1e6*seeking[i].Seconds()/(turns*seeks))
	}
	t.Kill(1)
	began := time.Now()
	if err := errors.Join(t.Restart(ctx, 1), l.fill(ctx, l.batch, 1)); err != nil {
		return err
	}
	t.record(restartLong, "ms", milliseconds(time.Since(began)))
	l.count++
	return errors.Join(l.readBack(ctx, 0, l.batch, l.count-turns*appends-1, turns*appends+1), made.readAll(ctx, l.batch, turns*appends))
}

func (l *longLog) seek(ctx context.Context, times int) error {
	return connect(ctx, l.leaders[0], func(conn *wire.Conn) (err error) {
		for ; times > 0 && err == nil; times-- {
			err = expect(ctx, conn, l.name, 0, l.batch, rand.IntN(l.count), 1)
		}
		return err
	})
}
