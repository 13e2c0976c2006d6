package broker_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/kafkatest"
	"github.com/ottla/ottla/testing/wire"
)

// A resource is what has configs.
type resource struct {
	kind kmsg.ConfigResourceType
	name string
}

func topicResource(name string) resource  { return resource{kmsg.ConfigResourceTypeTopic, name} }
func brokerResource(name string) resource { return resource{kmsg.ConfigResourceTypeBroker, name} }

// set takes "name=value", or a name to delete.
func (r resource) set(t *testing.T, conn *wire.Conn, configs ...string) error {
	altered := kmsg.NewIncrementalAlterConfigsRequestResource()
	altered.ResourceType, altered.ResourceName = r.kind, r.name
	for _, config := range configs {
		c := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
		name, value, isSet := strings.Cut(config, "=")
		if c.Name, c.Value = name, &value; !isSet {
			c.Op = kmsg.IncrementalAlterConfigOpDelete
		}
		altered.Configs = append(altered.Configs, c)
	}
	req := kmsg.NewPtrIncrementalAlterConfigsRequest()
	req.Resources = append(req.Resources, altered)
	return kerr.ErrorForCode(must(req.RequestWith(t.Context(), conn)).Resources[0].ErrorCode)
}

func (r resource) get(t *testing.T, conn *wire.Conn, name string) string {
	described, req := kmsg.NewDescribeConfigsRequestResource(), kmsg.NewPtrDescribeConfigsRequest()
	described.ResourceType, described.ResourceName, described.ConfigNames = r.kind, r.name, []string{name}
	req.Version, req.Resources = 4, append(req.Resources, described)
	return *must(req.RequestWith(t.Context(), conn)).Resources[0].Configs[0].Value
}

func transactionVersion(t *testing.T, conn *wire.Conn) (level int16, epoch int64) {
	req := kmsg.NewPtrApiVersionsRequest()
	req.Version, req.ClientSoftwareName, req.ClientSoftwareVersion = 4, "test", "1"
	resp := must(req.RequestWith(t.Context(), conn))
	for _, feature := range resp.FinalizedFeatures {
		if feature.Name == "transaction.version" {
			level = feature.MaxVersionLevel
		}
	}
	return level, resp.FinalizedFeaturesEpoch
}

func TestChangesShowAtOnceOnAnyBrokerAndOutliveARestart(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, kafkatest.Brokers(3), kafkatest.Topic("t", 1))
	topic, group := topicResource("t"), resource{kmsg.ConfigResourceTypeGroupConfig, "g"}
	for i, address := range cluster.Addrs() { // two of them pass the request on
		conn, id := dial(t, address), fmt.Sprint(i+1)
		must(0, topic.set(t, conn, "flush.ms="+id))
		must(0, brokerResource(id).set(t, conn, "message.max.bytes=100"+id))
		must(0, brokerResource("").set(t, conn, "log.roll.ms=200"+id))
		got := fmt.Sprint(topic.get(t, conn, "flush.ms"), " ", topic.get(t, conn, "max.message.bytes"), " ", topic.get(t, conn, "segment.ms"))
		if want := fmt.Sprintf("%s 100%[1]s 200%[1]s", id); got != want {
			t.Errorf("broker %s shows %s, want %s", id, got, want)
		}
		must(0, group.set(t, conn, "share.session.timeout.ms=5000"+id))
		if got := group.get(t, conn, "share.session.timeout.ms"); got != "5000"+id {
			t.Errorf("broker %s shows a session of %s", id, got)
		}
		if err := topic.set(t, conn, "flush.ms=x"); !errors.Is(err, kerr.InvalidConfig) {
			t.Errorf("broker %s answered a bad value with %v", id, err)
		}
	}
	conn := dial(t, cluster.Addr())
	_, before := transactionVersion(t, conn)
	update, req := kmsg.NewUpdateFeaturesRequestFeatureUpdate(), kmsg.NewPtrUpdateFeaturesRequest()
	update.Feature, update.MaxVersionLevel, update.UpgradeType = "transaction.version", 1, 2
	req.Version, req.FeatureUpdates = 2, append(req.FeatureUpdates, update)
	must(0, kerr.ErrorForCode(must(req.RequestWith(t.Context(), conn)).ErrorCode))
	if level, epoch := transactionVersion(t, conn); level != 1 || epoch <= before {
		t.Errorf("after a downgrade in epoch %d, the level is %d in epoch %d", before, level, epoch)
	}

	cluster.Restart()
	conn = dial(t, cluster.Addrs()[1])
	level, _ := transactionVersion(t, conn)
	got := fmt.Sprint(topic.get(t, conn, "flush.ms"), " ", topic.get(t, conn, "max.message.bytes"), " ", topic.get(t, conn, "segment.ms"), " ", level)
	if got += " " + group.get(t, conn, "share.session.timeout.ms"); got != "3 1002 2003 1 50003" {
		t.Errorf("broker 2 came back with %s", got)
	}
}

