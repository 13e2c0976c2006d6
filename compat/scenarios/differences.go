package scenarios

import "slices"

// A Difference is a way in which Ottla answers otherwise than Kafka on purpose.
// Each of its scenarios has a second transcript, Ottla's, which must differ from
// Kafka's. Any other difference is a bug.
type Difference struct {
	What, Why string
	// Scenarios show it. There are none if no request to one broker can.
	Scenarios []string
}

// Difference returns the declared difference that the scenario shows, or nil.
func (sc Scenario) Difference() *Difference {
	for _, d := range Differences() {
		if slices.Contains(d.Scenarios, sc.Name) {
			return &d
		}
	}
	return nil
}

// Differences returns every declared difference.
func Differences() []Difference {
	return []Difference{
		{
			What: "An `acks=all` write or an offset commit is on the disk before it is acknowledged, and no consumer sees a record before that. " +
				"So an `acks=1` record appears a moment after its reply. `ottla.fsync=false` gives Kafka's behaviour",
			Why: "A development cluster shares one machine, so its replicas lose power together",
		},
		{
			What: "Unset, `group.initial.rebalance.delay.ms` is 0, and a broker's session lasts 2 seconds, with a heartbeat every 250 ms",
			Why:  "Tests and failover wait less",
		},
		{
			What:      "Unset, consumer groups and share groups have a heartbeat interval of 500 ms, which is also their minimum, and an assignment interval of 0",
			Why:       "A member learns of a new assignment only by its next heartbeat, so groups settle sooner",
			Scenarios: []string{"group-configs/interval-defaults"},
		},
		{
			What: "Unset, internal topics take as many replicas as the cluster has brokers, up to three. Where its size is not known beforehand, they gain replicas as brokers join",
			Why:  "Kafka's default hangs a single broker",
		},
		{
			What: "Unset, `min.insync.replicas` is 2 for a topic with three or more replicas",
			Why:  "An acknowledged write never rests on one disk of three",
		},
		{
			What: "An election never falls back to the last known leader. A replica that returns from a crash with its synced log stays eligible, and a sole replica always leads. " +
				"With `ottla.fsync=false`, the longest log of the highest epoch is elected once all the last eligible replicas are back",
			Why: "Kafka's fallback can lose data, and a cluster must still come back by itself after a power cut",
		},
		{
			What: "Cancelling a reassignment is `INVALID_REPLICA_ASSIGNMENT` while none of the earlier replicas is in sync, even where unclean elections are enabled. " +
				"After a reassignment has been replaced, a cancel goes back to the replicas from before the first",
			Why: "Kafka can drop the only replicas that hold every record, or keep one that was never filled",
		},
		{
			What: "A broker that is unregistered while it runs stops. One that runs alone refuses to be unregistered, and DescribeQuorum gives no listener for it",
			Why:  "It could serve nothing more, and a node that runs alone has no controller's port",
		},
		{
			What:      "APIs and features that are not built yet are not advertised",
			Why:       "A client fails at once, or does without, where it would otherwise retry for minutes",
			Scenarios: []string{"api-versions/all-that-is-advertised"},
		},
		{
			What:      "An auto-created topic is usable in the Metadata reply that creates it",
			Why:       "It saves the client a retry",
			Scenarios: []string{"metadata/the-reply-that-creates-a-topic"},
		},
		{
			What:      "A Produce request that gives a partition twice stores both batches, and records with wrong offset deltas are numbered anew",
			Why:       "Kafka drops the first batch without an error, and stores misnumbered records that consumers then skip",
			Scenarios: []string{"produce/a-partition-given-twice", "produce/misnumbered-records"},
		},
		{
			What:      "A compressed record that states a wrong length is `INVALID_RECORD`",
			Why:       "Kafka stores it, and consumers cannot read it",
			Scenarios: []string{"produce/compressed-records-of-a-wrong-length"},
		},
		{
			What:      "A search by time goes on to later segments when a segment's only matches have been deleted",
			Why:       "Kafka answers that there is no such record, so a consumer that seeks by time skips the rest",
			Scenarios: []string{"delete-records/a-search-by-time-passes-deleted-records"},
		},
		{
			What:      "Null records in a Produce request are `INVALID_RECORD`, and a resource that AlterConfigs gives twice is `INVALID_REQUEST`",
			Why:       "Kafka never answers",
			Scenarios: []string{"produce/null-records", "alter-configs/a-resource-given-twice"},
		},
		{
			What: "A batch that cannot be decoded is `INVALID_RECORD` or `CORRUPT_MESSAGE`. An unknown isolation level or config operation, or a topic with neither name nor id, is `INVALID_REQUEST`. " +
				"A negative fetch size counts as 0, any unknown fetch session is `FETCH_SESSION_ID_NOT_FOUND`, and a batch of producer epoch -1 can be recompressed",
			Why: "Kafka trips over these, and answers `UNKNOWN_SERVER_ERROR`",
			Scenarios: []string{
				"produce/undecodable-batches", "fetch/an-unknown-isolation-level", "metadata/neither-name-nor-id",
				"fetch/negative-byte-limits", "fetch-session/the-highest-id", "produce/recompressing-for-a-producer-without-an-epoch",
				"incremental-alter-configs/an-unknown-operation",
			},
		},
		{
			What: "Unless a share group starts from the earliest offset, its start is stored at its first fetch. Before records go out, a leader makes sure that the stored state is still its own",
			Why:  "After a failover Kafka can pass over records that nobody accepted, and a deposed leader can deliver accepted ones",
		},
		{
			What: "A share fetch is woken by a release, gets its records before a quota's pause, and gets no error while the share coordinator is away. " +
				"It goes past deleted and aborted records at once, and its partitions take turns whatever the session's epoch",
			Why: "Kafka waits the fetch out, locks records that it does not send, sends an error that the Java client throws, and can starve a partition",
		},
		{
			What: "A share partition's start passes deleted records at the next fetch, even inside a batch. From then on it is no error to acknowledge them",
			Why:  "Kafka delivers the deleted records of a batch that is partly deleted, and moves its start a little later",
		},
		{
			What: "A waiting share fetch delivers its records even if another request has moved its session's epoch on",
			Why:  "Kafka answers `INVALID_SHARE_SESSION_EPOCH`, and leaves the records locked with a delivery counted",
		},
		{
			What: "No retention or cleanup setting applies to `__share_group_state`, which is only pruned",
			Why:  "In Kafka a broker's `log.retention.bytes` can delete share groups' state",
		},
		{
			What: "With no listener setting, only loopback is bound",
			Why:  "Nobody is let in by accident",
		},
		{
			What: "Compaction keeps a tombstone or marker until every assigned replica has it. " +
				"It leaves an empty batch in place of a segment's last batch, or a leader epoch's first, if no record of that is left",
			Why: "A replica that was away must not bring back deleted or aborted records, and a lost segment must not pass for a gap",
		},
		{
			What:      "Unset, `log.cleaner.dedupe.buffer.size` is 24 MiB",
			Why:       "Keys that do not fit cost a scratch file, and no further pass over the log",
			Scenarios: []string{"describe-configs/cleaner-buffer"},
		},
		{
			What: "OffsetCommit v1, CreateTopics v0 and v1, and v0 of DeleteTopics, DescribeConfigs and the three ACL APIs are served",
			Why:  "Clients of ZooKeeper-era clusters send these by default",
			Scenarios: []string{
				"offset-commit/zookeeper-era-version", "create-topics/zookeeper-era-versions",
				"delete-topics/zookeeper-era-version", "describe-configs/zookeeper-era-version", "acls/zookeeper-era-version",
			},
		},
		{
			What:      "A timeout of 0 or less in CreateTopics, CreatePartitions, DeleteTopics, ElectLeaders or AlterPartitionReassignments sets no deadline. Kafka answers `REQUEST_TIMED_OUT`",
			Why:       "Clients of ZooKeeper-era clusters send it, and expect the change to be made",
			Scenarios: []string{"create-topics/no-timeout"},
		},
		{
			What:      "Only the broker settings that Ottla has are described or can be changed, and listeners only by a restart. Loggers and client metrics have none",
			Why:       "Not built yet",
			Scenarios: []string{"describe-configs/settings-not-built", "broker-configs/settings-not-built"},
		},
		{
			What: "The only features are `transaction.version`, `group.version`, `share.version` and `eligible.leader.replicas.version`. " +
				"`share.version` ends at 1, without dead-letter queues. The last cannot be switched off, " +
				"and a change of `min.insync.replicas` does not clear a partition's eligible replicas",
			Why:       "The others are not built, or version Kafka's own metadata. Without eligible replicas, a partition can be left with no safe leader",
			Scenarios: []string{"update-features/not-served"},
		},
		{
			What:      "A waiting JoinGroup or SyncGroup is answered when its member sends another, and a waiting SyncGroup when its member is removed",
			Why:       "Kafka never answers these, which blocks their connections",
			Scenarios: []string{"join-group/sent-again-while-waiting", "sync-group/sent-again-while-waiting", "sync-group/removed-while-waiting"},
		},
		{
			What:      "A fenced producer's InitProducerId gets `PRODUCER_FENCED` at once, and leaves its successor's open transaction alone",
			Why:       "Kafka aborts that transaction first, so a zombie can fence the live producer",
			Scenarios: []string{"init-producer-id/a-zombie-during-its-successors-transaction"},
		},
		{
			What: "A request waits up to a second for the markers of the producer's last transaction before it gets `CONCURRENT_TRANSACTIONS`",
			Why:  "Saves the client a backoff in most transactions",
		},
		{
			What:      "A protocol that one JoinGroup names twice counts once",
			Why:       "Kafka cannot choose that protocol, and never answers the join if there is no other",
			Scenarios: []string{"join-group/repeated-protocol"},
		},
		{
			What:      "A SCRAM login may repeat the client's half of the nonce",
			Why:       "librdkafka does so before 2.6.1",
			Scenarios: []string{"sasl/a-doubled-scram-nonce"},
		},
		{
			What:      "A request other than SaslAuthenticate or SaslHandshake in the middle of a login closes the connection. Kafka first answers `ILLEGAL_SASL_STATE`",
			Why:       "Only the requests of a login are decoded for a client that has proved nothing",
			Scenarios: []string{"sasl/another-request-during-a-login"},
		},
		{
			What:      "A broker may follow only on the inter-broker listener",
			Why:       "Without an authorizer, any client could otherwise move the high watermark",
			Scenarios: []string{"rights/a-follower-on-another-listener"},
		},
		{
			What:      "Unset, `group.max.size` and `group.consumer.max.size` are 10,000",
			Why:       "What a client can make the broker hold has a bound",
			Scenarios: []string{"describe-configs/group-size"},
		},
		{
			What: "A new ACL with `ANY` or `MATCH` is `INVALID_REQUEST`, and the others in its request are made. " +
				"An OAUTHBEARER message with a scheme other than Bearer is `SASL_AUTHENTICATION_FAILED`",
			Why:       "Kafka trips over these: it fails the whole request with `UNKNOWN_SERVER_ERROR`, or hangs up",
			Scenarios: []string{"acls/any-and-match-in-a-new-one", "sasl/a-scheme-other-than-bearer"},
		},
		{
			What: "Between brokers, WriteShareGroupState is `FENCED_STATE_EPOCH` until the partition has been read since it was initialized, " +
				"and InitializeShareGroupState changes nothing if it repeats the state epoch and gives no offset",
			Why:       "A request that comes late could skip records, or bring accepted ones back",
			Scenarios: []string{"share-state/late-requests"},
		},
		{
			What:      "When a consumer group becomes a classic one again, its members keep the partitions that they hold. Kafka records those that they were to get",
			Why:       "Another upgrade before their rebalance could give a partition a second owner",
			Scenarios: []string{"migration/down-before-a-revocation"},
		},
		{
			What: "When a classic group becomes a consumer group, a cooperative member keeps the partitions that it joined with and that nobody is assigned, until it says that it gave them up",
			Why:  "Kafka gives them to a second owner if the upgrade comes in the middle of a rebalance",
		},
		{
			What:      "A classic member's heartbeat in a consumer group notices that a topic has changed. A regular expression is matched again after 250 ms, not 10 seconds",
			Why:       "New partitions are read sooner",
			Scenarios: []string{"migration/a-topic-grows-under-a-classic-member"},
		},
		{
			What:      "AlterShareGroupOffsets gives no id for a topic that the client may not describe",
			Why:       "It would show that the topic exists",
			Scenarios: []string{"rights/altering-share-offsets-of-a-hidden-topic"},
		},
		{
			What: "AlterShareGroupOffsets makes no group if it names no partition that exists, and raises the group's epoch if it sets an offset to -1. " +
				"DeleteGroups answers for a refused share group in its place in the request, not first",
			Why:       "A refused request changes nothing, a late request cannot unset an offset, and clients go by a group's name",
			Scenarios: []string{"alter-share-group-offsets/nothing-to-alter-in-no-group", "group-types/deleted-together"},
		},
		{
			What: "An OffsetFetch with an epoch and no member is `UNKNOWN_MEMBER_ID`. Share offsets of a negative or unknown partition, or of no partition, " +
				"are answered like any others, and a share coordinator that cannot be reached is `COORDINATOR_NOT_AVAILABLE`",
			Why:       "Kafka trips over the first ones, or gives no answer. It reports the last as a group that has read nothing",
			Scenarios: []string{"consumer-offsets/a-fetch-with-an-epoch-and-no-member", "describe-share-group-offsets/a-topic-without-partitions"},
		},
		{
			What:      "The `ip` of a quota must be an address",
			Why:       "Kafka looks a name up, and its controller waits for that",
			Scenarios: []string{"quotas/a-host-name-as-an-ip"},
		},
	}
}
