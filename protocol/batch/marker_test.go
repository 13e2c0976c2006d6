package batch

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAMarkerIsKafkasControlBatch(t *testing.T) {
	for control, commit := range []bool{false, true} {
		want := Marker{ProducerID: 7, ProducerEpoch: 3, Commit: commit, CoordinatorEpoch: 258, LogAppendTime: commit}
		b := want.Batch(1000)
		var header kmsg.RecordBatch
		var record kmsg.Record
		if header.ReadFrom(b) != nil || record.ReadFrom(header.Records) != nil || !b.ChecksumValid() ||
			header.Attributes != []int16{0x30, 0x38}[control] || header.FirstSequence != -1 || header.MaxTimestamp != 1000 ||
			!bytes.Equal(record.Key, []byte{0, 0, 0, byte(control)}) || !bytes.Equal(record.Value, []byte{0, 0, 0, 0, 1, 2}) {
			t.Errorf("%+v is stored as %+v with %+v", want, header, record)
		}
		if got, ok := b.Marker(); !ok || got != want {
			t.Errorf("%+v is read as %+v", want, got)
		}
		for size := HeaderSize; size < len(b); size++ {
			if _, ok := b[:size].Marker(); ok {
				t.Errorf("the first %d bytes pass for a marker", size)
			}
		}
	}
	if _, ok := Build(Record{Key: []byte{0, 0, 0, 1}, Value: make([]byte, 6)}).Marker(); ok {
		t.Error("a producer's record passes for a marker")
	}
}
