package bench

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ottla/ottla/testing/wire"
)

const (
	requestConnections = 64
	perSecond          = ", requests"
	perCPUSecond       = ", requests for broker CPU"
)

func spreadOver(partitions int) string {
	if partitions == 1 {
		return "1 partition"
	}
	return fmt.Sprint(partitions, " partitions")
}

func requestsLoad() load {
	widths := []int{1, 100}
	l := load{name: "requests", brokers: 1, contenders: []*contender{ottlaUnsynced, kafka, bare, ottla, kafkaSynced}}
	l.targets = []target{
		{figure: spreadOver(1) + perCPUSecond, of: ottlaUnsynced, over: kafka, atLeast: 3},
		{figure: spreadOver(1) + perCPUSecond, of: bare, over: kafka},
		{figure: spreadOver(1) + perCPUSecond, of: ottlaUnsynced, over: bare},
	}
	for _, partitions := range widths {
		compared := likeForLike(spreadOver(partitions)+perSecond, 0, 0)
		compared[1].atLeast = 3
		l.targets = append(l.targets, compared...)
	}
	l.run = func(ctx context.Context, t *trial) error {
		for _, partitions := range widths {
			count, took, err := t.smallRequests(ctx, partitions)
			if err != nil {
				return err
			}
			t.record(spreadOver(partitions)+perSecond, "1/s", count/took.elapsed)
			if took.broker > 0 {
				t.record(spreadOver(partitions)+perCPUSecond, "1/s", count/took.broker)
			}
			t.record(spreadOver(partitions)+clientCPU, "µs each", 1e6*took.client/count)
		}
		return nil
	}
	return l
}

// smallRequests has each connection send one record at a time, to the partitions of a new topic in turn.
func (t *trial) smallRequests(ctx context.Context, partitions int) (count float64, took cost, err error) {
	to, err := t.newTopic(ctx, partitions, nil)
	if err != nil {
		return 0, took, err
	}
	b, written, groups := newBatch(1, smallRecordBytes), make([]atomic.Int64, partitions), to.byLeader()
	// A first record makes each partition's files, which is no part of the load.
	if err := to.fill(ctx, b, 1); err != nil {
		return 0, took, err
	}
	conns := make([]*wire.Conn, requestConnections)
	for i := range conns {
		if conns[i], err = t.dial(ctx, to.leaders[groups[i%len(groups)][0]]); err != nil {
			return 0, took, err
		}
	}
	var over atomic.Bool
	defer time.AfterFunc(t.config.Duration, func() { over.Store(true) }).Stop()
	took, err = t.measure(func() error {
		return together(ctx, len(conns), func(ctx context.Context, i int) (err error) {
			own, req := groups[i%len(groups)], wire.Produce(to.name, 0, acksAll, b)
			for turn := i * len(own) / len(conns); err == nil && !over.Load(); turn++ {
				p := own[turn%len(own)]
				req.Topics[0].Partitions[0].Partition = p
				if err = cmp.Or(ctx.Err(), conns[i].Send(req)); err == nil {
					err = receiveAck(conns[i], req)
				}
				written[p].Add(1)
			}
			return err
		})
	})
	for p := 0; p < partitions && err == nil; p++ {
		count += float64(written[p].Load())
		err = to.readWhole(ctx, p, b, 1+int(written[p].Load()))
	}
	return count, took, err
}
