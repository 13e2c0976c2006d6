package kafkatest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/ottla/ottla/testing/kafkatest"
)

func expectFired(t *testing.T, rule *kafkatest.Rule, want int) {
	t.Helper()
	if got := rule.Fired(); got != want {
		t.Errorf("the rule has fired %d times, and should have %d", got, want)
	}
}

func TestAProducerMeetsTheNextErrors(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, r rig) {
		producer := r.client()
		retriable := r.FailRequests(kafkatest.Requests{API: "Produce", Count: 2}, "NOT_LEADER_OR_FOLLOWER")
		r.produce(producer, "a")
		expectFired(t, retriable, 2)
		r.FailRequests(kafkatest.Requests{API: "produce"}, "29")
		if err := producer.ProduceSync(r.ctx, kgo.StringRecord("refused")).FirstErr(); !errors.Is(err, kerr.TopicAuthorizationFailed) {
			t.Errorf("the producer got %v", err)
		}
		r.produce(producer, "b")
		r.expectLog("a", "b")
	})
}

func TestARuleMatchesOnlyWhatItNames(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		r.MoveLeader("t", 0, 2)
		fail := func(requests kafkatest.Requests) *kafkatest.Rule {
			return r.FailRequests(requests, "REQUEST_TIMED_OUT")
		}
		misses := []*kafkatest.Rule{
			fail(kafkatest.Requests{API: "Produce", Broker: 3}), fail(kafkatest.Requests{API: "Produce", ClientID: "other"}),
			fail(kafkatest.Requests{API: "Produce", Topic: "other"}), fail(kafkatest.Requests{API: "OffsetCommit", Group: "other"}),
			fail(kafkatest.Requests{API: "Fetch", Count: kafkatest.Always}), // only followers fetch
		}
		write := fail(kafkatest.Requests{API: "Produce", Broker: 2, ClientID: "app", Topic: "t"})
		r.FailRequests(kafkatest.Requests{API: "OffsetCommit", Group: "g", Topic: "t"}, "OFFSET_METADATA_TOO_LARGE")
		r.produce(r.client(kgo.ClientID("app")), "a")
		expectFired(t, write, 1)
		offsets := kadm.Offsets{"t": {0: {Topic: "t", At: 1}}}
		if err := r.admin().CommitAllOffsets(r.ctx, "g", offsets); !errors.Is(err, kerr.OffsetMetadataTooLarge) {
			t.Errorf("the commit got %v", err)
		}
		must(0, r.admin().CommitAllOffsets(r.ctx, "g", offsets))
		for _, rule := range misses {
			expectFired(t, rule, 0)
		}
	})
}

func TestAFetchErrorReachesAConsumerInASession(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, r rig) {
		producer, consumer := r.client(), r.client(kgo.ConsumeTopics("t"), kgo.FetchMaxWait(100*time.Millisecond))
		r.produce(producer, "a")
		r.expect(consumer, "a")
		time.Sleep(time.Second) // its fetches now name no partition
		rule := r.FailRequests(kafkatest.Requests{API: "Fetch", Topic: "t"}, "TOPIC_AUTHORIZATION_FAILED")
		if errs := consumer.PollFetches(r.ctx).Errors(); len(errs) != 1 || errs[0].Topic != "t" || !errors.Is(errs[0].Err, kerr.TopicAuthorizationFailed) {
			t.Fatalf("the consumer got %v", errs)
		}
		r.produce(producer, "b")
		r.expect(consumer, "b")
		expectFired(t, rule, 1)
	})
}

func TestADroppedReplyDuplicatesOnlyWithoutIdempotence(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		for value, client := range []*kgo.Client{r.client(), r.client(kgo.DisableIdempotentWrite())} {
			rule := r.DropReplies(kafkatest.Requests{API: "Produce"})
			r.produce(client, []string{"once", "twice"}[value])
			expectFired(t, rule, 1)
		}
		rule := r.DropReplies(kafkatest.Requests{API: "Fetch"})
		r.expectLog("once", "twice", "twice")
		expectFired(t, rule, 1)
	})
}

func TestADelayedRequestWaitsUntilItsTimeOrItsRulesEnd(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, r rig) {
		producer := r.client()
		r.produce(producer, "a")
		rule := r.DelayRequests(kafkatest.Requests{API: "Produce", Count: kafkatest.Always}, 3*time.Second)
		whole := timed(func() { r.produce(producer, "b") })
		time.AfterFunc(time.Second, rule.Remove)
		cutShort := timed(func() { r.produce(producer, "c") })
		if whole.Truncate(time.Second) != 3*time.Second || cutShort.Truncate(time.Second) != time.Second {
			t.Errorf("the writes took %v and %v", whole, cutShort)
		}
		expectFired(t, rule, 2)

		r.DelayRequests(kafkatest.Requests{API: "Produce"}, time.Minute)
		producer.Produce(r.ctx, kgo.StringRecord("held"), nil)
		time.Sleep(time.Second)
		if took := timed(func() { r.StopBroker(1) }); took > time.Second {
			t.Errorf("a held request kept the broker for %v", took)
		}
	})
}

func TestALoginCanBeFailedAndTheControlsNeedNone(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, r rig) {
		login := kgo.SASL(plain.Auth{User: "app", Pass: "secret"}.AsMechanism())
		r.FailRequests(kafkatest.Requests{API: "SaslAuthenticate"}, "SASL_AUTHENTICATION_FAILED")
		if err := r.client(login, kgo.SeedBrokers(r.Addr())).Ping(r.ctx); !errors.Is(err, kerr.SaslAuthenticationFailed) {
			t.Errorf("the login got %v", err)
		}
		r.Reset()
		r.produce(r.client(login), "a")
		r.client(login, kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.DisableAutoCommit())
		r.WaitStable("g", 1)
	},
		kafkatest.Setting("listeners", "SASL_PLAINTEXT://localhost:0"), kafkatest.Setting("inter.broker.listener.name", "SASL_PLAINTEXT"),
		kafkatest.Setting("sasl.enabled.mechanisms", "PLAIN"), kafkatest.Setting("sasl.mechanism.inter.broker.protocol", "PLAIN"),
		kafkatest.Setting("listener.name.sasl_plaintext.plain.sasl.jaas.config", `org.apache.kafka.common.security.plain.PlainLoginModule required user_app="secret";`),
		kafkatest.Setting("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"), kafkatest.Setting("super.users", "User:app"))
}
