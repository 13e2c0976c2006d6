package kafkatest_test

import (
	"errors"
	"net"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/testing/kafkatest"
)

func TestAStopHandsOverAndACrashDoesNot(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		producer := r.client()
		r.produce(producer, "a")
		r.MoveLeader("t", 0, 2)
		r.StopBroker(2)
		r.expectStatuses("running stopped running")
		if p := r.partition(1); p.Leader == 2 || slices.Contains(p.ISR, 2) {
			t.Fatalf("after a stop, the partition is %+v", p)
		}
		r.produce(producer, "b")
		r.StartBrokers(2)

		r.MoveLeader("t", 0, 3)
		r.CrashBroker(3)
		r.expectStatuses("running running crashed")
		if p := r.partition(1); p.Leader != 3 {
			t.Fatalf("a crashed leader has handed over to %d", p.Leader)
		}
		r.produce(producer, "c")
		r.RestartBroker(3)
		r.expectStatuses("running running running")
		r.expectLog("a", "b", "c")
	})
}

func TestACrashSendsNoReplyThatWasDue(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, r rig) {
		consumer := r.client(kgo.ConsumeTopics("t"), kgo.FetchMaxWait(time.Minute))
		r.produce(r.client(), "a")
		r.expect(consumer, "a")
		replies := new(replyCounter)
		waiting := r.client(kgo.ConsumeTopics("t"), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()), kgo.FetchMaxWait(time.Minute), kgo.WithHooks(replies))
		time.Sleep(time.Second)
		before := replies.Load()
		r.CrashBroker(1)
		time.Sleep(time.Second)
		if after := replies.Load(); before == 0 || after != before {
			t.Errorf("the client had %d replies before the crash, and %d after", before, after)
		}
		r.StartBrokers(1)
		r.produce(r.client(), "b")
		r.expect(waiting, "b")
	})
}

func TestBrokersStartOneByOneAfterAllHaveCrashed(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		r.produce(r.client(), "a")
		r.CutPower()
		r.StartBrokers(3)
		r.expectStatuses("powered-off powered-off starting")
		r.CrashBroker(3)
		r.StartBrokers(3)
		r.StartBrokers(1)
		r.expectStatuses("running powered-off running")
		r.expectLog("a")
	})
}

func TestAPowerCutTakesOnlyWhatWasNotSynced(t *testing.T) {
	large := strings.Repeat("x", 200<<10) // goes out by sendfile
	for _, fsync := range []string{"unset", "true", "false"} {
		t.Run(fsync, func(t *testing.T) {
			options := []kafkatest.Option{kafkatest.Setting("ottla.fsync", fsync)}
			if fsync == "unset" {
				options = nil
			}
			r := start(t, options...)
			producer := func() *kgo.Client { return r.client(kgo.ProducerBatchCompression(kgo.NoCompression())) }
			r.produce(producer(), large)
			r.Restart()
			r.produce(producer(), "crash")
			r.CrashBroker(1)
			r.StartBrokers(1)
			r.produce(producer(), "cut")
			r.CutPower(1)
			r.StartBrokers(1)
			if fsync == "false" {
				r.expectLog(large, "crash")
			} else {
				r.expectLog(large, "crash", "cut")
			}
		})
	}
}

func TestPowerCutsUnderLoadLoseNothingAcknowledged(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		producer := r.client()
		var want []string
		for round := range 5 {
			for i := range 20 {
				want = append(want, strings.Repeat("x", round*20+i))
				producer.Produce(r.ctx, kgo.StringRecord(want[len(want)-1]), func(_ *kgo.Record, err error) {
					if err != nil {
						t.Error(err)
					}
				})
				time.Sleep(150 * time.Microsecond)
			}
			r.CutPower()
			r.StartBrokers()
			must(0, producer.Flush(r.ctx))
		}
		r.expectLog(want...)
	})
}

func TestABrokerThatIsDownRefusesConnectionsAndKeepsItsPort(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can do both")
	}
	r := start(t)
	r.produce(r.client(), "a")
	for _, down := range []func(int32){r.StopBroker, r.CrashBroker} {
		down(1)
		if _, err := net.Dial("tcp", r.Addr()); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("a dial gives %v", err)
		}
		if _, err := net.Listen("tcp", r.Addr()); !errors.Is(err, syscall.EADDRINUSE) {
			t.Fatalf("taking the port gives %v", err)
		}
		r.StartBrokers(1)
	}
	r.expectLog("a")
}

func TestALeaderMovesAndStays(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		producer, leader := r.client(), r.partition(1).Leader
		for _, value := range []string{"a", "b", "c"} {
			next := r.MoveLeader("t", 0, kafkatest.AnyBroker)
			for id := int32(1); id <= 3; id++ {
				if told := r.partition(id).Leader; next == leader || told != next {
					t.Fatalf("the leader went from %d to %d, and broker %d says %d", leader, next, id, told)
				}
			}
			leader = next
			r.produce(producer, value)
		}
		time.Sleep(10 * time.Second)
		if now := r.partition(1).Leader; now != leader || r.MoveLeader("t", 0, leader) != leader {
			t.Errorf("the leader has gone from %d to %d", leader, now)
		}
		r.expectLog("a", "b", "c")
	}, kafkatest.Setting("leader.imbalance.check.interval.seconds", "1"))
}

func TestAMistakeFailsTheTestWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &witness{TB: t}
		w.expectFailure("add kafkatest.InMemory()", func() { kafkatest.Start(w) })
		c := kafkatest.Start(w, kafkatest.InMemory(), kafkatest.Topic("t", 1), kafkatest.WaitTimeout(time.Second))
		w.expectFailure("no broker 2", func() { c.CrashBroker(2) })
		w.expectFailure("no other replica", func() { c.MoveLeader("t", 0, kafkatest.AnyBroker) })
		w.expectFailure(`"NO_SUCH_ERROR" is none of Kafka's`, func() { c.FailRequests(kafkatest.Requests{API: "Produce"}, "NO_SUCH_ERROR") })
		w.expectFailure(`group "g" is not stable after 1s: it does not exist`, func() { c.WaitStable("g", 0) })
		w.expectFailure("kafkatest.Console()", func() { c.ConsoleURL() })
	})
}
