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

func TestTheConsoleForgetsAGroupsLagAtAReset(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, r rig) {
		transport := &http.Transport{DialContext: r.Dial, DisableKeepAlives: true}
		samples := func(ctx context.Context) int {
			must(0, r.admin().CommitAllOffsets(ctx, "g", kadm.Offsets{"t": {0: {Topic: "t"}}}))
			time.Sleep(2 * time.Second) // or two looks would make one sample
			resp, err := transport.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, r.ConsoleURL()+"/console/group?id=g", nil)))
			must(0, err)
			defer func() { _ = resp.Body.Close() }()
			var shown struct{ Group struct{ History [][2]int64 } }
			must(0, json.NewDecoder(resp.Body).Decode(&shown))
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
