package broker_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/wire"
)

func TestPartitionsAreLimited(t *testing.T) {
	runLone(t, loneConfig("ottla.max.partitions=4"), func(b *loneBroker) {
		conn := b.dial(openDoor)
		create := func(topic string, partitions int32) int16 {
			return must(creating(topic, partitions).RequestWith(b.Context(), conn)).Topics[0].ErrorCode
		}
		grow := &kmsg.CreatePartitionsRequest{TimeoutMillis: 1000, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "t", Count: 2}}}
		b.wantCode("one too many", create("u", 4), kerr.PolicyViolation)
		b.wantCode("all that fit", create("u", 3), nil)
		b.wantCode("growth", must(grow.RequestWith(b.Context(), conn)).Topics[0].ErrorCode, kerr.PolicyViolation)
		must(conn.Request(b.Context(), &kmsg.DeleteTopicsRequest{TopicNames: []string{"u"}, TimeoutMillis: 1000}))
		b.wantCode("growth after a deletion", must(grow.RequestWith(b.Context(), conn)).Topics[0].ErrorCode, nil)
		both := creating("v", 2)
		both.Topics = append(both.Topics, creating("w", 2).Topics...)
		got := must(both.RequestWith(b.Context(), conn)).Topics
		b.wantCode("two that fit only singly", got[0].ErrorCode+got[1].ErrorCode, kerr.PolicyViolation)
	})
}

func TestGroupsAreLimited(t *testing.T) {
	runLone(t, loneConfig("ottla.max.groups=1"), func(b *loneBroker) {
		conn := b.dial(openDoor)
		b.loadCoordinators(conn)
		commitTo := func(group string) int16 {
			req := wire.Filled(kmsg.OffsetCommit, 5, 1).(*kmsg.OffsetCommitRequest)
			req.Group, req.Generation, req.MemberID, req.Topics[0].Partitions[0].Partition = group, -1, "", 0
			return must(req.RequestWith(b.Context(), conn)).Topics[0].Partitions[0].ErrorCode
		}
		b.wantCode("the first group", commitTo("g"), nil)
		b.wantCode("a commit to another", commitTo("h"), kerr.PolicyViolation)
		b.wantCode("a join to another", must(joining("h", 3).RequestWith(b.Context(), conn)).ErrorCode, kerr.PolicyViolation)
		b.wantCode("the first again", commitTo("g"), nil)
		consumer, sharer := kmsg.NewPtrConsumerGroupHeartbeatRequest(), kmsg.NewPtrShareGroupHeartbeatRequest()
		consumer.Group, consumer.RebalanceTimeoutMillis, consumer.Topics = "h", 1000, []kmsg.ConsumerGroupHeartbeatRequestTopic{}
		consumer.SubscribedTopicNames, sharer.SubscribedTopicNames = []string{"t"}, []string{"t"}
		sharer.Version, sharer.GroupID, sharer.MemberID = 1, "h", "m"
		b.wantCode("a consumer group", must(consumer.RequestWith(b.Context(), conn)).ErrorCode, kerr.PolicyViolation)
		b.wantCode("a share group", must(sharer.RequestWith(b.Context(), conn)).ErrorCode, kerr.PolicyViolation)
		configure := func(group, value string) int16 {
			req := wire.Filled(kmsg.AlterConfigs, 1, 1).(*kmsg.AlterConfigsRequest)
			resource := &req.Resources[0]
			req.ValidateOnly, resource.ResourceType, resource.ResourceName = false, kmsg.ConfigResourceTypeGroupConfig, group
			resource.Configs[0].Name, resource.Configs[0].Value = "share.auto.offset.reset", &value
			return must(req.RequestWith(b.Context(), conn)).Resources[0].ErrorCode
		}
		b.wantCode("a group's configs", configure("g", "earliest"), nil)
		b.wantCode("another's", configure("h", "earliest"), kerr.PolicyViolation)
		b.wantCode("the first's again", configure("g", "latest"), nil)
		if groups := must(kmsg.NewPtrListGroupsRequest().RequestWith(b.Context(), conn)).Groups; len(groups) != 1 {
			b.Errorf("the groups are %+v", groups)
		}
		must(conn.Request(b.Context(), &kmsg.DeleteGroupsRequest{Groups: []string{"g"}}))
		b.wantCode("another after a deletion", commitTo("h"), nil)
	})
}

func TestMembersAreLimited(t *testing.T) {
	runLone(t, loneConfig("group.max.size=1"), func(b *loneBroker) {
		conn := b.dial(openDoor)
		b.loadCoordinators(conn)
		join := func(group string, version int16) int16 {
			return must(joining(group, version).RequestWith(b.Context(), conn)).ErrorCode
		}
		b.wantCode("the first member", join("g", 3), nil)
		b.wantCode("the second", join("g", 3), kerr.GroupMaxSizeReached)
		for range 1000 {
			b.wantCode("a member id", join("h", 4), kerr.MemberIDRequired)
		}
		b.wantCode("one unused id too many", join("h", 4), kerr.GroupMaxSizeReached)
		time.Sleep(time.Minute)
		b.wantCode("a member after the first has expired", join("g", 3), nil)
		b.wantCode("an id after the others have expired", join("h", 4), kerr.MemberIDRequired)
	})
}

