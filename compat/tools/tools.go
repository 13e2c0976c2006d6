// Package tools runs Kafka's own command-line tools against a cluster. A broker
// passes a script if they print what they printed on Apache Kafka, and exit alike.
package tools

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/ottla/ottla/compat/check"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/compat/session"
)

// A Script is a sequence of commands that gives the same transcript on every run.
type Script struct {
	// Name is "tool/what-it-shows", and names the transcript's file.
	Name string
	// Brokers is the size of cluster that it needs, or 0 for any.
	Brokers int
	// clusterWide marks one that changes more than its own topics and groups, reads
	// the broker's files, or shows how the cluster is set up.
	clusterWide bool
	// secured marks one that runs on the secured broker, as a super user unless it logs in.
	secured bool
	run     func(*shell)
	// mixed marks one that is named for another tool, and also uses one that Ottla has.
	mixed bool
	// commands, if set, runs those that Ottla has.
	commands Commands
}

// All returns every script. The one that stops a broker is last.
func All() []Script {
	return slices.Concat(topicScripts(), configScripts(), groupScripts(), newGroupScripts(),
		consoleScripts(), logScripts(), transactionScripts(), dumpScripts(), securityScripts(), clusterScripts())
}

// Checks returns every script as a check.
func Checks() (checks []check.Check) {
	for _, sc := range All() {
		checks = append(checks, check.Check{Name: sc.Name, Run: sc.check})
	}
	return checks
}

//go:embed transcripts
var transcripts embed.FS

func (sc Script) file() string { return "transcripts/" + sc.Name + ".txt" }

func (sc Script) check(ctx context.Context, target check.Target) error {
	want, err := transcripts.ReadFile(sc.file())
	if err != nil {
		return fmt.Errorf("%w: record it with: go run ./cmd/ottla-compat record", err)
	}
	got, err := sc.transcribe(ctx, target)
	if changes := diff.Diff(sc.file(), want, "this broker", got); len(got) > 0 && changes != nil {
		return errors.Join(err, errors.New(string(changes)))
	}
	return err
}

// Record writes Kafka's transcript below dir, this package's source directory.
func (sc Script) Record(ctx context.Context, kafka check.Target, dir string) error {
	transcript, err := sc.transcribe(ctx, kafka)
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", sc.Name, err, transcript)
	}
	file := filepath.Join(dir, sc.file())
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return err
	}
	return os.WriteFile(file, transcript, 0o600)
}

func (sc Script) transcribe(ctx context.Context, target check.Target) ([]byte, error) {
	var transcript strings.Builder
	var twin *secured.Broker
	if sc.secured {
		if target.Secured == nil {
			return nil, check.Skip("it needs the suite's own secured broker")
		}
		var err error
		if twin, err = target.Secured.Broker(ctx); err != nil {
			return nil, err
		}
		target = check.Target{Bootstrap: twin.Address(secured.Plaintext), Brokers: 1, Broker: target.Broker}
	}
	_, err := session.Run(ctx, target.Bootstrap, func(s *session.Session) {
		s.Check(sc.fit(s, target))
		files, err := os.MkdirTemp("", "ottla-tools-")
		s.Check(err)
		defer func() { _ = os.RemoveAll(files) }()
		sh := &shell{Session: s, ctx: ctx, target: target, secured: twin, commands: sc.commands, files: files, transcript: &transcript}
		if sc.commands == nil || sc.mixed {
			sh.runner, err = startRunner(ctx)
			s.Check(err)
			defer sh.runner.stop()
		}
		sc.run(sh)
	})
	return []byte(transcript.String()), err
}

// fit returns why the script does not apply to a cluster, or nil.
func (sc Script) fit(s *session.Session, target check.Target) error {
	switch {
	case sc.clusterWide && target.Broker == scenarios.Unknown:
		return check.Skip("it touches more than its own topics and groups")
	case sc.Brokers != 0 && sc.Brokers != s.Brokers():
		return check.Skip(fmt.Sprintf("it is for --brokers %d", sc.Brokers))
	case s.Home() != 1:
		return check.Skip("the tools print broker ids, and these do not start at 1")
	}
	return nil
}
