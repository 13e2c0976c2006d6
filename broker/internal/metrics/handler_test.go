package metrics

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ottla/ottla/broker/internal/api"
	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/controller/metadata"
)

func everything(auth.Resource) bool { return true }

func scrapeOf(t testing.TB, lags []api.Lag) string {
	node := Node{ID: 1, Image: new(metadata.Image), Lags: func(context.Context, ...string) []api.Lag { return lags }}
	w := httptest.NewRecorder()
	NewHandler(func() []Node { return []Node{node} })(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil), everything)
	if w.Code != http.StatusOK {
		t.Fatalf("status %d: %s", w.Code, w.Body)
	}
	return w.Body.String()
}

func risingLags(count int32) (lags []api.Lag) {
	for i := range count {
		lags = append(lags, api.Lag{Group: "g", Topic: "t", Partition: i, Records: int64(i)})
	}
	return lags
}

func TestOnlyTheLargestLagsAreReported(t *testing.T) {
	text := scrapeOf(t, risingLags(maxLags+2))
	if got := strings.Count(text, "\nottla_group_lag_records{"); got != maxLags || strings.Contains(text, `partition="1"`) ||
		!strings.Contains(text, "\nottla_group_lag_omitted_partitions{broker=\"1\"} 2\n") {
		t.Errorf("got %d series, or the wrong ones", got)
	}
}

func TestGroupsThatLookAlikeStayApart(t *testing.T) {
	long := strings.Repeat("x", 30_000)
	var lags []api.Lag
	for _, group := range []string{long + "a", long + "b", "\xff", "\xfe", "\uFFFD"} {
		lags = append(lags, api.Lag{Group: group, Topic: "t"})
	}
	if text := scrapeOf(t, lags); strings.Count(text, "\nottla_group_lag_records{") != len(lags) || strings.Contains(text, long[:300]) {
		t.Errorf("got:\n%s", text)
	}
}

func BenchmarkScrapeOf10000Lags(b *testing.B) {
	for lags := risingLags(10_000); b.Loop(); {
		scrapeOf(b, lags)
	}
}

func TestABugFailsOnlyTheScrape(t *testing.T) {
	node := Node{ID: 1, Image: new(metadata.Image), Lags: func(context.Context, ...string) []api.Lag { panic("oops") }}
	answer := httptest.NewRecorder()
	NewHandler(func() []Node { return []Node{node} })(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil), everything)
	if answer.Code != http.StatusInternalServerError || !strings.Contains(answer.Body.String(), "oops") {
		t.Errorf("got %d: %s", answer.Code, answer.Body)
	}
}
