package broker_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/wire"
)

func TestAWaitingShareFetchIsWokenAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		cause func(holder *taker)
		want  string
		after time.Duration
	}{
		"by a release": {func(m *taker) { must(0, m.acknowledge(3, 4, release)) }, "0:3-4#2", 0},
		"by room for locks": {func(m *taker) {
			m.put(0, 5)
			synctest.Wait()
			must(0, m.acknowledge(0, 0, accept))
		}, "0:100-100#1", 0},
		"by a lost connection": {func(m *taker) { must(0, m.conn.Close()) }, "0:0-99#2", 0},
		"by a lock's end":      {func(*taker) {}, "0:0-99#2", lockDuration},
		"by a renewed lock's end": {func(m *taker) {
			time.Sleep(time.Second)
			must(0, m.acknowledge(0, 99, renew))
		}, "0:0-99#2", lockDuration + time.Second},
		"by an append": {func(m *taker) {
			must(0, m.acknowledge(0, 99, accept))
			synctest.Wait()
			m.put(0, 1)
		}, "0:100-100#1", 0},
	} {
		t.Run(name, func(t *testing.T) {
			loneQueue(t, func(b *loneBroker, q queue) {
				q.put(0, 100)
				holder, waiter := q.taker("holder", b.dial(openDoor)), q.taker("waiter", b.dial(openDoor))
				holder.want("0:0-99#1")
				got, began := make(chan string), time.Now()
				go func() { got <- waiter.fetch(2 * lockDuration) }()
				synctest.Wait()
				c.cause(holder)
				if records := <-got; records != c.want || time.Since(began) != c.after {
					b.Errorf("got %q after %v, want %q after %v", records, time.Since(began), c.want, c.after)
				}
			}, "group.share.partition.max.record.locks=100")
		})
	}
}

func TestAnAcceptanceIsConfirmedOnlyOnceItIsOnTheDisk(t *testing.T) {
	loneQueue(t, func(b *loneBroker, q queue) {
		q.put(0, 1)
		m := q.taker("m", b.dial(openDoor))
		m.want("0:0-0#1")
		b.disk.SetHook(func(step faultfs.Step) error {
			if step.Op == "sync" {
				time.Sleep(syncTime)
			}
			return nil
		})
		began := time.Now()
		if err := m.acknowledge(0, 0, accept); err != nil || time.Since(began) < syncTime {
			b.Errorf("the acknowledgement gives %v after %v", err, time.Since(began))
		}
	})
}

// A follower may not have heard of the deletion yet, and would deliver the records again.
func TestAnAcceptanceOfDeletedRecordsIsStored(t *testing.T) {
	loneQueue(t, func(b *loneBroker, q queue) {
		q.put(0, 2)
		m := q.taker("m", b.dial(openDoor))
		m.want("0:0-1#1")
		q.put(0, 2)
		deletion := &kmsg.DeleteRecordsRequest{TimeoutMillis: 1000, Topics: []kmsg.DeleteRecordsRequestTopic{
			{Topic: "t", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 3}}},
		}}
		must(deletion.RequestWith(b.Context(), q.conn))
		m.want("0:3-3#1")
		must(0, m.acknowledge(0, 1, accept))
		describe := &kmsg.DescribeShareGroupOffsetsRequest{Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: "q"}}}
		if start := must(describe.RequestWith(b.Context(), q.conn)).Groups[0].Topics[0].Partitions[0].StartOffset; start != 3 {
			b.Errorf("the stored start is %d, want 3", start)
		}
	})
}

func TestAnAcceptanceFromBeforeAResetIsNotConfirmed(t *testing.T) {
	loneQueue(t, func(b *loneBroker, q queue) {
		q.put(0, 1)
		m := q.taker("m", b.dial(openDoor))
		m.want("0:0-0#1")
		must(0, m.acknowledge(0, 0, accept))
		must(0, q.moveTo(0, 0))
		if err := m.acknowledge(0, 0, accept); !errors.Is(err, kerr.NotLeaderForPartition) {
			b.Errorf("accepting a record that will come again gives %v", err)
		}
		m.want("0:0-0#1")
	})
}

