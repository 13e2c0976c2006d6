package compat

import (
	"context"
	"encoding/xml"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/testing/kafkatest"
	"github.com/ottla/ottla/testing/reference"
)

func TestSomebodysOwnBrokerIsLeftAsItWas(t *testing.T) {
	options := []kafkatest.Option{kafkatest.Topic("theirs", 2), kafkatest.Setting("log.cleaner.backoff.ms", "10")}
	for key, value := range reference.GroupSettings() {
		options = append(options, kafkatest.Setting(key, value))
	}
	address := kafkatest.Start(t, options...).Addr()
	suite := Suite{Scenarios: scenarios.All(), FranzTests: true, Progress: func(string) {}}
	report, err := suite.Run(t.Context(), External("no-port, "+address))
	if err != nil || report.Count(Failed) > 0 {
		t.Fatal(err, report.Markdown())
	}
	for i, sc := range suite.Scenarios {
		if sc.ClusterWide != (report.Results[i].Status == Skipped) {
			t.Errorf("%s: %s", sc.Name, report.Results[i].Status)
		}
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(address))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	topics, topicsErr := kadm.NewClient(client).ListTopics(t.Context())
	groups, groupsErr := kadm.NewClient(client).ListGroups(t.Context())
	if !slices.Equal(topics.Names(), []string{"theirs"}) || len(groups) > 0 || topicsErr != nil || groupsErr != nil {
		t.Errorf("left the topics %q and the groups %q: %v, %v", topics.Names(), groups.Groups(), topicsErr, groupsErr)
	}
}

func TestAnInterruptedRunNamesWhatItLeftBehind(t *testing.T) {
	address := kafkatest.Start(t, kafkatest.Setting("delete.topic.enable", "false")).Addr()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var topic string
	suite := Suite{Progress: func(string) {}, Scenarios: []scenarios.Scenario{{Name: "fetch/every-version", Run: func(s *session.Session) {
		topic = s.CreateTopic("t", 1)
		interrupt()
	}}}}
	_, err := suite.Run(ctx, External(address))
	if left, ok := errors.AsType[*session.CleanUpError](err); !ok || left.Prefix+"t" != topic {
		t.Errorf("left %s, with the error %v", topic, err)
	}
}

func TestOttlaIsNotTakenForTheReference(t *testing.T) {
	if scenarios.CheckReference(t.Context(), kafkatest.Start(t).Addr()) == nil {
		t.Error("it was")
	}
}

func TestGoTestOutputKeepsSkipsAndUnfinishedTests(t *testing.T) {
	got := parseGoTest([]byte(`{"Action":"start"}
{"Action":"output","Test":"A","Output":"noise\n"} {"Action":"pass","Test":"A"}
{"Action":"output","Test":"B","Output":"    b_test.go:1: needs X\n"} {"Action":"output","Test":"B","Output":"    b_test.go:2: deleting topic t\n"}
{"Action":"output","Test":"B","Output":"[INFO] a client: noise\n"}
{"Action":"output","Test":"B","Output":"--- SKIP: B\n"} {"Action":"skip","Test":"B"}
{"Action":"output","Test":"C","Output":"panic: timed out\n"}`))
	want := []Result{
		{Section: FranzTests, Name: "A", Status: Passed},
		{Section: FranzTests, Name: "B", Status: Skipped, Detail: "needs X"},
		{Section: FranzTests, Name: "C", Status: Failed, Detail: "panic: timed out\n"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheSkipThatKafkaSharesIsAllowed(t *testing.T) {
	got := refuseSkips([]Result{{Name: franzSkips, Status: Skipped}, {Name: "TestShareGroup", Status: Skipped, Detail: "needs X"}})
	if got[0].Status != Skipped || got[1].Status != Failed || !strings.Contains(got[1].Detail, "needs X") {
		t.Errorf("got %+v", got)
	}
}

func TestReports(t *testing.T) {
	report := &Report{"X", []Result{
		{Section: Clients, Name: "old 1", Check: "admin", Status: Passed, KafkaRefuses: true},
		{Section: Clients, Name: "old 1", Check: "zstd", Status: Failed, Detail: "<a>\x00\nb"},
		{Section: Clients, Name: "new 2", Check: "admin", Status: NotRun, Detail: "install Node.js"},
		{Section: Clients, Name: "new 2", Check: "zstd", Status: NotRun, Detail: "install Node.js"},
	}}
	for _, want := range []string{
		"1 passed, 1 failed, 0 skipped, 2 not run", "| old 1  | pass †  | FAIL    |", "\n\n- new 2: not run, install Node.js\n\n", "\n    b\n",
	} {
		if !strings.Contains(report.Markdown(), want) {
			t.Errorf("no %q in:\n%s", want, report.Markdown())
		}
	}
	var suite junitSuite
	data, _ := report.JUnit()
	if err := xml.Unmarshal(data, &suite); err != nil || suite.Failures != 1 || suite.Errors != 2 || !strings.HasPrefix(*suite.Cases[1].Failure, "<a>") {
		t.Errorf("%v in:\n%s", err, data)
	}
}

func TestAMissedDiagnosisIsNotShownAsAMissingFeature(t *testing.T) {
	report := &Report{"X", []Result{{Section: Clients, Name: "old 1", Check: "wrong-listener", Status: Missed, Detail: "it asks once"}}}
	for _, want := range []string{"0 skipped, 1 missed", "| old 1  | missed ", "- old 1 wrong-listener: missed, as it asks once\n"} {
		if !strings.Contains(report.Markdown(), want) {
			t.Errorf("no %q in:\n%s", want, report.Markdown())
		}
	}
}

func TestThePageStatesTodaysClaims(t *testing.T) {
	page, err := os.ReadFile("../docs/compatibility.md")
	if err != nil || !strings.Contains(strings.ReplaceAll(string(page), "\r\n", "\n"), Claims()) {
		t.Errorf("%v: refresh the page with: go run ./cmd/ottla-compat --brokers 3 --markdown docs/compatibility.md", err)
	}
}
