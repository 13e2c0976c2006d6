package main

import (
	"bufio"
	"context"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// spawn runs a broker process, and returns its address and a kill -9 for it.
func spawn(t *testing.T, dir, listen string) (address string, kill func()) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "ottla", "serve", freeConsole, "--data-dir", dir, "--listen", listen,
		"--topic", "t:3", "--override", "log.segment.bytes=1048576")
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start the broker")
	}
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	t.Cleanup(kill)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("the broker was never ready: %v", err)
	}
	_, address, _ = strings.Cut(strings.TrimSpace(line), "=")
	return address, kill
}

func quickClient(t *testing.T, address string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(address, ",")...), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 10 * time.Millisecond }))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestKillUnderLoadLosesAndRepeatsNothing(t *testing.T) {
	const kills, recordsPerLife = 8, 20_000
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	dir := t.TempDir()
	address, kill := spawn(t, dir, "127.0.0.1:0")

	var acknowledged sync.Map // of each record's number, by partition and offset
	var count atomic.Int64
	var stop atomic.Bool
	var load sync.WaitGroup
	defer load.Wait()
	defer stop.Store(true)
	producer := quickClient(t, address, kgo.DefaultProduceTopic("t"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	load.Go(func() {
		for i := 0; !stop.Load(); i++ {
			producer.Produce(ctx, kgo.KeyStringRecord(strconv.Itoa(i), strings.Repeat("v", 100)), func(r *kgo.Record, err error) {
				if err != nil {
					t.Error(err)
				}
				acknowledged.Store([2]int64{int64(r.Partition), r.Offset}, string(r.Key))
				count.Add(1)
			})
		}
		_ = producer.Flush(ctx) // a failure reaches the promises
	})
	for life := range int64(kills) {
		admin := kadm.NewClient(quickClient(t, address))
		var offsets kadm.Offsets
		var committed int64
		for committed < (life+1)*recordsPerLife {
			committed, offsets = count.Load(), nil
			offsets.AddOffset("t", 0, committed, -1)
			if err := admin.CommitAllOffsets(ctx, "g", offsets); err != nil {
				t.Fatal(err)
			}
		}
		kill()
		_, kill = spawn(t, dir, address)
		fetched, err := kadm.NewClient(quickClient(t, address)).FetchOffsets(ctx, "g")
		if got, _ := fetched.Lookup("t", 0); err != nil || got.At != committed {
			t.Fatalf("offset %d was committed, and %d is there: %v", committed, got.At, err)
		}
	}
	stop.Store(true)
	load.Wait()

	consumer := quickClient(t, address, kgo.ConsumeTopics("t"))
	for left := count.Load(); left > 0; {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("%d records are missing: %v", left, err)
		}
		for r := range fetches.RecordsAll() {
			if key, _ := acknowledged.Load([2]int64{int64(r.Partition), r.Offset}); key != string(r.Key) {
				t.Fatalf("partition %d holds record %s at %d, where %v was acknowledged", r.Partition, r.Key, r.Offset, key)
			}
			left--
		}
	}
}
