package kafkatest_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/ottla/ottla/testing/kafkatest"
)

func (r rig) readConsole(ctx context.Context, path string, into any) {
	transport := &http.Transport{DialContext: r.Dial, DisableKeepAlives: true}
	resp, err := transport.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, r.ConsoleURL()+"/console/"+path, nil)))
	must(0, err)
	defer func() { _ = resp.Body.Close() }()
	must(0, json.NewDecoder(resp.Body).Decode(into))
}

func TestTheConsolesLiveViewStartsOverWhenItsRecordsAreGone(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, r rig) {
		var last struct {
			Tail, Log string
			Stale     bool
		}
		follow := func(after string, wantStale bool) {
			t.Helper()
			if r.readConsole(r.ctx, "records?topic=t&tail="+last.Tail+"&log="+last.Log, &last); last.Stale != wantStale {
				t.Errorf("after %s: %+v", after, last)
			}
		}
		produce := func() { r.produce(r.client(), "v") }
		produce()
		follow("the first record", false)
		r.Restart()
		follow("a restart", false)
		r.Reset()
		produce()
		follow("a reset, and as many records as before", true)
		r.Restart()
		produce()
		follow("a further record", false)
		r.CutPower()
		r.StartBrokers(1)
		follow("a power cut that took it", true)
	}, kafkatest.Console(), kafkatest.Setting("ottla.fsync", "false"))
}

func TestTheConsoleForgetsAGroupsLagAtAReset(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, r rig) {
		samples := func(ctx context.Context) int {
			must(0, r.admin().CommitAllOffsets(ctx, "g", kadm.Offsets{"t": {0: {Topic: "t"}}}))
			time.Sleep(2 * time.Second) // or two looks would make one sample
			var shown struct{ Group struct{ History [][2]int64 } }
			r.readConsole(ctx, "group?id=g", &shown)
			return len(shown.Group.History)
		}
		samples(r.ctx)
		r.Restart()
		if n := samples(r.ctx); n < 2 {
			t.Errorf("a restart left %d samples", n)
		}
		r.Reset()
		if n := samples(r.ctx); n != 1 {
			t.Errorf("a reset left %d samples", n)
		}
	}, kafkatest.Console())
}
