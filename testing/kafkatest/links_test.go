package kafkatest_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/testing/kafkatest"
)

func TestACutLinkToClientsHoldsAllUntilItIsMended(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		producer, consumer := r.client(), r.client(kgo.ConsumeTopics("t"))
		leader := r.partition(1).Leader
		r.produce(producer, "a")
		r.expect(consumer, "a")
		r.CutLink(kafkatest.Clients, leader)
		done := make(chan error, 1)
		producer.Produce(r.ctx, kgo.StringRecord("b"), func(_ *kgo.Record, err error) { done <- err })
		time.Sleep(8 * time.Second)
		if p := r.partition(leader%3 + 1); len(done) > 0 || p.Leader != leader || len(p.ISR) != 3 {
			t.Fatalf("%d writes have passed, and the other brokers see %+v", len(done), p)
		}
		r.MendLink(leader, kafkatest.Clients)
		if took := timed(func() { must(0, <-done) }); took > time.Second {
			t.Errorf("the write took %v more", took)
		}
		r.expect(consumer, "b")
	}, kafkatest.Setting("replica.lag.time.max.ms", "2000"))
}

func TestACutLinkBetweenBrokersShrinksTheISR(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		producer := r.client()
		r.MoveLeader("t", 0, 2)
		r.CutLink(2, 3)
		r.produce(producer, "a")
		if p := r.partition(2); p.Leader != 2 || len(p.ISR) != 2 || slices.Contains(p.ISR, 3) {
			t.Fatalf("the partition is %+v", p)
		}
		r.partition(3) // its clients still reach it
		r.MendLinks()
		time.Sleep(10 * time.Second)
		if p := r.partition(2); len(p.ISR) != 3 || len(r.State().Links) > 0 {
			t.Fatalf("after the mending, the partition is %+v", p)
		}
	}, kafkatest.Setting("replica.lag.time.max.ms", "2000"))
}

func TestADelayIsAddedOnceToEachRoundTrip(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, r rig) {
		producer := r.client(kgo.ProducerBatchCompression(kgo.NoCompression()))
		r.produce(producer, "warm", "up")
		r.DelayLink(1, kafkatest.Clients, time.Second)
		for _, value := range []string{"small", strings.Repeat("x", 500<<10)} {
			if took := timed(func() { r.produce(producer, value) }); took.Truncate(100*time.Millisecond) != time.Second {
				t.Errorf("%d bytes took %v", len(value), took)
			}
		}
		r.MendLinks()
		if took := timed(func() { r.produce(producer, "quick") }); took > 10*time.Millisecond {
			t.Errorf("after the mending, a write took %v", took)
		}
	})
}

func TestADelayBetweenBrokersSlowsOnlyReplication(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		r.MoveLeader("t", 0, 2)
		all, one := r.client(), r.client(kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck()))
		r.produce(one, "warm")
		r.produce(all, "up")
		r.DelayLink(3, 2, 200*time.Millisecond)
		slow, quick := timed(func() { r.produce(all, "a") }), timed(func() { r.produce(one, "b") })
		if slow < 200*time.Millisecond || quick > 10*time.Millisecond {
			t.Errorf("acks=all took %v, and acks=1 %v", slow, quick)
		}
	})
}

func TestACutHoldsBackRealSocketsAndSendfile(t *testing.T) {
	r := start(t)
	large := strings.Repeat("x", 200<<10)
	r.produce(r.client(kgo.ProducerBatchCompression(kgo.NoCompression())), large)
	r.CutLink(1, kafkatest.Clients)
	consumer := r.client(kgo.ConsumeTopics("t"))
	brief, cancel := context.WithTimeout(r.ctx, 50*time.Millisecond)
	defer cancel()
	if n := consumer.PollFetches(brief).NumRecords(); n > 0 {
		t.Fatalf("%d records have passed", n)
	}
	r.MendLinks()
	r.expect(consumer, large)
	r.CutLink(1, kafkatest.Clients) // and the cluster still stops
}
