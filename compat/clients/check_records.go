package clients

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kgo"
)

func checkRecords(ctx context.Context, t *trial) error {
	_, err := t.roundTrip(ctx, request{Batches: [][]record{assorted("end")}})
	return err
}

func codecCheck(name string, codec kgo.CompressionCodecType) check {
	const codecBits = 0x7
	return check{name: name, run: func(ctx context.Context, t *trial) error {
		log, err := t.roundTrip(ctx, request{Codec: name, Batches: [][]record{numbered(0, 50)}})
		if err != nil {
			return err
		}
		for _, batch := range log.batches {
			if got := kgo.CompressionCodecType(batch.Attributes & codecBits); got != codec {
				return fmt.Errorf("the batch at offset %d is stored with codec %d, want %d", batch.FirstOffset, got, codec)
			}
		}
		return nil
	}}
}

func checkIdempotence(ctx context.Context, t *trial) error {
	if err := t.createTopic(ctx, 1); err != nil {
		return err
	}
	batches := slices.Collect(slices.Chunk(numbered(0, 30), 10))
	log, err := t.produce(ctx, t.programs, request{Idempotent: true, Batches: batches}, nil)
	if err != nil {
		return err
	}
	if len(log.batches) < len(batches) {
		return fmt.Errorf("%d batches are stored, want at least %d", len(log.batches), len(batches))
	}
	first, next := log.batches[0], int32(0)
	for _, b := range log.batches {
		if b.ProducerID < 0 || b.ProducerID != first.ProducerID || b.ProducerEpoch != first.ProducerEpoch || b.FirstSequence != next {
			return fmt.Errorf("the batch at offset %d has producer id %d, epoch %d and sequence %d; want one producer throughout, at sequence %d",
				b.FirstOffset, b.ProducerID, b.ProducerEpoch, b.FirstSequence, next)
		}
		next += b.NumRecords
	}
	return nil
}

// checkSeek asks for a time between two records that are written together, so
// that the answer lies inside a compressed batch.
func checkSeek(ctx context.Context, t *trial) error {
	if err := t.createTopic(ctx, 1); err != nil {
		return err
	}
	records, start := numbered(0, 10), time.Now().Add(-time.Minute).UnixMilli()
	for i := range records {
		records[i].Timestamp = start + 1000*int64(i)
	}
	written, err := t.write(ctx, records...)
	if err != nil {
		return err
	}
	return t.consume(ctx, t.programs, request{Verb: "consume", Time: written[6].Timestamp - 500}, written[6:])
}

// checkInterop has the client and another library append to one partition, and each read it all.
func checkInterop(ctx context.Context, t *trial) error {
	if err := t.createTopic(ctx, 1); err != nil {
		return err
	}
	ours, theirs := assorted("end of the client's"), assorted("end of the partner's")
	if _, err := t.produce(ctx, t.programs, request{Codec: "gzip", Batches: [][]record{ours}}, nil); err != nil {
		return err
	}
	log, err := t.produce(ctx, t.partners, request{Codec: "gzip", Batches: [][]record{theirs}}, ours)
	if err == nil {
		err = t.consume(ctx, t.partners, request{Verb: "consume"}, log.records)
	}
	if err != nil {
		return fmt.Errorf("the partner, %s: %w", t.client.partner().Name, err)
	}
	return t.consume(ctx, t.programs, request{Verb: "consume"}, log.records)
}

// roundTrip has the client write to a new topic and read it back.
func (t *trial) roundTrip(ctx context.Context, req request) (stored, error) {
	if err := t.createTopic(ctx, 1); err != nil {
		return stored{}, err
	}
	log, err := t.produce(ctx, t.programs, req, nil)
	if err != nil {
		return log, err
	}
	return log, t.consume(ctx, t.programs, request{Verb: "consume"}, log.records)
}

// produce has records written after the earlier ones, and confirms what is stored.
func (t *trial) produce(ctx context.Context, by *pool, req request, earlier []record) (stored, error) {
	req.Verb, req.Topic = "produce", t.topic
	if _, err := t.do(ctx, by, req); err != nil {
		return stored{}, err
	}
	want := slices.Concat(earlier, slices.Concat(req.Batches...))
	for i := range want {
		want[i].Offset = int64(i)
	}
	log, err := t.read(ctx, len(want))
	if err != nil {
		return log, err
	}
	return log, compare("stored", want, log.records, cmpopts.IgnoreFields(record{}, "Timestamp"))
}

// consume confirms that a request to read yields exactly these records.
func (t *trial) consume(ctx context.Context, by *pool, req request, want []record) error {
	req.Topic, req.Until = t.topic, *want[len(want)-1].Value
	got, err := t.do(ctx, by, req)
	if err != nil {
		return err
	}
	return compare("consumed", want, got.records)
}

func compare(what string, want, got []record, options ...cmp.Option) error {
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateEmpty())...); diff != "" {
		return fmt.Errorf("the wrong records were %s (-want +got):\n%s", what, diff)
	}
	return nil
}

// assorted returns a record of each shape, and then one with the given value.
func assorted(last string) []record {
	headers := []header{{"trace", "4bf92f35"}, {"city", "Plzeň"}}
	return []record{
		{Key: new("plain"), Value: new("a value")},
		{Value: new("no key")},
		{Key: new("no value")},
		{Key: new("klíč"), Value: new("příliš žluťoučký kůň"), Headers: headers},
		{Key: new("headers alone"), Headers: headers},
		{Key: new("last"), Value: &last},
	}
}

// numbered returns distinct records that shrink even alone in a batch: several
// libraries send a batch uncompressed when that is smaller.
func numbered(from, to int) (records []record) {
	for i := from; i < to; i++ {
		records = append(records, record{Key: new(fmt.Sprint("key ", i)), Value: new(fmt.Sprint(i, strings.Repeat(" and again", 50)))})
	}
	return records
}
