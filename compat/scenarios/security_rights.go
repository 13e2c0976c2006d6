package scenarios

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/wire"
)

func rightsScenarios() []Scenario {
	return []Scenario{
		securedScenario("rights/patterns-hosts-and-denials", patternsHostsAndDenials),
		securedScenario("rights/authorized-operations", func(s securedScript) {
			s.furnish(s.about("t"))
			for operation := mayAll; operation <= kmsg.ACLOperationIdempotentWrite; operation++ {
				c := s.user(operation.String(), s.onOwn(operation, onTopic, onGroup, onCluster)...)
				c.do(s.sample(kmsg.Metadata, 10, s.about("t")))
				c.try(s.about("t"), kmsg.DescribeTopicPartitions, kmsg.DescribeGroups, kmsg.DescribeCluster)
			}
		}),
		securedScenario("rights/a-change-reaches-an-open-connection", func(s securedScript) {
			topic := s.CreateTopic("t", 1)
			c, read := s.user("u"), allow(mayRead, onTopic, topic).to(s.principal("u"))
			c.try(s.about("t"), kmsg.Fetch)
			s.grant(read)
			c.try(s.about("t"), kmsg.Fetch)
			s.Do(deleteACLs(3, read.filter()))
			s.awaitACLs(false, read)
			c.try(s.about("t"), kmsg.Fetch)
		}),
		securedScenario("rights/some-of-a-requests-topics", someTopics),
		securedScenario("rights/some-of-a-requests-groups-and-transactions", someGroupsAndTransactions),
		securedScenario("rights/listings-and-ids-leak-nothing", listingsAndIDs),
		securedScenario("rights/auto-creation", autoCreation),
		securedScenario("rights/idempotent-producers", idempotentProducers),
		securedScenario("rights/transactional-producers", transactionalProducers),
		securedScenario("rights/followers", followers),
		securedScenario("rights/a-follower-on-another-listener", func(s securedScript) {
			fetch := wire.Fetch(s.CreateTopic("t", 1), 0, 0, 1000)
			fetch.ReplicaID = 2
			s.Do(fetch)
			s.user("acts-for-the-cluster", allowOnCluster(kmsg.ACLOperationClusterAction)).do(fetch)
		}),
		securedScenario("rights/fetch-sessions", rightsInFetchSessions),
		securedScenario("rights/broker-configs", func(s securedScript) {
			c := s.user("u", s.onOwn(mayAll, onTopic)...)
			describe := s.sample(kmsg.DescribeConfigs, 4, s.about("t")).(*kmsg.DescribeConfigsRequest)
			alter := s.sample(kmsg.AlterConfigs, 2, s.about("t")).(*kmsg.AlterConfigsRequest)
			change := s.sample(kmsg.IncrementalAlterConfigs, 1, s.about("t")).(*kmsg.IncrementalAlterConfigsRequest)
			for _, name := range []string{"", "1"} {
				describe.Resources[0].ResourceType, describe.Resources[0].ResourceName = kmsg.ConfigResourceTypeBroker, name
				alter.Resources[0].ResourceType, alter.Resources[0].ResourceName = kmsg.ConfigResourceTypeBroker, name
				change.Resources[0].ResourceType, change.Resources[0].ResourceName = kmsg.ConfigResourceTypeBroker, name
				c.do(describe, alter, change)
			}
		}),
	}
}

