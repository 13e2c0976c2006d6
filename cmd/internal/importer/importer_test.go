package importer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/kafkatest"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func noted(t *testing.T, report *Report, text string) {
	t.Helper()
	if !strings.Contains(strings.Join(report.Notes, "\n"), text) {
		t.Errorf("no note says %q: %q", text, report.Notes)
	}
}

func refused(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("the error is %v, want one that says %q", err, text)
	}
}

func (c *client) commit(group, topic string, offset int64, epoch int32) {
	offsets := kadm.Offsets{}
	offsets.Add(kadm.Offset{Topic: topic, At: offset, LeaderEpoch: epoch, Metadata: "mine"})
	check(c.t, c.admin.CommitAllOffsets(patient(c.t), group, offsets))
}

func (c *client) deleteBefore(topic string, offset int64) {
	offsets := kadm.Offsets{}
	offsets.Add(kadm.Offset{Topic: topic, At: offset})
	check(c.t, must(c.admin.DeleteRecords(patient(c.t), offsets)).Error())
}

func TestTheCopyServesWhatTheSourceDid(t *testing.T) {
	for _, size := range [][2]int{{3, 1}, {3, 3}, {1, 2}} {
		t.Run(fmt.Sprint(size[0], " to ", size[1]), func(t *testing.T) {
			t.Parallel()
			ctx := patient(t)
			cluster := kafkatest.Start(t, kafkatest.Brokers(size[0]), kafkatest.Setting("log.cleaner.backoff.ms", "10"),
				kafkatest.Setting("offsets.topic.num.partitions", "2"), kafkatest.Setting("transaction.state.log.num.partitions", "1"))
			old := connect(t, cluster.Addr())
			for _, topic := range []string{"plain", "emptied", "unused", "ledger", "open"} {
				old.create(topic, nil)
			}
			old.send("plain", "a", "b", "c", "d")
			if size[0] == 1 { // for a second leader epoch
				cluster.Restart()
			}
			old.send("plain", "e")
			old.deleteBefore("plain", 2)
			old.send("emptied", "a", "b")
			old.deleteBefore("emptied", 2)
			old.create("table", map[string]*string{"cleanup.policy": new("compact"), "internal.segment.bytes": new("100"), "min.cleanable.dirty.ratio": new("0")})
			for _, key := range []string{"a", "b", "a", "a", "b", "c"} {
				old.send("table", key)
			}
			for len(old.read("table")) > 3 { // until it is compacted
			}
			producer := connect(t, old.address, kgo.TransactionalID("ledger"))
			for _, outcome := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit} {
				check(t, producer.BeginTransaction())
				producer.send("ledger", fmt.Sprint(outcome))
				check(t, producer.EndTransaction(ctx, outcome))
			}
			check(t, producer.BeginTransaction())
			producer.send("open", "undecided")
			old.commit("readers", "plain", 3, 0)

			options := optionsFor(t, old, size[1])
			report := must(Run(ctx, options))
			noted(t, report, "from offset 0 of open-0, is aborted")
			copied := serve(t, options)
			topics := []string{"plain", "emptied", "unused", "ledger", "table"}
			before, after := must(old.admin.Metadata(ctx)), must(copied.admin.Metadata(ctx))
			same(t, "the cluster id", after.Cluster, before.Cluster)
			for _, topic := range topics {
				same(t, topic+"'s records", copied.read(topic), old.read(topic))
				same(t, topic+"'s bounds", copied.bounds(topic), old.bounds(topic))
				same(t, topic+"'s id", after.Topics[topic].ID, before.Topics[topic].ID)
				was, is := before.Topics[topic].Partitions[0], after.Topics[topic].Partitions[0]
				if is.LeaderEpoch <= was.LeaderEpoch || len(is.Replicas) != min(size[0], size[1]) {
					t.Errorf("%s is %+v, and was %+v", topic, is, was)
				}
			}
			if lines := copied.read("open"); len(lines) != 1 || !strings.HasPrefix(lines[0], "1 ") {
				t.Errorf("the open transaction left %q, want its marker alone", lines)
			}
			same(t, "the group's offsets", must(copied.admin.FetchOffsets(ctx, "readers")), must(old.admin.FetchOffsets(ctx, "readers")))
			for _, topic := range topics {
				copied.send(topic, "new")
				same(t, topic+"'s end after a write", copied.bounds(topic)[1], old.bounds(topic)[1]+1)
			}
			oldID, _, _ := producer.ProducerID(ctx)
			if newID, _, err := copied.ProducerID(ctx); err != nil || newID <= oldID {
				t.Errorf("a new producer has the id %d after %d: %v", newID, oldID, err)
			}
		})
	}
}

