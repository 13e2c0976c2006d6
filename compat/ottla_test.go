package compat

import (
	"testing"

	"github.com/ottla/ottla/compat/scenarios"
)

func TestThreeBrokersAnswerAsKafkaDid(t *testing.T) {
	target, err := StartOttla(t.Context(), 3, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := target.Close(); err != nil {
			t.Error(err)
		}
	})
	suite := Suite{Scenarios: scenarios.All(), Progress: func(string) {}}
	if report, err := suite.Run(t.Context(), target); err != nil {
		t.Fatal(err)
	} else if report.Count(Passed) != len(suite.Scenarios) {
		t.Error(report.Markdown())
	}
}
