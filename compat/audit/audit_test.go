package audit

import (
	"strings"
	"testing"

	"github.com/ottla/ottla/broker"
)

func TestOnlyADeclaredDiagnosisOfTheChecksOwnIsExcused(t *testing.T) {
	oversized := func(topic string) broker.Diagnosis {
		d := broker.Diagnosis{Kind: "oversized-record"}
		d.Topic = topic
		return d
	}
	for name, test := range map[string]struct {
		during, after []broker.Diagnosis
		want          string
	}{
		"its own":              {during: []broker.Diagnosis{oversized("a-t")}, after: []broker.Diagnosis{oversized("a-t")}},
		"nobody's":             {during: []broker.Diagnosis{oversized("")}},
		"nobody's, too late":   {during: []broker.Diagnosis{oversized("a-t")}, after: []broker.Diagnosis{oversized("")}, want: `during ["healthy"]`},
		"another check's":      {during: []broker.Diagnosis{oversized("a-t"), oversized("b-t")}, want: `during ["healthy"]`},
		"of another kind":      {during: []broker.Diagnosis{oversized("a-t"), {Kind: "failed-login"}}, want: "failed-login was raised"},
		"declared, not caused": {want: "did not cause it"},
	} {
		var l Ledger
		ctx, end := l.Begin(t.Context(), "produce/size-limits")
		Own(ctx, "a-")
		ctx, _ = l.Begin(t.Context(), "healthy")
		Own(ctx, "b-")
		for _, d := range test.during {
			l.Note(d)
		}
		end(true)
		for _, d := range test.after {
			l.Note(d)
		}
		if err := l.Err(); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}
