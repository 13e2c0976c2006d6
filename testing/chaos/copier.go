package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

const copyFormat = "copier %d transaction %d: " + valueFormat

// A copier consumes, transforms and produces. Each of its transactions copies the
// next records of one partition to every partition of copiesTopic, changes some
// keys of tableTopic, and moves its group's offset, which is all that it remembers.
type copier struct {
	*transactor
	input  int32 // and its name
	serial int
	// vouched is a connection on which the group's coordinator has acknowledged a
	// write since the last commit's. Any other may lead to one that was deposed before.
	vouched *wire.Conn
}

// copyPartition ends with a commit that began after the faults had, and a final read.
func (w *workload) copyPartition(input int32, v2 bool) {
	c := &copier{transactor: w.newTransactor(fmt.Sprint("copier-", input), v2), input: input}
	defer c.close()
	for fit, done := false, false; fit || c.initialize(); {
		from, ok := c.position()
		if !ok {
			break
		}
		// InitProducerId waits for the last transaction to complete, so nothing is written afterwards.
		if done && c.initialize() {
			add(w.history, &w.history.copied, place{input, from})
			return
		}
		last := w.finishing.Load()
		var committed bool
		committed, fit = c.transact(from)
		done = last && committed
		// In the old protocol, only a new epoch keeps a late request out of the next transaction.
		fit = fit && !c.unanswered
		if rand.N(2) == 0 { // or else the next transaction races the markers of this one
			c.coordinator.rest(6 * w.pace)
		}
	}
	w.history.complain("no progress: %s cannot commit a transaction and read a stable offset", c.transactionalID)
}

// position waits for the group's offset to be stable.
func (c *copier) position() (offset int64, ok bool) {
	for ; c.group.connect(); c.group.retreat() {
		if c.vouched != c.group.conn && c.group.commit((c.input+1)%partitions, 0) != commitAcknowledged {
			continue
		}
		if offset, ok = c.group.read(c.input); ok {
			c.group.backoff = 0
			return max(offset, 0), true
		}
	}
	return 0, false
}

// transact reports whether it has committed or has nothing to, and whether its epoch is fit for more.
func (c *copier) transact(from int64) (committed, fit bool) {
	source := c.leader(target{topic, c.input})
	if !source.connect() {
		return false, true
	}
	seen, ok := source.fetch(c.input, from)
	if len(seen) == 0 {
		source.retreat()
		return ok, true
	}
	source.backoff = 0
	seen = seen[:min(len(seen), 1+rand.N(maxBatchRecords))]
	c.serial++
	txn := transaction{txnID: txnID{int(c.input), c.serial}, records: len(seen), outcome: neverCommitted}
	defer func() { add(c.history, &c.history.transactions, txn) }()
	copies, next := c.transform(txn.txnID, seen), from+int64(len(seen))
	if !c.send(txn.txnID, copies, next) {
		return false, false
	}
	if c.finishing.Load() || rand.N(3) > 0 {
		txn.outcome, txn.commitSent = maybeCommitted, c.history.now()
		if committed = c.commit(); committed {
			txn.outcome = surelyCommitted
		}
		return committed, committed
	}
	return false, c.giveUp(copies, next)
}

// commit may leave a failure unrepeated, so that the next incarnation aborts
// whatever the coordinator does not remember as decided.
func (c *copier) commit() bool {
	if !c.coordinator.connect() {
		return false
	}
	select {
	case c.commitBegins <- c.coordinator.conn.RemoteAddr().String():
	default:
	}
	c.hasty = rand.N(2) == 0
	defer func() { c.hasty = false }()
	return c.end(true)
}

func (c *copier) transform(txn txnID, seen []sighting) (copies []batch.Record) {
	for _, s := range seen {
		copies = append(copies, batch.Record{Timestamp: time.Now().UnixMilli(), Value: fmt.Appendf(nil, copyFormat, txn.copier, txn.serial, s.producer, s.number)})
	}
	return copies
}

func (c *copier) send(txn txnID, copies []batch.Record, next int64) bool {
	for _, partition := range rand.Perm(partitions) {
		if !c.write(target{copiesTopic, int32(partition)}, copies) {
			return false
		}
	}
	if !c.write(target{tableTopic, c.input}, []batch.Record{c.update(c.input, c.transactionalID, c.serial, txn)}) || !c.sendOffset(c.input, next) {
		return false
	}
	c.vouched = c.group.conn
	return true
}

// giveUp has the open transaction aborted in one of the three ways. Some of its
// requests may then arrive once more, as if the network had held them up.
func (c *copier) giveUp(copies []batch.Record, next int64) (fit bool) {
	stale := c.incarnation
	switch rand.N(12) {
	case 0:
		c.position() // which waits for the timeout
	case 1, 2, 3:
		fit = c.initialize()
	default:
		if fit = c.end(false); !fit {
			return false
		}
	}
	if rand.N(2) == 0 {
		return fit
	}
	c.coordinator.rest(c.pace)
	to := target{copiesTopic, rand.Int32N(partitions)}
	if leader := c.leader(to); leader.connect() && leader.exchange(c.produceRequest(stale, to, copies)) == nil {
		leader.retreat()
	}
	if c.group.connect() && c.group.exchange(c.offsetRequest(stale, c.input, next)) == nil {
		c.group.retreat()
	}
	return fit && c.epoch != stale.epoch
}
