package overload

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	honestTopic, backlogTopic = "honest", "backlog"

	maxBatchBytes = 1<<20 + 12 // message.max.bytes
	bulkBytes     = 1<<20 - 256
	// patience is a client's default request timeout.
	patience = 30 * time.Second
)

var each = flag.Duration("each", 0, "how long each load lasts; all together last three times that")

func TestOverload(t *testing.T) {
	if *each == 0 {
		t.Skip("give -each 5s to run it")
	}
	b := startTarget(t)
	clients := []*honestClient{newHonestClient(t, b.plain), newHonestClient(t, b.secure, kgo.DialTLSConfig(b.trust))}
	for range 50 {
		must(0, clients[0].ProduceSync(t.Context(), &kgo.Record{Topic: backlogTopic, Value: make([]byte, bulkBytes)}).FirstErr())
	}
	all := loads(t, b)
	endure(t, b, clients, "no load", *each/5)
	for _, l := range all {
		endure(t, b, clients, l.name, *each, l)
	}
	endure(t, b, clients, "all together", 3**each, all...)
	endure(t, b, clients, "afterwards", *each/5)
	if strings.Contains(b.log(), "level=ERROR") {
		t.Errorf("the broker logged an error:\n%s", b.log())
	}
}

// endure runs loads while the honest clients take turns.
func endure(t *testing.T, b *target, clients []*honestClient, name string, length time.Duration, loads ...load) {
	ctx, cancel := context.WithCancel(t.Context())
	var rogues sync.WaitGroup
	defer rogues.Wait()
	defer cancel()
	var counts []*atomic.Int64
	for _, l := range loads {
		counts = append(counts, l.start(ctx, b, &rogues))
	}
	var longest [2]time.Duration
	trips := 0
	for end := time.Now().Add(length); time.Now().Before(end) && pause(ctx, 50*time.Millisecond); {
		for i, size := range []int{100, bulkBytes} {
			began := time.Now()
			if err := clients[trips/2%len(clients)].roundTrip(ctx, size); err != nil {
				_, alive := b.takePeak()
				t.Fatalf("%s: a record of %d bytes: %v; the broker is alive: %v\n%s", name, size, err, alive, b.log())
			}
			longest[i], trips = max(longest[i], time.Since(began)), trips+1
		}
	}
	peak, alive := b.takePeak()
	if !alive || peak > capBytes {
		t.Fatalf("%s: the broker is alive: %v, and took %d MiB\n%s", name, alive, peak>>20, b.log())
	}
	var harm []int64
	for i, count := range counts {
		if harm = append(harm, count.Load()); harm[i] == 0 {
			t.Errorf("%s: the load of %s never reached the broker", name, loads[i].name)
		}
	}
	t.Logf("%-26s peak %3d MiB, %3d round trips, longest %7v small and %7v of 1 MiB, bad acts %v",
		name, peak>>20, trips, longest[0].Round(time.Millisecond), longest[1].Round(time.Millisecond), harm)
}

type honestClient struct{ *kgo.Client }

func newHonestClient(t *testing.T, address string, options ...kgo.Opt) *honestClient {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(address), kgo.ConsumeTopics(honestTopic), kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(maxBatchBytes), kgo.ProducerBatchCompression(kgo.NoCompression()))...))
	t.Cleanup(client.Close)
	return &honestClient{client}
}

// roundTrip writes a record, and reads up to it.
func (c *honestClient) roundTrip(ctx context.Context, size int) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	sent, written := &kgo.Record{Topic: honestTopic, Value: make([]byte, size)}, make(chan error, 1)
	must(rand.Read(sent.Value))
	c.Produce(ctx, sent, func(_ *kgo.Record, err error) { written <- err })
	select {
	case err := <-written:
		if err != nil {
			return err
		}
	case <-ctx.Done(): // an idempotent write cannot be called off
		return ctx.Err()
	}
	for {
		fetches := c.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for _, got := range fetches.Records() {
			if got.Offset == sent.Offset && bytes.Equal(got.Value, sent.Value) {
				return nil
			} else if got.Offset >= sent.Offset {
				return fmt.Errorf("offset %d holds another record", got.Offset)
			}
		}
	}
}
