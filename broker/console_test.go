package broker_test

import (
	"crypto/tls"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/broker/config"
)

type shownRecord struct {
	Partition int32
	Offset    int64 `json:",string"`
	Fate      string
	Value     *struct{ Data string }
}

type shownRecords struct {
	Records    []shownRecord
	Next, Tail string
	Cut        bool
}

// browse follows the cursor to the end.
func (s site) browse(query string) (all []shownRecord, cuts int) {
	s.Helper()
	for cursor := ""; ; {
		var page shownRecords
		s.read("/console/records?topic=t&"+query+"&cursor="+cursor, &page)
		if all = append(all, page.Records...); page.Cut {
			cuts++
		}
		switch page.Next {
		case "":
			return all, cuts
		case cursor:
			s.Fatalf("%s is stuck at %s", query, cursor)
		}
		cursor = page.Next
	}
}

func shownValues(records []shownRecord) (values []string) {
	for _, r := range records {
		values = append(values, r.Value.Data)
	}
	return values
}

func TestTheConsolePagesThroughEveryRecordOnce(t *testing.T) {
	simulateSite(t, nil, func(s site) {
		client, began := s.kafka(), time.Now()
		defer client.Close()
		var records []*kgo.Record
		var values []string
		for i := range 400 {
			values = append(values, fmt.Sprintf("Record %03d", i))
			records = append(records, &kgo.Record{Partition: int32(i % 7 % 3), Value: []byte(values[i]), Timestamp: began.Add(time.Duration(i) * time.Second)})
		}
		for some := range slices.Chunk(records, 37) {
			must(0, client.ProduceSync(s.Context(), some...).FirstErr())
		}
		reversed := func(values []string) []string {
			values = slices.Clone(values)
			slices.Reverse(values)
			return values
		}
		for query, want := range map[string][]string{
			"": reversed(values), "offset=0": values, "q=rECORD+1": reversed(values[100:200]), "q=record+39&offset=0": values[390:],
			fmt.Sprint("time=", began.UnixMilli()+333_000): values[333:], "time=99999999999999": nil,
			"partition=2&offset=112": {values[394], values[397]}, "offset=9223372036854775807": nil,
		} {
			got, cuts := s.browse(query)
			if diff := cmp.Diff(want, shownValues(got)); diff != "" || cuts > 0 {
				s.Errorf("%q was cut %d times, and gave:\n%s", query, cuts, diff)
			}
		}

		var first, newer shownRecords
		s.read("/console/records?topic=t", &first)
		s.expect(`POST /console/send {"topic":"t","value":"new","headers":[["h","v"]]}`, 200)
		if s.read("/console/records?topic=t&tail="+first.Tail, &newer); !slices.Equal(shownValues(newer.Records), []string{"new"}) {
			s.Errorf("the tail has %v", shownValues(newer.Records))
		}
		for _, query := range []string{"offset=-1", "offset=1e3", "cursor=x", "partition=one"} {
			s.expect("GET /console/records?topic=t&"+query, 400)
		}
		s.expect("GET /console/records?topic=t&partition=3", 404)
		s.expect("GET /console/record?topic=t&partition=0&offset=999", 404, "no record")
		s.expect("GET /console/records?topic=missing", 404)
		s.expect(`POST /console/send {"topic":"missing"}`, 404)
		s.expect("GET /console/group?id=missing", 404)
		s.expect("GET /console/groups", 200, `"total":0`)
		s.expect("GET /console/topics", 200, `"total":1`, `"offsets":"401"`) // nothing was created
	})
}

func TestASearchIsCutAndGoesOn(t *testing.T) {
	simulateSite(t, nil, func(s site) {
		client := s.kafka(kgo.ProducerBatchCompression(kgo.Lz4Compression()))
		defer client.Close()
		for i := range 90 {
			value := strings.Repeat("€", 100_000)
			if i%89 == 0 {
				value += "needle"
			}
			for partition := range int32(3) {
				if partition == 0 || i == 0 {
					must(0, client.ProduceSync(s.Context(), &kgo.Record{Partition: partition, Value: []byte(value)}).FirstErr())
				}
			}
		}
		for _, query := range []string{"q=needle", "q=needle&offset=0"} {
			if found, cuts := s.browse(query); len(found) != 4 || cuts == 0 || found[0].Value.Data != strings.Repeat("€", 341) {
				s.Errorf("%s found %d records, and was cut %d times", query, len(found), cuts)
			}
		}
		s.expect("GET /console/record?topic=t&partition=0&offset=89", 200, `needle"`, `"size":300006,"shown":300006`)
	})
}