func patternsHostsAndDenials(s securedScript) {
	topic, shared := s.CreateTopic("abc", 1), s.CreateTopic("shared", 1)
	all, read := allow(mayAll, onTopic, topic), allow(mayRead, onTopic, topic)
	try := func(name string, acls ...acl) { s.user(name, acls...).try(s.about("abc"), kmsg.Metadata, kmsg.Fetch) }
	try("a-prefix", allow(mayRead, onTopic, s.Prefix()+"a").prefixed())
	try("the-whole-name-as-a-prefix", read.prefixed())
	try("a-longer-prefix", allow(mayRead, onTopic, topic+"d").prefixed())
	try("a-literal-is-no-prefix", allow(mayRead, onTopic, s.Prefix()+"a"))
	try("the-wildcard", allow(mayRead, onTopic, protocol.Wildcard))
	try("a-star-as-a-prefix", allow(mayRead, onTopic, protocol.Wildcard).prefixed())
	try("another-type", allow(mayRead, onGroup, topic))
	try("denied-one-of-all", all, read.denied())
	try("denied-all", read, all.denied())
	try("denied-describe", read, allow(mayDescribe, onTopic, topic).denied())
	try("denied-by-prefix", read, allow(mayRead, onTopic, s.Prefix()).prefixed().denied())
	try("denied-by-wildcard", read, allow(mayRead, onTopic, protocol.Wildcard).denied())
	try("denied-elsewhere", read, read.denied().from("192.0.2.1"))
	try("denied-by-range", read, read.denied().from("127.0.0.0/8"))
	for _, host := range []string{"127.0.0.1", "192.0.2.1", "localhost", "127.0.0.0/8", "192.0.2.0/24", "0.0.0.0/0", "::/0"} {
		try("from-"+host, read.from(host))
	}
	s.grant(allow(mayRead, onTopic, shared).to("User:*"), allow(mayWrite, onTopic, shared).to("User:*").denied(),
		allow(mayAll, onTopic, shared).to("Group:"+s.Prefix()+"anybody"))
	s.user("anybody").try(s.about("shared"), kmsg.Metadata)
	s.user("denied-with-everybody", allow(mayAll, onTopic, shared)).try(s.about("shared"), kmsg.Metadata)
	s.Note("a super user")
	s.Do(s.sample(kmsg.Metadata, 12, s.about("shared")))
	s.Ask(deleteACLs(3, allow(mayRead, onTopic, shared).to("User:*").filter()))
}

func someTopics(s securedScript) {
	s.furnish(s.about("hidden", "own", "seen"))
	c := s.user("u", append(s.onOwn(mayAll, onGroup, onTxn),
		allow(mayAll, onTopic, s.Prefix()+"own").prefixed(), allow(mayDescribe, onTopic, s.Prefix()+"seen").prefixed())...)
	about := s.about("hidden", "own", "seen-missing", "seen", "own-missing")
	for _, key := range []kmsg.Key{
		kmsg.Produce, kmsg.Fetch, kmsg.ListOffsets, kmsg.OffsetForLeaderEpoch, kmsg.DescribeProducers, kmsg.DeleteRecords,
		kmsg.Metadata, kmsg.DescribeTopicPartitions, kmsg.OffsetCommit, kmsg.OffsetFetch, kmsg.OffsetDelete, kmsg.TxnOffsetCommit,
		kmsg.DescribeConfigs, kmsg.AlterConfigs, kmsg.IncrementalAlterConfigs, kmsg.CreatePartitions,
	} {
		byName := map[kmsg.Key]int16{kmsg.Produce: 12, kmsg.Fetch: 12, kmsg.OffsetCommit: 9, kmsg.OffsetFetch: 7, kmsg.TxnOffsetCommit: 4}
		if version, ok := byName[key]; ok {
			c.do(s.sample(key, version, about))
		}
		c.try(about, key)
	}
	create := s.sample(kmsg.CreateTopics, 4, about)
	s.Check(c.conn.Send(create))
	s.ReceivePart(c.conn, create, func(resp kmsg.Response) { // Kafka takes the refused ones from a hash table
		slices.SortFunc(resp.(*kmsg.CreateTopicsResponse).Topics, func(a, b kmsg.CreateTopicsResponseTopic) int { return cmp.Compare(a.Topic, b.Topic) })
	})
	c.do(s.sample(kmsg.AddPartitionsToTxn, 3, about))
	c.try(about, kmsg.DeleteTopics)
}

