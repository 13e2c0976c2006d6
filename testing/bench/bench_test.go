package bench

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/ottla/ottla/testing/kafkatest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTrial(t *testing.T) *trial {
	return &trial{who: other, cluster: outside{addresses: []string{kafkatest.Start(t).Addr()}}}
}

func TestSomebodysOwnBrokerIsMeasuredAndLeftWithoutOurTopics(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark needs Linux")
	}
	broker := newTrial(t)
	c := &Config{
		Bootstrap: broker.Addresses(), Loads: regexp.MustCompile("codecs|latency|records|transactions"), Servers: regexp.MustCompile("Your"),
		Runs: 1, Records: 1000, BulkBytes: mib, Duration: 10 * time.Millisecond, Progress: func(string) {},
	}
	var measured []string
	check(t, Run(t.Context(), c, func(r *Results) error {
		for _, f := range r.figures {
			if samples := f.samples[other]; len(samples) != 1 || samples[0] < 0 || strings.HasSuffix(f.name, brokerCPU) {
				t.Errorf("%s: %s has the samples %v", r.Load, f.name, samples)
			}
		}
		measured = append(measured, r.Load)
		return nil
	}))
	if want := []string{"codecs", "latency", "records", "transactions"}; !slices.Equal(measured, want) {
		t.Errorf("measured %v, want %v", measured, want)
	}
	check(t, broker.administer(func(admin *kadm.Client) error {
		left, err := admin.ListTopics(t.Context())
		if len(left) > 0 {
			t.Errorf("topics are left: %v", left.Names())
		}
		return err
	}))
}

func TestKafkatestIsMeasuredOutsideATest(t *testing.T) {
	c := &Config{Dir: t.TempDir()}
	running, err := inTest.start(t.Context(), c, 1, nil)
	check(t, err)
	_, err = (&trial{cluster: running, who: inTest}).useAndReset(t.Context())
	check(t, errors.Join(err, running.Close()))
	if left, err := os.ReadDir(c.Dir); err != nil || len(left) > 0 {
		t.Errorf("%v is left: %v", left, err)
	}
	if _, err := inTest.start(t.Context(), c, 0, nil); err == nil || !strings.Contains(err.Error(), "cannot have 0 brokers") {
		t.Errorf("a failure of kafkatest gave %v", err)
	}
}

func TestChoosingServersKeepsSomebodysOwnBroker(t *testing.T) {
	c := &Config{Bootstrap: []string{"unused:1"}, Loads: regexp.MustCompile("^records$"), Servers: regexp.MustCompile("^Ottla$")}
	if chosen := c.chosen(); len(chosen) != 1 || !slices.Equal(chosen[0].contenders, []*contender{ottla, other}) {
		t.Errorf("chose %+v", chosen)
	}
}

func TestReadingBackNoticesOtherRecords(t *testing.T) {
	broker, written := newTrial(t), newBatch(3, smallRecordBytes)
	to, err := broker.createTopic(t.Context(), "orders", 2, nil)
	check(t, err)
	check(t, to.fill(t.Context(), written, 4))
	check(t, to.readAll(t.Context(), written, 4))
	if err := to.readAll(t.Context(), written, 3); err == nil || !strings.Contains(err.Error(), "has 12 records, and 9 were written") {
		t.Errorf("a batch too many gave %v", err)
	}
	changed := slices.Clone(written)
	changed[len(changed)-2]++
	if err := to.readAll(t.Context(), changed, 4); err == nil || !strings.Contains(err.Error(), "came back wrong") {
		t.Errorf("a changed byte gave %v", err)
	}
}

func TestAPageGetsMediansAndRatiosOfPairedRuns(t *testing.T) {
	r := &Results{Load: "speed", targets: []target{
		{figure: "a<b", of: ottla, over: kafka, atLeast: 2},
		{figure: "a<b", of: ottla, atMost: 5},
		{figure: "a<b", of: ottla, over: bare, atLeast: 1}, // did not run
	}}
	for _, pair := range [][2]float64{{2, 1}, {9, 3}, {8, 8}} {
		r.add("a<b", "ms", ottla, pair[0])
		r.add("a<b", "ms", kafka, pair[1])
	}
	page := filepath.Join(t.TempDir(), "page.md")
	check(t, os.WriteFile(page, []byte("Before\n<!-- speed -->\nstale\n<!-- end -->\nAfter\n<!-- end -->\n"), 0o600))
	check(t, r.WriteInto(page))
	got, err := os.ReadFile(page)
	check(t, err)
	want := `Before
<!-- speed -->
| Figure | Ottla | Kafka |
| --- | ---: | ---: |
| a<b (ms) | 8 (2–9) | 3 (1–8) |

| Figure | Of | Measured | Target | Met |
| --- | --- | ---: | ---: | --- |
| a<b | Ottla ÷ Kafka | 2 (1–3) | ≥ 2 | yes |
| a<b | Ottla | 8 (2–9) | ≤ 5 | **no** |

![The medians of this table, as bars](charts/speed.svg)
<!-- end -->
After
<!-- end -->
`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
	chart, err := os.ReadFile(filepath.Join(filepath.Dir(page), "charts", "speed.svg"))
	if check(t, err); !strings.Contains(string(chart), "a&lt;b (ms)") {
		t.Errorf("the chart lacks its title:\n%s", chart)
	}
	if r.Load = "unmarked"; r.WriteInto(page) == nil {
		t.Error("a page without a place for the load was accepted")
	}
}

func TestAGroupIsSettledOnlyWithEvenSharesInOneEpoch(t *testing.T) {
	for name, c := range map[string]struct {
		other holding
		size  int
		want  bool
	}{
		"settled":             {holding{3, []int32{3, 4}}, 2, true},
		"a member is missing": {holding{3, []int32{3, 4}}, 3, false},
		"an earlier epoch":    {holding{2, []int32{3, 4}}, 2, false},
		"two owners":          {holding{3, []int32{2, 4}}, 2, false},
		"no owner":            {holding{3, []int32{4}}, 2, false},
	} {
		if got := isSettled(map[string]holding{"a": {3, []int32{0, 1, 2}}, "b": c.other}, c.size, 5); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
