// Command traffic gives the browser tests a cluster worth looking at: sample
// records, groups of all three types, and a steady flow. It prints a line once the
// samples are stored, and ends with its standard input.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const markup = `<img src=x onerror="window.attacked=1"><script>window.attacked=1</script>`

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: traffic HOST:PORT")
	}
	ctx := context.Background()
	if err := storeSamples(ctx); err != nil {
		log.Fatal(err)
	}
	go consume(ctx, 0, "billing-1", kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders", "payments"))
	go consume(ctx, 0, "billing-2", kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders", "payments"))
	go consume(ctx, 400*time.Millisecond, "shipping-1", kgo.ConsumerGroup("shipping"), kgo.ConsumeTopics("orders"), kgo.ServerSideBalancer())
	go consume(ctx, 0, "mailer-1", kgo.ShareGroup("mailers"), kgo.ConsumeTopics("payments"))
	go consume(ctx, 0, markup, kgo.ConsumerGroup("<b>a/b?c</b>"), kgo.ConsumeTopics("samples"))
	go produce(ctx)
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func connect(id string, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(os.Args[1]), kgo.ClientID(id), kgo.MetadataMinAge(250*time.Millisecond))...)
	if err != nil {
		log.Fatal(err)
	}
	return client
}

func storeSamples(ctx context.Context) error {
	plain := connect("importer", kgo.DefaultProduceTopic("samples"), kgo.ProducerBatchMaxBytes(8<<20), kgo.ProducerBatchCompression(kgo.NoCompression()))
	err := plain.ProduceSync(ctx,
		&kgo.Record{Key: []byte("html"), Value: []byte(markup), Headers: []kgo.RecordHeader{{Key: "<i>name</i>", Value: []byte(markup)}}},
		&kgo.Record{Key: []byte("json"), Value: []byte(`{"id":12345678901234567890,"total":1.10,"items":[{"sku":"A-7","gift":true}],"tags":[]}`),
			Headers: []kgo.RecordHeader{{Key: "trace-id", Value: []byte("4bf92f3577b34da6")}}},
		&kgo.Record{Key: []byte("binary"), Value: []byte("\x00\x00\x00\x00\x07\x0eAvro or Protobuf\xff\xfe")},
		&kgo.Record{Key: []byte("bidi"), Value: []byte("invoice\u202egnp.exe and an escape \x1b[31m")},
		&kgo.Record{Key: []byte("large"), Value: []byte(strings.Repeat("a long line of a large record\n", 40_000))},
		&kgo.Record{Key: []byte("tombstone")},
	).FirstErr()
	if err != nil {
		return err
	}
	go sendOversized(ctx, plain)
	transactional := connect("ledger", kgo.DefaultProduceTopic("samples"), kgo.TransactionalID("ledger"))
	defer transactional.Close()
	transact := func(key string, outcome kgo.TransactionEndTry) error {
		return errors.Join(transactional.BeginTransaction(),
			transactional.ProduceSync(ctx, kgo.KeyStringRecord(key, "part of a transaction")).FirstErr(), transactional.EndTransaction(ctx, outcome))
	}
	return errors.Join(transact("dropped", kgo.TryAbort), transact("kept", kgo.TryCommit))
}

// sendOversized goes on, as a stuck client does, so that its diagnosis holds however long the tests take.
func sendOversized(ctx context.Context, client *kgo.Client) {
	for ; ; time.Sleep(20 * time.Second) {
		client.ProduceSync(ctx, &kgo.Record{Topic: "payments", Value: make([]byte, 3<<20)})
	}
}

func consume(ctx context.Context, pause time.Duration, id string, options ...kgo.Opt) {
	if pause > 0 {
		options = append(options, kgo.AutoCommitInterval(time.Second))
	}
	for client := connect(id, options...); ; time.Sleep(pause + 100*time.Millisecond) {
		client.PollRecords(ctx, 20)
	}
}

func produce(ctx context.Context) {
	client, order := connect("checkout"), 0
	for now := range time.Tick(200 * time.Millisecond) {
		for range int(14 + 6*math.Sin(float64(now.UnixMilli())/3000)) {
			order++
			key, value := fmt.Appendf(nil, "customer-%d", order*7%40), fmt.Appendf(nil, `{"order":%d,"total":%d.50,"currency":"EUR"}`, order, order*13%200)
			client.Produce(ctx, &kgo.Record{Topic: "orders", Key: key, Value: value}, nil)
			if order%3 == 0 {
				client.Produce(ctx, &kgo.Record{Topic: "payments", Key: key, Value: value}, nil)
			}
		}
	}
}
