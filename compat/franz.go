package compat

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ottla/ottla/compat/audit"
	"github.com/ottla/ottla/compat/clients"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/secured"
)

const (
	franzPackage = "github.com/twmb/franz-go/pkg/kgo"
	franzRecords = 20_000
	// franzSkips wants a broker that lists no Produce version below 3. Kafka 4 lists them from 0, for librdkafka's sake.
	franzSkips = "TestIssueProduceBrokerTooOldFailsRecords"
)

// runFranzTests runs franz-go's own tests, at the version that this module requires.
func runFranzTests(ctx context.Context, target *Target, dir string) []Result {
	section := func(name string, status Status, detail string) Result {
		return Result{Section: FranzTests, Name: name, Status: status, Detail: detail}
	}
	if target.Broker == scenarios.Unknown {
		return []Result{section("all", Skipped, "they make topics outside the suite's prefix")}
	}
	if _, err := exec.LookPath("go"); err != nil {
		return []Result{section("all", NotRun, "install Go")}
	}
	twin, err := target.Secured.Broker(ctx)
	if err != nil {
		return []Result{section("all", Failed, err.Error())}
	}
	logins := twin.Address(secured.SASLPlaintext)
	test := exec.CommandContext(ctx, "go", "test", "-json", "-count=1", "-timeout=15m", "-parallel=8", franzPackage)
	// Only these may tell the tests where to connect.
	test.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "KGO_") }),
		"KGO_SEEDS="+target.Bootstrap, "KGO_TEST_RF="+strconv.Itoa(min(target.Brokers, 3)), "KGO_TEST_RECORDS="+strconv.Itoa(franzRecords),
		"KGO_TEST_SCRAM_SEEDS="+logins, "KGO_TEST_OAUTH_SEEDS="+logins, "KGO_TEST_SCRAM="+secured.Admin+":"+secured.Password(secured.Admin))
	var stderr strings.Builder
	test.Dir, test.Stderr, test.WaitDelay = dir, &stderr, time.Second
	clients.KillChildrenToo(test)
	_, end := target.Audit.Begin(ctx, audit.FranzTests)
	output, err := test.Output()
	end(err == nil)
	ran := refuseSkips(parseGoTest(output))
	if len(ran) == 0 || err != nil && !slices.ContainsFunc(ran, func(r Result) bool { return r.Status == Failed }) {
		ran = append(ran, section("go test", Failed, fmt.Sprintf("%v\n%s%s", err, &stderr, output[max(0, len(output)-2000):])))
	}
	return ran
}

// refuseSkips fails a test that skips, since it does so when the broker lacks a feature.
func refuseSkips(results []Result) []Result {
	for i, r := range results {
		switch {
		case r.Status != Skipped:
		case r.Name == franzSkips:
			results[i].Detail = "as on Kafka, which also lists Produce from version 0"
		default:
			results[i].Status, results[i].Detail = Failed, "it skipped itself: "+r.Detail
		}
	}
	return results
}

// parseGoTest reads the output of "go test -json". A test that never ended has failed.
func parseGoTest(output []byte) (results []Result) {
	places := map[string]int{}
	for events := json.NewDecoder(bytes.NewReader(output)); ; {
		var event struct {
			Action, Test, Output string
			Elapsed              float64
		}
		if events.Decode(&event) != nil {
			return results
		}
		if event.Test == "" {
			continue
		}
		if _, seen := places[event.Test]; !seen {
			places[event.Test] = len(results)
			results = append(results, Result{Section: FranzTests, Name: event.Test, Status: Failed})
		}
		r := &results[places[event.Test]]
		r.Elapsed = time.Duration(event.Elapsed * float64(time.Second))
		switch line := strings.TrimSpace(event.Output); {
		case event.Action == "pass":
			r.Status, r.Detail = Passed, ""
		case event.Action == "skip":
			r.Status, r.Detail = Skipped, skipReason(r.Detail)
		case line != "" && !strings.HasPrefix(line, "=== ") && !strings.HasPrefix(line, "--- "):
			r.Detail += event.Output
		}
	}
}

// skipReason is the last thing that a test logged, apart from what franz-go's
// deferred calls log after a skip, and from what other tests' clients print meanwhile.
func skipReason(log string) (reason string) {
	for line := range strings.Lines(log) {
		if strings.Contains(line, "_test.go:") && !strings.Contains(line, ": deleting topic ") && !strings.Contains(line, " completed in ") {
			_, reason, _ = strings.Cut(strings.TrimSpace(line), ": ")
		}
	}
	return reason
}
