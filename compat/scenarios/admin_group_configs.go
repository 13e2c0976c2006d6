package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	op "github.com/ottla/ottla/compat/generate"
)

// groupConfigScenarios that reach out rely on the bounds and defaults of ReferenceSettings.
func groupConfigScenarios() []Scenario {
	const some = "consumer.session.timeout.ms share.delivery.count.limit share.auto.offset.reset share.renew.acknowledge.enable"
	const intervals = "consumer.heartbeat.interval.ms consumer.assignment.interval.ms share.heartbeat.interval.ms share.assignment.interval.ms"
	return []Scenario{
		reachingOut("group-configs/defaults", op.DescribeConfigs{V: 4, Resources: "group:g group:"}, op.DescribeConfigs{V: 1, Resources: "group:g", Keys: some}),
		reachingOut("group-configs/interval-defaults", show("group:g", intervals)),
		scripted("group-configs/set-and-delete",
			edit("group:g", "set consumer.session.timeout.ms=050000", "set share.delivery.count.limit=3",
				"set share.auto.offset.reset=by_duration:PT1H", "set share.renew.acknowledge.enable=FALSE"),
			show("group:g group:other", some), listGroupResources{},
			edit("group:g", "delete consumer.session.timeout.ms", "delete share.auto.offset.reset"), show("group:g", some),
			edit("group:g", "delete share.delivery.count.limit", "delete share.renew.acknowledge.enable"), listGroupResources{}),
		scripted("group-configs/replace",
			op.AlterConfigs{V: 2, Resources: "group:g", Configs: []string{"share.delivery.count.limit=3"}},
			op.AlterConfigs{V: 0, Resources: "group:g group:", Configs: []string{"share.auto.offset.reset=earliest"}},
			op.AlterConfigs{V: 1, Resources: "group:g", Configs: []string{"nothing=1"}},
			show("group:g", some),
			op.AlterConfigs{V: 2, Resources: "group:g"}, listGroupResources{}),
		scripted("group-configs/lists-and-hidden-ones",
			editEach("group:g", "append streams.rack.aware.assignment.tags=a,b", "subtract streams.rack.aware.assignment.tags=a",
				"set streams.num.warmup.replicas=3", "set streams.assignor.name=sticky", "set errors.deadletterqueue.topic.name=dlq.a"),
			show("group:g", "streams.rack.aware.assignment.tags streams.num.warmup.replicas streams.acceptable.recovery.lag "+
				"streams.assignor.name errors.deadletterqueue.topic.name")),
		reachingOut("group-configs/bad-values-change-nothing", editEach("group:g",
			"set nothing=1", "set group.share.max.size=1", "append share.isolation.level=x", "set share.isolation.level=READ_COMMITTED",
			"set consumer.session.timeout.ms=x", "set consumer.session.timeout.ms=99", "set consumer.session.timeout.ms=5000", "set consumer.session.timeout.ms=60001",
			"set consumer.heartbeat.interval.ms=49", "set consumer.heartbeat.interval.ms=15001", "set consumer.assignment.interval.ms=-1",
			"set share.session.timeout.ms=5000", "set share.heartbeat.interval.ms=15001", "set share.assignment.interval.ms=15001",
			"set share.record.lock.duration.ms=999", "set share.record.lock.duration.ms=60001", "set share.delivery.count.limit=11",
			"set share.partition.max.record.locks=4001", "set share.renew.acknowledge.enable=yes", "set errors.deadletterqueue.topic.name=__a",
			"set streams.num.standby.replicas=3", "set streams.session.timeout.ms=1", "set streams.assignor.name=other", "set streams.rack.aware.assignment.tags=a,a"),
			edit("group:g", "set share.delivery.count.limit=3", "set share.session.timeout.ms=0"), edit("group:", "set share.delivery.count.limit=3"),
			listGroupResources{}),
		scripted("group-configs/offset-resets", offsetResets("earliest", "EARLIEST", "none", "", "by_duration", "by_duration:", "by_duration:P", "by_duration:PT",
			"by_duration:P1DT", "by_duration:PT0S", "by_duration:p1dt2h3m4,5s", "by_duration:P1W", "by_duration:-PT1S", "by_duration:-PT-1S", "by_duration:PT1H-1M",
			"by_duration:PT1.5H", "by_duration:P999999999D", "by_duration:P999999999999999D", "by_duration:1h"), listGroupResources{}),
		reachingOut("group-configs/the-brokers-default",
			validateEach("broker:", "set group.share.assignment.interval.ms=15001", "set group.consumer.session.timeout.ms=50000"),
			edit("broker:", "set group.share.assignment.interval.ms=0"),
			op.DescribeConfigs{V: 4, Resources: "group:g", Keys: "share.assignment.interval.ms"},
			edit("broker:", "delete group.share.assignment.interval.ms")),
	}
}

func offsetResets(values ...string) (all steps) {
	for _, value := range values {
		all = append(all, validateEach("group:g", "set share.auto.offset.reset="+value))
	}
	return all
}

type listGroupResources struct{}

func (listGroupResources) Run(s *op.State) {
	listConfigResources(s.Session, 1, int8(kmsg.ConfigResourceTypeGroupConfig))
}
