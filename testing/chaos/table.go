package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/ottla/ottla/protocol/batch"
)

// update makes and notes a writer's nth change to a partition of tableTopic. No
// key has two writers. Keys go out of use, so that a value that wrongly survives
// or vanishes is not covered up by a later one.
func (w *workload) update(partition int32, writer string, n int, in txnID) batch.Record {
	const changesPerKey, keysInUse = 3, 6
	u := update{partition: partition, key: fmt.Sprint(writer, "/", n/changesPerKey+rand.N(keysInUse)), in: in}
	record := batch.Record{Timestamp: time.Now().UnixMilli(), Key: []byte(u.key)}
	if rand.N(2) == 0 {
		u.value = fmt.Sprint("change ", n)
		record.Value = []byte(u.value)
	}
	add(w.history, &w.history.updates, u)
	return record
}

// changeKeys writes to a partition of tableTopic outside any transaction.
func (w *workload) changeKeys(partition int32) {
	name := fmt.Sprint("updater-", partition)
	p := producer{
		client: w.leaderClient(tableTopic, partition), target: target{tableTopic, partition}, pause: 6 * w.pace,
		record:      func(number int) batch.Record { return w.update(partition, name, number, txnID{}) },
		acknowledge: func(int, int64) {},
	}
	p.run(name)
}

// readTable is the final read of a partition of tableTopic, by a consumer.
func (w *workload) readTable(partition int32) {
	log := compactedLog{partition: partitionName(tableTopic, partition), holder: "a consumer"}
	var ok bool
	if log.end, ok = w.readCommittedToEnd(target{tableTopic, partition}, func(b batch.Batch, r batch.Record) error {
		log.records = append(log.records, newKeyedRecord(b, r))
		return nil
	}); ok {
		add(w.history, &w.history.compacted, log)
	}
}

func newKeyedRecord(b batch.Batch, r batch.Record) keyedRecord {
	return keyedRecord{offsetOf(b, r), int32(b.LeaderEpoch()), string(r.Key), string(r.Value)}
}
