package kafkatest_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/testing/kafkatest"
)

func TestParallelClustersShareNothing(t *testing.T) {
	for _, name := range []string{"first, with a comma", "second"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := kafkatest.Start(t, kafkatest.Topic("orders", 1), kafkatest.Setting("auto.create.topics.enable", "false"))
			client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addr()), kgo.DefaultProduceTopic("orders"), kgo.ConsumeTopics("orders"))
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			if err := client.ProduceSync(t.Context(), kgo.StringRecord(name)).FirstErr(); err != nil {
				t.Fatal(err)
			}
			if got := client.PollFetches(t.Context()).Records(); len(got) != 1 || string(got[0].Value) != name {
				t.Errorf("got %v", got)
			}
		})
	}
}
