package kafkatest_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/testing/kafkatest"
)

func TestAResetLeavesOnlyWhatTheStartMade(t *testing.T) {
	for _, brokers := range []int{1, 3, 4} {
		t.Run(fmt.Sprint(brokers), func(t *testing.T) {
			inBubble(t, brokers, func(t *testing.T, r rig) {
				admin, addresses := r.admin(), r.Addrs()
				clusterID := must(admin.Metadata(r.ctx)).Cluster
				acls := kadm.NewACLs().Topics("other").Allow("User:x").AllowHosts().Operations(kadm.OpRead).ResourcePatternType(kadm.ACLPatternLiteral)
				must(admin.CreateTopic(r.ctx, 1, 1, nil, "other"))
				must(admin.CreateACLs(r.ctx, acls))
				must(admin.AlterTopicConfigs(r.ctx, []kadm.AlterConfig{{Name: "retention.ms", Value: new("123456")}}, "t"))
				must(0, admin.CommitAllOffsets(r.ctx, "g", kadm.Offsets{"t": {0: {Topic: "t", At: 1}}}))
				open := r.client(kgo.TransactionalID("x"))
				must(0, open.BeginTransaction())
				r.produce(open, "old")
				look := func() string {
					retention := ""
					for _, config := range must(admin.DescribeTopicConfigs(r.ctx, "t"))[0].Configs {
						if config.Key == "retention.ms" {
							retention = config.MaybeValue()
						}
					}
					admin = r.admin()
					return fmt.Sprint(must(admin.ListTopics(r.ctx)).Names(), len(must(admin.ListGroups(r.ctx))), len(must(admin.ListTransactions(r.ctx, nil, nil))),
						len(must(admin.DescribeACLs(r.ctx, acls))[0].Described), " ", retention)
				}
				if got := look(); got != "[other t] 1 1 1 123456" {
					t.Fatalf("before the reset: %s", got)
				}
				r.FailRequests(kafkatest.Requests{API: "Metadata", Count: kafkatest.Always}, "UNKNOWN_SERVER_ERROR")
				r.CutLink(1, kafkatest.Clients)
				r.StopBroker(int32(brokers))

				r.Reset()
				if got := look(); got != "[t] 0 0 0 604800000" {
					t.Errorf("after the reset: %s", got)
				}
				m, state := must(admin.Metadata(r.ctx)), r.State()
				if m.Cluster != clusterID || len(m.Brokers) != brokers || !slices.Equal(r.Addrs(), addresses) || len(state.Links)+len(state.Rules) > 0 {
					t.Errorf("the cluster is %+v, and its state %+v", m, state)
				}
				r.produce(r.client(), "new")
				r.Restart()
				r.expectLog("new")
			}, kafkatest.Setting("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"), kafkatest.Setting("super.users", "User:ANONYMOUS"))
		})
	}
}

func TestClientsCarryOnAcrossResets(t *testing.T) {
	for _, brokers := range []int{1, 3} {
		t.Run(fmt.Sprint(brokers), func(t *testing.T) {
			inBubble(t, brokers, func(t *testing.T, r rig) {
				producer := r.client()
				consumers := []*kgo.Client{
					r.client(kgo.ConsumeTopics("t")),
					r.client(kgo.ConsumeTopics("t"), kgo.ConsumerGroup("classic"), kgo.DisableAutoCommit()),
					r.client(kgo.ConsumeTopics("t"), kgo.ConsumerGroup("new"), kgo.DisableAutoCommit(), kgo.ServerSideBalancer()),
				}
				for round := range 3 {
					// The newcomer would have the old producer's id, and its writes pass for repeats.
					values := []string{fmt.Sprint("newcomer ", round), fmt.Sprint("old hand ", round)}
					r.produce(r.client(), values[0])
					r.produce(producer, values[1])
					r.WaitStable("classic", 1)
					r.WaitStable("new", 1)
					for _, consumer := range consumers {
						r.expect(consumer, values...)
					}
					r.expectLog(values...)
					r.Reset()
				}
			})
		})
	}
}

func BenchmarkStart(b *testing.B) {
	for _, brokers := range []int{1, 3} {
		b.Run(fmt.Sprint(brokers), func(b *testing.B) {
			for b.Loop() {
				kafkatest.Start(b, kafkatest.Brokers(brokers), kafkatest.Topic("t", 3))
			}
		})
	}
}

func BenchmarkReset(b *testing.B) {
	for _, brokers := range []int{1, 3} {
		b.Run(fmt.Sprint(brokers), func(b *testing.B) {
			for cluster := kafkatest.Start(b, kafkatest.Brokers(brokers), kafkatest.Topic("t", 3)); b.Loop(); {
				cluster.Reset()
			}
		})
	}
}
