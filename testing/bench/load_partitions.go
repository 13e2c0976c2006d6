package bench

import (
	"context"
	"errors"
	"time"
)

const (
	manyPartitions         = 10_000
	manyTopics             = 10 // one request may not make them all
	creation, idleWithMany = "Creating 10,000 partitions", "Resident memory with them, idle"
	activeAmong, activeOne = "Requests to one more partition", "Requests to a broker's only partition"
)

func partitionsLoad() load {
	return load{name: "partitions", contenders: []*contender{ottlaUnsynced, ottla}, run: partitions, targets: []target{
		{figure: creation, of: ottla, atMost: 2000}, {figure: idleWithMany, of: ottla, atMost: 100},
		{figure: activeAmong, of: ottlaUnsynced, overFigure: activeOne, atLeast: 0.9},
		{figure: activeAmong, of: ottla, overFigure: activeOne, atLeast: 0.9},
	}}
}

func partitions(ctx context.Context, t *trial) error {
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
	for range manyTopics {
		if _, err := t.createTopic(ctx, newName(), manyPartitions/manyTopics, nil); err != nil {
			return err
		}
	}
	t.record(creation, "ms", milliseconds(time.Since(began)))
	_, err := t.recordMemory(ctx, idleWithMany)
	return errors.Join(err, active(activeAmong))
}
