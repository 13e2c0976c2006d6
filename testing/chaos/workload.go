package chaos

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

const (
	topic       = "chaos"
	copiesTopic = "copies" // written in transactions
	tableTopic  = "table"  // compacted, and written in transactions and outside them
	partitions  = 2        // of every topic, the internal ones too
	producers   = 3        // so that one partition has rivals for its offsets
	groups      = 2

	// patience is how long a cluster without faults may take over anything.
	patience     = 45 * time.Second
	pollInterval = 100 * time.Millisecond
)

func clientTopics() []string { return []string{topic, copiesTopic, tableTopic} }

func allTopics() []string {
	return append(clientTopics(), protocol.ConsumerOffsetsTopic, protocol.TransactionStateTopic, protocol.ShareGroupStateTopic)
}

func clientPartitions() []target { return partitionsOf(clientTopics()) }

func partitionsOf(topics []string) (targets []target) {
	for _, name := range topics {
		for partition := range int32(partitions) {
			targets = append(targets, target{name, partition})
		}
	}
	return targets
}

// A workload is all the clients of one run.
type workload struct {
	history *history
	brokers []string
	dial    func(ctx context.Context, address string) (net.Conn, error)
	// pace is a producer's mean rest between rounds. Other clients rest longer.
	pace     time.Duration
	codecs   batch.Codecs
	topicIDs map[string][16]byte
	// commitBegins tells whoever is listening of a coordinator that is being asked to commit.
	commitBegins chan string

	running          context.Context
	stop             context.CancelFunc
	finishing        atomic.Bool
	writers, readers sync.WaitGroup

	// members are the clients of the consumer group and the share group, which end once dismissed.
	members   sync.WaitGroup
	dismissed atomic.Bool
	// assigned is the partitionSet that the share group has handed out so far.
	assigned atomic.Uint32
}

// start reports whether the cluster has come up. Call finish either way.
func (w *workload) start(replicas int) bool {
	w.running, w.stop = context.WithCancel(context.Background())
	if !await(func() bool {
		return w.createTopic(topic, replicas, "delete", 4096) && w.createTopic(copiesTopic, replicas, "delete", 2048) &&
			w.createTopic(tableTopic, replicas, "compact", 1024)
	}) {
		w.history.complain("no progress: the topics cannot be created")
		return false
	}
	for name := range producers {
		w.writers.Go(func() { w.produce(name, int32(name%partitions)) })
	}
	for group := range groups {
		w.writers.Go(func() { w.commitOffsets(fmt.Sprint("group-", group)) })
	}
	for partition := range int32(partitions) {
		w.writers.Go(func() { w.copyPartition(partition, partition%2 == 1) })
		w.writers.Go(func() { w.changeKeys(partition) })
		w.readers.Go(func() { w.consume(partition) })
		w.readers.Go(func() { w.consumeCopies(partition) })
		w.readers.Go(func() { w.probe(partition) })
	}
	return w.startGroups() && w.awaitHealth() != nil
}

func (w *workload) leaderClient(topic string, partition int32) *client {
	return &client{workload: w, locate: func() string { return w.describe(w.anyBroker())[partitionName(topic, partition)].leaderAddress }}
}

func await(done func() bool) bool { return awaitEvery(pollInterval, done) }

func awaitEvery(interval time.Duration, done func() bool) bool {
	for giveUp := time.Now().Add(patience); !done(); time.Sleep(interval) {
		if time.Now().After(giveUp) {
			return false
		}
	}
	return true
}

// awaitHealth returns nothing if the cluster does not heal.
func (w *workload) awaitHealth() (last layout) {
	if !await(func() (healthy bool) { last, healthy = w.health(); return healthy }) {
		w.history.complain("no progress: a broker is missing or an ISR is not full: %+v", last)
		return nil
	}
	return last
}

// finish demands progress of every client, makes the final reads and stops the
// clients. It returns the layout, if the cluster is healthy. The faults must be over.
func (w *workload) finish(totals Totals) layout {
	defer w.history.countGroups(totals)
	defer w.members.Wait()
	defer w.readers.Wait()
	defer w.stop()
	healed := w.awaitHealth() != nil
	w.finishing.Store(true)
	giveUp := time.AfterFunc(patience, w.stop)
	w.writers.Wait()
	giveUp.Stop()
	for partition := range int32(partitions) {
		w.readToEnd(partition)
		w.readCopies(partition)
		w.readTable(partition)
	}
	w.count(totals)
	if !healed || w.running.Err() != nil {
		return nil
	}
	if !await(w.consumedAll) {
		w.history.complain("no progress: the consumers do not reach the end")
	}
	w.finishGroups()
	final := w.awaitHealth()
	for _, p := range final {
		totals["elections (leader epochs)"] += int(p.leaderEpoch)
	}
	return final
}

func (w *workload) consumedAll() bool {
	h, written := w.history, 0
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, log := range h.final {
		written += len(log)
	}
	return len(h.consumed) >= written
}

// count needs the writers to have ended.
func (w *workload) count(totals Totals) {
	distinct := map[value]bool{}
	for _, s := range w.history.acknowledged {
		distinct[s.value] = true
	}
	totals["acknowledged records"] += len(distinct)
	for _, txn := range w.history.transactions {
		totals["transactions: "+string(txn.outcome)]++
	}
	for _, e := range w.history.groups {
		if e.kind == commitAcknowledged {
			totals["acknowledged offset commits"]++
		}
	}
}
