package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ottla/ottla/protocol/batch"
)

const (
	produceNarrow = "Produce, 1 partition"
	produceWide   = "Produce, 16 partitions"
	fetchAlone    = "Fetch, 1 consumer"
	fetchCrowd    = "Fetch, 8 consumers"
	replicated    = "Produce, 3 replicas"
)

func bulkLoad() load {
	l := load{name: "bulk", brokers: 1, contenders: []*contender{ottlaUnsynced, kafka, bare, ottla, kafkaSynced, bareSynced}, run: bulk}
	for _, job := range []string{produceNarrow, produceWide, fetchAlone, fetchCrowd} {
		l.targets = append(l.targets,
			target{figure: job + brokerCPU, of: ottlaUnsynced, over: kafka, atMost: 1 / 1.5},
			target{figure: job + brokerCPU, of: ottlaUnsynced, over: bare, atMost: 1.25})
	}
	for _, job := range []string{produceNarrow, produceWide} {
		l.targets = append(l.targets, target{figure: job + throughput, of: ottla, over: bareSynced, atLeast: 0.8})
		l.targets = append(l.targets, likeForLike(job+throughput, 0, 0)...)
	}
	return l
}

// transfer writes about so many bytes to a new topic, as copies of b.
func (t *trial) transfer(ctx context.Context, job string, partitions int, b batch.Batch, bytes int64) (to topic, count int, err error) {
	if to, err = t.newTopic(ctx, partitions, nil); err != nil {
		return to, 0, err
	}
	count = max(1, int(bytes)/partitions/len(b))
	if err := t.config.fillPageCache(int64(count * partitions * len(b) * len(t.ProcessIDs()))); err != nil {
		return to, 0, err
	}
	took, err := t.measure(func() error { return to.fill(ctx, b, count) })
	t.recordTransfer(job, int64(count*partitions*len(b)), took)
	return to, count, err
}

func bulk(ctx context.Context, t *trial) error {
	const wide, crowd, passes = 16, 8, 2
	b := newBatch(bulkRecords, bulkRecordBytes)
	to, count, err := t.transfer(ctx, produceNarrow, 1, b, t.config.BulkBytes)
	if err != nil {
		return err
	}
	for _, job := range []struct {
		name              string
		consumers, passes int
	}{{fetchAlone, 1, passes}, {fetchCrowd, crowd, 1}} {
		share := max(1, count*passes/job.passes/job.consumers)
		took, err := t.measure(func() error {
			return together(ctx, job.consumers, func(ctx context.Context, i int) (err error) {
				for range job.passes {
					if err == nil {
						err = to.readBack(ctx, 0, b, i*(count-share)/max(1, job.consumers-1), share)
					}
				}
				return err
			})
		})
		if err != nil {
			return err
		}
		t.recordTransfer(job.name, int64(job.consumers*job.passes*share*len(b)), took)
	}
	if err := to.readAll(ctx, b, count); err != nil {
		return err
	}
	// Written pages that are still dirty would slow the next job.
	if err := t.undo(ctx); err != nil {
		return err
	}
	b = newBatch(bulkRecords/wide, bulkRecordBytes)
	if to, count, err = t.transfer(ctx, produceWide, wide, b, t.config.BulkBytes); err != nil {
		return err
	}
	return to.readAll(ctx, b, count)
}

func replicasLoad() load {
	return load{
		name: "replicas", brokers: clusterSize, contenders: atBothDurabilities(),
		targets: slices.Concat(likeForLike(replicated+throughput, 1.5, 0), likeForLike(replicated+brokerCPU, 0, 0)),
		run: func(ctx context.Context, t *trial) error {
			b := newBatch(bulkRecords, bulkRecordBytes)
			to, count, err := t.transfer(ctx, replicated, clusterSize, b, t.config.BulkBytes/2)
			if err != nil {
				return err
			}
			return to.readAll(ctx, b, count)
		},
	}
}

func codecsLoad() load {
	l := load{name: "codecs", brokers: 1, contenders: []*contender{ottlaUnsynced, kafka}}
	codecs := []batch.Codec{batch.LZ4, batch.Zstd}
	for _, codec := range codecs {
		l.targets = append(l.targets, target{figure: codec.String() + brokerCPU, of: ottlaUnsynced, over: kafka, atMost: 1})
	}
	l.run = func(ctx context.Context, t *trial) error {
		for _, codec := range codecs {
			b, err := new(batch.Codecs).Rewrite(eventsBatch(), codec)
			if err != nil {
				return err
			}
			to, count, err := t.transfer(ctx, codec.String(), 1, b, t.config.BulkBytes/8)
			if err == nil {
				err = to.readAll(ctx, b, count)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return l
}

// eventsBatch returns 256 records of JSON, about 1 KiB each, which compress as real events do.
func eventsBatch() batch.Batch {
	random, states := rand.New(rand.NewPCG(1, 1)), []string{"placed", "paid", "packed", "shipped", "returned"}
	records := make([]batch.Record, 256)
	for i := range records {
		records[i].Timestamp = time.Now().UnixMilli()
		for len(records[i].Value) < bulkRecordBytes-smallRecordBytes/2 {
			records[i].Value = fmt.Appendf(records[i].Value, `{"order":%d,"customer":"%08x","state":%q,"quantity":%d,"price":%.2f,"currency":"EUR"}`,
				random.IntN(1e7), random.Uint32(), states[random.IntN(len(states))], random.IntN(9), 100*random.Float64())
		}
	}
	return batch.Build(records...)
}
