package bench

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/protocol/batch"
)

const (
	startTime   = "Process start to first acknowledged record"
	idleMemory  = "Resident memory, idle"
	burstMemory = "Resident memory, a minute after a burst"
	idleTime    = 2 * time.Second
)

func startLoad() load {
	return load{name: "start", contenders: []*contender{ottla, kafka, kfake}, run: startAndIdle, targets: []target{
		{figure: startTime, of: ottla, over: kafka, atMost: 1.0 / 50}, {figure: startTime, of: ottla, over: kfake},
		{figure: idleMemory, of: ottla, over: kafka, atMost: 1.0 / 15}, {figure: idleMemory, of: ottla, over: kfake},
	}}
}

func startAndIdle(ctx context.Context, t *trial) error {
	if err := t.startAlone(ctx, nil); err != nil {
		return err
	}
	to := topic{newName(), t.Addresses()}
	client, err := t.newClient(kgo.DefaultProduceTopic(to.name), kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.ProduceSync(ctx, kgo.StringRecord("first")).FirstErr(); err != nil {
		return err
	}
	t.record(startTime, "ms", milliseconds(time.Since(t.Spawned())))
	if _, err := t.recordMemory(ctx, idleMemory); err != nil {
		return err
	}
	return to.walk(ctx, 0, 1, func(_ int64, r batch.Record) error {
		if string(r.Value) != "first" {
			return errors.New("the record came back wrong")
		}
		return nil
	})
}

// recordMemory first leaves the broker alone for a moment.
func (t *trial) recordMemory(ctx context.Context, figure string) (float64, error) {
	if err := sleep(ctx, idleTime); err != nil {
		return 0, err
	}
	resident, _, err := memory(t.cluster)
	t.record(figure, "MiB", resident)
	return resident, err
}

func burstLoad() load {
	return load{name: "burst", contenders: []*contender{ottla, kafka, kfake}, run: burst, targets: []target{
		{figure: burstMemory, of: ottla, over: kafka, atMost: 1.0 / 15}, {figure: burstMemory, of: ottla, over: kfake},
	}}
}

// burst leaves its broker idle through the runs that follow, so that their minutes overlap.
func burst(ctx context.Context, t *trial) error {
	const partitions = 16
	if t.results == nil {
		return nil // nothing is timed, so nothing needs warming
	}
	running, err := t.who.start(ctx, t.config, 1, nil)
	if err != nil {
		return err
	}
	t.cluster = running
	defer func() { t.cluster = nil }()
	b := newBatch(bulkRecords/partitions, bulkRecordBytes)
	count := max(1, int(t.config.BulkBytes)/2/partitions/len(b))
	to, err := t.createTopic(ctx, newName(), partitions, nil)
	if err == nil {
		err = errors.Join(to.fill(ctx, b, count), to.readAll(ctx, b, count))
	}
	var resident float64
	read := make(chan error, 1)
	timer := time.AfterFunc(time.Minute, func() {
		var err error
		resident, _, err = memory(running)
		read <- err
	})
	t.afterLoad = append(t.afterLoad, func(succeeded bool) (err error) {
		if succeeded {
			select {
			case err = <-read:
				t.record(burstMemory, "MiB", resident)
			case <-t.interrupted:
				err = context.Canceled
			}
		}
		timer.Stop()
		return errors.Join(err, running.Close())
	})
	return err
}
