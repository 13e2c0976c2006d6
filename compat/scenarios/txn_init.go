package scenarios

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func initTransactionsScenarios() []Scenario {
	return slices.Concat([]Scenario{
		txnScenario("find-coordinator/transactions", func(s txnScript) {
			for version := range logVersions(1, 6) {
				req, id := kmsg.NewPtrFindCoordinatorRequest(), s.unborn(0).name
				req.Version, req.CoordinatorType, req.CoordinatorKey, req.CoordinatorKeys = version, 1, id, []string{id, s.unborn(1).name, id}
				s.Do(req)
			}
		}),
		// Each new instance keeps the producer id, and takes the next epoch.
		txnScenario("init-producer-id/a-transactional-id", func(s txnScript) {
			for version := range logVersions(0, 5) {
				p := s.unborn(0)
				p.init(version, txnTimeoutMs+int32(version))
				p.describe()
			}
		}),
		txnScenario("init-producer-id/transaction-timeouts", func(s txnScript) {
			for _, timeoutMs := range []int32{-1, 0, 900_001, 900_000, 0, 30_000} {
				p := s.unborn(0)
				p.init(4, timeoutMs)
				p.describe()
			}
		}),
		txnScenario("init-producer-id/a-zombie-during-its-successors-transaction", func(s txnScript) {
			zombie := s.producer(0)
			p := s.producer(0)
			p.write(newProtocol(), "t:0")
			zombie.init(4, txnTimeoutMs)
			p.settle()
			p.describe()
		}),
		// KIP-360: a producer raises its own epoch, and may repeat the request.
		txnScenario("init-producer-id/a-producer-raises-its-epoch", func(s txnScript) {
			p := s.producer(0)
			for version := range logVersions(3, 5) {
				again, late := p, p
				p.init(version, txnTimeoutMs)
				again.init(version, txnTimeoutMs)
				p.init(version, txnTimeoutMs)
				s.Note("two epochs behind, one ahead, another producer id, and an id without an epoch")
				for _, wrong := range []txnProducer{late, p.ahead(1), {s, p.name, 1 << 50, p.epoch}, {s, p.name, p.id, -1}} {
					wrong.init(version, txnTimeoutMs)
				}
				p.describe()
			}
			s.Note("the coordinator has forgotten the transactional id")
			p.name = s.unborn(1).name
			p.init(4, txnTimeoutMs)
		}),
	},
		inBothProtocols("init-producer-id/fences-an-open-transaction", fenceOpenTransaction),
		inBothProtocols("init-producer-id/aborts-its-own-transaction", func(s txnScript, protocol txnProtocol) {
			p := s.producer(0)
			p.write(protocol, "t:0")
			p.init(4, txnTimeoutMs)
			p.describe()
			p.init(4, txnTimeoutMs)
			p.describe()
			s.readCommitted(0)
		}),
		[]Scenario{txnScenario("end-txn/the-coordinator-aborts-at-the-timeout", timeOut)})
}

// fenceOpenTransaction has a zombie try everything, at every version.
func fenceOpenTransaction(s txnScript, protocol txnProtocol) {
	zombie := s.producer(0)
	zombie.write(protocol, "t:0")
	zombie.sendOffsets(protocol, "t:0", 5)
	p := s.producer(0)
	p.describe()
	for version := range logVersions(3, 13) {
		zombie.produce(version, "t:0,1")
	}
	for version := range logVersions(0, 5) {
		zombie.add(version, "t:1")
		zombie.end(version, commit)
		zombie.end(version, abort)
	}
	for version := range logVersions(0, 4) {
		zombie.addOffsets(version)
	}
	for version := range logVersions(0, 6) {
		zombie.commitOffsets(version, "t:0", 6)
	}
	for version := range logVersions(3, 5) {
		zombie.init(version, txnTimeoutMs)
	}
	s.Note("nothing has changed, and the new instance works")
	p.describe()
	s.stableOffsets()
	p.write(protocol, "t:0")
	p.end(protocol.end, commit)
	s.readCommitted(0)
	s.describeProducers("t:0,1")
}

// timeOut opens each transaction with a single request, so that it does not matter how soon it times out.
func timeOut(s txnScript) {
	protocols, producers := []txnProtocol{oldProtocol(), newProtocol()}, []txnProducer{s.unborn(0), s.unborn(1)}
	for i := range producers {
		producers[i].init(4, 3000) // Kafka also gives its own writes no longer than this
	}
	producers[0].add(3, "t:0")
	producers[1].add(5, "t:1")
	for i, p := range producers {
		p.settle("Ongoing")
		p.describe()
		p.produce(protocols[i].produce, "t:"+[]string{"0", "1"}[i])
		p.end(protocols[i].end, commit)
		p.end(protocols[i].end, abort)
		s.Note("the producer recovers")
		p.init(4, txnTimeoutMs)
	}
	s.readCommitted(0)
	s.describeProducers("t:0,1")
}
