package tools

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/upkeep"
	"github.com/ottla/ottla/controller/metadata"
)

func clusterScripts() []Script {
	return []Script{
		{Name: "features/describe-and-update", clusterWide: true, run: features},
		{Name: "metadata-quorum/one-voter", Brokers: 1, clusterWide: true, run: func(s *shell) {
			// Ottla has no controller's port when it runs alone, which is a declared difference.
			quorum(s, replace(`, "endpoints": \[.*?\]`, ""))
		}},
		{Name: "metadata-quorum/three-voters", Brokers: 3, clusterWide: true, run: func(s *shell) {
			quorum(s, replace(`"\w+://`, `"<listener>://`))
		}},
		{Name: "leader-election/nothing-to-elect", run: func(s *shell) {
			s.CreateTopic("a", 2)
			s.run("kafka-leader-election --election-type preferred --topic ~a --partition 0")
			s.run("kafka-leader-election --election-type unclean --topic ~a --partition 0")
			s.run("kafka-leader-election --election-type preferred --topic ~a --partition 7")
			s.run("kafka-leader-election --election-type preferred --topic ~missing --partition 0")
		}},
		{Name: "leader-election/preferred", Brokers: 3, clusterWide: true, mixed: true, run: preferredElection},
		{Name: "reassign-partitions/in-place-and-errors", clusterWide: true, run: reassignInPlace},
		{Name: "reassign-partitions/move", Brokers: 3, clusterWide: true, mixed: true, run: moveReplicas},
		{Name: "reassign-partitions/with-a-broker-down", Brokers: 3, clusterWide: true, mixed: true, run: withBrokerDown},
	}
}

func features(s *shell) {
	var served []string
	for _, feature := range metadata.Features() {
		served = append(served, "Feature: "+regexp.QuoteMeta(feature.Name))
	}
	// Ottla does not serve level 0 of this one, at which there are no eligible replicas.
	alwaysOn := replace(`(eligible.leader.replicas.version +SupportedMinVersion:) \d`, "$1 <n>")
	// Nor level 2 of this one, which has dead-letter queues.
	noQueues := replace(`(share.version .*SupportedMaxVersion:) [12](\s+FinalizedVersionLevel:) [12]`, "$1 <n>$2 <n>")
	anyController := replace(`controller \d+`, "controller <n>")
	describe := func() {
		s.run("kafka-features describe", only(strings.Join(served, "|")), alwaysOn, noQueues, fields("Epoch"))
	}
	describe()
	s.run("kafka-features downgrade --feature transaction.version=1 --dry-run")
	s.run("kafka-features upgrade --feature transaction.version=1")
	s.run("kafka-features upgrade --feature transaction.version=9", anyController)
	s.run("kafka-features upgrade --feature no.such.version=1", anyController)
	s.run("kafka-features upgrade --feature transaction.version=2")
	s.run("kafka-features disable --feature transaction.version --dry-run")
	s.change("kafka-features downgrade --feature transaction.version=1")
	describe()
	s.change("kafka-features upgrade --feature transaction.version=2")
	describe()
}

// quorum hides who leads, and the counters of a log that each broker keeps in its own way.
func quorum(s *shell, endpoints filter) {
	s.run("kafka-metadata-quorum describe --status",
		endpoints, fields("LeaderId", "LeaderEpoch", "HighWatermark", "MaxFollowerLag", "MaxFollowerLagTimeMs"))
	s.run("kafka-metadata-quorum describe --replication", columns("NodeId", "LogEndOffset", "Lag"))
}

func preferredElection(s *shell) {
	s.change("kafka-topics --create --topic ~a --replica-assignment 1:2:3,2:3:1 --config min.insync.replicas=2")
	s.write("plan.json", `{"version": 1, "partitions": [{"topic": "~a", "partition": 0, "replicas": [3, 2, 1]}]}`)
	s.change("kafka-reassign-partitions --execute --reassignment-json-file @plan.json", anyLogDir())
	s.run("kafka-topics --describe --topic ~a")
	s.write("both.json", `{"partitions": [{"topic": "~a", "partition": 0}, {"topic": "~a", "partition": 1}]}`)
	s.change("kafka-leader-election --election-type preferred --path-to-json-file @both.json")
	s.run("kafka-topics --describe --topic ~a")
}

func anyLogDir() filter { return replace(`"([A-Z]:\\|/)[^"]*"`, `"<path>"`) }

func reassignInPlace(s *shell) {
	s.fill("a", 1, 1)
	s.write("topics.json", `{"version": 1, "topics": [{"topic": "~a"}]}`)
	s.run("kafka-reassign-partitions --generate --topics-to-move-json-file @topics.json --broker-list 1", anyLogDir())
	s.write("same.json", `{"version": 1, "partitions": [{"topic": "~a", "partition": 0, "replicas": [1]}]}`)
	s.change("kafka-reassign-partitions --execute --reassignment-json-file @same.json", anyLogDir())
	s.run("kafka-reassign-partitions --list")
	s.run("kafka-reassign-partitions --cancel --reassignment-json-file @same.json --preserve-throttles")
	s.run("kafka-reassign-partitions --verify --reassignment-json-file @same.json", replace(`brokers? [\d,]+$`, "<every broker>"))
	for _, partition := range []string{
		`"topic": "~a", "partition": 0, "replicas": [99]`,
		`"topic": "~a", "partition": 7, "replicas": [1]`,
		`"topic": "~missing", "partition": 0, "replicas": [1]`,
	} {
		s.write("bad.json", `{"version": 1, "partitions": [{`+partition+`}]}`)
		s.run("kafka-reassign-partitions --execute --reassignment-json-file @bad.json", anyLogDir())
	}
}

