package scenarios

import "github.com/twmb/franz-go/pkg/kmsg"

func shareAcknowledgeScenarios() []Scenario {
	return []Scenario{
		queueScenario("share-acknowledge/each-type", func(s queueScript) {
			s.enqueue(0, 8)
			a, b := s.consumer("a"), s.consumer("b")
			a.fetch()
			a.acknowledge("0-4:accept,release,reject,gap,release 5-6:release")
			b.fetch()
			b.acknowledge("1:accept 4-6:accept")
			a.fetchBriefly("7:reject")
			s.Note("what lies below the start is let pass")
			b.acknowledge("0-7:release")
			b.fetchBriefly("")
		}),
		queueScenario("share-acknowledge/records-that-the-member-does-not-hold", func(s queueScript) {
			a, b := s.consumer("a"), s.consumer("b")
			a.open()
			a.acknowledge("0:accept")
			s.enqueue(0, 4)
			a.fetch()
			s.enqueue(0, 2)
			b.fetch()
			a.acknowledge("2:accept", "2:accept", "0-3:accept", "4:accept", "0:accept 3-4:accept", "0:accept 6:accept", "3-6:accept", "0-1:accept 1:reject", "4:renew")
			a.fetchBriefly("0:accept 5:accept")
			s.Note("nothing has changed")
			a.acknowledge("0-1:release 3:release")
			b.acknowledge("0:accept", "4-5:release")
			b.fetch()
		}),
		queueScenario("share-acknowledge/malformed", func(s queueScript) {
			s.enqueue(0, 4)
			c := s.consumer("a")
			c.fetch()
			c.acknowledge("1-0:accept", "2-3:accept 0-1:accept", "0-1:", "0-2:accept,accept", "0:accept,accept", "0:5", "0:-1", "0:4")
			c.fetchBriefly("0-2:accept,accept")
			c.version = 1
			c.acknowledge("0:4", "0-3:accept")
		}),
		queueScenario("share-acknowledge/other-partitions", func(s queueScript) {
			s.enqueue(0, 3)
			c := s.consumer("a")
			c.fetch()
			others := []kmsg.ShareFetchRequestTopic{sharedTopic(s.id(), "0:accept", 0, 1, 2), sharedTopic([16]byte{1}, "0:accept", 0)}
			s.Do(c.acknowledgeTopics(false, others...))
			s.Note("a partition with no acknowledgements, by itself and beside another")
			s.Do(c.acknowledgeTopics(false, sharedTopic(s.id(), "", 1)))
			both := sharedTopic(s.id(), "1:accept", 0, 1)
			both.Partitions[1].AcknowledgementBatches = nil
			s.Do(c.acknowledgeTopics(false, both))
			req := c.fetchRequest("")
			req.MaxRecords, req.Topics = 0, []kmsg.ShareFetchRequestTopic{sharedTopic(s.id(), "2:accept", 0, 2), others[1]}
			s.Do(req)
		}),
		queueScenario("share-acknowledge/renewing", func(s queueScript) {
			s.enqueue(0, 3)
			c := s.consumer("a")
			c.fetch()
			c.acknowledge("0-2:renew", "0-2:accept,renew,release")
			req := c.fetchRequest("1:renew")
			req.IsRenewAck, req.MaxWaitMillis, req.MinBytes, req.MaxBytes, req.MaxRecords = true, 0, 0, 0, 0
			s.Do(req)
			c.fetch()
			c.acknowledge("1-2:accept")
		}),
		queueScenario("share-acknowledge/renewing-is-off", func(s queueScript) {
			s.enqueue(0, 2)
			c := s.consumer("a")
			c.fetch()
			c.acknowledge("0-1:accept,renew", "0-1:accept")
		}, "share.renew.acknowledge.enable=false"),
	}
}
