package tools

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// newGroupScripts are on consumer groups of KIP-848, share groups, and the settings of both.
func newGroupScripts() []Script {
	return []Script{
		{Name: "consumer-groups/consumer-protocol", run: describeConsumerProtocol},
		{Name: "consumer-groups/in-migration", run: func(s *shell) {
			s.fill("a", 1, 1)
			s.join("g", "a", 0, 1)
			s.heartbeat("g", "m", 0, "a")
			s.run("kafka-consumer-groups --describe --members --verbose --group ~g", sorted)
			s.run("kafka-consumer-groups --describe --state --verbose --group ~g", anyCoordinator())
		}},
		{Name: "console-consumer/consumer-protocol", run: func(s *shell) {
			const consume = "--topic ~a --group ~g --from-beginning --command-property group.protocol=consumer --max-messages "
			s.fill("a", 5, 0)
			s.consume(consume + "2")
			s.run("kafka-consumer-groups --describe --group ~g", sorted)
			s.consume(consume + "3 --command-property group.remote.assignor=range")
			s.run("kafka-consumer-groups --describe --group ~g", sorted)
			s.run("kafka-consumer-groups --list --type", only("~"))
		}},
		{Name: "share-groups/list-and-describe", run: describeShareGroups},
		{Name: "share-groups/reset-offsets", run: resetShareOffsets},
		{Name: "share-groups/delete", run: deleteShareGroups},
		{Name: "groups/every-type", run: func(s *shell) {
			s.fill("a", 1)
			s.join("classic", "a", 0)
			s.heartbeat("consumer", "m", 0, "a")
			s.share("share", "a")
			for _, which := range []string{"", " --consumer", " --share", " --group-type consumer"} {
				s.run("kafka-groups --list"+which, only("~|^GROUP"), sorted)
			}
		}},
		{Name: "configs/groups", clusterWide: true, run: groupConfigs},
	}
}

func anyCoordinator() filter { return replace(`<address> +\(\d+\)`, "<address> (<n>)") }

// heartbeat joins a member to a consumer group at epoch 0, and makes it leave at -1.
func (s *shell) heartbeat(group, member string, epoch int32, topic string) {
	req := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	req.Version, req.Group, req.MemberID, req.MemberEpoch = 1, s.Group(group), member, epoch
	if epoch == 0 {
		req.RebalanceTimeoutMillis, req.ServerAssignor = 600_000, new("range")
		req.SubscribedTopicNames, req.Topics = []string{s.Topic(topic)}, []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	}
	s.Check(kerr.ErrorForCode(s.Ask(req).(*kmsg.ConsumerGroupHeartbeatResponse).ErrorCode))
}

// share gives a share group its one member, m.
func (s *shell) share(group, topic string) { s.JoinShareGroup(s.Group(group), "m", s.Topic(topic)) }

func (s *shell) leaveShare(group string) {
	req := kmsg.NewPtrShareGroupHeartbeatRequest()
	req.Version, req.GroupID, req.MemberID, req.MemberEpoch = 1, s.Group(group), "m", -1
	s.Check(kerr.ErrorForCode(s.Ask(req).(*kmsg.ShareGroupHeartbeatResponse).ErrorCode))
}

func describeConsumerProtocol(s *shell) {
	s.fill("a", 5, 3)
	s.commit("g", "a", 2, 1)
	s.heartbeat("g", "m1", 0, "a")
	describe := func() {
		s.run("kafka-consumer-groups --list --state --type consumer", only("~|^GROUP"))
		s.run("kafka-consumer-groups --describe --group ~g", sorted)
		s.run("kafka-consumer-groups --describe --members --verbose --group ~g", sorted)
		s.run("kafka-consumer-groups --describe --state --verbose --group ~g", anyCoordinator())
	}
	describe()
	s.heartbeat("g", "m2", 0, "a")
	describe()
	s.run("kafka-consumer-groups --list --state reconciling", only("~"))
	s.run("kafka-consumer-groups --list --type classic", only("~"))
	s.run("kafka-consumer-groups --reset-offsets --group ~g --all-topics --to-latest --execute")
	s.run("kafka-consumer-groups --delete-offsets --group ~g --topic ~a:0")
	s.run("kafka-consumer-groups --delete --group ~g")
	s.heartbeat("g", "m1", -1, "")
	s.heartbeat("g", "m2", -1, "")
	s.run("kafka-consumer-groups --reset-offsets --group ~g --all-topics --to-latest --execute", sorted)
	s.run("kafka-consumer-groups --delete-offsets --group ~g --topic ~a:0")
	describe()
	s.run("kafka-consumer-groups --delete --group ~g")
}