func TestEveryPageOfAWideTopicSaysThatPartitionsAreLeftOut(t *testing.T) {
	simulateSite(t, nil, func(s site) {
		client := s.kafka()
		defer client.Close()
		must(kadm.NewClient(client).CreateTopic(s.Context(), 129, 1, nil, "wide"))
		var records []*kgo.Record
		for partition := range int32(129) {
			records = append(records, &kgo.Record{Topic: "wide", Partition: partition})
		}
		must(0, client.ProduceSync(s.Context(), records[:128]...).FirstErr())
		s.expect("GET /console/records?topic=wide", 200, `"notes":[]`)
		must(0, client.ProduceSync(s.Context(), records[128]).FirstErr())
		var page shownRecords
		for range 3 {
			path := "/console/records?topic=wide&cursor=" + page.Next
			s.expect("GET "+path, 200, "Only 128 of the partitions")
			s.read(path, &page)
		}
		if page.Next != "" {
			s.Errorf("there is a fourth page, from %s", page.Next)
		}
	})
}

func TestTheConsoleSaysWhatBecameOfTransactions(t *testing.T) {
	simulateSite(t, []string{"transaction.state.log.num.partitions=1"}, func(s site) {
		client := s.kafka(kgo.TransactionalID("x"))
		defer client.Close()
		for i, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort, kgo.TryCommit} {
			must(0, client.BeginTransaction())
			for range 2 {
				must(0, client.ProduceSync(s.Context(), kgo.StringRecord("v")).FirstErr())
			}
			if i < 3 {
				must(0, client.EndTransaction(s.Context(), outcome))
			}
		}
		want := strings.Split("aborted,aborted,abort marker,committed,committed,commit marker,aborted,aborted,abort marker,pending,pending", ",")
		for from := range want {
			var got []string
			records, _ := s.browse(fmt.Sprint("offset=", from))
			for _, r := range records {
				got = append(got, r.Fate)
			}
			if !slices.Equal(got, want[from:]) {
				s.Errorf("from offset %d: %q", from, got)
			}
		}
		for range 35 {
			time.Sleep(time.Second)
			s.browse("offset=0")
		}
		s.expect("GET /console/status", 200, `"diagnoses":[]`) // the console is no reader that is held back
	})
}

func commitAt(t *testing.T, client *kgo.Client, group string, at int64, topics ...string) {
	offsets := kadm.Offsets{}
	for _, topic := range topics {
		offsets.AddOffset(topic, 0, at, -1)
	}
	must(0, kadm.NewClient(client).CommitAllOffsets(t.Context(), group, offsets))
}

func TestLagIsFollowedOnlyAfterALook(t *testing.T) {
	simulateSite(t, []string{"offsets.topic.num.partitions=1"}, func(s site) {
		client := s.kafka()
		defer client.Close()
		history := func() (lags []int64) {
			var shown struct{ Group struct{ History [][2]int64 } }
			s.read("/console/group?id=g", &shown)
			for _, sample := range shown.Group.History {
				lags = append(lags, sample[1])
			}
			return lags
		}
		commitAt(s.T, client, "g", 0, "t")
		time.Sleep(time.Minute)
		if lags := history(); !slices.Equal(lags, []int64{0}) {
			s.Errorf("the first look shows %v", lags)
		}
		must(0, client.ProduceSync(s.Context(), kgo.StringRecord("a"), kgo.StringRecord("b")).FirstErr())
		time.Sleep(12 * time.Second)
		if lags := history(); !slices.Equal(lags, []int64{0, 2, 2, 2}) {
			s.Errorf("the second look shows %v", lags)
		}
		time.Sleep(16 * time.Minute)
		commitAt(s.T, client, "g", 1<<62+1, "t")
		if lags := history(); len(lags) != 1 {
			s.Errorf("it was still followed: %d samples", len(lags))
		}
		s.expect("GET /console/group?id=g", 200, `"offset":"4611686018427387905"`)
	})
}

