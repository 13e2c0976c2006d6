package scenarios

import "github.com/ottla/ottla/compat/generate"

func endTxnScenarios() []Scenario {
	return append([]Scenario{
		// Only v5 raises the epoch.
		txnScenario("end-txn/every-version", func(s txnScript) {
			p := s.producer(0)
			for version := range logVersions(0, 5) {
				for _, outcome := range []bool{commit, abort} {
					p.write(oldProtocol(), "t:0")
					p = p.end(version, outcome)
					p.describe()
				}
			}
			s.readCommitted(0)
		}),
		// The same outcome again succeeds, the other is refused, and neither writes a marker.
		txnScenario("end-txn/repeated", func(s txnScript) {
			p := s.producer(0)
			for version := range logVersions(0, 5) {
				for _, outcome := range []bool{commit, abort} {
					p.add(3, "t:0")
					next := p.end(version, outcome)
					p.end(version, outcome)
					p.end(version, !outcome)
					p = next
				}
			}
			p.describe()
			s.listOffsets("t", -1)
		}),
		// From v5 an abort needs no transaction, and raises the epoch.
		txnScenario("end-txn/without-a-transaction", func(s txnScript) {
			p := s.producer(0)
			for version := range logVersions(0, 5) {
				p = p.end(version, commit).end(version, abort)
			}
			p.describe()
			s.Note("after an abort")
			p = p.end(5, commit).end(5, abort)
			s.Note("after a commit")
			p.write(newProtocol(), "t:0")
			p.end(5, commit).end(5, commit).end(5, abort).describe()
			s.readCommitted(0)
		}),
		txnScenario("end-txn/the-wrong-producer", func(s txnScript) {
			s.producer(0)
			p := s.producer(0)
			p.write(oldProtocol(), "t:0")
			for version := range logVersions(0, 5) {
				for _, wrong := range p.impostors() {
					wrong.end(version, version%2 == 0)
				}
			}
			p.describe()
			s.readCommitted(0)
		}),
		txnScenario("end-txn/a-deleted-topic", func(s txnScript) {
			s.CreateTopic("u", 1)
			p := s.producer(0)
			p.write(newProtocol(), "t:0 u:0")
			s.run(generate.DeleteTopics{V: 6, Topics: "u"})
			p.end(5, commit).describe()
			s.readCommitted(0)
		}),
	},
		// The old protocol cannot tell that it is late, and ends the next transaction (KIP-890).
		inBothProtocols("end-txn/late", func(s txnScript, protocol txnProtocol) {
			first := s.producer(0)
			first.write(protocol, "t:0")
			p := first.end(protocol.end, abort)
			p.write(protocol, "t:0")
			first.end(protocol.end, abort)
			p.describe()
			p.end(protocol.end, commit)
			first.end(protocol.end, abort)
			s.readCommitted(0)
		})...)
}
