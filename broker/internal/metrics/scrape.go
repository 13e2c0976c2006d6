package metrics

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/api"
	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/controller/metadata"
)

// maxLags bounds one broker's series of lag. Groups times partitions has no other bound.
const maxLags = 20_000

// A scrape collects one node's metrics.
type scrape struct {
	Node
	broker  string
	visible func(auth.Resource) bool
	out     chan<- prometheus.Metric
}

func newScrape(node Node, visible func(auth.Resource) bool, out chan<- prometheus.Metric) scrape {
	return scrape{node, strconv.Itoa(int(node.ID)), visible, out}
}

func (s scrape) collect(ctx context.Context) {
	defer func() { // net/http would recover, but this is not its goroutine
		if cause := recover(); cause != nil {
			err := fmt.Errorf("the scrape hit a bug in broker %d: %v", s.ID, cause)
			s.out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		}
	}()
	s.traffic()
	s.requests()
	s.partitions()
	open, opened := s.Observer.Connections()
	s.gauge("connections", "Open connections.").set(float64(open))
	s.counter("connections_opened_total", "Connections that were let in.").set(float64(opened))
	s.histogram("sync_duration_seconds", "How long the disk took to sync a log.").observed(s.Observer.Syncs())
	if s.Lags != nil {
		s.lags(s.Lags(ctx))
	}
}

func (s scrape) traffic() {
	topics, _ := s.Observer.Traffic()
	maps.DeleteFunc(topics, func(name string, _ observe.Traffic) bool { return !s.visible(auth.Topic(name)) })
	for _, f := range []struct {
		flow       observe.Flow
		name, what string
		always     bool
	}{
		{observe.Produced, "produced", "that producers appended", true},
		{observe.Consumed, "consumed", "sent to consumers", true},
		{observe.ReplicatedOut, "replicated_out", "sent to followers", false},
	} {
		bytes := s.counter("topic_"+f.name+"_bytes_total", "Bytes of record batches "+f.what+".", "topic")
		records := s.counter("topic_"+f.name+"_records_total", "Records "+f.what+".", "topic")
		for topic, traffic := range topics {
			if v := traffic[f.flow]; f.always || v.Bytes > 0 {
				bytes.set(float64(v.Bytes), topic)
				records.set(float64(v.Records), topic)
			}
		}
	}
}

func (s scrape) requests() {
	latency := s.histogram("request_duration_seconds", "From a request's arrival until its response was ready, with any wait that it asked for.", "api")
	for key, h := range s.Observer.Latencies() {
		latency.observed(h, key.Name())
	}
	failures := s.counter("request_errors_total", "Responses with an error, by the first one in each.", "api", "error")
	for failure, count := range s.Observer.Failures() {
		name := strconv.Itoa(int(failure.Code))
		if known := kerr.TypedErrorForCode(failure.Code); known.Code == failure.Code {
			name = known.Message
		}
		failures.set(float64(count), failure.API.Name(), name)
	}
}

func (s scrape) partitions() {
	var led, underReplicated, underMinISR, offline float64
	for topic := range s.Image.Topics() {
		for i := range topic.Partitions {
			switch p := &topic.Partitions[i]; p.Leader {
			case metadata.NoLeader:
				offline++
			case s.ID:
				if led++; len(p.ISR) < p.ReplicationFactor() {
					underReplicated++
				}
				if len(p.ISR) < p.MinISR {
					underMinISR++
				}
			}
		}
	}
	s.gauge("led_partitions", "Partitions that this broker leads.").set(led)
	s.gauge("under_replicated_partitions", "Led partitions with a replica that is not in sync.").set(underReplicated)
	s.gauge("under_min_isr_partitions", "Led partitions with fewer replicas in sync than min.insync.replicas.").set(underMinISR)
	s.gauge("offline_partitions", "Partitions of the whole cluster that have no leader.").set(offline)
}

func (s scrape) lags(lags []api.Lag) {
	lags = slices.DeleteFunc(lags, func(l api.Lag) bool { return !s.visible(auth.Group(l.Group)) || !s.visible(auth.Topic(l.Topic)) })
	all := len(lags)
	if lags = slices.DeleteFunc(lags, func(l api.Lag) bool { return l.Records < 0 }); len(lags) > maxLags {
		slices.SortStableFunc(lags, func(a, b api.Lag) int { return cmp.Compare(b.Records, a.Records) })
		lags = lags[:maxLags]
	}
	lag := s.gauge("group_lag_records", "Records that a group has yet to consume, for the groups that this broker coordinates.", "group", "topic", "partition")
	for _, l := range lags {
		lag.set(float64(l.Records), label(l.Group), l.Topic, strconv.Itoa(int(l.Partition)))
	}
	s.gauge("group_lag_omitted_partitions", "Lags that are left out, as their leader did not answer or there were too many.").set(float64(all - len(lags)))
}

// label keeps texts apart that bounding makes alike, since two equal series would fail the scrape.
func label(text string) string {
	if bounded := observe.Text(text); bounded != text {
		sum := sha256.Sum256([]byte(text))
		return fmt.Sprintf("%s#%x", bounded, sum[:8])
	}
	return text
}