// Each node is a process of its own here, so it asks the others as a super user.
func TestEveryConsoleShowsTheClusterAsTheACLsAllow(t *testing.T) {
	simulateSecured(t, oneNodeListener, config.Plain, func(c *securedCluster) {
		c.rebootWithHTTP()
		client := c.client()
		defer client.Close()
		admin := kadm.NewClient(client)
		must(admin.CreateTopics(c.Context(), 1, 3, nil, "t", "listed", "secret"))
		must(admin.CreateACLs(c.Context(), kadm.NewACLs().Allow("User:guest").Topics("t").Groups("g").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead)))
		must(admin.CreateACLs(c.Context(), kadm.NewACLs().Allow("User:guest").Topics("listed").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe)))
		commitAt(c.T, client, "g", 0, "t", "secret")
		commitAt(c.T, client, "secret-group", 0, "t")
		_ = client.ProduceSync(c.Context(), &kgo.Record{Topic: "secret", Value: []byte("v")})
		_, _ = admin.CreateTopic(c.Context(), 1, 9, nil, "secret-and-too-wide") // for a diagnosis
		must(admin.CreateTopic(c.Context(), 1, 3, map[string]*string{"max.message.bytes": new("10")}, "tiny"))
		must(admin.CreateACLs(c.Context(), kadm.NewACLs().Allow("User:guest").Topics("tiny").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe)))
		_ = client.ProduceSync(c.Context(), &kgo.Record{Topic: "tiny", Value: []byte("v")}) // for one that names another user's client
		time.Sleep(5 * time.Second)

		var diagnosed string
		var knowsRebalances int
		var scrapes []site
		for id := int32(1); id <= 3; id++ {
			s, closeSite := openSite(c.T, c.network, c.machines[id].broker)
			defer closeSite()
			s.tls = &tls.Config{RootCAs: c.authority.Pool()}
			node, guest := s.as("node", "hunter2"), s.as("guest", "hunter2")
			node.expect(fmt.Sprintf(`POST /console/send {"topic":"t","value":"by %d"}`, id), 200, fmt.Sprintf(`"offset":"%d"`, id-1))
			scrapes = append(scrapes, node)
			node.expect("GET /console/topics", 200, "secret", `!"bytes":null`, `"notes":[]`)
			node.expect("GET /console/groups", 200, "secret-group", fmt.Sprintf(`"lag":"%d"`, id+1))
			diagnosed += node.expect("GET /console/status", 200, `!"elsewhere":[]`).body
			knowsRebalances += strings.Count(node.expect("GET /console/group?id=g", 200).body, `"rebalances":[`)

			guest.expect("GET /console/status", 200, `"diagnoses":[]`)
			guest.expect("GET /console/overview", 200, `"topics":3`, "!secret")
			guest.expect("GET /console/topics", 200, "listed", `"bytes":null`, "!secret")
			guest.expect("GET /console/topic?name=t", 200, `"configs":null`, `"mayWrite":false`)
			guest.expect("GET /console/records?topic=t", 200, "by 1")
			guest.expect("GET /console/groups", 200, fmt.Sprintf(`"lag":"%d"`, id), "!secret")
			guest.expect("GET /console/group?id=g", 200, "!secret")
			for _, request := range []string{
				"GET /console/topic?name=secret", "GET /console/records?topic=listed", "GET /console/record?topic=secret&offset=0",
				"GET /console/group?id=secret-group", "GET /console/client?key=k", `POST /console/send {"topic":"t"}`,
			} {
				guest.expect(request, 403)
			}
		}
		counted := regexp.MustCompile(`ottla_topic_produced_records_total\{broker="\d",topic="t"\} 3\n`)
		if !slices.ContainsFunc(scrapes, func(s site) bool { return counted.MatchString(s.call("GET /metrics").body) }) {
			c.Error("the leader has not counted once each record that its own console and the others sent")
		}
		if !strings.Contains(diagnosed, "too-many-replicas") || !strings.Contains(diagnosed, "oversized-record") || knowsRebalances != 1 {
			c.Errorf("%d consoles show the rebalances, and their diagnoses are %s", knowsRebalances, diagnosed)
		}
	})
}

