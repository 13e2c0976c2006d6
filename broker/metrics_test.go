package broker_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// samples has Ottla's own series, as in "group_lag_records 1 g 0 t": the labels' values go by their names.
type samples map[string]float64

// scrape holds the answer to Prometheus's parser and linter, and to the manual.
func scrape(t *testing.T, brokers ...*broker.Broker) samples {
	t.Helper()
	w := httptest.NewRecorder()
	broker.MetricsOf(brokers...).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	if problems, err := promlint.New(bytes.NewReader(w.Body.Bytes())).Lint(); w.Code != http.StatusOK || err != nil || len(problems) > 0 {
		t.Fatalf("status %d, %v, %v:\n%s", w.Code, err, problems, w.Body)
	}
	parser, got, manual := expfmt.NewTextParser(model.LegacyValidation), samples{}, must(os.ReadFile("../docs/monitoring.md"))
	for name, family := range must(parser.TextToMetricFamilies(w.Body)) {
		short, isOwn := strings.CutPrefix(name, "ottla_")
		if !isOwn {
			continue
		} else if !bytes.Contains(manual, []byte("`"+name+"`")) {
			t.Errorf("docs/monitoring.md lacks %s", name)
		}
		for _, m := range family.GetMetric() {
			key := short
			for _, label := range m.GetLabel() {
				key += " " + label.GetValue()
			}
			if h := m.GetHistogram(); h != nil {
				got[key+" count"], got[key+" sum"] = float64(h.GetSampleCount()), h.GetSampleSum()
				for _, bucket := range h.GetBucket() {
					got[fmt.Sprint(key, " <=", bucket.GetUpperBound())] = float64(bucket.GetCumulativeCount())
				}
			} else {
				got[key] = m.GetCounter().GetValue() + m.GetGauge().GetValue()
			}
		}
	}
	return got
}

// absent is wanted of a series that must not be there.
const absent = -1

func (got samples) want(t *testing.T, want samples) {
	t.Helper()
	for key, value := range want {
		if have, ok := got[key]; ok != (value != absent) || ok && have != value {
			t.Errorf("%s is %v (present: %v), want %v", key, have, ok, value)
		}
	}
}

func threeRecords() batch.Batch {
	r := batch.Record{Timestamp: time.Now().UnixMilli(), Value: []byte("value")}
	return batch.Build(r, r, r)
}

func commitOffset(t *testing.T, to kmsg.Requestor, group string, offsets ...int64) error {
	req, topic := kmsg.NewPtrOffsetCommitRequest(), kmsg.OffsetCommitRequestTopic{Topic: "t"}
	for i, offset := range offsets {
		topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: int32(i), Offset: offset, LeaderEpoch: -1})
	}
	req.Version, req.Group, req.Topics = 8, group, append(req.Topics, topic)
	return kerr.ErrorForCode(must(req.RequestWith(t.Context(), to)).Topics[0].Partitions[0].ErrorCode)
}

func TestMetricsCountKnownTraffic(t *testing.T) {
	observeLone(t, func(b *loneBroker, running *broker.Broker) {
		conn, size := b.dial(openDoor), float64(len(threeRecords()))
		for range 4 {
			produce(b.T, conn, "t", 0, threeRecords())
		}
		produce(b.T, conn, "missing", 0, threeRecords())
		must(conn.Request(b.Context(), wire.Fetch("t", 0, 0, 1<<20))) // all 12
		must(conn.Request(b.Context(), wire.Fetch("t", 0, 4, 1)))     // two of one batch
		must(conn.Request(b.Context(), wire.Fetch("t", 0, 99, 1)))
		scrape(b.T, running).want(b.T, samples{
			"topic_produced_bytes_total 1 t": 4 * size, "topic_produced_records_total 1 t": 12,
			"topic_consumed_bytes_total 1 t": 5 * size, "topic_consumed_records_total 1 t": 14,
			"topic_produced_bytes_total 1 missing": absent, "topic_replicated_out_bytes_total 1 t": absent,
			// The first also syncs two folders.
			"sync_duration_seconds 1 count": 4, "sync_duration_seconds 1 sum": 0.06,
			"request_duration_seconds Produce 1 count": 5, "request_duration_seconds Produce 1 sum": 0.06,
			"request_duration_seconds Produce 1 <=0.005": 1, "request_duration_seconds Produce 1 <=0.01": 4, "request_duration_seconds Produce 1 <=0.05": 5,
			"request_errors_total Produce 1 UNKNOWN_TOPIC_OR_PARTITION": 1, "request_errors_total Fetch 1 OFFSET_OUT_OF_RANGE": 1,
			"connections 1": 1, "connections_opened_total 1": 1, "led_partitions 1": 1, "offline_partitions 1": 0,
		})

		const group = "a \"group\"\n\\"
		b.loadCoordinators(conn)
		must(0, commitOffset(b.T, conn, group, 5))
		scrape(b.T, running).want(b.T, samples{"group_lag_records 1 " + group + " 0 t": 7, "group_lag_omitted_partitions 1": 0})

		_, before := running.Observed().Traffic()
		must(conn.Request(b.Context(), &kmsg.DeleteTopicsRequest{Version: 4, TopicNames: []string{"t"}, TimeoutMillis: 1000}))
		scrape(b.T, running).want(b.T, samples{"topic_produced_bytes_total 1 t": absent, "group_lag_records 1 " + group + " 0 t": absent})
		if _, after := running.Observed().Traffic(); after != before {
			b.Errorf("the totals went from %v to %v", before, after)
		}
	})
}

