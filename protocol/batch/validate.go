package batch

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// maxRecordErrors keeps the reply to a batch of bad records small.
const maxRecordErrors = 10_000

// Rules are what a topic demands of a producer's batch.
type Rules struct {
	MaxBytes int
	// MaxRecordBytes limits each record of a compressed batch.
	MaxRecordBytes int64
	RequireKey     bool
	// Compression is the topic's compression.type. A value that names no codec
	// keeps the producer's.
	Compression   string
	Levels        Levels
	LogAppendTime bool
	// BeforeMaxMs and AfterMaxMs bound a record's time around the broker's.
	BeforeMaxMs, AfterMaxMs int64
}

// A RecordError names one record that broke a rule.
type RecordError struct {
	Index   int32
	Message string
}

// RecordErrors rejects a batch for some of its records (KIP-467).
type RecordErrors struct {
	Records []RecordError
	code    *kerr.Error
}

func (e *RecordErrors) Error() string {
	return fmt.Sprintf("the batch was rejected for its record %d: %s", e.Records[0].Index, e.Records[0].Message)
}

// Unwrap returns the Kafka error code.
func (e *RecordErrors) Unwrap() error { return e.code }

// add notes a bad record. A bad timestamp decides the code for the whole batch.
func (e *RecordErrors) add(index int32, code *kerr.Error, message string) *RecordErrors {
	if e == nil {
		e = &RecordErrors{code: code}
	}
	if code == kerr.InvalidTimestamp {
		e.code = code
	}
	if len(e.Records) < maxRecordErrors {
		e.Records = append(e.Records, RecordError{index, message})
	}
	return e
}

// Validate checks a producer's batch, in Kafka's order, and returns it ready to
// append: patched in place, or rewritten if its codec or numbering must change.
func (c *Codecs) Validate(b Batch, rules *Rules, nowMs int64) (Batch, error) {
	if err := checkHeader(b, rules); err != nil {
		return nil, err
	}
	maxTimestamp, numbered, err := c.checkRecords(b, rules, nowMs)
	if err != nil {
		return nil, err
	}
	codec, forced := ParseCodec(rules.Compression)
	if !forced {
		codec = b.Codec()
	}
	// This comes first, so that records keep their own times below a LogAppendTime.
	if !numbered || codec != b.Codec() {
		if b, err = c.rewriteAt(b, codec, rules.Levels, rules.MaxBytes); err != nil {
			return nil, err
		}
	}
	attributes := b.int16At(atAttributes) &^ attributeLogAppendTime
	if rules.LogAppendTime {
		attributes, maxTimestamp = attributes|attributeLogAppendTime, nowMs
	}
	// Some clients send no max timestamp, or the last record's.
	if attributes != b.int16At(atAttributes) || maxTimestamp != b.MaxTimestamp() {
		b.putInt16(atAttributes, attributes&attributesDefined)
		b.putInt64(atMaxTimestamp, maxTimestamp)
		b.seal()
	}
	return b, checkSize(b, rules)
}

func checkSize(b Batch, rules *Rules) error {
	if len(b) > rules.MaxBytes {
		return protocol.Errorf(kerr.MessageTooLarge,
			"the batch has %d bytes, and the topic's max.message.bytes is %d", len(b), rules.MaxBytes)
	}
	return nil
}

func checkHeader(b Batch, rules *Rules) error {
	if b.BaseOffset() != 0 {
		return protocol.Errorf(kerr.InvalidRecord, "the batch's base offset is %d, and a producer's must be 0", b.BaseOffset())
	}
	if err := checkSize(b, rules); err != nil {
		return err
	}
	switch {
	case !b.ChecksumValid():
		return protocol.Errorf(kerr.CorruptMessage, "the batch's CRC does not match its bytes")
	case b.Count() <= 0 || b.LastOffsetDelta() != b.Count()-1:
		return protocol.Errorf(kerr.InvalidRecord,
			"the batch counts %d records, and its last offset delta is %d", b.Count(), b.LastOffsetDelta())
	case b.IsControl():
		return protocol.Errorf(kerr.InvalidRecord, "producers may not write control batches")
	case b.ProducerID() >= 0 && b.BaseSequence() < 0:
		return protocol.Errorf(kerr.InvalidRecord, "producer %d sent the negative sequence %d", b.ProducerID(), b.BaseSequence())
	}
	return nil
}

// checkRecords also reports whether the offset deltas count up from 0.
func (c *Codecs) checkRecords(b Batch, rules *Rules, nowMs int64) (maxTimestamp int64, numbered bool, err error) {
	data, place, err := c.records(b, fromProducer)
	if err != nil {
		return 0, false, err
	}
	defer place.release()
	w := walker{data: data, baseTimestamp: b.int64At(atBaseTimestamp)}
	maxTimestamp, numbered = protocol.NoTimestamp, true
	claimsAppendTime := b.IsLogAppendTime()
	var rejected *RecordErrors
	var r Record
	for i := range b.Count() {
		if !w.next(&r) {
			return 0, false, errMalformedRecord(i)
		}
		if err := b.CheckRecordSize(&r, rules.MaxRecordBytes); err != nil {
			return 0, false, err
		}
		if claimsAppendTime {
			r.Timestamp = b.MaxTimestamp()
		}
		switch {
		case rules.RequireKey && r.Key == nil:
			rejected = rejected.add(i, kerr.InvalidRecord, "a compacted topic needs a key on every record")
		case !rules.LogAppendTime && r.Timestamp != protocol.NoTimestamp:
			if age := nowMs - r.Timestamp; age > rules.BeforeMaxMs || -age > rules.AfterMaxMs {
				rejected = rejected.add(i, kerr.InvalidTimestamp, "its timestamp is further from the broker's clock "+
					"than message.timestamp.before.max.ms or message.timestamp.after.max.ms allows")
			}
		case claimsAppendTime:
			rejected = rejected.add(i, kerr.InvalidTimestamp, "only the broker may set LogAppendTime")
		}
		maxTimestamp = max(maxTimestamp, r.Timestamp)
		numbered = numbered && r.OffsetDelta == i
	}
	if w.at != len(data) {
		return 0, false, protocol.Errorf(kerr.InvalidRecord, "the batch has bytes left after its %d records", b.Count())
	}
	if rejected != nil {
		return 0, false, rejected
	}
	return maxTimestamp, numbered, nil
}
