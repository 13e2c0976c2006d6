package batch

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// A Record is one entry of a batch. A nil key or value is null.
type Record struct {
	OffsetDelta int32
	Timestamp   int64
	Key, Value  []byte

	size    int64  // as encoded, without its own length
	headers []byte // still encoded, with their count; nil means none
}

// A walker steps through uncompressed records. After a fault it reads zeros,
// so that its caller checks once for each record.
type walker struct {
	data          []byte
	at            int
	baseTimestamp int64
	bad           bool
}

// varint reads a zigzag number of at most maxBytes bytes.
func (w *walker) varint(maxBytes int) int64 {
	var v uint64
	for i := 0; i < maxBytes && w.at < len(w.data); i++ {
		c := w.data[w.at]
		w.at++
		v |= uint64(c&0x7f) << (uint(7*i) & 63)
		if c < 0x80 {
			return int64(v>>1) ^ -int64(v&1)
		}
	}
	w.bad = true
	return 0
}

// bytes reads a length and that many bytes. A negative length is null.
func (w *walker) bytes() []byte {
	n := w.varint(binary.MaxVarintLen32)
	if n < 0 {
		return nil
	}
	if n > int64(len(w.data)-w.at) {
		w.bad = true
		return nil
	}
	w.at += int(n)
	return w.data[w.at-int(n) : w.at : w.at]
}

// next reads one record into r and reports whether it was well formed.
func (w *walker) next(r *Record) bool {
	size := w.varint(binary.MaxVarintLen32)
	end := int64(w.at) + size
	w.at++ // the record's attributes are unused
	r.Timestamp = w.baseTimestamp + w.varint(binary.MaxVarintLen64)
	r.OffsetDelta = int32(w.varint(binary.MaxVarintLen32))
	r.Key = w.bytes()
	r.Value = w.bytes()
	headersAt := w.at
	headers := w.varint(binary.MaxVarintLen32)
	for ; headers > 0 && !w.bad; headers-- {
		if w.bytes() == nil { // a header's key cannot be null
			return false
		}
		w.bytes()
	}
	if w.bad || headers < 0 || int64(w.at) != end {
		return false
	}
	r.size, r.headers = size, w.data[headersAt:w.at]
	return true
}

func errMalformedRecord(index int32) error {
	return protocol.Errorf(kerr.InvalidRecord, "record %d of the batch is malformed or missing", index)
}

// CheckRecordSize holds one of b's records to max.decompressed.message.bytes,
// which concerns compressed batches only.
func (b Batch) CheckRecordSize(r *Record, maxBytes int64) error {
	if r.size > maxBytes && b.Codec() != None {
		return protocol.Errorf(kerr.InvalidRecord,
			"a record decompresses to %d bytes, and the topic's max.decompressed.message.bytes is %d", r.size, maxBytes)
	}
	return nil
}

// Walk calls visit for each record of b, and stops at the first error. The
// record's bytes are valid only during the call, which must unpack no other batch.
func (c *Codecs) Walk(b Batch, visit func(Record) error) error {
	data, place, err := c.records(b, fromLog)
	if err != nil {
		return err
	}
	defer place.release()
	return b.walk(data, visit)
}

// walk is Walk for b's records once they are uncompressed.
func (b Batch) walk(data []byte, visit func(Record) error) error {
	w := walker{data: data, baseTimestamp: b.int64At(atBaseTimestamp)}
	var r Record
	for i := range b.Count() {
		if !w.next(&r) {
			return errMalformedRecord(i)
		}
		if b.IsLogAppendTime() {
			r.Timestamp = b.MaxTimestamp()
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	return nil
}
