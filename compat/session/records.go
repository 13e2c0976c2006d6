package session

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// renderRecords reads a record set with franz-go's code, not the broker's own.
// It leaves out the start of a further batch, as every client does, and shows
// any other remainder.
func (s *Session) renderRecords(data []byte) string {
	if data == nil {
		return "null"
	}
	var batches []string
	var next int64
	for len(data) > 0 {
		b := kmsg.NewRecordBatch()
		if b.ReadFrom(data) != nil {
			if len(batches) == 0 || !startsBatch(data, next) {
				batches = append(batches, fmt.Sprintf("<%d stray bytes>", len(data)))
			}
			break
		}
		size := lengthEnd + int(b.Length)
		batches, data = append(batches, s.renderBatch(&b, data[:size])), data[size:]
		next = b.FirstOffset + int64(b.LastOffsetDelta) + 1
	}
	return "[" + strings.Join(batches, " ") + "]"
}

// Places in a batch's header.
const (
	offsetEnd = 8
	lengthEnd = 12
	magicAt   = 16
	headerEnd = 61
)

// markerValueBytes is the size of a marker's version and coordinator epoch.
const markerValueBytes = 2 + 4

// startsBatch reports whether data, as far as it goes, is a batch at offset that is cut short.
func startsBatch(data []byte, offset int64) bool {
	if !bytes.HasPrefix(kbin.AppendInt64(nil, offset), data[:min(len(data), offsetEnd)]) {
		return false
	}
	if len(data) < lengthEnd {
		return true
	}
	size := lengthEnd + int(int32(binary.BigEndian.Uint32(data[offsetEnd:])))
	return size >= headerEnd && size > len(data) && (len(data) <= magicAt || data[magicAt] == 2)
}

func (s *Session) renderBatch(b *kmsg.RecordBatch, data []byte) string {
	text := fmt.Sprintf("{epoch:%d attributes:%d max:%s", b.PartitionLeaderEpoch, b.Attributes, s.renderNumber("Timestamp", b.MaxTimestamp))
	if b.ProducerID >= 0 {
		text += fmt.Sprintf(" %s/%d/%d", s.renderNumber("ProducerID", b.ProducerID), b.ProducerEpoch, b.FirstSequence)
	}
	raw := kmsg.NewFetchResponseTopicPartition()
	raw.RecordBatches = data
	fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{KeepControlRecords: true}, &raw, kgo.DefaultDecompressor(), nil)
	if fetched.Err != nil {
		return text + " unreadable: " + fetched.Err.Error() + "}"
	}
	for _, r := range fetched.Records {
		if r.Attrs.IsControl() && len(r.Value) == markerValueBytes {
			text += fmt.Sprintf(" %d@%s:marker %x=%x/%s", r.Offset, s.renderNumber("Timestamp", r.Timestamp.UnixMilli()), r.Key, r.Value[:2],
				s.renderNumber("CoordinatorEpoch", int64(int32(binary.BigEndian.Uint32(r.Value[2:])))))
			continue
		}
		text += fmt.Sprintf(" %d@%s:%s=%s", r.Offset, s.renderNumber("Timestamp", r.Timestamp.UnixMilli()), nullable(r.Key), nullable(r.Value))
		for _, header := range r.Headers {
			text += fmt.Sprintf("+%s=%s", brief(header.Key), nullable(header.Value))
		}
	}
	return text + "}"
}

func nullable(data []byte) string {
	if data == nil {
		return "null"
	}
	return brief(string(data))
}
