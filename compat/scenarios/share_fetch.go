package scenarios

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/generate"
)

const recordLimitMode = 1

func shareAcquireScenarios() []Scenario {
	return []Scenario{
		queueScenario("share-fetch/every-version", func(s queueScript) {
			for version := range logVersions(1, 2) {
				c := s.consumer(fmt.Sprint("v", version))
				c.version = version
				s.enqueue(0, 2)
				req := c.fetchRequest("")
				req.Topics = []kmsg.ShareFetchRequestTopic{sharedTopic(s.id(), "", 0, 2, -1), sharedTopic([16]byte{1}, "", 0)}
				s.Do(req)
				s.enqueue(0, 1)
				first := 3 * (version - 1)
				s.Do(c.fetchRequest(fmt.Sprintf("%d-%d:accept", first, first+1)))
				c.acknowledge(fmt.Sprintf("%d:accept", first+2))
			}
		}),
		queueScenario("share-fetch/whole-batches-up-to-max-records", func(s queueScript) {
			s.enqueue(0, 3, 3, 3, 1, 1, 1, 1, 4, 2)
			a, b := s.consumer("a"), s.consumer("b")
			a.maxRecords, b.maxRecords, b.batchSize = 4, 7, 2
			s.Do(a.fetchRequest(""))
			b.fetch()
			a.fetch()
			s.Note("what was acquired together comes back together")
			a.acknowledge("0-5:release")
			b.acknowledge("6-12:release")
			a.maxRecords = 1
			a.fetch()
			b.fetch()
			b.fetchBriefly("")
		}),
		queueScenario("share-fetch/a-record-limit", func(s queueScript) {
			s.enqueue(0, 5, 2, 4)
			a, b := s.consumer("a"), s.consumer("b")
			a.mode, a.maxRecords, a.batchSize, b.maxRecords = recordLimitMode, 2, 1, 1
			s.Do(a.fetchRequest(""))
			a.fetch()
			s.Do(a.fetchRequest(""))
			b.fetch()
			a.acknowledge("0-5:release")
			a.maxRecords = 3
			a.fetch()
			a.maxRecords = 5
			a.fetch()
			b.fetch()
		}),
		queueScenario("share-fetch/byte-limits", func(s queueScript) {
			s.enqueue(0, 2, 2, 2, 2, 2)
			c := s.consumer("a")
			for _, maxBytes := range []int32{1, 200, 0} {
				req := c.fetchRequest("")
				req.MaxBytes = maxBytes
				s.Do(req)
			}
			s.Note("no records are asked for")
			c.maxRecords = 0
			c.fetch()
			s.Note("too few bytes are handed out when the wait ends")
			c.maxRecords = 500
			req := c.fetchRequest("")
			req.MinBytes, req.MaxWaitMillis = 10_000, 50
			s.Do(req)
		}),
		queueScenario("share-fetch/the-limit-of-record-locks", func(s queueScript) {
			s.enqueue(0, 60, 60, 60, 60)
			a, b := s.consumer("a"), s.consumer("b")
			a.fetch()
			b.fetchBriefly("")
			s.Note("the first record holds the window, but what is released comes back")
			a.acknowledge("1-109:accept 110-119:release")
			b.fetch()
			b.fetchBriefly("")
			waiting := b.fetchRequest("")
			waiting.MaxRecords, waiting.ShareAcquireMode = 1, recordLimitMode
			pending := s.Send(waiting)
			a.acknowledge("0:accept")
			pending.Await()
		}, "share.partition.max.record.locks=100"),
		queueScenario("share-fetch/deliveries-shrink-toward-the-limit", func(s queueScript) {
			s.enqueue(0, 8)
			c := s.consumer("a")
			for held := true; held; {
				req := c.fetchRequest("")
				if held = false; c.epoch > 1 {
					req.MaxWaitMillis = 50
				}
				for _, t := range s.Ask(req).(*kmsg.ShareFetchResponse).Topics {
					for _, r := range t.Partitions[0].AcquiredRecords {
						s.Note("delivery %d of %d-%d", r.DeliveryCount, r.FirstOffset, r.LastOffset)
						s.Ask(c.acknowledgeRequest(fmt.Sprintf("%d-%d:release", r.FirstOffset, r.LastOffset)))
						held = true
					}
				}
			}
		}),
		queueScenario("share-fetch/a-lock-runs-out", func(s queueScript) {
			s.enqueue(0, 3)
			a, b := s.consumer("a"), s.consumer("b")
			a.fetch()
			a.acknowledge("1:accept")
			b.maxRecords, b.mode = 1, recordLimitMode
			b.fetch()
			a.acknowledge("0:accept")
			b.fetch()
			s.Note("the second delivery is the last")
			b.acknowledge("0:release 2:release")
			a.fetchBriefly("")
		}, "share.record.lock.duration.ms=2000", "share.delivery.count.limit=2"),
		queueScenario("share-fetch/a-waiting-fetch-gets-what-is-appended-or-released", func(s queueScript) {
			a, b := s.consumer("a"), s.consumer("b")
			a.open()
			waiting := s.Send(a.fetchRequest(""))
			s.enqueue(0, 1)
			waiting.Await()
			waiting = s.Send(b.releasedRequest())
			a.acknowledge("0:release")
			waiting.Await()
		}),
	}
}

