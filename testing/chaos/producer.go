package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

const (
	maxInFlight     = 5 // as many as a broker remembers
	maxBatchRecords = 4
	valueFormat     = "producer %d record %d"
)

// A producer is idempotent, asks for all acknowledgements, and never gives up on a batch.
type producer struct {
	*client
	target
	pause       time.Duration // the longest between rounds
	record      func(number int) batch.Record
	acknowledge func(number int, offset int64)

	id      int64
	next    int // a record's number is its sequence too
	pending []batch.Batch
}

func (w *workload) produce(name int, partition int32) {
	h := w.history
	p := producer{
		client: w.leaderClient(topic, partition), target: target{topic, partition}, pause: 2 * w.pace,
		record: func(number int) batch.Record {
			return batch.Record{Timestamp: time.Now().UnixMilli(), Value: fmt.Appendf(nil, valueFormat, name, number)}
		},
		acknowledge: func(number int, offset int64) {
			add(h, &h.acknowledged, sighting{place{partition, offset}, value{name, number}, h.now()})
		},
	}
	p.run(fmt.Sprint("producer ", name))
}

// run ends with a round that began after the faults had.
func (p *producer) run(name string) {
	defer p.close()
	working := p.obtainID()
	// A broker lets an unknown producer start at any sequence, so the first batch goes alone.
	for batches, last := 1, false; working && !last; batches = 1 + rand.N(1+rand.N(maxInFlight)) {
		last = p.finishing.Load()
		for range batches {
			p.pending = append(p.pending, p.build())
		}
		working = p.flush()
		p.rest(p.pause)
	}
	if !working {
		p.history.complain("no progress: %s cannot finish writing to %s", name, partitionName(p.topic, p.partition))
	}
}

func (p *producer) obtainID() bool {
	for req := kmsg.NewPtrInitProducerIDRequest(); p.connect(); p.retreat() {
		if resp, ok := only[*kmsg.InitProducerIDResponse](p.exchange(req)); ok && resp.ErrorCode == 0 {
			p.id = resp.ProducerID
			return true
		}
	}
	return false
}

func (p *producer) build() batch.Batch {
	records := make([]batch.Record, 1+rand.N(maxBatchRecords))
	for i := range records {
		records[i] = p.record(p.next + i)
	}
	b := batch.Build(records...)
	b.SetProducer(p.id, 0, int32(p.next))
	p.next += len(records)
	return b
}

// flush sends again from the first batch that is not acknowledged.
func (p *producer) flush() bool {
	for ; p.connect(); p.retreat() {
		var requests []kmsg.Request
		for _, b := range p.pending {
			req := wire.Produce(p.topic, p.partition, -1, b)
			req.TimeoutMillis = brokerTimeoutMs
			requests = append(requests, req)
		}
		done := 0
		for i, resp := range p.exchange(requests...) {
			if result := resp.(*kmsg.ProduceResponse).Topics[0].Partitions[0]; result.ErrorCode == 0 {
				if p.acknowledgeAll(p.pending[i], result.BaseOffset); i == done {
					done++
				}
			}
		}
		if p.pending = p.pending[done:]; len(p.pending) == 0 {
			return true
		}
	}
	return false
}

func (p *producer) acknowledgeAll(b batch.Batch, base int64) {
	for i := range int(b.Count()) {
		p.acknowledge(int(b.BaseSequence())+i, base+int64(i))
	}
}
