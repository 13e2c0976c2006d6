package orders

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/testing/kafkatest"
)

func TestBillingCatchesUp(t *testing.T) {
	cluster := kafkatest.Start(t, kafkatest.Topic("orders", 1))
	send(t, connect(t, cluster), "placed", "paid")

	billing := connect(t, cluster, kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"))
	expect(t, billing, "placed", "paid")
	if err := billing.CommitUncommittedOffsets(t.Context()); err != nil {
		t.Fatal(err)
	}
	cluster.WaitNoLag("billing")
}

func TestALostReplyMakesNoDuplicate(t *testing.T) {
	cluster := kafkatest.Start(t, kafkatest.Topic("orders", 1))
	rule := cluster.DropReplies(kafkatest.Requests{API: "Produce", Topic: "orders"})

	client := connect(t, cluster, kgo.ConsumeTopics("orders"))
	send(t, client, "placed", "paid") // "placed" is written, and then sent again

	expect(t, client, "placed", "paid")
	if rule.Fired() != 1 {
		t.Error("no reply was dropped")
	}
}

func TestOrdersOutliveTheirLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := kafkatest.Start(t, kafkatest.InMemory(), kafkatest.Brokers(3), kafkatest.Topic("orders", 1))
		leader := cluster.MoveLeader("orders", 0, kafkatest.AnyBroker)
		client := connect(t, cluster, kgo.ConsumeTopics("orders"))
		send(t, client, "placed")

		cluster.CutPower(leader)
		send(t, client, "paid") // the failover takes seconds, on the bubble's clock

		expect(t, client, "placed", "paid")
	})
}

func connect(t *testing.T, cluster *kafkatest.Cluster, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(cluster.Addrs()...), kgo.Dialer(cluster.Dial))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func send(t *testing.T, client *kgo.Client, values ...string) {
	t.Helper()
	for _, value := range values {
		if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte(value)}).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
}

func expect(t *testing.T, client *kgo.Client, want ...string) {
	t.Helper()
	var got []string
	for len(got) < len(want) {
		fetches := client.PollFetches(t.Context())
		if err := fetches.Err(); err != nil {
			t.Fatal(err)
		}
		for record := range fetches.RecordsAll() {
			got = append(got, string(record.Value))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