func shareLogScenarios() []Scenario {
	return []Scenario{
		logScenario("share-fetch/starts-at-the-latest-offset", func(s logScript) {
			s.CreateTopic("t", 1)
			s.produce("t", recordsAt(1, 2))
			s.withQueue(func(s queueScript) {
				c := s.consumer("a")
				c.open()
				s.enqueue(0, 1)
				c.fetch()
			}, "share.auto.offset.reset=latest")
		}),
		queueScenario("share-fetch/starts-a-duration-ago", func(s queueScript) {
			c := s.consumer("a")
			s.produce("t", recordsAt(1, 2), recordsAt(3, time.Now().UnixMilli(), time.Now().UnixMilli()))
			s.Do(c.fetchRequest(""))
		}, "share.auto.offset.reset=by_duration:PT1H"),
		queueScenario("share-fetch/deleted-records", func(s queueScript) {
			s.enqueue(0, 2, 2, 3)
			c := s.consumer("a")
			c.maxRecords = 1
			c.fetch()
			s.deleteRecords("t", 4)
			s.Until("records", func() bool { // Kafka answers once with none
				topics := s.Ask(c.fetchRequest("")).(*kmsg.ShareFetchResponse).Topics
				for _, t := range topics {
					s.Note("acquired %d-%d", t.Partitions[0].AcquiredRecords[0].FirstOffset, t.Partitions[0].AcquiredRecords[0].LastOffset)
				}
				return len(topics) > 0
			})
			c.acknowledge("0-1:release", "4-6:accept")
			c.fetchBriefly("")
		}),
		logScenario("share-fetch/compacted-gaps", func(s logScript) {
			s.createCompacted("t")
			s.put("t", 1000, "a=1", "b=1", "a=2 c=1", "b=2", "b=3", "c=2")
			s.closeSegment("t", 100_000, "z=1")
			s.withQueue(func(s queueScript) {
				c := s.consumer("a")
				s.Do(c.fetchRequest(""))
				c.acknowledge("2-6:release,gap,gap,accept,release")
				c.fetch()
			})
		}),
		txnScenario("share-fetch/read-committed", func(s txnScript) { readShared(s, "share.isolation.level=read_committed") }),
		txnScenario("share-fetch/read-uncommitted", func(s txnScript) { readShared(s) }),
	}
}

// readShared reads past an aborted, a committed and an open transaction.
func readShared(s txnScript, groupConfigs ...string) {
	first, second := s.producer(0), s.producer(1)
	first.write(newProtocol(), "t:0")
	second.write(newProtocol(), "t:0")
	first.write(newProtocol(), "t:0")
	first = first.end(5, abort)
	second.end(5, commit)
	first.write(newProtocol(), "t:0")
	s.withQueue(func(q queueScript) {
		c := q.consumer("a")
		s.Do(c.fetchRequest(""))
		c.acknowledge("2:accept", "1:accept 3-4:gap")
		first.end(5, commit)
		c.fetch()
	}, groupConfigs...)
}