func moveReplicas(s *shell) {
	s.fill("a", 5, 3)
	s.write("plan.json", `{"version": 1, "partitions": [
  {"topic": "~a", "partition": 0, "replicas": [2]}, {"topic": "~a", "partition": 1, "replicas": [1, 3]}]}`)
	s.run("kafka-reassign-partitions --verify --reassignment-json-file @plan.json --preserve-throttles")
	s.write("grow.json", `{"version": 1, "partitions": [{"topic": "~a", "partition": 1, "replicas": [1, 3]}]}`)
	s.run("kafka-reassign-partitions --execute --reassignment-json-file @grow.json --disallow-replication-factor-change", anyLogDir())
	s.change("kafka-reassign-partitions --execute --reassignment-json-file @plan.json --throttle 50000000", anyLogDir())
	s.await("No partition reassignments found.", "kafka-reassign-partitions --list")
	s.settle()
	s.run("kafka-configs --describe --topic ~a")
	s.run("kafka-configs --describe --broker 2")
	s.change("kafka-reassign-partitions --verify --reassignment-json-file @plan.json")
	s.run("kafka-configs --describe --broker 2")
	s.run("kafka-topics --describe --topic ~a")
	s.run("kafka-get-offsets --topic ~a")
}

// withBrokerDown shows what the tools say of partitions in trouble, and of a move that cannot end.
func withBrokerDown(s *shell) {
	const victim = 3
	s.fill("moving", 2)
	s.change("kafka-topics --create --topic ~a --replica-assignment 3:1:2 --config min.insync.replicas=2")
	s.change("kafka-topics --create --topic ~b --replica-assignment 1:3 --config min.insync.replicas=2")
	s.change("kafka-topics --create --topic ~c --replica-assignment 3")
	s.target.Nodes.Kill(victim)
	defer s.restart(victim)
	s.awaitEveryBroker(victim, func(resp *kmsg.MetadataResponse) bool { return len(resp.Brokers) == 2 })

	// Kafka notes the last leader here to fall back on. Ottla never does, which is a declared difference.
	noFallback := replace(`(Leader: none.*LastKnownElr:).*`, "$1")
	for _, trouble := range []string{"under-replicated", "at-min-isr", "under-min-isr", "unavailable"} {
		s.run("kafka-topics --describe --topic ~[abc] --"+trouble+"-partitions", noFallback, sorted)
	}
	s.run("kafka-leader-election --election-type preferred --topic ~a --partition 0")
	s.run("kafka-leader-election --election-type unclean --topic ~c --partition 0")

	// The tool itself starts no move to a broker that is down.
	p, t := kmsg.NewAlterPartitionAssignmentsRequestTopicPartition(), kmsg.NewAlterPartitionAssignmentsRequestTopic()
	p.Replicas = []int32{victim}
	t.Topic, t.Partitions = s.Topic("moving"), append(t.Partitions, p)
	req := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	req.Topics = append(req.Topics, t)
	s.Check(kerr.ErrorForCode(s.Ask(req).(*kmsg.AlterPartitionAssignmentsResponse).Topics[0].Partitions[0].ErrorCode))
	s.awaitEveryBroker(victim, hasReplicas(t.Topic, 2))
	s.write("plan.json", `{"version": 1, "partitions": [{"topic": "~moving", "partition": 0, "replicas": [3]}]}`)
	s.run("kafka-reassign-partitions --list")
	s.run("kafka-topics --describe --topic ~moving")
	s.run("kafka-reassign-partitions --verify --reassignment-json-file @plan.json")
	s.run("kafka-reassign-partitions --cancel --reassignment-json-file @plan.json --preserve-throttles")
	s.awaitEveryBroker(victim, hasReplicas(t.Topic, 1))
	s.run("kafka-reassign-partitions --list")
	s.run("kafka-topics --describe --topic ~moving")
}

// restart leaves the cluster whole, even after an interrupt.
func (s *shell) restart(broker int32) {
	ctx := context.WithoutCancel(s.ctx)
	s.Check(s.target.Nodes.Restart(ctx, broker))
	client, err := kgo.NewClient(kgo.SeedBrokers(s.target.Bootstrap))
	s.Check(err)
	defer client.Close()
	s.Check(upkeep.AwaitWhole(ctx, kadm.NewClient(client), s.Brokers()))
}

// awaitEveryBroker is settle for a cluster in which one broker is down.
func (s *shell) awaitEveryBroker(down int32, shows func(*kmsg.MetadataResponse) bool) {
	req := kmsg.NewPtrMetadataRequest()
	req.Version = 1
	for _, node := range s.Nodes() {
		if node != down {
			s.Until("the metadata to change", func() bool { return shows(s.AskNode(node, req).(*kmsg.MetadataResponse)) })
		}
	}
}

func hasReplicas(topic string, count int) func(*kmsg.MetadataResponse) bool {
	return func(resp *kmsg.MetadataResponse) bool {
		return slices.ContainsFunc(resp.Topics, func(t kmsg.MetadataResponseTopic) bool {
			return *t.Topic == topic && len(t.Partitions[0].Replicas) == count
		})
	}
}
