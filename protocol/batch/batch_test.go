package batch

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/golang/snappy"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const nowMs = 1_000_000

var allCodecs = []Codec{None, Gzip, Snappy, LZ4, Zstd}

func lenient() *Rules {
	return &Rules{MaxBytes: 1 << 20, MaxRecordBytes: math.MaxInt32, Compression: "producer", BeforeMaxMs: math.MaxInt64, AfterMaxMs: 1000}
}

func sample() Batch {
	return Build(
		Record{Timestamp: 500, Key: []byte("k"), Value: bytes.Repeat([]byte("value"), 20_000), headers: []byte{2, 2, 'h', 1}},
		Record{Timestamp: 900, Key: []byte{}},
		Record{Timestamp: 100, Value: []byte{}},
	)
}

// withRecords replaces what follows the header.
func withRecords(b Batch, codec Codec, records []byte) Batch {
	b = append(slices.Clone(b[:HeaderSize]), records...)
	b.putInt16(atAttributes, int16(codec))
	b.seal()
	return b
}

func compressed(b Batch, codec Codec) Batch {
	out, err := new(Codecs).Rewrite(b, codec)
	if err != nil {
		panic(err)
	}
	return out
}

// consume describes a batch as franz-go's consumer reads it.
func consume(t *testing.T, b Batch) (records []string) {
	t.Helper()
	raw := kmsg.NewFetchResponseTopicPartition()
	raw.RecordBatches = b
	fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &raw, kgo.DefaultDecompressor(), nil)
	if fetched.Err != nil {
		t.Fatal(fetched.Err)
	}
	for _, r := range fetched.Records {
		records = append(records, fmt.Sprintf("%d@%d %#v %d/%t %v",
			r.Offset, r.Timestamp.UnixMilli(), r.Key, len(r.Value), r.Value == nil, r.Headers))
	}
	return records
}

var sampleRecords = []string{"0@500 []byte{0x6b} 100000/false [{h []}]", "1@900 []byte{} 0/true []", "2@100 []byte(nil) 0/false []"}

func TestEveryCodecConvertsToEveryOther(t *testing.T) {
	inputs := []Batch{withRecords(sample(), Snappy, snappy.Encode(nil, sample()[HeaderSize:]))}
	for _, codec := range allCodecs {
		inputs = append(inputs, compressed(sample(), codec))
	}
	var codecs Codecs
	for _, in := range inputs {
		for _, to := range allCodecs {
			rules := lenient()
			rules.Compression = to.String()
			out, err := codecs.Validate(in, rules, nowMs)
			if err != nil || out.Codec() != to || !slices.Equal(consume(t, out), sampleRecords) {
				t.Fatalf("%s to %s gave %q: %v", in.Codec(), to, consume(t, out), err)
			}
			if to == in.Codec() && &out[0] != &in[0] {
				t.Errorf("%s was compressed again", to)
			}
		}
	}
}

