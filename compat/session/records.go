package session

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// renderRecords reads a record set with franz-go's code, not the broker's own.
// It leaves out a last batch that is cut short, as every client does.
func (s *Session) renderRecords(data []byte) string {
	if data == nil {
		return "null"
	}
	var batches []string
	for {
		b := kmsg.NewRecordBatch()
		if b.ReadFrom(data) != nil {
			return "[" + strings.Join(batches, " ") + "]"
		}
		size := 12 + int(b.Length)
		batches, data = append(batches, s.renderBatch(&b, data[:size])), data[size:]
	}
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
