// Package apps runs whole applications against a cluster: Kafka Streams, Kafka
// Connect, Debezium and MirrorMaker 2. Each check knows the right result without
// asking the application, listens on loopback only, and stops all that it started.
package apps

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/ottla/ottla/compat/check"
	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/compat/upkeep"
	"github.com/ottla/ottla/testing/reference"
)

// stepTimeout bounds each wait. It covers the start of a JVM on a busy machine.
const stepTimeout = 4 * time.Minute

// The files are named, so that what a build by hand leaves there stays out.
//
//go:embed java/*/pom.xml java/streams/src
var projects embed.FS

// All returns the checks.
func All() []check.Check {
	return []check.Check{
		{Name: "streams/exactly-once-through-kills", Run: transactional(killable(app{streams, "streams", "compile"}.run))},
		{Name: "connect/source-and-sink-resume", Run: transactional(app{connectFiles, "connect", "-Pfile"}.run)},
		{Name: "debezium/postgresql-changes", Run: app{debezium, "connect", "-Pdebezium"}.run},
		{Name: "mirrormaker/copies-from-kafka", Run: app{mirror, "connect", "-Pmirror"}.run},
		{Name: "import/from-kafka-3.9-with-zookeeper", Run: importFromZooKeeperEra},
	}
}

type runner = func(context.Context, check.Target) error

// transactional runs a check only on a cluster that the suite has started.
func transactional(run runner) runner {
	return func(ctx context.Context, target check.Target) error {
		if target.Nodes == nil {
			return check.Skip("it would leave transactional ids behind")
		}
		return run(ctx, target)
	}
}

// An app is a script, and the Maven project whose programs it runs.
type app struct {
	script                 func(context.Context, *trial) error
	project, mavenArgument string
}

// A trial is one run of an app's script.
type trial struct {
	*cluster
	target check.Target
	jars   reference.Classpath
	// prefix starts the name of every topic and group.
	prefix   string
	dir      string
	programs []*program
}

func (a app) run(ctx context.Context, target check.Target) (err error) {
	t := &trial{target: target, prefix: session.NewPrefix()}
	project, err := fs.Sub(projects, "java/"+a.project)
	if err != nil {
		return err
	}
	if t.jars, err = reference.Build(ctx, a.project, project, a.mavenArgument); err != nil {
		return err
	}
	if t.cluster, err = dial(ctx, target.Bootstrap); err != nil {
		return err
	}
	defer t.kafka.Close()
	if t.dir, err = os.MkdirTemp("", "ottla-compat-"); err != nil {
		return err
	}
	err = t.end(a.script(ctx, t))
	return errors.Join(err, upkeep.Clean(ctx, t.kafka, t.prefix))
}

// end kills the programs and removes their files. To an error, it adds what they said.
// No application misbehaves on purpose, so an Ottla among them must have diagnosed nothing.
func (t *trial) end(err error) error {
	for _, p := range t.programs {
		err = errors.Join(err, p.diagnoses())
	}
	failed := err != nil && !errors.Is(err, reference.ErrNoToolchain)
	for _, p := range slices.Backward(t.programs) {
		if p.kill(); failed {
			err = fmt.Errorf("%w\n\n%s", err, p.lastWords())
		}
	}
	return errors.Join(err, os.RemoveAll(t.dir))
}

// failure is not nil once a program has ended by itself.
func (t *trial) failure() (err error) {
	for _, p := range t.programs {
		err = errors.Join(err, p.failure())
	}
	return err
}

// await is upkeep.Await for one step. It gives up once a program has ended by itself.
func (t *trial) await(ctx context.Context, step string, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	err := upkeep.Await(ctx, func() error {
		if err := t.failure(); err != nil {
			return upkeep.Final(err)
		}
		return attempt(ctx)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", step, err)
	}
	return nil
}

// compare returns a final error unless got is the start of want, and nil if it is all of it.
func compare(got, want []string) error {
	for i, item := range got {
		if i == len(want) {
			return upkeep.Final(fmt.Errorf("%q follows the last of %d", item, len(want)))
		}
		if item != want[i] {
			return upkeep.Final(fmt.Errorf("number %d is %q, want %q", i+1, item, want[i]))
		}
	}
	if len(got) < len(want) {
		return fmt.Errorf("%d of %d have arrived", len(got), len(want))
	}
	return nil
}
