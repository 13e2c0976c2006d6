package tools

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// No request removes a transactional id, so these are all cluster-wide.
func transactionScripts() []Script {
	return []Script{
		{Name: "transactions/list-and-describe", clusterWide: true, run: describeTransactions},
		{Name: "transactions/abort-and-terminate", clusterWide: true, run: abortTransactions},
		{Name: "transactions/hanging", clusterWide: true, run: hangingTransaction},
	}
}

// anyProducer hides what depends on the cluster's size and past, and on the clock.
func anyProducer() filter {
	return columns("Coordinator", "CoordinatorId", "LatestCoordinatorEpoch", "ProducerId", "TransactionDurationMs")
}

func describeTransactions(s *shell) {
	s.CreateTopic("a", 2)
	committed, aborted, open := s.producer("committed"), s.producer("aborted"), s.producer("open")
	defer committed.Close()
	defer aborted.Close()
	defer open.Close()
	committed.begin("a", "one", "two")
	committed.end(kgo.TryCommit)
	aborted.begin("a", "three")
	aborted.end(kgo.TryAbort)
	open.begin("a", "four", "five", "six")

	ours := only("~|^TransactionalId")
	s.run("kafka-transactions list", anyProducer(), ours, sorted)
	s.run("kafka-transactions list --transactional-id-pattern ~.*ted", anyProducer(), sorted)
	s.run("kafka-transactions list --duration-filter 86400000", anyProducer(), ours)
	s.run("kafka-transactions list --transactional-id-pattern (", replace(`broker \d+`, "broker <n>"))
	for _, id := range []string{"~committed", "~aborted", "~open", "~missing"} {
		s.run("kafka-transactions describe --transactional-id "+id, anyProducer())
	}
	s.run("kafka-transactions describe-producers --topic ~a --partition 0", anyProducer(), sorted)
	s.run("kafka-transactions describe-producers --topic ~a --partition 1 --broker-id 1")
	s.run("kafka-transactions find-hanging --topic ~a --max-transaction-timeout 0")
	s.run("kafka-transactions find-hanging --broker-id 1 --max-transaction-timeout 0", only("~|^Topic"))
	s.run("kafka-transactions find-hanging --topic ~missing")
	open.end(kgo.TryAbort)
}

func abortTransactions(s *shell) {
	s.CreateTopic("a", 1)
	s.CreateTopic("b", 1)
	first, second := s.producer("first"), s.producer("second")
	defer first.Close()
	defer second.Close()
	first.begin("a", "one")
	first.end(kgo.TryCommit)
	first.begin("a", "two", "three")
	second.begin("b", "four")

	s.run("kafka-transactions abort --topic ~a --partition 0 --start-offset 0")
	id, _, err := first.ProducerID(s.ctx)
	s.Check(err)
	const stale = "kafka-transactions abort --topic ~a --partition 0 --producer-epoch 0 --coordinator-epoch 0 --producer-id "
	s.record(stale+"<n>", s.execute(fmt.Sprint(stale, id)), []filter{replace(`(producerId[= ]|producer )\d+`, "${1}<n>")})
	s.run("kafka-transactions describe-producers --topic ~a --partition 0", anyProducer())
	s.run("kafka-transactions abort --topic ~a --partition 0 --start-offset 2")
	s.run("kafka-transactions describe-producers --topic ~a --partition 0", anyProducer())

	for _, id := range []string{"~first", "~second"} {
		s.run("kafka-transactions forceTerminateTransaction --transactionalId " + id)
		s.run("kafka-transactions describe --transactional-id "+id, anyProducer())
	}
	s.run("kafka-transactions describe-producers --topic ~b --partition 0", anyProducer())
	s.run("kafka-get-offsets --topic ~[ab]")
}

// hangingTransaction writes to a partition behind the coordinator's back, which
// takes the old protocol and a broker that does not verify.
func hangingTransaction(s *shell) {
	topic := s.CreateTopic("a", 1)
	p := s.producer("p")
	defer p.Close()
	id, producerEpoch, err := p.ProducerID(s.ctx)
	s.Check(err)
	b := batch.Build(batch.Record{Timestamp: time.Now().Add(-20 * time.Minute).UnixMilli(), Value: []byte("lost")})
	b.SetTransactional(id, producerEpoch, 0)
	req := wire.Produce(topic, 0, -1, b)
	req.Version, req.TransactionID = 11, &p.id

	s.change("kafka-configs --alter --broker-defaults --add-config transaction.partition.verification.enable=false")
	resp := s.Ask(req).(*kmsg.ProduceResponse)
	s.change("kafka-configs --alter --broker-defaults --delete-config transaction.partition.verification.enable")
	s.Check(kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode))

	s.run("kafka-transactions find-hanging --topic ~a --max-transaction-timeout 60")
	s.run("kafka-transactions find-hanging --topic ~a", columns("ProducerId", "Duration(min)"))
	s.run("kafka-transactions abort --topic ~a --partition 0 --start-offset 0")
	s.run("kafka-transactions find-hanging --topic ~a")
}