func TestAnAdministratorsOffsetsOutrankWhatALeaderRemembers(t *testing.T) {
	changes := map[string]func(queue, int64){
		"altered": func(q queue, offset int64) { must(0, q.moveTo(offset, 0)) },
		"made anew": func(q queue, offset int64) {
			deleted := must((&kmsg.DeleteGroupsRequest{Version: 2, Groups: []string{"q"}}).RequestWith(q.Context(), q.conn))
			must(0, kerr.ErrorForCode(deleted.Groups[0].ErrorCode))
			must(0, q.moveTo(offset, 0))
		},
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			loneQueue(t, func(b *loneBroker, q queue) {
				q.put(0, 4)
				old := q.taker("old", b.dial(openDoor))
				old.want("0:0-3#1")
				must(0, old.acknowledge(0, 3, accept))

				change(q, 0) // a new session finds a partition that has nothing to deliver
				q.taker("new", b.dial(openDoor)).want("0:0-3#1")

				change(q, 5) // an old session is about to get a record from before the new start
				q.put(0, 2)
				old.want("0:5-5#1")

				change(q, 1) // an acknowledgement comes from before the change
				if err := old.acknowledge(5, 5, accept); !errors.Is(err, kerr.NotLeaderForPartition) {
					b.Errorf("a stale acknowledgement gives %v", err)
				}
				old.want("0:1-5#1")
				must(0, old.acknowledge(1, 5, accept))

				change(q, 3) // an old session has nothing to fetch
				time.Sleep(45 * time.Second)
				old.want("0:3-5#1")
			})
		})
	}
}

func TestAShareSessionServesItsPartitionsInTurn(t *testing.T) {
	loneQueue(t, func(b *loneBroker, q queue) {
		grow := &kmsg.CreatePartitionsRequest{TimeoutMillis: 1000, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "t", Count: 3}}}
		must(grow.RequestWith(b.Context(), q.conn))
		must(0, q.moveTo(0, 0, 1, 2))
		q.put(0, 3)
		q.put(2, 2)
		m := q.taker("m", b.dial(openDoor))
		m.partitions, m.maxRecords = []int32{0, 1, 2}, 1
		for _, want := range []string{"0:0-0#1", "2:0-0#1", "0:1-1#1", "2:1-1#1", "0:2-2#1", ""} {
			m.want(want)
		}
	})
}

func TestShareSessionsAreLimited(t *testing.T) {
	loneQueue(t, func(b *loneBroker, q queue) {
		first := q.taker("first", b.dial(openDoor))
		first.want("")
		began := time.Now()
		if q.taker("second", b.dial(openDoor)).want("SHARE_SESSION_LIMIT_REACHED"); time.Since(began) != time.Second {
			b.Errorf("the refusal came after %v, and not at the end of the wait", time.Since(began))
		}
		must(0, first.conn.Close())
		synctest.Wait()
		greedy := q.taker("greedy", b.dial(openDoor))
		for round := range int32(3) {
			greedy.partitions = nil
			for index := range int32(90_000) {
				greedy.partitions = append(greedy.partitions, round*90_000+index)
			}
			req := greedy.request(0)
			req.IsRenewAck, req.MinBytes, req.MaxBytes, req.MaxRecords = true, 0, 0, 0 // for a short answer
			if code := must(req.RequestWith(b.Context(), greedy.conn)).ErrorCode; (code == kerr.ShareSessionLimitReached.Code) != (round == 2) {
				b.Errorf("%d partitions give %v", 90_000*(round+1), kerr.ErrorForCode(code))
			}
		}
		q.taker("second", b.dial(openDoor)).want("")
	}, "group.share.max.share.sessions=1", "group.share.max.size=1")
}

func TestAThrottledShareFetchStillCarriesItsRecords(t *testing.T) {
	loneQueue(t, func(b *loneBroker, q queue) {
		const perSecond, batches = 1000, 100
		record := batchOf(strings.Repeat("x", perSecond))
		for range batches {
			produce(b.T, q.conn, "t", 0, record)
		}
		(&simulated{T: b.T}).limitEveryone(q.conn, metadata.ConsumerByteRate, perSecond)
		m, began, received, told := q.taker("m", b.dial(openDoor)), time.Now(), int64(0), false
		for received < batches {
			resp := must(m.request(time.Second).RequestWith(b.Context(), m.conn))
			got := resp.Topics[0].Partitions[0].AcquiredRecords[0]
			if got.FirstOffset != received || got.DeliveryCount != 1 {
				b.Fatalf("after %d records comes %+v", received, got)
			}
			received, told = got.LastOffset+1, told || resp.ThrottleMillis > 0
			must(0, m.acknowledge(got.FirstOffset, got.LastOffset, accept))
		}
		if rate := batches * float64(len(record)) / time.Since(began).Seconds(); !told || rate > 1.25*perSecond {
			b.Errorf("fetched %.0f bytes a second under a quota of %d; told of it: %v", rate, perSecond, told)
		}
	})
}