func TestSettingsAndRightsCarryOver(t *testing.T) {
	t.Parallel()
	ctx := patient(t)
	security := []config.Setting{{Key: "authorizer.class.name", Value: "org.apache.kafka.metadata.authorizer.StandardAuthorizer"}, {Key: "super.users", Value: "User:ANONYMOUS"}}
	old := connect(t, kafkatest.Start(t, kafkatest.Setting(security[0].Key, security[0].Value), kafkatest.Setting(security[1].Key, security[1].Value),
		kafkatest.Setting("log.retention.hours", "-1"), kafkatest.Setting("offsets.retention.minutes", "100000")).Addr())
	old.create("orders", map[string]*string{"segment.ms": new("1000")})
	old.create("unwanted", nil)
	for _, age := range []time.Duration{48 * time.Hour, 0} {
		check(t, old.ProduceSync(ctx, &kgo.Record{Topic: "orders", Timestamp: time.Now().Add(-age)}).FirstErr())
	}
	old.commit("readers", "orders", 1, -1)
	must(old.admin.CreateACLs(ctx, kadm.NewACLs().Allow("User:app").AllowHosts().Topics("ord").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpRead)))
	must(old.admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{Entity: kadm.ClientQuotaEntity{{Type: "user", Name: new("app")}}, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1000}}}}))
	must(old.admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: "app", Mechanism: kadm.ScramSha256, Iterations: 4096, Password: "secret"}}))

	options := optionsFor(t, old, 1, security...)
	options.SkipTopics = []string{"unwanted"}
	report := must(Run(ctx, options))
	noted(t, report, `passwords of these users again: "app"`)
	noted(t, report, "offsets.retention.minutes=100000")
	// The source's segments end where nobody can see, so the old record must not get one of its own.
	same(t, "the segments", len(must(filepath.Glob(filepath.Join(options.Config.DataDir, "orders-0.*", "*.log")))), 1)

	copied := serve(t, options)
	same(t, "the topics", must(copied.admin.ListTopics(ctx)).Names(), []string{"orders"})
	own := map[string]string{}
	for _, c := range must(copied.admin.DescribeTopicConfigs(ctx, "orders"))[0].Configs {
		if c.Source == kmsg.ConfigSourceDynamicTopicConfig {
			own[c.Key] = *c.Value
		}
	}
	same(t, "the topic's configs", own, map[string]string{"segment.ms": "1000", "retention.ms": "-1"})
	all := kadm.NewACLs().AnyResource().ResourcePatternType(kadm.ACLPatternAny).Allow().AllowHosts().Operations()
	same(t, "the counts", [2]int{report.ACLs, report.Quotas}, [2]int{1, 1})
	same(t, "the ACLs", must(copied.admin.DescribeACLs(ctx, all)), must(old.admin.DescribeACLs(ctx, all)))
	same(t, "the quotas", must(copied.admin.DescribeClientQuotas(ctx, false, nil)), must(old.admin.DescribeClientQuotas(ctx, false, nil)))

	stored := connect(t, copied.address, kgo.ConsumeTopics(protocol.ConsumerOffsetsTopic)).PollFetches(ctx).Records()
	value := kmsg.NewOffsetCommitValue()
	check(t, value.ReadFrom(stored[len(stored)-1].Value))
	if expiry := time.UnixMilli(value.CommitTimestamp).Add(options.Config.OffsetsRetention); time.Until(expiry) < 99_990*time.Minute {
		t.Errorf("the offset expires at %v", expiry)
	}
}

func TestAnInterruptedImportResumes(t *testing.T) {
	for _, then := range []string{"nothing", "a torn write", "damage", "a new topic of that name"} {
		t.Run(then, func(t *testing.T) {
			t.Parallel()
			old := connect(t, kafkatest.Start(t).Addr())
			fill := func(letter string) {
				old.create("orders", nil)
				for range 8 {
					old.send("orders", strings.Repeat(letter, fetchBytes/2))
				}
			}
			fill("a")
			options := optionsFor(t, old, 1)
			interrupted := options
			ctx, cancel := context.WithCancel(patient(t))
			interrupted.Progress = func(int64) func(int64) { return func(int64) { cancel() } }
			_, err := Run(ctx, interrupted)
			refused(t, err, "canceled")
			_, err = start(t, options)
			refused(t, err, "unfinished import")

			file := must(filepath.Glob(filepath.Join(options.Config.DataDir, "orders-0.*", "*.log")))[0]
			switch data := must(os.ReadFile(file)); then {
			case "a torn write":
				check(t, os.WriteFile(file, append(data, data[:100]...), 0o600))
			case "damage":
				data[1000]++
				check(t, os.WriteFile(file, data, 0o600))
			case "a new topic of that name":
				must(old.admin.DeleteTopic(patient(t), "orders"))
				old = connect(t, old.address)
				fill("b")
			}
			report := must(Run(patient(t), options))
			same(t, "whether anything was kept", report.ResumedBytes > 0, then == "nothing" || then == "a torn write")
			same(t, "the folders", len(must(filepath.Glob(filepath.Join(options.Config.DataDir, "orders-*")))), 1)
			same(t, "the records", serve(t, options).read("orders"), old.read("orders"))
		})
	}
}

