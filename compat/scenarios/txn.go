package scenarios

import (
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/compat/session"
)

func txnScenarios() []Scenario {
	return slices.Concat(initTransactionsScenarios(), addToTxnScenarios(), endTxnScenarios(), txnProduceScenarios(),
		readCommittedScenarios(), txnOffsetScenarios(), txnMarkerScenarios(), txnAdminScenarios())
}

// A txnScript has a topic "t" of two partitions, a group, and up to three
// transactional ids. Partitions are written as in "t:0,1 u:0".
type txnScript struct {
	logScript
	coordinator int32
	sequences   map[txnSequence]int32
}

type txnSequence struct {
	topic     string
	partition int32
	producer  int64
	epoch     int16
}

// txnNames have one Java hash code, and so one coordinator.
func txnNames() []string { return []string{"Aa", "BB", "C#"} }

// txnScenario is cluster-wide, as a broker keeps a transactional id for a week.
func txnScenario(name string, run func(txnScript)) Scenario {
	return Scenario{Name: name, ClusterWide: true, Run: func(s *session.Session) {
		script := txnScript{logScript{&generate.State{Session: s}}, s.TransactionCoordinator(s.TransactionalID(txnNames()[0])), map[txnSequence]int32{}}
		s.CreateTopic("t", 2)
		run(script)
		script.abortAll()
	}}
}

// abortAll leaves no transaction open.
func (s txnScript) abortAll() {
	for number := range txnNames() {
		if p := s.unborn(number); p.settle() == "Ongoing" {
			s.AskNode(s.coordinator, p.initRequest(4, txnTimeoutMs))
			p.settle("Ongoing")
		}
	}
}

func (s txnScript) group() string { return s.Group("Aa") } // the one that group operations use

func (s txnScript) toCoordinator(req kmsg.Request) kmsg.Response {
	return s.SendTo(s.coordinator, req).Await()
}

type topicPartitions struct {
	topic      string
	partitions []int32
}

func (s txnScript) parse(list string) (all []topicPartitions) {
	for word := range strings.FieldsSeq(list) {
		name, numbers, _ := strings.Cut(word, ":")
		t := topicPartitions{topic: s.Topic(name)}
		for number := range strings.FieldsFuncSeq(numbers, func(r rune) bool { return r == ',' }) {
			partition, err := strconv.ParseInt(number, 10, 32)
			s.Check(err)
			t.partitions = append(t.partitions, int32(partition))
		}
		all = append(all, t)
	}
	return all
}

// readCommitted fetches partition 0 of "t" from each offset.
func (s txnScript) readCommitted(offsets ...int64) {
	for _, offset := range offsets {
		s.run(generate.Fetch{Version: 12, Isolation: 1, Reads: logReads{{Topic: "t", Offset: offset}}})
	}
}

// stableOffsets fetches the group's offsets for "t", unless a transaction may yet change them.
func (s txnScript) stableOffsets() { s.run(generate.OffsetFetch{V: 9, Partitions: "t:0,1"}) }

func (s txnScript) describeProducers(list string) {
	req := kmsg.NewPtrDescribeProducersRequest()
	for _, asked := range s.parse(list) {
		t := kmsg.NewDescribeProducersRequestTopic()
		t.Topic, t.Partitions = asked.topic, asked.partitions
		req.Topics = append(req.Topics, t)
	}
	s.Do(req)
}

func (s txnScript) describeTransactions(ids ...string) {
	req := kmsg.NewPtrDescribeTransactionsRequest()
	req.TransactionalIDs = ids
	s.toCoordinator(req)
}

// A txnProtocol is the versions with which a client runs a transaction.
type txnProtocol struct {
	name                       string
	produce, offsetCommit, end int16
	// addsItself is set where the client sends AddPartitionsToTxn and AddOffsetsToTxn.
	addsItself bool
}

func oldProtocol() txnProtocol { return txnProtocol{"old-protocol", 11, 4, 4, true} }

// newProtocol is transaction.version=2 (KIP-890).
func newProtocol() txnProtocol { return txnProtocol{"transaction-version-2", 12, 5, 5, false} }

// inBothProtocols makes a scenario for each protocol.
func inBothProtocols(name string, run func(txnScript, txnProtocol)) (both []Scenario) {
	for _, protocol := range []txnProtocol{oldProtocol(), newProtocol()} {
		both = append(both, txnScenario(name+"-"+protocol.name, func(s txnScript) { run(s, protocol) }))
	}
	return both
}
