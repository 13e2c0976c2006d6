// Package scenarios is short scripts of requests, each with the transcript that
// Apache Kafka gave for it. A broker passes a scenario by giving the same one.
package scenarios

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/testing/reference"
)

// A Scenario gives the same transcript on every run, on a cluster of any size.
type Scenario struct {
	// Name is "area/what-it-shows", and names the transcript's file.
	Name string
	Run  func(*session.Session)
	// ClusterWide marks one that changes more than its own topics and groups, and
	// so must not run against somebody's own broker.
	ClusterWide bool
	// Secured takes the place of Run in one that needs a secured broker. See On.
	Secured func(*session.Session, *secured.Broker)
}

// On returns the scenario as it runs on a cluster with that twin, and the address to run it at.
func (sc Scenario) On(ctx context.Context, bootstrap string, twin *secured.Twin) (Scenario, string, error) {
	if sc.Secured == nil {
		return sc, bootstrap, nil
	}
	b, err := twin.Broker(ctx)
	sc.Run = func(s *session.Session) { sc.Secured(s, b) }
	return sc, b.Address(secured.Plaintext), err
}

// patience is how long a scenario waits before it records that there was no answer.
const patience = 2 * time.Second

// All returns every scenario.
func All() []Scenario {
	return slices.Concat(logScenarios(), adminScenarios(), groupScenarios(), clusterScenarios(), txnScenarios(), shareStateScenarios(), shareConsumptionScenarios(), securityScenarios(), modernScenarios())
}

// ReferenceSettings are the ones that transcripts are recorded with, beside Kafka's defaults.
func ReferenceSettings() map[string]string {
	settings := reference.GroupSettings()
	settings["log.cleaner.backoff.ms"] = "100"
	// The check removes empty groups, at a moment that no script can foresee.
	settings["offsets.retention.check.interval.ms"] = "86400000"
	return settings
}

// A Broker says whose answers are expected where the two differ on purpose.
type Broker int

// The brokers that a scenario can be checked against.
const (
	Unknown Broker = iota // either's answers pass
	Kafka
	Ottla
)

//go:embed transcripts
var transcripts embed.FS

func (sc Scenario) file(broker Broker) string {
	if broker == Ottla && sc.Difference() != nil {
		return "transcripts/" + sc.Name + ".ottla.txt"
	}
	return "transcripts/" + sc.Name + ".txt"
}

func (sc Scenario) transcribe(ctx context.Context, bootstrap string) ([]byte, error) {
	lines, err := session.Run(ctx, bootstrap, sc.Run)
	return []byte(strings.Join(lines, "\n") + "\n"), err
}

// Check runs the scenario, and returns how its transcript differs from the recorded one.
func (sc Scenario) Check(ctx context.Context, bootstrap string, broker Broker) error {
	got, runErr := sc.transcribe(ctx, bootstrap)
	want, err := fs.ReadFile(transcripts, sc.file(broker))
	if err != nil {
		return fmt.Errorf("%w: record it with: go run ./cmd/ottla-compat record", err)
	}
	if ottla, _ := fs.ReadFile(transcripts, sc.file(Ottla)); broker == Unknown && slices.Equal(got, ottla) {
		want = ottla
	}
	if changes := diff.Diff(sc.file(broker), want, "this broker", got); changes != nil {
		return errors.Join(runErr, errors.New(string(changes)))
	}
	return runErr
}

// Record writes the broker's transcript below dir, this package's source
// directory. Of Ottla, it records only a declared difference.
func (sc Scenario) Record(ctx context.Context, bootstrap string, broker Broker, dir string) error {
	if broker == Ottla && sc.Difference() == nil {
		return nil
	}
	transcript, err := sc.transcribe(ctx, bootstrap)
	if err != nil {
		return fmt.Errorf("%w, after:\n%s", err, transcript)
	}
	file := filepath.Join(dir, sc.file(broker))
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return err
	}
	return os.WriteFile(file, transcript, 0o600)
}