func TestNewDefaultsRollAndExpireSegmentsOnEveryReplica(t *testing.T) {
	t.Parallel()
	ctx := patient(t)
	cluster := kafkatest.Start(t, kafkatest.Brokers(3), kafkatest.Topic("t", 1), kafkatest.Setting("log.retention.check.interval.ms", "10"))
	conn := dial(t, cluster.Addrs()[leaderOf(t, cluster)-1])
	for _, address := range cluster.Addrs() { // so that each has acted on it
		must(0, brokerResource("").set(t, dial(t, address), "log.segment.bytes=1048576", "log.retention.bytes=1"))
	}
	for range 3 {
		must(0, kerr.ErrorForCode(produce(t, conn, "t", 0, batchOf(strings.Repeat("v", 600_000))).ErrorCode))
	}
	for _, address := range cluster.Addrs() {
		replica, req := dial(t, address), kmsg.NewPtrDescribeLogDirsRequest()
		for req.Version = 4; must(req.RequestWith(ctx, replica)).Dirs[0].Topics[0].Partitions[0].Size > 1<<20; {
			must(0, ctx.Err())
		}
	}
}

func TestTheWatermarkFollowsAChangedMinISR(t *testing.T) {
	o := operate(t, 1, 4, 5)
	o.write(0, 1)
	must(0, brokerResource("").set(t, o.conn, "min.insync.replicas=3"))
	o.StopBroker(5)
	o.want("the eligible replicas", o.partition().EligibleLeaderReplicas, 5)
	o.wantError(kerr.ErrorForCode(produce(t, o.conn, "t", 0, batchOf("refused")).ErrorCode), kerr.NotEnoughReplicas)
	must(wire.Produce("t", 0, 1, batchOf("1")).RequestWith(o.ctx, o.conn))
	if got := readAll(t, o.conn); len(got) != 1 {
		t.Errorf("below the minimum, consumers see %q", got)
	}
	must(0, topicResource("t").set(t, o.conn, "min.insync.replicas=2"))
	o.want("the eligible replicas", o.partition().EligibleLeaderReplicas)
	o.wantRecords(2)
}

func TestAllowingUncleanElectionsHoldsOne(t *testing.T) {
	o := operate(t, 4, 5)
	o.write(0, 10)
	o.StopBroker(5)
	o.StopBroker(4)
	o.StartBrokers(5)
	o.wantLeader(-1)
	must(0, topicResource("t").set(t, o.conn, "unclean.leader.election.enable=true"))
	o.wantLeader(5)
	o.wantRecords(10)
}

func TestACoordinatorFollowsItsTopicsBatchLimit(t *testing.T) {
	t.Parallel()
	ctx, cluster := patient(t), kafkatest.Start(t, kafkatest.Topic("t", 1), kafkatest.Setting("message.max.bytes", "1000"))
	admin, conn := kadm.NewClient(quickClient(t, cluster)), dial(t, cluster.Addr())
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: "t", At: 1, LeaderEpoch: -1, Metadata: strings.Repeat("m", 2000)})
	if admin.CommitAllOffsets(ctx, "g", offsets) == nil {
		t.Fatal("a commit above the limit was stored")
	}
	must(0, topicResource(protocol.ConsumerOffsetsTopic).set(t, conn, "max.message.bytes=3000"))
	must(0, admin.CommitAllOffsets(ctx, "g", offsets))
}