func someGroupsAndTransactions(s securedScript) {
	about := s.about("t")
	about.groups, about.ids = nil, nil
	s.Note("%q are hidden, its own, and seen", txnNames())
	for _, name := range txnNames() {
		about.groups, about.ids = append(about.groups, s.Group(name)), append(about.ids, s.TransactionalID(name))
	}
	s.furnish(about)
	own, seen := about.groups[1], about.groups[2]
	c := s.user("u", allow(mayAll, onTopic, s.Topic("t")),
		allow(mayAll, onGroup, own), allow(mayDescribe, onGroup, seen), allow(mayAll, onTxn, own), allow(mayDescribe, onTxn, seen))
	find := s.sample(kmsg.FindCoordinator, 6, about).(*kmsg.FindCoordinatorRequest)
	find.CoordinatorType = 1
	c.do(find)
	c.try(about, kmsg.FindCoordinator, kmsg.DescribeGroups, kmsg.OffsetFetch, kmsg.ListGroups, kmsg.DescribeTransactions, kmsg.ListTransactions)
	s.user("describes-the-cluster", allowOnCluster(mayDescribe)).try(about, kmsg.ListGroups, kmsg.ListTransactions)
	s.Note("u")
	c.try(about, kmsg.DeleteGroups)
}

func listingsAndIDs(s securedScript) {
	about := s.about("hidden", "seen")
	s.furnish(about)
	producer := s.Ask(initProducer(&about.ids[0])).(*kmsg.InitProducerIDResponse)
	add := s.sample(kmsg.AddPartitionsToTxn, 3, about).(*kmsg.AddPartitionsToTxnRequest)
	add.ProducerID, add.ProducerEpoch = producer.ProducerID, producer.ProducerEpoch
	s.Do(add)
	c := s.user("u", append(s.onOwn(mayDescribe, onGroup, onTxn), allow(mayDescribe, onTopic, s.Topic("seen")))...)
	none := func(key kmsg.Key, version int16) kmsg.Request {
		req := key.Request()
		req.SetVersion(version)
		return req
	}
	offsets, oldOffsets := s.sample(kmsg.OffsetFetch, 10, about).(*kmsg.OffsetFetchRequest), s.sample(kmsg.OffsetFetch, 7, about).(*kmsg.OffsetFetchRequest)
	offsets.Groups[0].Topics, oldOffsets.Topics = nil, nil
	c.do(none(kmsg.Metadata, 0), none(kmsg.Metadata, 13), none(kmsg.DescribeTopicPartitions, 0), offsets, oldOffsets)
	c.try(about, kmsg.DescribeTransactions)
	s.Note("by id")
	metadata, remove := none(kmsg.Metadata, 13).(*kmsg.MetadataRequest), none(kmsg.DeleteTopics, 6).(*kmsg.DeleteTopicsRequest)
	remove.TimeoutMillis = 30000
	for _, id := range [][16]byte{s.TopicID(s.Topic("hidden")), s.TopicID(s.Topic("seen")), {1}} {
		metadata.Topics, remove.Topics = []kmsg.MetadataRequestTopic{{TopicID: id}}, []kmsg.DeleteTopicsRequestTopic{{TopicID: id}}
		c.do(metadata, remove)
	}
	s.user("deletes-on-the-cluster", allowOnCluster(kmsg.ACLOperationDelete)).try(s.about("seen"), kmsg.DeleteTopics)
}

func autoCreation(s securedScript) {
	create := func(name string, made bool, acls ...acl) {
		req := s.sample(kmsg.Metadata, 12, s.about(name)).(*kmsg.MetadataRequest)
		req.AllowAutoTopicCreation = true
		c := s.user(name, acls...)
		if made { // the reply that creates it is a declared difference
			s.Note("refused on %q", refusalsIn(c.ask(req)))
			s.AwaitTopic(s.Topic(name), 1)
		}
		c.do(req)
		s.Do(s.sample(kmsg.Metadata, 12, s.about(name)))
	}
	create("writes", false, s.onOwn(mayWrite, onTopic)...)
	create("creates-but-cannot-describe", false, s.onOwn(mayCreate, onTopic, onCluster)...)
	create("creates-the-topic", true, append(s.onOwn(mayDescribe, onTopic), s.onOwn(mayCreate, onTopic)...)...)
	create("creates-on-the-cluster", true, append(s.onOwn(mayDescribe, onTopic), allowOnCluster(mayCreate))...)
	s.user("is-not-shown-the-configs", s.onOwn(mayCreate, onTopic)...).try(s.about("new"), kmsg.CreateTopics)
}