func describeShareGroups(s *shell) {
	s.fill("a", 5, 3)
	s.commit("classic", "a", 1)
	s.share("busy", "a")
	s.run("kafka-share-groups --reset-offsets --group ~idle --topic ~a --to-offset 2 --execute", sorted)
	ours := only("~|^GROUP")
	s.run("kafka-share-groups --list", ours, sorted)
	s.run("kafka-share-groups --list --state", ours, sorted)
	s.run("kafka-share-groups --list --state empty", ours)
	for _, group := range []string{"~idle", "~busy"} {
		s.run("kafka-share-groups --describe --group " + group)
		s.run("kafka-share-groups --describe --verbose --group " + group)
		s.run("kafka-share-groups --describe --members --verbose --group " + group)
		s.run("kafka-share-groups --describe --state --verbose --group "+group, anyCoordinator())
	}
	s.run("kafka-share-groups --describe --group ~missing")
	s.run("kafka-share-groups --describe --group ~classic")
	s.run("kafka-consumer-groups --describe --group ~busy")
	s.run("kafka-consumer-groups --list", ours)
}

func resetShareOffsets(s *shell) {
	s.fill("a", 5, 3)
	s.AwaitShareState()
	s.write("offsets.csv", "~a,0,4\n~a,1,2")
	for _, how := range []string{
		"--topic ~a --to-current --dry-run",
		"--topic ~a --to-earliest --execute",
		"--topic ~a --to-offset 4 --dry-run",
		"--all-topics --to-latest --dry-run --export",
		"--topic ~a:0 --to-datetime 2020-09-13T12:26:41.500 --execute",
		"--all-topics --to-current --dry-run",
		"--from-file @offsets.csv --execute",
		"--topic ~a:7 --to-earliest --execute",
	} {
		s.run("kafka-share-groups --reset-offsets --group ~g "+how, sorted)
	}
	s.share("g", "a")
	s.run("kafka-share-groups --reset-offsets --group ~g --topic ~a --to-earliest --execute")
	s.run("kafka-share-groups --describe --group ~g")
	s.commit("classic", "a", 1)
	s.run("kafka-share-groups --reset-offsets --group ~classic --topic ~a:0 --to-earliest --execute")
}

func deleteShareGroups(s *shell) {
	s.fill("a", 2)
	s.fill("b", 1)
	s.commit("classic", "a", 1)
	s.share("busy", "a")
	s.share("idle", "a")
	s.leaveShare("idle")
	s.run("kafka-share-groups --delete-offsets --group ~busy --topic ~a")
	s.run("kafka-share-groups --delete-offsets --group ~missing --topic ~a")
	s.run("kafka-share-groups --delete-offsets --group ~idle --topic ~a --topic ~b --topic ~missing")
	s.run("kafka-share-groups --describe --group ~idle")
	s.run("kafka-share-groups --delete --group ~busy --group ~classic --group ~missing", sorted)
	s.run("kafka-share-groups --delete --group ~idle")
	s.run("kafka-share-groups --list", only("~"))
	s.run("kafka-consumer-groups --list", only("~"))
}

func groupConfigs(s *shell) {
	s.run("kafka-configs --describe --group ~g")
	s.change("kafka-configs --alter --group ~g --add-config consumer.session.timeout.ms=50000,share.auto.offset.reset=by_duration:PT1H")
	s.run("kafka-configs --describe --entity-type groups --entity-name ~g")
	s.run("kafka-configs --describe --entity-type groups", only("~"))
	// The defaults of the intervals are shorter than Kafka's, which is a declared difference.
	s.run("kafka-configs --describe --group ~g --all", replace(`(DEFAULT_CONFIG:group.(consumer|share).\w+.interval.ms)=\d+`, "$1=<n>"))
	for _, config := range []string{
		"no.such.setting=1", "share.session.timeout.ms=soon", "share.session.timeout.ms=60001", "share.delivery.count.limit=1",
		"consumer.session.timeout.ms=5000", "share.auto.offset.reset=none", "share.isolation.level=serializable", "errors.deadletterqueue.topic.name=__x",
	} {
		s.run("kafka-configs --alter --group ~g --add-config " + config)
	}
	s.change("kafka-configs --alter --group ~g --delete-config consumer.session.timeout.ms,share.auto.offset.reset")
	s.run("kafka-configs --describe --group ~g")
}
