package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/compat/session"
)

// mark sends WriteTxnMarkers, as a coordinator does, or an operator who aborts a hanging transaction.
func (p txnProducer) mark(version int16, list string, outcome bool, coordinatorEpoch int32, transactionVersion int8) {
	m := kmsg.NewWriteTxnMarkersRequestMarker()
	m.ProducerID, m.ProducerEpoch, m.Committed = p.id, p.epoch, outcome
	m.CoordinatorEpoch, m.TransactionVersion = session.MadeUpEpoch+coordinatorEpoch, transactionVersion
	for _, marked := range p.s.parse(list) {
		t := kmsg.NewWriteTxnMarkersRequestMarkerTopic()
		t.Topic, t.Partitions = marked.topic, marked.partitions
		m.Topics = append(m.Topics, t)
	}
	req := kmsg.NewPtrWriteTxnMarkersRequest()
	req.Version, req.Markers = version, append(req.Markers, m)
	p.s.Do(req)
}

// markedScenario deletes "t" at the end, since the made-up epochs there fence the real coordinator.
func markedScenario(name string, run func(txnScript, txnProducer)) Scenario {
	return txnScenario(name, func(s txnScript) {
		s.producer(0)
		p := s.producer(0)
		p.write(oldProtocol(), "t:0,1")
		run(s, p)
		s.describeProducers("t:0,1")
		s.readCommitted(0)
		s.run(generate.DeleteTopics{V: 6, Topics: "t"})
	})
}

func txnMarkerScenarios() []Scenario {
	return []Scenario{
		markedScenario("write-txn-markers/every-version", func(_ txnScript, p txnProducer) {
			p.mark(1, "t:0,2 absent:0", abort, 0, 0)
			p.mark(2, "t:1,2 absent:0", commit, 0, 1)
		}),
		markedScenario("write-txn-markers/stale-epochs", func(s txnScript, p txnProducer) {
			for version := range logVersions(1, 2) {
				s.Note("an older producer, the right one, an older coordinator, and a repeat")
				p.ahead(-1).mark(version, "t:0", commit, 5, 0)
				p.mark(version, "t:0", abort, 5, 0)
				p.mark(version, "t:0", commit, 4, 0)
				p.mark(version, "t:0", abort, 5, 0)
			}
		}),
		// Such a marker must raise the epoch, or it may be a late one of the transaction before (KIP-1228).
		markedScenario("write-txn-markers/transaction-version-2", func(_ txnScript, p txnProducer) {
			p.mark(2, "t:0", commit, 0, 2)
			p.ahead(1).mark(2, "t:0", abort, 0, 2)
			p.ahead(1).mark(2, "t:0", abort, 0, 2)
		}),
	}
}