func TestTransactionalIDsAreLimited(t *testing.T) {
	cfg := loneConfig("ottla.max.transactional.ids=1", "transactional.id.expiration.ms=10000", "transaction.remove.expired.transaction.cleanup.interval.ms=10000")
	runLone(t, cfg, func(b *loneBroker) {
		conn := b.dial(openDoor)
		b.loadCoordinators(conn)
		begin := func(id string) int16 { return must(initializing(id).RequestWith(b.Context(), conn)).ErrorCode }
		b.wantCode("the first id", begin("a"), nil)
		b.wantCode("another", begin("b"), kerr.PolicyViolation)
		b.wantCode("the first again", begin("a"), nil)
		if ids := must(kmsg.NewPtrListTransactionsRequest().RequestWith(b.Context(), conn)).TransactionStates; len(ids) != 1 {
			b.Errorf("the ids are %+v", ids)
		}
		time.Sleep(time.Minute)
		b.wantCode("another after the first has expired", begin("b"), nil)
	})
}

func TestProducersAreLimited(t *testing.T) {
	runLone(t, loneConfig("ottla.max.producers=1", "producer.id.expiration.ms=10000", "producer.id.expiration.check.interval.ms=10000"), func(b *loneBroker) {
		conn := b.dial(openDoor)
		write := func(producer int64, sequence int32) int16 {
			records := batchOf("v")
			records.SetProducer(producer, 0, sequence)
			return produce(b.T, conn, "t", 0, records).ErrorCode
		}
		b.wantCode("the first producer", write(1, 0), nil)
		b.wantCode("another", write(2, 0), kerr.PolicyViolation)
		b.wantCode("the first again", write(1, 1), nil)
		b.wantCode("one with no id", produce(b.T, conn, "t", 0, batchOf("v")).ErrorCode, nil)
		if stored := readAll(b.T, conn); len(stored) != 3 {
			b.Errorf("%d records are stored", len(stored))
		}
		time.Sleep(6 * time.Minute)
		b.wantCode("another after the first has expired", write(2, 0), nil)
	})
}

func TestFetchSessionsAreLimited(t *testing.T) {
	runLone(t, loneConfig("max.incremental.fetch.session.cache.slots=1"), func(b *loneBroker) {
		open := func(replica int32) bool {
			req := wire.Fetch("t", 0, 0, 1000)
			req.SessionEpoch, req.ReplicaID = 0, replica
			resp := must(req.RequestWith(b.Context(), b.dial(openDoor)))
			b.wantCode("a fetch", resp.ErrorCode, nil)
			return resp.SessionID != 0
		}
		if first, second := open(-1), open(-1); !first || second {
			b.Errorf("the first consumer has a session: %v, and the second: %v", first, second)
		}
		if time.Sleep(3 * time.Minute); !open(-1) {
			b.Error("an unused session keeps its slot")
		}
		if !open(2) {
			b.Error("a follower gets no session")
		}
	})
}

func TestAFetchSessionKeepsNoNameThatIsTooLongForATopic(t *testing.T) {
	runLone(t, loneConfig(), func(b *loneBroker) {
		conn := b.dial(openDoor)
		fetch := func(nameBytes int, session, epoch int32) *kmsg.FetchResponse {
			req := wire.Fetch(strings.Repeat("n", nameBytes), 0, 0, 1000)
			req.SessionID, req.SessionEpoch = session, epoch
			return must(req.RequestWith(b.Context(), conn))
		}
		if fetch(250, 0, 0).SessionID != 0 {
			b.Error("it opens a session")
		}
		session := fetch(249, 0, 0).SessionID
		b.wantCode("a name that a topic could have", fetch(248, session, 1).ErrorCode, nil)
		b.wantCode("a longer one", fetch(250, session, 2).ErrorCode, kerr.FetchSessionIDNotFound)
	})
}

func TestOnlyAFollowerGetsAFollowersSession(t *testing.T) {
	runLone(t, loneConfig("max.incremental.fetch.session.cache.slots=0"), func(b *loneBroker) {
		req := wire.Fetch("t", 0, 0, 1000)
		req.SessionEpoch, req.ReplicaID = 0, 2
		if must(req.RequestWith(b.Context(), b.logIn())).SessionID != 0 {
			b.Error("a client of another listener got one")
		}
	})
}

func TestAPatternForTransactionalIDsIsLimited(t *testing.T) {
	runLone(t, loneConfig(), func(b *loneBroker) {
		conn := b.dial(openDoor)
		for pattern, want := range map[string]*kerr.Error{
			`app-[0-9a-f]{8}(-\w{1,200}){0,4}.*`:       nil,
			strings.Repeat("a", 1024):                  nil,
			strings.Repeat("a", 1025):                  kerr.InvalidRegularExpression,
			strings.Repeat("a{1000}", 11):              kerr.InvalidRegularExpression,
			"(" + strings.Repeat("a", 11) + "){1000,}": kerr.InvalidRegularExpression,
		} {
			req := kmsg.NewPtrListTransactionsRequest()
			req.Version, req.TransactionalIDPattern = 2, &pattern
			b.wantCode(pattern, must(req.RequestWith(b.Context(), conn)).ErrorCode, want)
		}
	})
}