func TestABadCopyFailsItsVerification(t *testing.T) {
	t.Parallel()
	old := connect(t, kafkatest.Start(t, kafkatest.Topic("orders", 1)).Addr())
	old.send("orders", "first")
	options := optionsFor(t, old, 1)
	spoiled := options
	spoiled.Progress = func(int64) func(int64) {
		return func(int64) {
			file := must(filepath.Glob(filepath.Join(options.Config.DataDir, "orders-0.*", "*.log")))[0]
			b := batch.Batch(must(os.ReadFile(file)))
			b.Stamp(0, b.LeaderEpoch()+1) // which no CRC covers
			if err := os.WriteFile(file, b, 0o600); err != nil {
				t.Error(err)
			}
		}
	}
	_, err := Run(patient(t), spoiled)
	refused(t, err, "orders-0: the copy is wrong")
	same(t, "the bytes kept", must(Run(patient(t), options)).ResumedBytes, 0)
}

func TestWritesToTheSourceAreNoticed(t *testing.T) {
	t.Parallel()
	old := connect(t, kafkatest.Start(t, kafkatest.Topic("orders", 1)).Addr())
	old.send("orders", "first")
	options := optionsFor(t, old, 1)
	options.Progress = func(int64) func(int64) {
		old.send("orders", "late")
		old.commit("readers", "orders", 1, -1)
		return func(int64) {}
	}
	_, err := Run(patient(t), options)
	refused(t, err, `the end of orders-0 moved from 1 to 2; group "readers" committed`)
	options.AllowWrites = true
	noted(t, must(Run(patient(t), options)), "the end of orders-0 moved from 2 to 3")
	same(t, "the records", serve(t, options).read("orders"), old.read("orders")[:2])
}

// requests notes the kinds of request that a client sends.
type requests struct{ sync.Map }

func (r *requests) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	r.Store(kmsg.NameForKey(key), true)
}

func TestTheSourceIsOnlyRead(t *testing.T) {
	t.Parallel()
	old := connect(t, kafkatest.Start(t, kafkatest.Topic("orders", 1)).Addr())
	old.send("orders", "first")
	sent, options := new(requests), optionsFor(t, old, 1)
	options.Source = append(options.Source, kgo.WithHooks(sent), kgo.DisableClientMetrics())
	must(Run(patient(t), options))
	var names []string
	for name := range sent.Range {
		names = append(names, name.(string))
	}
	same(t, "the requests", slices.Sorted(slices.Values(names)), []string{
		"ApiVersions", "DescribeACLs", "DescribeClientQuotas", "DescribeConfigs", "DescribeUserSCRAMCredentials", "Fetch", "ListGroups", "ListOffsets", "Metadata",
	})
	same(t, "the topics", must(old.admin.ListTopicsWithInternal(patient(t))).Names(), []string{"orders"})
}

func TestWhatAFetchMayHold(t *testing.T) {
	at := func(offset protocol.Offset) batch.Batch {
		b := batch.Build(batch.Record{}, batch.Record{})
		b.Stamp(offset, 0)
		return b
	}
	legacy := at(4)
	legacy[16] = 1
	for name, c := range map[string]struct {
		fetched []byte
		batches int
		next    protocol.Offset
		refusal string
	}{
		"a last batch cut short":   {fetched: slices.Concat(at(3), at(5)[:70]), batches: 1, next: 5},
		"batches beyond the end":   {fetched: slices.Concat(at(4), at(8), at(10)), batches: 2, next: 10},
		"nothing up to the end":    {batches: 1, next: 10},
		"a gap across the end":     {fetched: at(12), batches: 1, next: 10},
		"an old format":            {fetched: legacy, refusal: "offset 4 is in message format v1"},
		"only a part":              {fetched: at(4)[:70], refusal: "only a part"},
		"offsets that do not rise": {fetched: slices.Concat(at(4), at(2)), refusal: "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			records, next, err := wholeBatches(c.fetched, 4, 10)
			if c.refusal != "" {
				refused(t, err, c.refusal)
				return
			}
			check(t, err)
			var got tally
			count := 0
			for b, rest, _ := batch.Cut(records); b != nil && b.ChecksumValid(); b, rest, _ = batch.Cut(rest) {
				got.add(b)
				count++
			}
			same(t, "batches, bytes and ends", []int64{int64(count), got.bytes, int64(got.next), int64(next)}, []int64{int64(c.batches), int64(len(records)), int64(c.next), int64(c.next)})
		})
	}
}
