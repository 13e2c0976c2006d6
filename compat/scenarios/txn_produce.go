package scenarios

import "slices"

func txnProduceScenarios() []Scenario {
	return slices.Concat([]Scenario{
		txnScenario("txn-produce/every-version", func(s txnScript) {
			p := s.producer(0)
			p.add(3, "t:0")
			for version := range logVersions(3, 13) {
				p.produce(version, "t:0")
			}
			p.end(4, commit)
			s.readCommitted(0)
		}),
		// From v12 the leader adds the partition itself.
		txnScenario("txn-produce/a-partition-that-was-not-added", func(s txnScript) {
			p := s.producer(0)
			s.Note("no transaction")
			p.produce(11, "t:0")
			p.add(3, "t:1")
			for version := range logVersions(3, 11) {
				p.produce(version, "t:0")
			}
			p.describe()
			s.describeProducers("t:0")
			s.readCommitted(0)
			p.produce(12, "t:0")
			p.describe()
		}),
		txnScenario("txn-produce/needs-a-transactional-id", func(s txnScript) {
			p := s.producer(0)
			p.add(3, "t:0")
			for _, version := range []int16{3, 11, 12} {
				req := p.produceRequest(version, s.Topic("t"), 0, p.batch(0))
				req.TransactionID = nil
				s.Do(req)
			}
			s.readCommitted(0)
		}),
	},
		inBothProtocols("txn-produce/the-wrong-producer", func(s txnScript, protocol txnProtocol) {
			s.producer(0)
			p := s.producer(0)
			p.add(3, "t:0")
			for _, wrong := range p.impostors()[:3] { // the others may belong to any coordinator
				wrong.produce(protocol.produce, "t:0")
			}
			p.produce(protocol.produce, "t:2 absent:0")
			p.describe()
			s.readCommitted(0)
		}),
		// A batch that arrives after its marker would open a transaction that nobody ends.
		inBothProtocols("txn-produce/late", func(s txnScript, protocol txnProtocol) {
			p := s.producer(0)
			p.write(protocol, "t:0")
			next := p.end(protocol.end, abort)
			p.produceAt(protocol.produce, 1)
			s.Note("a repeat of the stored batch")
			p.produceAt(protocol.produce, 0)
			next.describe()
			s.readCommitted(0)
		}),
		inBothProtocols("txn-produce/sequences", func(s txnScript, protocol txnProtocol) {
			p := s.producer(0)
			for range 2 {
				p.add(3, "t:0")
				for _, sequence := range []int32{3, 0, 0, 2, 1, 4} {
					s.Note("sequence %d", sequence)
					p.produceAt(protocol.produce, sequence)
				}
				p = p.end(protocol.end, commit)
			}
			s.readCommitted(0)
		}))
}
