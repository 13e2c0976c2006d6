package kafkatest_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/ottla/ottla/testing/kafkatest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A rig is a cluster with a topic "t" of one partition.
type rig struct {
	*kafkatest.Cluster
	t   *testing.T
	ctx context.Context
}

func start(t *testing.T, options ...kafkatest.Option) rig {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return rig{kafkatest.Start(t, append(options, kafkatest.Topic("t", 1))...), t, ctx}
}

func inBubble(t *testing.T, brokers int, test func(*testing.T, rig), options ...kafkatest.Option) {
	synctest.Test(t, func(t *testing.T) {
		test(t, start(t, append(options, kafkatest.InMemory(), kafkatest.Brokers(brokers))...))
	})
}

func (r rig) client(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(r.Addrs()...), kgo.Dialer(r.Dial), kgo.DefaultProduceTopic("t"), kgo.ProducerLinger(0), kgo.MetadataMinAge(10 * time.Millisecond),
	}, options...)...))
	r.t.Cleanup(client.Close)
	return client
}

func (r rig) admin() *kadm.Client { return kadm.NewClient(r.client()) }

func (r rig) produce(client *kgo.Client, values ...string) {
	r.t.Helper()
	for _, value := range values {
		if err := client.ProduceSync(r.ctx, kgo.StringRecord(value)).FirstErr(); err != nil {
			r.t.Fatalf("producing %.20q: %v", value, err)
		}
	}
}

// expect polls for as many records as are wanted, past any errors.
func (r rig) expect(client *kgo.Client, want ...string) (records []*kgo.Record) {
	r.t.Helper()
	var got []string
	for len(got) < len(want) && r.ctx.Err() == nil {
		for record := range client.PollFetches(r.ctx).RecordsAll() {
			got, records = append(got, string(record.Value)), append(records, record)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("read %.20q, and want %.20q", got, want)
	}
	return records
}

// expectLog checks that "t" holds just these.
func (r rig) expectLog(want ...string) {
	r.t.Helper()
	reader := r.client(kgo.ConsumeTopics("t"))
	defer reader.Close()
	r.expect(reader, want...)
	if end, _ := must(kadm.NewClient(reader).ListEndOffsets(r.ctx, "t")).Lookup("t", 0); end.Err != nil || end.Offset != int64(len(want)) {
		r.t.Fatalf("the log ends at %d (%v), and should at %d", end.Offset, end.Err, len(want))
	}
}

// partition is "t" as that broker describes it.
func (r rig) partition(broker int32) kmsg.MetadataResponseTopicPartition {
	client := r.client(kgo.SeedBrokers(r.Addrs()[broker-1]))
	defer client.Close()
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: new("t")}}
	return must(req.RequestWith(r.ctx, client.SeedBrokers()[0])).Topics[0].Partitions[0]
}

func (r rig) expectStatuses(want string) {
	r.t.Helper()
	var got []string
	for _, b := range r.State().Brokers {
		got = append(got, string(b.Status))
	}
	if strings.Join(got, " ") != want {
		r.t.Fatalf("the brokers are %v, and should be %s", got, want)
	}
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

// A witness takes the failures of a cluster's methods in the test's place.
type witness struct {
	testing.TB
	expects bool
	failure string
}

func (w *witness) Fatal(args ...any) { w.Fatalf("%s", fmt.Sprint(args...)) }

func (w *witness) Fatalf(format string, args ...any) {
	if !w.expects {
		w.TB.Fatalf(format, args...)
	}
	w.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func (w *witness) expectFailure(want string, do func()) {
	w.Helper()
	w.expects, w.failure = true, ""
	done := make(chan struct{})
	go func() { defer close(done); do() }()
	if <-done; !strings.Contains(w.failure, want) {
		w.Errorf("the failure is %q, and should hold %q", w.failure, want)
	}
	w.expects = false
}

// A replyCounter counts the responses that a client reads.
type replyCounter struct{ atomic.Int32 }

func (c *replyCounter) OnBrokerRead(_ kgo.BrokerMetadata, _ int16, _ int, _, _ time.Duration, err error) {
	if err == nil {
		c.Add(1)
	}
}