func idempotentProducers(s securedScript) {
	s.TransactionCoordinator(s.TransactionalID("x"))
	write, underPrefix := allow(mayWrite, onTopic, s.Topic("t")), s.onOwn(mayWrite, onTopic)[0]
	anywhere := allow(mayWrite, onTopic, protocol.Wildcard)
	try := func(name string, acls ...acl) { s.user(name, acls...).do(initProducer(nil)) }
	try("no-rights")
	try("reads", s.onOwn(mayRead, onTopic)...)
	try("on-the-cluster", allowOnCluster(kmsg.ACLOperationIdempotentWrite))
	try("writes-a-topic", write)
	try("writes-a-prefix", underPrefix)
	try("writes-anywhere", anywhere)
	try("writes-from-elsewhere", write.from("192.0.2.1"))
	try("the-topic-is-denied", write, write.denied())
	try("its-prefix-is-denied", write, underPrefix.denied())
	try("a-part-is-denied", underPrefix, write.denied())
	try("all-are-denied", write, anywhere.denied())
}

func transactionalProducers(s securedScript) {
	about := s.about("t")
	s.furnish(about)
	c := s.user("u", append(s.onOwn(mayWrite, onTopic, onTxn), s.onOwn(mayDescribe, onGroup)...)...)
	producer := c.do(initProducer(&about.ids[0])).(*kmsg.InitProducerIDResponse)
	batch := logBatch{Times: []int64{1}, Transactional: producer.ProducerID, Epoch: producer.ProducerEpoch}
	produce := wire.Produce(about.topics[0], 0, -1, batch.Bytes())
	produce.TimeoutMillis = 30000
	s.Note("without its id")
	c.do(produce)
	produce.TransactionID = &about.ids[0]
	s.user("lacks-the-id", s.onOwn(mayWrite, onTopic)...).do(produce)
	s.user("lacks-the-topic", s.onOwn(mayWrite, onTxn)...).do(produce)
	s.Note("u")
	end := s.sample(kmsg.EndTxn, 5, about).(*kmsg.EndTxnRequest)
	end.ProducerID, end.ProducerEpoch, end.Commit = producer.ProducerID, producer.ProducerEpoch, true
	c.do(produce)
	c.try(about, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit)
	c.do(end)
	s.Note("%s", s.AwaitTransaction(s.Home(), about.ids[0]))
}

// A session remembers partitions, and no rights.
func rightsInFetchSessions(s securedScript) {
	topic := s.CreateTopic("t", 1)
	s.Ask(s.sample(kmsg.Produce, 12, s.about("t")))
	read, fetch := allow(mayRead, onTopic, topic).to(s.principal("u")), wire.Fetch(topic, 0, 0, 1000)
	c := s.user("u", read)
	fetch.SessionEpoch = 0
	fetch.SessionID, fetch.SessionEpoch = c.do(fetch).(*kmsg.FetchResponse).SessionID, 1
	fetch.Topics = nil
	s.user("a-stranger").do(fetch)
	s.Note("u")
	fetch.SessionEpoch++
	c.do(fetch)
	s.grant(read.denied())
	fetch.SessionEpoch++
	c.do(fetch)
}

func followers(s securedScript) {
	s.CreateTopic("t", 1)
	c := s.user("reads", s.onOwn(mayRead, onTopic)...)
	for _, version := range []int16{4, 12, 13, 15, 18} {
		fetch := s.sample(kmsg.Fetch, version, s.about("t")).(*kmsg.FetchRequest)
		if fetch.ReplicaID = 2; version >= 15 {
			fetch.ReplicaID, fetch.ReplicaState.ID = -1, 2
		}
		c.do(fetch)
	}
	s.user("acts-for-the-cluster", allowOnCluster(kmsg.ACLOperationClusterAction)).try(s.about("t"), kmsg.OffsetForLeaderEpoch, kmsg.Fetch)
}
