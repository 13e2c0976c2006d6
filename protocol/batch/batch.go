// Package batch reads, checks and builds record batches of format v2, which
// are the same bytes on the wire and on disk. Nothing here allocates for an
// uncompressed batch that needs no rewriting.
package batch

import (
	"encoding/binary"
	"hash/crc32"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// Positions of the header's fields. The CRC covers the attributes and all that
// follows, so a broker sets base offset and leader epoch without redoing it.
const (
	atBaseOffset      = 0
	atLength          = 8
	atLeaderEpoch     = 12
	atMagic           = 16
	atCRC             = 17
	atAttributes      = 21
	atLastOffsetDelta = 23
	atBaseTimestamp   = 27
	atMaxTimestamp    = 35
	atProducerID      = 43
	atProducerEpoch   = 51
	atBaseSequence    = 53
	atCount           = 57

	// HeaderSize is the number of bytes before the first record.
	HeaderSize = 61

	// prefixSize is the part that the length field does not count.
	prefixSize = atLeaderEpoch
	// minLegacyLength is the length of the smallest message of any format.
	minLegacyLength = 14
	magic           = 2
)

const (
	attributeCodec         = 0x07
	attributeLogAppendTime = 0x08
	attributeTransactional = 0x10
	attributeControl       = 0x20
	attributeDeleteHorizon = 0x40
	// attributesDefined are all that Kafka keeps when it writes the field anew.
	attributesDefined = 0x7f
)

// A Batch is a view of one record batch. The field accessors need only the
// first HeaderSize bytes.
type Batch []byte

func (b Batch) int16At(at int) int16 { return int16(binary.BigEndian.Uint16(b[at:])) }
func (b Batch) int32At(at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func (b Batch) int64At(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }

func (b Batch) putInt16(at int, v int16) { binary.BigEndian.PutUint16(b[at:], uint16(v)) }
func (b Batch) putInt32(at int, v int32) { binary.BigEndian.PutUint32(b[at:], uint32(v)) }
func (b Batch) putInt64(at int, v int64) { binary.BigEndian.PutUint64(b[at:], uint64(v)) }

// Size is the whole batch's size in bytes, as its header states it.
func (b Batch) Size() int64 { return prefixSize + int64(b.int32At(atLength)) }

// BaseOffset is the offset of the first record.
func (b Batch) BaseOffset() protocol.Offset { return protocol.Offset(b.int64At(atBaseOffset)) }

// LastOffsetDelta is the last record's distance from the base offset.
func (b Batch) LastOffsetDelta() int32 { return b.int32At(atLastOffsetDelta) }

// NextOffset is the offset after the last record.
func (b Batch) NextOffset() protocol.Offset {
	return b.BaseOffset() + protocol.Offset(b.LastOffsetDelta()) + 1
}

// LeaderEpoch is the epoch of the leader that appended the batch.
func (b Batch) LeaderEpoch() protocol.LeaderEpoch {
	return protocol.LeaderEpoch(b.int32At(atLeaderEpoch))
}

// Codec is how the records are compressed.
func (b Batch) Codec() Codec { return Codec(b.int16At(atAttributes) & attributeCodec) }

// IsLogAppendTime reports whether every record's time is MaxTimestamp.
func (b Batch) IsLogAppendTime() bool { return b.int16At(atAttributes)&attributeLogAppendTime != 0 }

// IsTransactional reports whether the batch belongs to a transaction.
func (b Batch) IsTransactional() bool { return b.int16At(atAttributes)&attributeTransactional != 0 }

// IsControl reports whether the batch holds a transaction marker.
func (b Batch) IsControl() bool { return b.int16At(atAttributes)&attributeControl != 0 }

// BaseTimestamp is what the records' timestamps are relative to, as a rule the first one's.
func (b Batch) BaseTimestamp() int64 { return b.int64At(atBaseTimestamp) }

// MaxTimestamp is the latest time of any record.
func (b Batch) MaxTimestamp() int64 { return b.int64At(atMaxTimestamp) }

// ProducerID is negative unless the producer is idempotent.
func (b Batch) ProducerID() int64 { return b.int64At(atProducerID) }

// ProducerEpoch is the epoch of ProducerID.
func (b Batch) ProducerEpoch() int16 { return b.int16At(atProducerEpoch) }

// BaseSequence is the sequence number of the first record.
func (b Batch) BaseSequence() int32 { return b.int32At(atBaseSequence) }

// NoSequence is the sequence number of what a coordinator writes for a producer.
const NoSequence int32 = -1

// LastSequence is the sequence number of the last record. Sequences wrap to 0.
func (b Batch) LastSequence() int32 {
	if b.BaseSequence() == NoSequence {
		return NoSequence
	}
	return (b.BaseSequence() + b.LastOffsetDelta()) & math.MaxInt32
}

// Count is the number of records.
func (b Batch) Count() int32 { return b.int32At(atCount) }

// Stamp gives the batch its place in a log.
func (b Batch) Stamp(base protocol.Offset, epoch protocol.LeaderEpoch) {
	b.putInt64(atBaseOffset, int64(base))
	b.putInt32(atLeaderEpoch, int32(epoch))
}

// SetProducer marks the batch as an idempotent producer's.
func (b Batch) SetProducer(id int64, epoch int16, baseSequence int32) {
	b.putInt64(atProducerID, id)
	b.putInt16(atProducerEpoch, epoch)
	b.putInt32(atBaseSequence, baseSequence)
	b.seal()
}

// SetTransactional marks the batch as part of a producer's transaction.
func (b Batch) SetTransactional(id int64, epoch int16, baseSequence int32) {
	b.putInt16(atAttributes, b.int16At(atAttributes)|attributeTransactional)
	b.SetProducer(id, epoch, baseSequence)
}

// HeaderValid reports whether the header could be that of a stored batch.
func (b Batch) HeaderValid() bool {
	return b[atMagic] == magic && b.Size() >= HeaderSize && b.LastOffsetDelta() >= 0
}

// ChecksumValid reports whether the CRC matches the whole batch.
func (b Batch) ChecksumValid() bool { return uint32(b.int32At(atCRC)) == b.checksum() }

func (b Batch) checksum() uint32 {
	return crc32.Checksum(b[atAttributes:], crc32.MakeTable(crc32.Castagnoli))
}

// seal brings the length and the CRC up to date.
func (b Batch) seal() {
	b.putInt32(atLength, int32(len(b)-prefixSize))
	b.putInt32(atCRC, int32(b.checksum()))
}

// measure returns the size of a record set's first batch, of any format, or 0 if
// data ends before that batch does.
func measure(data []byte) (int64, error) {
	if len(data) < prefixSize {
		return 0, nil
	}
	size := Batch(data).Size()
	switch {
	case size < prefixSize+minLegacyLength:
		return 0, protocol.Errorf(kerr.CorruptMessage, "a batch of %d bytes is too short", size)
	case len(data) > atMagic && data[atMagic] > magic:
		return 0, protocol.Errorf(kerr.CorruptMessage, "record format %d is unknown", data[atMagic])
	case size > int64(len(data)):
		return 0, nil
	}
	return size, nil
}

// StartsTransactional reports whether a record set's first batch belongs to a
// transaction. It fails only if the batch's length or format makes no sense.
func StartsTransactional(data []byte) (bool, error) {
	size, err := measure(data)
	return size > 0 && data[atMagic] == magic && Batch(data).IsTransactional(), err
}

// Cut splits the first batch off a record set. It returns a nil batch if data
// ends before that batch does.
func Cut(data []byte) (first Batch, rest []byte, err error) {
	size, err := measure(data)
	switch {
	case err != nil:
		return nil, nil, err
	case size == 0:
		return nil, data, nil
	case data[atMagic] < magic:
		return nil, nil, protocol.Errorf(kerr.InvalidRecord,
			"record format %d is too old: use a client that writes format 2 (Kafka 0.11 or later)", data[atMagic])
	case size < HeaderSize:
		return nil, nil, protocol.Errorf(kerr.CorruptMessage, "a batch of %d bytes is shorter than its header", size)
	}
	return Batch(data[:size]), data[size:], nil
}

// Only returns the single batch that a producer may send for one partition.
// Like Kafka, it ignores a fragment after that batch.
func Only(data []byte) (Batch, error) {
	first, rest, err := Cut(data)
	if err != nil {
		return nil, err
	}
	if first == nil {
		return nil, protocol.Errorf(kerr.InvalidRecord, "the partition's data holds no whole record batch")
	}
	second, _, err := Cut(rest)
	if err != nil {
		return nil, err
	}
	if second != nil {
		return nil, protocol.Errorf(kerr.InvalidRecord, "the partition's data holds more than one record batch")
	}
	return first, nil
}