// simulateQueue has "t" on all three brokers, led by the one that also coordinates its share state.
func simulateQueue(t *testing.T, test func(s *simulated, leader int32, at func(int32) queue)) {
	settings := []config.Setting{{Key: "share.coordinator.state.topic.num.partitions", Value: "1"}, {Key: "offsets.topic.num.partitions", Value: "1"}}
	simulate(t, settings, func(s *simulated) {
		at := func(id int32) queue {
			return newQueue(s.T, wire.Over(must(s.network.Host(simulatedIP(100)).Dial(s.Context(), simulatedAddress(id))), "test"))
		}
		find := func(kind int8, key string) (node int32) {
			s.await("a coordinator", func() bool {
				resp := must((&kmsg.FindCoordinatorRequest{Version: 6, CoordinatorType: kind, CoordinatorKeys: []string{key}}).RequestWith(s.Context(), s.at(1)))
				node = resp.Coordinators[0].NodeID
				return resp.Coordinators[0].ErrorCode == 0
			})
			return node
		}
		leader := find(2, "q:AAAAAAAAAAAAAAAAAAAAAQ:0")
		topic := kmsg.CreateTopicsRequestTopic{Topic: "t", NumPartitions: -1, ReplicationFactor: -1}
		topic.ReplicaAssignment = []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{leader, leader%3 + 1, (leader+1)%3 + 1}}}
		must((&kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: 5000, Topics: []kmsg.CreateTopicsRequestTopic{topic}}).RequestWith(s.Context(), s.at(leader)))
		coordinator := find(0, "q")
		// A member that joins leaves the start to share.auto.offset.reset.
		beat := &kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: "q", MemberID: "m", SubscribedTopicNames: []string{"t"}}
		s.await("an assignment", func() bool {
			resp := must(beat.RequestWith(s.Context(), s.at(coordinator)))
			if resp.ErrorCode == 0 {
				beat.MemberEpoch = resp.MemberEpoch
			}
			return resp.Assignment != nil && len(resp.Assignment.TopicPartitions) > 0
		})
		test(s, leader, at)
	})
}

// successor waits until the next replica has taken over, and returns what a member gets from it.
func successor(s *simulated, q queue) (m *taker, got string) {
	m = q.taker("next", q.conn)
	s.await("a new leader", func() bool {
		got = m.fetch(time.Second)
		return got != "" && got != "NOT_LEADER_FOR_PARTITION" && got != "NOT_LEADER_OR_FOLLOWER"
	})
	return m, got
}

func TestANewLeaderDeliversAllThatWasNotAccepted(t *testing.T) {
	for want, acknowledge := range map[string]func(*taker){
		"0:2-5#1": func(*taker) {}, // nothing says yet where "latest" was
		"0:2-2#1 0:4-4#2 0:5-5#1": func(m *taker) {
			must(0, m.acknowledge(3, 3, accept))
			must(0, m.acknowledge(4, 4, release))
		},
	} {
		simulateQueue(t, func(s *simulated, leader int32, at func(int32) queue) {
			q := at(leader)
			q.put(0, 2)
			m := q.taker("m", q.conn)
			m.want("")
			q.put(0, 4)
			m.want("0:2-5#1")
			acknowledge(m)
			s.isolate(leader)
			if _, got := successor(s, at(leader%3+1)); got != want {
				s.Errorf("the new leader delivers %q, want %q", got, want)
			}
		})
	}
}

func TestADeposedLeaderNeitherDeliversNorConfirms(t *testing.T) {
	for name, try := range map[string]func(*taker){
		"a fetch": func(m *taker) {
			if got := m.fetch(time.Second); strings.Contains(got, "#") {
				m.Errorf("the deposed leader delivers %q", got)
			}
		},
		"an acknowledgement": func(m *taker) {
			if m.acknowledge(0, 0, accept) == nil {
				m.Error("the deposed leader confirms an acceptance")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulateQueue(t, func(s *simulated, leader int32, at func(int32) queue) {
				q := at(leader)
				stale := q.taker("stale", q.conn)
				stale.maxRecords = 1
				stale.want("")
				q.put(0, 3)
				stale.want("0:0-0#1")
				s.isolate(leader)
				next, _ := successor(s, at(leader%3+1))
				must(0, next.acknowledge(0, 2, accept))
				try(stale)
			})
		})
	}
}

func TestAShareFetchFromAFollowerNamesTheLeader(t *testing.T) {
	simulateQueue(t, func(s *simulated, leader int32, at func(int32) queue) {
		q, began := at(leader%3+1), time.Now()
		resp := must(q.taker("m", q.conn).request(time.Second).RequestWith(s.Context(), q.conn))
		p := resp.Topics[0].Partitions[0]
		isListed := slices.ContainsFunc(resp.NodeEndpoints, func(n kmsg.ShareFetchResponseNodeEndpoint) bool {
			return n.NodeID == leader && n.Host == simulatedIP(leader).String()
		})
		if p.ErrorCode != kerr.NotLeaderForPartition.Code || p.CurrentLeader.LeaderID != leader || !isListed || time.Since(began) > 0 {
			s.Errorf("after %v, got %+v and %+v", time.Since(began), p, resp.NodeEndpoints)
		}
	})
}