func shareSessionScenarios() []Scenario {
	return []Scenario{
		queueScenario("share-session/epochs", func(s queueScript) {
			c := s.consumer("a")
			try := func(epochs ...int32) {
				for _, epoch := range epochs {
					s.Note("epoch %d", epoch)
					c.epoch = epoch
					c.fetchBriefly("")
					c.epoch = epoch
					s.Do(c.acknowledgeRequest(""))
				}
			}
			try(1, -1, -2)
			c.epoch = 0
			c.open()
			try(2, 1, 2, -2, 0, 1, -1, 2)
		}),
		queueScenario("share-session/bad-requests", func(s queueScript) {
			c := s.consumer("a")
			for _, ids := range [][2]*string{{nil, &c.id}, {&s.group, nil}, {&s.group, new("")}, {&s.group, new(string(slices.Repeat([]byte("m"), 37)))}} {
				fetch, acknowledge := c.fetchRequest(""), c.acknowledgeRequest("")
				fetch.GroupID, fetch.MemberID, acknowledge.GroupID, acknowledge.MemberID = ids[0], ids[1], ids[0], ids[1]
				s.Do(fetch)
				s.Do(acknowledge)
			}
			s.Note("acknowledgements that open a session, a renewal that fetches, and an unknown mode")
			c.epoch = 0
			s.Do(c.fetchRequest("0:accept"))
			c.epoch = 0
			renewal := c.fetchRequest("")
			renewal.IsRenewAck = true
			s.Do(renewal)
			c.epoch, c.mode = 0, 2
			c.fetch()
		}),
		queueScenario("share-session/a-group-without-state", func(s queueScript) {
			s.enqueue(0, 1)
			s.group = s.Group("unknown")
			c := s.consumer("a")
			req := c.fetchRequest("")
			req.MaxWaitMillis = 500
			s.Do(req)
			c.acknowledge("0:accept")
		}),
		queueScenario("share-session/added-and-forgotten-partitions", func(s queueScript) {
			c, other := s.consumer("a"), s.consumer("b")
			c.open()
			loading := other.fetchRequest("")
			loading.MinBytes, loading.Topics[0].Partitions[0].Partition = 0, 1
			s.Ask(loading)
			fetch := func(add []int32, forget ...int32) {
				s.Note("adding %v, forgetting %v", add, forget)
				req := c.fetchRequest("")
				req.MaxWaitMillis, req.Topics[0] = 50, sharedTopic(s.id(), "", add...)
				req.ForgottenTopicsData = []kmsg.ShareFetchRequestForgottenTopicsData{{TopicID: s.id(), Partitions: forget}}
				c.do(req)
			}
			fetch([]int32{1, 2})
			s.enqueue(0, 1)
			s.enqueue(1, 2)
			fetch(nil, 2)
			s.enqueue(0, 1)
			fetch(nil, 0, 7)
			c.acknowledge("0:accept")
			fetch([]int32{0}, 1)
			fetch(nil, 0)
		}),
		queueScenario("share-session/two-topics-and-one-is-deleted", func(s queueScript) {
			u := s.CreateTopic("u", 1)
			s.JoinShareGroup(s.group, "b", u)
			c := s.consumer("a")
			for _, t := range []kmsg.ShareFetchRequestTopic{sharedTopic(s.id(), "", 0), sharedTopic(s.TopicID(u), "", 0), sharedTopic(s.id(), "", 1)} {
				req := c.fetchRequest("")
				req.MaxWaitMillis, req.Topics[0] = int32(patience.Milliseconds()/2), t
				s.Ask(req)
			}
			s.enqueue(0, 1)
			s.produce("u", recordsAt(2, 2))
			s.enqueue(1, 3)
			s.Do(c.fetchRequest(""))
			s.Ask(new(with(kmsg.NewDeleteTopicsRequest(), func(r *kmsg.DeleteTopicsRequest) {
				r.Version, r.TopicNames, r.TimeoutMillis = 5, []string{u}, longWaitMs
			})))
			s.Until("the deletion", func() bool {
				req := c.fetchRequest("")
				req.MaxRecords = 0
				return len(s.Ask(req).(*kmsg.ShareFetchResponse).Topics) > 0
			})
			c.fetchBriefly("")
			s.Do(c.acknowledgeTopics(false, sharedTopic(s.TopicID(u), "0-1:accept", 0)))
		}),
		securedScenario("rights/share-consumers", shareRights),
		queueScenario("share-session/closing-releases-records", func(s queueScript) {
			s.enqueue(0, 4)
			a, b := s.consumer("a"), s.consumer("b")
			a.fetch()
			s.Note("a new session keeps them")
			a.epoch = 0
			a.fetchBriefly("")
			b.fetchBriefly("")
			a.epoch = -1
			a.do(a.fetchRequest("0:accept"))
			b.do(b.releasedRequest())
			b.epoch = -1
			b.acknowledge("1:accept")
			a.epoch = 0
			a.do(a.releasedRequest())
		}),
		queueScenario("share-session/a-lost-connection-releases-records", func(s queueScript) {
			s.enqueue(0, 2)
			a, b, conn := s.consumer("a"), s.consumer("b"), s.Connect()
			req := a.fetchRequest("")
			s.Check(conn.Send(req))
			s.Receive(conn, req)
			b.fetchBriefly("")
			s.Check(conn.Close())
			b.do(b.releasedRequest())
			a.acknowledge("0-1:accept")
		}),
	}
}

// shareRights shows that each request needs the rights, and that a refused one changes nothing.
func shareRights(s securedScript) {
	topic := s.CreateTopic("t", 1)
	logScript{&generate.State{Session: s.Session}}.withQueue(func(q queueScript) {
		q.enqueue(0, 2)
		readGroup, readTopic := allow(mayRead, onGroup, q.group), allow(mayRead, onTopic, topic).to(s.principal("u"))
		outsider, c := q.consumer("outsider"), q.consumer("a")
		s.user("without-the-group", readTopic).do(outsider.fetchRequest(""), outsider.acknowledgeRequest("0:accept"))
		u := s.user("u", readGroup)
		u.do(c.fetchRequest(""))
		s.grant(readTopic)
		u.do(c.fetchRequest(""))
		s.Ask(deleteACLs(3, readTopic.filter()))
		s.awaitACLs(false, readTopic)
		u.do(c.fetchRequest("0:accept"), c.acknowledgeRequest("1:accept"))
		s.grant(readTopic)
		u.do(c.acknowledgeRequest("0-1:release"), c.fetchRequest(""))
	})
}
