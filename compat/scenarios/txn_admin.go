package scenarios

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func txnAdminScenarios() []Scenario {
	return []Scenario{
		txnScenario("describe-producers/each-kind", func(s txnScript) {
			s.describeProducers("t:0,0,2,-1 absent:0 t: ?:0")
			open, ended := s.producer(0), s.producer(1)
			s.produce("t", logBatch{Times: []int64{time.Now().UnixMilli(), time.Now().UnixMilli()}, Producer: 1, Epoch: 3, Sequence: 7})
			open.write(newProtocol(), "t:0,0")
			ended.write(oldProtocol(), "t:0")
			ended.add(3, "t:1")
			ended.end(4, commit)
			s.describeProducers("t:1,0")
			open.end(5, abort)
			s.describeProducers("t:0")
		}),
		txnScenario("describe-transactions/unknown-and-repeated-ids", func(s txnScript) {
			p := s.producer(0)
			s.describeTransactions(s.unborn(1).name, p.name, "", p.name)
			s.describeTransactions()
		}),
		txnScenario("list-transactions/filters", listTransactions),
	}
}

func listTransactions(s txnScript) {
	s.producer(0)
	open, ended := s.producer(1), s.producer(2)
	open.add(3, "t:0")
	opened := time.Now()
	ended.add(3, "t:0")
	ended.end(4, commit)
	s.Until("every transaction to be loaded", func() bool {
		return s.AskNode(s.coordinator, kmsg.NewPtrListTransactionsRequest()).(*kmsg.ListTransactionsResponse).ErrorCode == 0
	})
	list := func(version int16, filter func(*kmsg.ListTransactionsRequest)) {
		req := kmsg.NewPtrListTransactionsRequest()
		req.Version = version
		filter(req)
		s.toCoordinator(req)
	}
	for version := range logVersions(0, 2) {
		for _, states := range [][]string{nil, {"Ongoing", "Empty"}, {"ongoing"}, {"CompleteCommit", "x", "Dead"}} {
			s.Note("states %q", states)
			list(version, func(req *kmsg.ListTransactionsRequest) { req.StateFilters = states })
		}
		list(version, func(req *kmsg.ListTransactionsRequest) { req.ProducerIDFilters = []int64{open.id, 1 << 50} })
	}
	s.Until("a transaction to grow older", func() bool { return time.Since(opened) > 5*time.Millisecond })
	for _, durationMs := range []int64{1, txnTimeoutMs} {
		s.Note("running for over %d ms", durationMs)
		list(1, func(req *kmsg.ListTransactionsRequest) {
			req.DurationFilterMillis, req.StateFilters = durationMs, []string{"Ongoing", "Empty"}
		})
	}
	for _, pattern := range []string{"", ".*BB", "BB", ".*(Aa|C#)", "("} {
		s.Note("pattern %q", pattern)
		list(2, func(req *kmsg.ListTransactionsRequest) { req.TransactionalIDPattern = &pattern })
	}
}