func TestRecordsAreCountedAcrossSegments(t *testing.T) {
	observeLone(t, func(b *loneBroker, running *broker.Broker) {
		conn := b.dial(openDoor)
		for range 3 {
			produce(b.T, conn, "t", 0, threeRecords())
			time.Sleep(2 * time.Second)
		}
		must(conn.Request(b.Context(), wire.Fetch("t", 0, 0, 1<<20)))
		scrape(b.T, running).want(b.T, samples{"topic_consumed_records_total 1 t": 3, "topic_consumed_bytes_total 1 t": float64(len(threeRecords()))})
	}, "log.roll.ms=1000")
}

func TestMetricsFollowAShareGroup(t *testing.T) {
	observeLone(t, func(b *loneBroker, running *broker.Broker) {
		conn := b.dial(openDoor)
		b.loadCoordinators(conn)
		q := newQueue(b.T, conn)
		must(0, q.moveTo(0, 0))
		q.put(0, 5)
		m := q.taker("m", b.dial(openDoor))
		m.want("0:0-4#1")
		must(0, m.acknowledge(2, 3, accept))
		scrape(b.T, running).want(b.T, samples{
			"group_lag_records 1 q 0 t": 3, "topic_consumed_records_total 1 t": 5, "topic_consumed_bytes_total 1 t": 5 * float64(len(batchOf("v"))),
		})
	}, "share.coordinator.state.topic.num.partitions=1")
}

func (s *simulated) createAssigned(name string, replicas ...[]int32) {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	for i, brokers := range replicas {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: brokers})
	}
	req := &kmsg.CreateTopicsRequest{Version: 4, TimeoutMillis: 10_000, Topics: []kmsg.CreateTopicsRequestTopic{topic}}
	must(0, kerr.ErrorForCode(must(req.RequestWith(s.Context(), s.at(1))).Topics[0].ErrorCode))
	time.Sleep(time.Second)
}

func TestMetricsOfAClusterThatLosesABroker(t *testing.T) {
	settings := []config.Setting{{Key: "min.insync.replicas", Value: "2"}, {Key: "offsets.topic.num.partitions", Value: "1"}}
	simulate(t, settings, func(s *simulated) {
		s.createAssigned("__consumer_offsets", []int32{1, 2})
		s.createAssigned("t", []int32{1}, []int32{2}, []int32{3})
		s.createAssigned("wide", []int32{1, 2, 3})
		s.createAssigned("pair", []int32{2, 3})
		must(wire.Produce("wide", 0, -1, threeRecords()).RequestWith(s.Context(), s.at(1)))
		for i := range int32(3) {
			must(wire.Produce("t", i, -1, threeRecords()).RequestWith(s.Context(), s.at(i+1)))
		}
		must(0, commitOffset(s.T, s.at(1), "g", 0, 1, 2))
		one, two, size := s.machines[1].broker, s.machines[2].broker, float64(len(threeRecords()))
		scrape(s.T, one, two, s.machines[3].broker).want(s.T, samples{
			"group_lag_records 1 g 0 t": 3, "group_lag_records 1 g 1 t": 2, "group_lag_records 1 g 2 t": 1, "group_lag_records 2 g 1 t": absent,
			"topic_produced_records_total 1 wide": 3, "topic_consumed_records_total 1 wide": 0,
			"topic_replicated_out_records_total 1 wide": 6, "topic_replicated_out_bytes_total 1 wide": 2 * size,
			"under_replicated_partitions 1": 0, "under_min_isr_partitions 2": 0, "offline_partitions 3": 0,
		})
		var ids []string
		for _, client := range two.Observed().Clients() {
			if ids = append(ids, client.ID); client.IsNode == (client.ID == "test") {
				s.Errorf("a node is taken for a client, or the reverse: %+v", client)
			}
		}
		if !slices.Contains(ids, "ottla-follower") || !slices.Contains(ids, "test") {
			s.Errorf("broker 2 knows only %q", ids)
		}

		defer s.isolate(3)()
		began := time.Now()
		scrape(s.T, one, two).want(s.T, samples{"group_lag_records 1 g 1 t": 2, "group_lag_records 1 g 2 t": absent, "group_lag_omitted_partitions 1": 1})
		if took := time.Since(began); took > 2*time.Second {
			s.Errorf("a silent broker held the scrape for %v", took)
		}
		s.halt(3)
		time.Sleep(time.Minute)
		scrape(s.T, one, two).want(s.T, samples{
			"under_replicated_partitions 1": 1, "under_min_isr_partitions 1": 0, "under_replicated_partitions 2": 1, "under_min_isr_partitions 2": 1,
			"offline_partitions 1": 1, "group_lag_omitted_partitions 1": 1,
		})

		s.halt(1) // as it may be during a scrape
		scrape(s.T, one).want(s.T, samples{"connections 1": 0})
	})
}
