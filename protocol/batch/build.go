package batch

import (
	"encoding/binary"
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// Build returns an uncompressed batch of at least one record, with no producer
// id. It numbers the records itself.
func Build(records ...Record) Batch {
	const recordOverhead = 32
	size := HeaderSize
	for _, r := range records {
		size += recordOverhead + len(r.Key) + len(r.Value)
	}
	b := make(Batch, HeaderSize, size)
	maxTimestamp := protocol.NoTimestamp
	for i, r := range records {
		r.OffsetDelta = int32(i)
		b = appendRecord(b, r, records[0].Timestamp)
		maxTimestamp = max(maxTimestamp, r.Timestamp)
	}
	b[atMagic] = magic
	b.Stamp(0, protocol.NoLeaderEpoch)
	b.putInt32(atLastOffsetDelta, int32(len(records)-1))
	b.putInt64(atBaseTimestamp, records[0].Timestamp)
	b.putInt64(atMaxTimestamp, maxTimestamp)
	b.putInt32(atCount, int32(len(records)))
	b.SetProducer(-1, -1, -1)
	return b
}

func appendRecord(dst []byte, r Record, baseTimestamp int64) []byte {
	headers := r.headers
	if headers == nil {
		headers = []byte{0}
	}
	delta := r.Timestamp - baseTimestamp
	size := 1 + kbin.VarlongLen(delta) + kbin.VarintLen(r.OffsetDelta) + fieldSize(r.Key) + fieldSize(r.Value) + len(headers)
	dst = binary.AppendVarint(dst, int64(size))
	dst = append(dst, 0)
	dst = binary.AppendVarint(dst, delta)
	dst = binary.AppendVarint(dst, int64(r.OffsetDelta))
	dst = kbin.AppendVarintBytes(dst, r.Key)
	dst = kbin.AppendVarintBytes(dst, r.Value)
	return append(dst, headers...)
}

// fieldSize also holds for null, whose length takes one byte as 0 does.
func fieldSize(field []byte) int { return kbin.VarintLen(int32(len(field))) + len(field) }

// Rewrite returns a copy of b in the given codec, with its records numbered
// from 0 without gaps.
func (c *Codecs) Rewrite(b Batch, codec Codec) (Batch, error) {
	return c.rewriteAt(b, codec, Levels{}, math.MaxInt)
}

// renumber returns records that count up from 0. Very many bytes are not copied, so they must do so already.
func (b Batch) renumber(data []byte) (records []byte, err error) {
	const maxCopiedBytes = 2 * usualBytes
	copies := len(data) <= maxCopiedBytes
	if records = data; copies {
		records = make([]byte, 0, len(data)+min(len(data), 4*int(max(b.Count(), 0)))) // a number may take more bytes than it had
	}
	var count int32
	err = b.walk(data, func(r Record) error {
		if copies {
			r.OffsetDelta = count
			records = appendRecord(records, r, b.int64At(atBaseTimestamp))
		} else if r.OffsetDelta != count {
			return protocol.Errorf(kerr.MessageTooLarge, "the batch has more than %d bytes of records, so their offset deltas must count up from 0", maxCopiedBytes)
		}
		count++
		return nil
	})
	return records, err
}

func (c *Codecs) rewriteAt(b Batch, codec Codec, levels Levels, maxBytes int) (Batch, error) {
	data, place, err := c.records(b, fromProducer)
	if err != nil {
		return nil, err
	}
	defer place.release()
	records, err := b.renumber(data)
	if err != nil {
		return nil, err
	}
	if codec == None && len(records) > maxBytes {
		return nil, protocol.Errorf(kerr.MessageTooLarge, "the batch has %d bytes uncompressed, and the topic's max.message.bytes is %d", len(records), maxBytes)
	}
	rewritten, err := c.compressAt(codec, levels, append(Batch(nil), b[:HeaderSize]...), records)
	if err != nil {
		return nil, err
	}
	out := Batch(rewritten)
	out.putInt16(atAttributes, b.int16At(atAttributes)&attributesDefined&^(attributeCodec|attributeDeleteHorizon)|int16(codec))
	out.seal()
	return out, nil
}