func TestBadBatches(t *testing.T) {
	patched := func(at int, bytes ...byte) Batch {
		b := sample()
		copy(b[at:], bytes)
		b.seal()
		return b
	}
	raw := func(at int, bytes ...byte) Batch { b := sample(); copy(b[at:], bytes); return b }
	one, records := Build(Record{}), sample()[HeaderSize:]
	linked := compressed(sample(), LZ4)
	linked[HeaderSize+4] &^= 0x20
	tests := map[string]struct {
		data []byte
		want error
	}{
		"nothing":              {nil, kerr.InvalidRecord},
		"a fragment":           {sample()[:100], kerr.InvalidRecord},
		"two batches":          {append(sample(), sample()...), kerr.InvalidRecord},
		"a negative length":    {raw(atLength, 0xff), kerr.CorruptMessage},
		"half a header":        {raw(atLength, 0, 0, 0, 20)[:32], kerr.CorruptMessage},
		"format 1":             {raw(atMagic, 1), kerr.InvalidRecord},
		"format 3":             {raw(atMagic, 3), kerr.CorruptMessage},
		"a wrong CRC":          {raw(200, 0), kerr.CorruptMessage},
		"a base offset":        {raw(7, 1), kerr.InvalidRecord},
		"a wrong count":        {patched(atCount+3, 2), kerr.InvalidRecord},
		"a control flag":       {patched(atAttributes+1, attributeControl), kerr.InvalidRecord},
		"an unknown codec":     {patched(atAttributes+1, 5), kerr.InvalidRecord},
		"no sequence":          {patched(atProducerID, 0), kerr.InvalidRecord},
		"a missing record":     {withRecords(sample(), None, records[:len(records)-8]), kerr.InvalidRecord},
		"bytes left over":      {withRecords(sample(), None, append(records, 0)), kerr.InvalidRecord},
		"a null header key":    {withRecords(one, None, []byte{16, 0, 0, 0, 1, 1, 2, 1, 1}), kerr.InvalidRecord},
		"a wrong record size":  {withRecords(one, None, []byte{14, 0, 0, 0, 1, 1, 0}), kerr.InvalidRecord},
		"a future time":        {Build(Record{Timestamp: nowMs + 1001}), kerr.InvalidTimestamp},
		"too many bytes":       {Build(Record{Value: make([]byte, 1<<20)}), kerr.MessageTooLarge},
		"linked lz4 blocks":    {withRecords(sample(), LZ4, linked[HeaderSize:]), kerr.InvalidRecord},
		"a false snappy size":  {withRecords(one, Snappy, []byte{0xff, 0xff, 0xff, 0x1f, 0}), kerr.InvalidRecord},
		"a decompression bomb": {compressed(Build(Record{Value: make([]byte, MaxDecompressedBytes)}), Zstd), kerr.MessageTooLarge},
	}
	for _, codec := range allCodecs[1:] {
		test := tests["nothing"]
		whole := compressed(sample(), codec)
		test.data = withRecords(whole, codec, whole[HeaderSize:len(whole)-12])
		tests["half of "+codec.String()] = test
	}
	for name, test := range tests {
		b, err := Only(test.data)
		if err == nil {
			_, err = new(Codecs).Validate(b, lenient(), nowMs)
		}
		if !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestRecordErrorsNameEachRecord(t *testing.T) {
	rules := lenient()
	rules.RequireKey, rules.BeforeMaxMs = true, nowMs-600
	_, err := new(Codecs).Validate(sample(), rules, nowMs)
	rejected, ok := errors.AsType[*RecordErrors](err)
	if !ok || !errors.Is(err, kerr.InvalidTimestamp) || len(rejected.Records) != 2 || rejected.Records[1].Index != 2 {
		t.Errorf("got %#v", err)
	}
}

func TestValidateMendsWhatClientsGetWrong(t *testing.T) {
	b := Build(Record{Timestamp: 7}, Record{Timestamp: 5})
	b[len(b)-4] = 0 // the second record's offset delta
	b.putInt64(atMaxTimestamp, -1)
	b.seal()
	b, err := new(Codecs).Validate(b, lenient(), nowMs)
	want := []string{"0@7 []byte(nil) 0/true []", "1@5 []byte(nil) 0/true []"}
	if err != nil || b.MaxTimestamp() != 7 || !slices.Equal(consume(t, b), want) {
		t.Errorf("got %q: %v", consume(t, b), err)
	}
}

func TestLogAppendTimeReplacesEveryRecordsTime(t *testing.T) {
	rules := lenient()
	rules.LogAppendTime = true
	b, err := new(Codecs).Validate(Build(Record{Timestamp: math.MaxInt64}), rules, nowMs)
	if err != nil || consume(t, b)[0] != "0@1000000 []byte(nil) 0/true []" {
		t.Errorf("got %q: %v", consume(t, b), err)
	}
}

func TestValidatingUncompressedBatchesAllocatesNothing(t *testing.T) {
	data, rules, codecs := sample(), lenient(), new(Codecs)
	allocations := testing.AllocsPerRun(10, func() {
		b, _ := Only(data)
		if _, err := codecs.Validate(b, rules, nowMs); err != nil {
			t.Fatal(err)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzValidate(f *testing.F) {
	small := Build(Record{Timestamp: 5, Key: []byte("k"), headers: []byte{2, 2, 'h', 1}}, Record{Value: []byte("v")})
	for _, codec := range allCodecs {
		f.Add([]byte(compressed(small, codec)))
	}
	var codecs Codecs
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := Only(slices.Clone(data))
		if err != nil {
			return
		}
		b.seal() // or the CRC would stop nearly every input
		if b, err = codecs.Validate(b, lenient(), nowMs); err != nil {
			return
		}
		if got := consume(t, b); len(got) != int(b.Count()) {
			t.Fatalf("a consumer reads %d of the %d accepted records", len(got), b.Count())
		}
	})
}

func BenchmarkValidate(b *testing.B) {
	records := slices.Repeat([]Record{{Value: bytes.Repeat([]byte("0123456789"), 10)}}, 5000)
	for _, codec := range allCodecs {
		in, rules, codecs := compressed(Build(records...), codec), lenient(), new(Codecs)
		b.Run(codec.String(), func(b *testing.B) {
			b.SetBytes(int64(len(records) * 100))
			for b.Loop() {
				if _, err := codecs.Validate(in, rules, nowMs); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
