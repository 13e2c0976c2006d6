package console

import (
	"log/slog"
	"strings"
	"testing"
)

func TestABugInSamplingLagIsLoggedAndEndsNothing(t *testing.T) {
	var log strings.Builder
	s := Server{life: t.Context(), parts: Parts{Logger: slog.New(slog.NewTextHandler(&log, nil)), Nodes: func() []*Node { panic("oops") }}}
	if s.sample(nil); !strings.Contains(log.String(), "panic=oops") {
		t.Errorf("the log has %q", log.String())
	}
}
