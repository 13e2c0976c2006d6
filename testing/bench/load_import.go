package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	importTime, consumeTime = "Import", "Consume with franz-go"
	writeTime               = "Write and sync as many bytes"
	importPeak, tenthPeak   = "Import, peak memory", "Import of a tenth, peak memory"
	importPartitions        = 4
)

// importLoad has Kafka as the source of `ottla import`, with twice the bytes of a bulk run.
func importLoad() load {
	return load{name: "import", contenders: []*contender{kafka}, run: importFromKafka,
		// A broker of its own, since an import copies all that is there.
		prepare: func(ctx context.Context, t *trial) error {
			running, err := t.who.start(ctx, t.config, 1, nil)
			if err == nil {
				t.cluster, t.afterLoad = running, append(t.afterLoad, func(bool) error { return running.Close() })
			}
			return err
		},
		targets: []target{
			{figure: importTime, of: kafka, overFigure: consumeTime, atMost: 2},
			{figure: importTime, of: kafka, overFigure: writeTime},
			{figure: importPeak, of: kafka, overFigure: tenthPeak, atMost: 1.25},
		},
	}
}

func importFromKafka(ctx context.Context, t *trial) error {
	b := newBatch(bulkRecords/importPartitions, bulkRecordBytes)
	count := max(10, int(2*t.config.BulkBytes)/importPartitions/len(b))
	bytes, records := int64(count*importPartitions*len(b)), importPartitions*int(b.Count())
	from, err := t.newTopic(ctx, importPartitions, nil)
	if err != nil {
		return err
	}
	if err := from.fill(ctx, b, count/10); err != nil {
		return err
	}
	_, tenth, err := t.importAll(ctx, count/10*records)
	if err != nil {
		return err
	}
	if err := from.fill(ctx, b, count-count/10); err != nil {
		return err
	}
	// This also flushes Kafka's dirty pages, which would compete with the import's syncs.
	if err := errors.Join(exec.CommandContext(ctx, "sync").Run(), t.config.fillPageCache(bytes)); err != nil {
		return err
	}
	imported, peak, err := t.importAll(ctx, count*records)
	if err != nil {
		return err
	}
	took, err := inSequence(func() error { return t.consumeAll(ctx, from.name, count*records) }, func() error { return t.config.writeAndSync(bytes) })
	if err != nil {
		return err
	}
	t.record(importTime, "ms", milliseconds(imported))
	t.record(consumeTime, "ms", milliseconds(took[0]))
	t.record(writeTime, "ms", milliseconds(took[1]))
	t.record(importPeak, "MiB", peak)
	t.record(tenthPeak, "MiB", tenth)
	return nil
}

func inSequence(jobs ...func() error) (took []time.Duration, err error) {
	for _, job := range jobs {
		began := time.Now()
		if err := job(); err != nil {
			return nil, err
		}
		took = append(took, time.Since(began))
	}
	return took, nil
}

// importAll runs the command, which verifies what it has written, into a directory that it then removes.
func (t *trial) importAll(ctx context.Context, records int) (took time.Duration, peakMiB float64, err error) {
	dir, err := os.MkdirTemp(t.config.Dir, namePrefix)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	var output strings.Builder
	cmd := exec.CommandContext(ctx, t.config.Ottla, "import", "--from", t.Addresses()[0], "--data-dir", dir)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, &output, &output
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	watching, stop := context.WithCancel(ctx)
	peak := make(chan float64)
	go func() { peak <- watchPeak(watching, cmd.Process.Pid) }()
	err = cmd.Wait()
	took = time.Since(began)
	stop()
	if peakMiB = <-peak; err != nil || !strings.Contains(output.String(), fmt.Sprintf("records: %d ", records)) {
		return 0, 0, errors.Join(err, fmt.Errorf("the import did not copy %d records:\n%s", records, &output))
	}
	return took, peakMiB, nil
}

// watchPeak polls, since the peak that wait4 gives counts the parent's memory too.
func watchPeak(ctx context.Context, processID int) (peakMiB float64) {
	proc, err := procfs.NewProc(processID)
	for err == nil {
		if status, err := proc.NewStatus(); err == nil {
			peakMiB = max(peakMiB, float64(status.VmHWM)/mib)
		}
		err = sleep(ctx, 10*time.Millisecond)
	}
	return peakMiB
}

func (t *trial) consumeAll(ctx context.Context, topic string, records int) error {
	client, err := t.newClient(kgo.ConsumeTopics(topic))
	if err != nil {
		return err
	}
	defer client.Close()
	for records > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		records -= fetches.NumRecords()
	}
	return nil
}

// writeAndSync is the least that the disk can take for an import.
func (c *Config) writeAndSync(bytes int64) error {
	file, err := os.CreateTemp(c.Dir, namePrefix)
	if err != nil {
		return err
	}
	err = os.Remove(file.Name())
	for chunk := make([]byte, mib); bytes > 0 && err == nil; bytes -= mib {
		_, err = file.Write(chunk)
	}
	return errors.Join(err, file.Sync(), file.Close())
}
