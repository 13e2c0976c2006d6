package scenarios

import "github.com/twmb/franz-go/pkg/kmsg"

func addToTxnScenarios() []Scenario {
	return []Scenario{
		txnScenario("add-partitions-to-txn/every-version", func(s txnScript) {
			s.CreateTopic("u", 1)
			p := s.producer(0)
			for version := range logVersions(0, 5) {
				p.add(version, "t:0")
				p.add(version, "t:1,0,1 u:0")
				p.describe()
				p.end(4, abort)
			}
		}),
		txnScenario("add-partitions-to-txn/all-or-nothing", func(s txnScript) {
			p := s.producer(0)
			for version := range logVersions(0, 5) {
				p.add(version, "t:0,2,-1 absent:0")
			}
			p.describe()
		}),
		txnScenario("add-partitions-to-txn/no-partitions", func(s txnScript) {
			p := s.producer(0)
			p.add(3, "")
			p.describe()
			p.add(3, "t:")
			p.end(3, commit)
			p.describe()
		}),
		txnScenario("add-partitions-to-txn/the-wrong-producer", func(s txnScript) {
			s.producer(0)
			p := s.producer(0)
			for version := range logVersions(0, 5) {
				for _, wrong := range p.impostors() {
					wrong.add(version, "t:0")
				}
			}
			p.describe()
		}),
		// A partition's leader asks this before it takes a transaction's first batch.
		txnScenario("add-partitions-to-txn/verify-only", func(s txnScript) {
			p, idle := s.producer(0), s.producer(1)
			p.add(3, "t:0")
			for version := range logVersions(4, 5) {
				for _, first := range []txnProducer{p, p.ahead(1)} {
					req := kmsg.NewPtrAddPartitionsToTxnRequest()
					req.Version = version
					req.Transactions = append(req.Transactions, first.addition("t:0,1", true), idle.addition("t:0", true), s.unborn(2).addition("t:0", true))
					s.toCoordinator(req)
				}
			}
			s.describeTransactions(p.name, idle.name)
		}),
		txnScenario("add-offsets-to-txn/every-version", func(s txnScript) {
			s.Coordinator(s.group())
			s.producer(0)
			p := s.producer(0)
			for version := range logVersions(0, 4) {
				for _, wrong := range p.impostors() {
					wrong.addOffsets(version)
				}
				s.Note("the transaction is %s", p.settle())
				p.addOffsets(version)
				p.addOffsets(version)
				s.Note("the transaction is %s", p.settle())
				p.end(4, commit)
			}
		}),
	}
}
