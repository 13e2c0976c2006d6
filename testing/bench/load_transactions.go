package bench

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const commitsAlone, commitsCrowd = "Commits, 1 producer", "Commits, 8 producers"

func transactionsLoad(name string, brokers int) load {
	return load{
		name: name, brokers: brokers, contenders: atBothDurabilities(),
		targets: slices.Concat(likeForLike(commitsAlone, 2, 0), likeForLike(commitsCrowd, 2, 0)),
		run: func(ctx context.Context, t *trial) error {
			if err := t.transact(ctx, commitsAlone, 1); err != nil {
				return err
			}
			return t.transact(ctx, commitsCrowd, 8)
		},
	}
}

// A committer writes one numbered record in each transaction, to a topic of its own.
type committer struct {
	*kgo.Client
	topic string
	count int
}

func (c *committer) commit(ctx context.Context) error {
	if err := c.BeginTransaction(); err != nil {
		return err
	}
	if err := c.ProduceSync(ctx, &kgo.Record{Topic: c.topic, Value: numbered(c.count)}).FirstErr(); err != nil {
		return err
	}
	c.count++
	return c.EndTransaction(ctx, kgo.TryCommit)
}

func (t *trial) transact(ctx context.Context, figure string, producers int) error {
	committers := make([]committer, producers)
	for i := range committers {
		to, err := t.newTopic(ctx, 1, nil)
		if err != nil {
			return err
		}
		client, err := t.newClient(kgo.TransactionalID(to.name), kgo.ProducerLinger(0), kgo.ConcurrentTransactionsBackoff(time.Millisecond))
		if err != nil {
			return err
		}
		defer client.Close()
		committers[i] = committer{Client: client, topic: to.name}
		if err := committers[i].commit(ctx); err != nil { // finds the coordinator
			return err
		}
	}
	until := time.Now().Add(t.config.Duration)
	took, err := t.measure(func() error {
		return together(ctx, producers, func(ctx context.Context, i int) (err error) {
			for err == nil && time.Now().Before(until) {
				err = committers[i].commit(ctx)
			}
			return err
		})
	})
	var count int
	for i := 0; i < producers && err == nil; i++ {
		count += committers[i].count - 1
		err = t.consumeRecords(ctx, committers[i].topic, committers[i].count)
	}
	t.record(figure, "1/s", float64(count)/took.elapsed)
	return err
}
