package bench

import (
	"context"
	"errors"
	"time"

	"github.com/ottla/ottla/testing/wire"
)

const (
	manyPartitions         = 10_000
	manyTopics             = 10 // one request may not make them all
	creation, idleWithMany = "Creating 10,000 partitions", "Resident memory with a record in each, idle"
	activeAmong, activeOne = "Requests to one more partition", "Requests to a broker's only partition"
)

func partitionsLoad() load {
	return load{name: "partitions", contenders: []*contender{ottla}, run: partitions, targets: []target{
		{figure: creation, of: ottla, atMost: 2000}, {figure: idleWithMany, of: ottla, atMost: 100},
		{figure: activeAmong, of: ottla, overFigure: activeOne, atLeast: 0.9},
	}}
}

func partitions(ctx context.Context, t *trial) (err error) {
	if err := t.startAlone(ctx, nil); err != nil {
		return err
	}
	active := func(figure string) error {
		count, took, err := t.smallRequests(ctx, 1)
		t.record(figure, "1/s", count/took.elapsed)
		return err
	}
	if err := active(activeOne); err != nil {
		return err
	}
	began := time.Now()
	topics := make([]topic, manyTopics)
	for i := range topics {
		if topics[i], err = t.createTopic(ctx, newName(), manyPartitions/manyTopics, nil); err != nil {
			return err
		}
	}
	t.record(creation, "ms", milliseconds(time.Since(began)))
	b := newBatch(1, smallRecordBytes)
	for _, to := range topics {
		if err := to.fill(ctx, b, 1); err != nil {
			return err
		}
		if err := connect(ctx, to.leaders[0], func(conn *wire.Conn) (err error) {
			for p := 0; p < len(to.leaders) && err == nil; p++ {
				err = expect(ctx, conn, to.name, int32(p), b, 0, 1)
			}
			return err
		}); err != nil {
			return err
		}
	}
	_, err = t.recordMemory(ctx, idleWithMany)
	return errors.Join(err, active(activeAmong))
}
