package batch

import (
	"encoding/binary"
	"errors"

	"github.com/twmb/franz-go/pkg/kbin"
)

// A Marker ends a producer's transaction in one partition (KIP-98). It is stored
// as a control batch of one record.
type Marker struct {
	ProducerID    int64
	ProducerEpoch int16
	// Commit is false for an abort.
	Commit           bool
	CoordinatorEpoch int32
	// TransactionVersion selects the rule for ProducerEpoch (KIP-890). It is not stored.
	TransactionVersion int16
	// LogAppendTime is the timestamp type of the marker's topic.
	LogAppendTime bool
}

// Validate refuses a marker that belongs to no producer.
func (m Marker) Validate() error {
	if m.ProducerID < 0 || m.ProducerEpoch == -1 {
		return errors.New("a marker needs a producer id and epoch")
	}
	return nil
}

// A control record's key is a version and a type. A marker's value is a version
// and the coordinator's epoch.
const (
	controlAbort   = 0
	controlCommit  = 1
	controlKeySize = 2 + 2
	markerSize     = 2 + 4
)

// Batch returns the marker as a control batch.
func (m Marker) Batch(nowMs int64) Batch {
	var control int16 = controlAbort
	if m.Commit {
		control = controlCommit
	}
	b := Build(Record{
		Timestamp: nowMs,
		Key:       kbin.AppendInt16(make([]byte, 2, controlKeySize), control),
		Value:     kbin.AppendInt32(make([]byte, 2, markerSize), m.CoordinatorEpoch),
	})
	var attributes int16 = attributeControl
	if m.LogAppendTime {
		attributes |= attributeLogAppendTime
	}
	b.putInt16(atAttributes, attributes)
	b.SetTransactional(m.ProducerID, m.ProducerEpoch, NoSequence)
	return b
}

// Marker reads a whole control batch. It reports false for any other batch, and
// for one whose record compaction has removed.
func (b Batch) Marker() (Marker, bool) {
	if !b.IsControl() || b.Codec() != None || b.Count() < 1 {
		return Marker{}, false
	}
	w := walker{data: b[HeaderSize:]}
	var r Record
	if !w.next(&r) || len(r.Key) < controlKeySize || len(r.Value) < markerSize {
		return Marker{}, false
	}
	control := binary.BigEndian.Uint16(r.Key[2:])
	return Marker{
		ProducerID: b.ProducerID(), ProducerEpoch: b.ProducerEpoch(), LogAppendTime: b.IsLogAppendTime(),
		Commit: control == controlCommit, CoordinatorEpoch: int32(binary.BigEndian.Uint32(r.Value[2:])),
	}, control == controlAbort || control == controlCommit
}
