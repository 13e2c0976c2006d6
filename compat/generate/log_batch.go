package generate

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Batch describes a record batch. It is encoded without the broker's code, so
// that the two cannot share a mistake. The zero Batch is one good record.
type Batch struct {
	// Times has one entry for each record.
	Times []int64
	// Codec is one of Codecs. "xerial" is snappy in Java's framing.
	Codec string
	// Padding lengthens each value.
	Padding int
	// Nulls gives the first record no key, and the last no value.
	Nulls, Headers bool
	// Producer numbers an idempotent producer, from 1.
	Producer int64
	// Transactional is the producer id of the transaction that it belongs to, if not 0.
	Transactional int64
	Epoch         int16
	Sequence      int32
	// Flaw is what is wrong with it: see Flaws.
	Flaw string
}

// Codecs lists the ways to compress a Batch.
func Codecs() []string { return []string{"", "gzip", "snappy", "xerial", "lz4", "zstd"} }

// Bytes encodes the batch.
func (b Batch) Bytes() []byte {
	if len(b.Times) == 0 {
		b.Times = []int64{1000}
	}
	header := kmsg.NewRecordBatch()
	header.Magic, header.PartitionLeaderEpoch = 2, -1
	header.NumRecords, header.LastOffsetDelta = int32(len(b.Times)), int32(len(b.Times)-1)
	header.FirstTimestamp, header.MaxTimestamp = b.Times[0], slices.Max(b.Times)
	header.ProducerID, header.ProducerEpoch, header.FirstSequence = -1, -1, -1
	if b.Producer > 0 { // far above the ids that a broker gives out
		header.ProducerID, header.ProducerEpoch, header.FirstSequence = 1<<50+b.Producer, b.Epoch, b.Sequence
	}
	var records []byte
	for i := range b.Times {
		records = append(records, b.record(i)...)
	}
	header.Attributes, header.Records = compressRecords(b.Codec, records)
	if b.Transactional != 0 {
		const transactional = 1 << 4
		header.Attributes |= transactional
		header.ProducerID, header.ProducerEpoch, header.FirstSequence = b.Transactional, b.Epoch, b.Sequence
	}
	spoilHeader(b.Flaw, &header)
	data := header.AppendTo(nil)
	const atLength, atCRC = 8, 17
	binary.BigEndian.PutUint32(data[atLength:], uint32(len(data)-atLength-4))
	binary.BigEndian.PutUint32(data[atCRC:], crc32.Checksum(data[atCRC+4:], crc32.MakeTable(crc32.Castagnoli)))
	return spoilFraming(b.Flaw, data)
}

func (b Batch) record(i int) []byte {
	key, value := fmt.Appendf(nil, "k%d", i), fmt.Appendf(nil, "v%d%s", i, strings.Repeat(".", b.Padding))
	if b.Nulls && i == 0 {
		key = nil
	}
	if b.Nulls && i == len(b.Times)-1 {
		value = nil
	}
	delta := int32(i)
	if b.Flaw == "misnumbered records" {
		delta = 0
	}
	body := kbin.AppendVarint(kbin.AppendVarlong([]byte{0}, b.Times[i]-b.Times[0]), delta)
	body = kbin.AppendVarintBytes(kbin.AppendVarintBytes(body, key), value)
	return spoilRecord(b.Flaw, body, b.headers())
}

func (b Batch) headers() []byte {
	if !b.Headers {
		return kbin.AppendVarint(nil, 0)
	}
	data := kbin.AppendVarint(nil, 3)
	for _, value := range [][]byte{[]byte("x"), {}, nil} {
		data = kbin.AppendVarintBytes(kbin.AppendVarintString(data, "h"), value)
	}
	return data
}

// compressRecords also returns the codec's number. Writing to memory cannot fail.
func compressRecords(codec string, records []byte) (int16, []byte) {
	var out bytes.Buffer
	through := func(w io.WriteCloser) []byte {
		_, _ = w.Write(records)
		_ = w.Close()
		return out.Bytes()
	}
	switch codec {
	case "gzip":
		return 1, through(gzip.NewWriter(&out))
	case "snappy":
		return 2, snappy.Encode(nil, records)
	case "xerial":
		data := []byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01")
		for block := range slices.Chunk(records, 32<<10) {
			data = kbin.AppendBytes(data, snappy.Encode(nil, block))
		}
		return 2, data
	case "lz4":
		w := lz4.NewWriter(&out)
		_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb))
		return 3, through(w)
	case "zstd":
		w, _ := zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(64<<10))
		return 4, through(w)
	}
	return 0, records
}
