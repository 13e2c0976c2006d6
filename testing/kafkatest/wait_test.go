package kafkatest_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/testing/kafkatest"
)

func witnessed(t *testing.T, options ...kafkatest.Option) (*witness, rig) {
	w := &witness{TB: t}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return w, rig{kafkatest.Start(w, append(options, kafkatest.InMemory(), kafkatest.Topic("t", 1), kafkatest.WaitTimeout(8*time.Second))...), t, ctx}
}

func TestWaitsFollowEveryTypeOfGroup(t *testing.T) {
	for name, join := range map[string]func(rig) *kgo.Client{
		"classic": func(r rig) *kgo.Client {
			return r.client(kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.DisableAutoCommit(), kgo.Balancers(kgo.RoundRobinBalancer()))
		},
		"consumer": func(r rig) *kgo.Client {
			return r.client(kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.DisableAutoCommit(), kgo.ServerSideBalancer())
		},
		"share": func(r rig) *kgo.Client { return r.client(kgo.ConsumeTopics("t"), kgo.ShareGroup("g")) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, r := witnessed(t, kafkatest.Brokers(3))
				member := join(r)
				r.WaitStable("g", 1)
				r.WaitNoLag("g")
				w.expectFailure("its members number 1, not 2", func() { r.WaitStable("g", 2) })
				r.produce(r.client(), "a", "b")
				w.expectFailure("t-0 has a lag of 2", func() { r.WaitNoLag("g") })
				for got := 0; got < 2; {
					records := member.PollFetches(r.ctx).Records()
					if got += len(records); name == "share" {
						member.MarkAcks(kgo.AckAccept, records...)
						must(0, member.FlushAcks(r.ctx))
					} else {
						must(0, member.CommitRecords(r.ctx, records...))
					}
				}
				r.WaitNoLag("g")
				join(r)
				r.WaitStable("g", 2)
			})
		})
	}
}

func TestMarkersAndAbortedRecordsAreNoLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, r := witnessed(t)
		producer := r.client(kgo.TransactionalID("x"))
		member := r.client(kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.DisableAutoCommit(), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		must(0, producer.BeginTransaction())
		r.produce(producer, "kept")
		must(0, producer.EndTransaction(r.ctx, kgo.TryCommit))
		must(0, member.CommitRecords(r.ctx, r.expect(member, "kept")...))
		r.WaitNoLag("g")
		must(0, producer.BeginTransaction())
		r.produce(producer, "aborted")
		w.expectFailure("the group has committed offset 1, and the end is 3", func() { r.WaitNoLag("g") })
		must(0, producer.EndTransaction(r.ctx, kgo.TryAbort))
		r.WaitNoLag("g")
	})
}