func TestMetricsNameOnlyWhatTheUserMayDescribe(t *testing.T) {
	settings := []string{
		"listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT", "sasl.enabled.mechanisms=PLAIN", "ottla.sasl.users=admin:right,guest:right",
		standardAuthorizer, "super.users=User:admin", "offsets.topic.num.partitions=1",
	}
	simulateSite(t, settings, func(s site) {
		client := s.kafka(kgo.SASL(plain.Auth{User: "admin", Pass: "right"}.AsMechanism()))
		defer client.Close()
		admin := kadm.NewClient(client)
		must(admin.CreateTopics(s.Context(), 1, 1, nil, "secret"))
		must(admin.CreateACLs(s.Context(), kadm.NewACLs().Allow("User:guest").Clusters().Topics("t").Groups("g").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe)))
		must(0, client.ProduceSync(s.Context(), &kgo.Record{Topic: "t"}, &kgo.Record{Topic: "secret"}).FirstErr())
		commitAt(s.T, client, "g", 0, "t", "secret")
		commitAt(s.T, client, "secret-group", 0, "t")

		s.as("admin", "right").expect("GET /metrics", 200, `produced_records_total{broker="1",topic="secret"} 1`,
			`group="g",partition="0",topic="secret"} 1`, `group="secret-group",partition="0",topic="t"} 1`)
		s.as("guest", "right").expect("GET /metrics", 200, "!secret", `produced_records_total{broker="1",topic="t"} 1`,
			`group="g",partition="0",topic="t"} 1`, `omitted_partitions{broker="1"} 0`)
	})
}

func TestTheConsoleOfAControllerOrAHaltedBrokerSaysWhatIsMissing(t *testing.T) {
	simulateSecured(t, controllerApart, config.Plain, func(c *securedCluster) {
		c.rebootWithHTTP()
		client := c.client()
		defer client.Close()
		must(kadm.NewClient(client).CreateTopics(c.Context(), 3, 3, nil, "t"))
		time.Sleep(time.Second)
		for id, missing := range map[int32]string{4: "only a controller", 1: "Broker 1 did not answer"} {
			s, closeSite := openSite(c.T, c.network, c.machines[id].broker)
			defer closeSite()
			s.tls = &tls.Config{RootCAs: c.authority.Pool()}
			s.expect("GET /readyz", 200)
			s.expect("GET /console/overview", 401)
			s = s.as("node", "hunter2")
			s.expect("GET /console/overview", 200, `"controller":4`, `"topics":1`)
			if id == 1 {
				c.halt(id) // as if in the middle of a request
			}
			for _, page := range []string{"topics", "topic?name=t", "records?topic=t", "groups"} {
				s.expect("GET /console/"+page, 200, missing)
			}
		}
	})
}

func TestAPartitionKeepsItsPlaceInACursorWhileItHasNoLeader(t *testing.T) {
	simulateSecured(t, controllerApart, config.Plain, func(c *securedCluster) {
		c.rebootWithHTTP()
		client := c.client()
		defer client.Close()
		admin := kadm.NewClient(client)
		must(admin.CreateTopics(c.Context(), 1, 1, nil, "t"))
		must(0, client.ProduceSync(c.Context(), &kgo.Record{Topic: "t", Value: []byte("v")}).FirstErr())
		leader := must(admin.Metadata(c.Context(), "t")).Topics["t"].Partitions[0].Leader
		s, closeSite := openSite(c.T, c.network, c.machines[leader%3+1].broker)
		defer closeSite()
		s.tls = &tls.Config{RootCAs: c.authority.Pool()}
		s = s.as("node", "hunter2")
		c.halt(leader)
		s.expect("GET /console/records?topic=t&cursor=0:1", 200, `"records":[]`, `"next":"0:1"`, "are left out")
		must(0, c.boot(leader))
		time.Sleep(time.Minute)
		s.expect("GET /console/records?topic=t&cursor=0:1", 200, `"data":"v"`, `"next":""`)
	})
}

func TestABrokerThatReachesNoControllerIsNotReady(t *testing.T) {
	simulateSecured(t, controllerApart, config.Plain, func(c *securedCluster) {
		c.rebootWithHTTP()
		s, closeSite := openSite(c.T, c.network, c.machines[1].broker)
		defer closeSite()
		s.tls = &tls.Config{RootCAs: c.authority.Pool()}
		session := c.machines[1].broker.Config().Cluster.SessionTimeout
		c.halt(4)
		time.Sleep(session) // as long as an election may take
		s.expect("GET /readyz", 200)
		time.Sleep(2 * session)
		s.expect("GET /readyz", 503)
		s.expect("GET /healthz", 200)
		must(0, c.boot(4))
		time.Sleep(2 * session)
		s.expect("GET /readyz", 200)
	})
}

func (c *securedCluster) rebootWithHTTP() {
	c.halt(slices.Collect(maps.Keys(c.machines))...)
	var starts errgroup.Group
	for id := range c.machines {
		starts.Go(func() error { return c.boot(id, httpListenerOf(id)) })
	}
	must(0, starts.Wait())
}
