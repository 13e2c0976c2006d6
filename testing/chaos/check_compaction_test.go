package chaos

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/faultfs"
)

func TestCheckerReadsDoctoredTables(t *testing.T) {
	log := []keyedRecord{{0, 0, "kept", "old"}, {1, 0, "deleted", "old"}, {2, 0, "kept", "new"}, {3, 0, "deleted", ""}}
	aborted := keyedRecord{4, 0, "kept", "aborted"}
	const wrong, differ = "wrong last value, replicas differ", "replicas differ"
	for name, c := range map[string]struct {
		topic   string
		records []keyedRecord
		end     int64
		want    string
	}{
		"nothing compacted":               {tableTopic, log, 6, ""},
		"older values gone":               {tableTopic, log[2:], 6, ""},
		"the tombstone gone too":          {tableTopic, log[2:3], 6, ""},
		"a value that lost its tombstone": {tableTopic, log[:3], 6, wrong},
		"the last value gone":             {tableTopic, log[3:], 6, wrong},
		"an older value in its place":     {tableTopic, log[:1], 6, wrong},
		"an aborted value":                {tableTopic, append(slices.Clone(log), aborted), 6, wrong},
		"a short replica":                 {tableTopic, log, 5, differ},
		"a record of another epoch":       {tableTopic, []keyedRecord{{2, 1, "kept", "new"}}, 6, differ},
		"an internal topic's lost value":  {protocol.ConsumerOffsetsTopic, log[3:], 6, differ},
	} {
		h := transactionalHistory()
		h.updates = []update{
			{0, "kept", "old", txnID{}}, {0, "deleted", "old", txnID{}}, {0, "kept", "new", txnID{0, committedTxn}}, {0, "deleted", "", txnID{}},
			{0, "kept", "aborted", txnID{0, abortedTxn}}, {0, "kept", "", txnID{0, doubtfulTxn}},
		}
		partition := partitionName(c.topic, 0)
		h.compacted = []compactedLog{{partition, "broker 1", log, 6}, {partition, "broker 2", c.records, c.end}}
		if got := verdict(h); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAReplicaIsReadByItsMarkers(t *testing.T) {
	by := func(producerID int64, value string) batch.Batch {
		b := batch.Build(batch.Record{Key: []byte("k"), Value: []byte(value)})
		if producerID > 0 {
			b.SetTransactional(producerID, 0, 0)
		}
		return b
	}
	var segment []byte
	for offset, b := range []batch.Batch{
		by(1, "committed"), by(2, "aborted"), by(3, "open"), by(0, "plain"),
		batch.Marker{ProducerID: 1, Commit: true}.Batch(0), batch.Marker{ProducerID: 2}.Batch(0),
	} {
		b.Stamp(protocol.Offset(offset), 0)
		segment = append(segment, b...)
	}
	fs, h := faultfs.New().Mount(), newHistory()
	if err := fs.Mkdir("table-0.id"); err != nil {
		t.Fatal(err)
	}
	f, err := fs.Create("table-0.id/0.log")
	if err == nil {
		_, err = f.WriteAt(segment, 0)
	}
	if err == nil {
		err = readCompactedReplica(h, "table-0", 1, fs)
	}
	if err != nil {
		t.Fatal(err)
	}
	want := []compactedLog{{"table-0", "broker 1", []keyedRecord{{0, 0, "k", "committed"}, {3, 0, "k", "plain"}}, 6}}
	if diff := cmp.Diff(want, h.compacted, cmp.AllowUnexported(compactedLog{}, keyedRecord{})); diff != "" {
		t.Errorf("the log differs (-want +got):\n%s", diff)
	}
	if got := verdict(h); got != "hanging transaction" {
		t.Errorf("got %q for a transaction without a marker", got)
	}
}
