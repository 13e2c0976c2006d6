package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/ottla/ottla/testing/kafkatest"
)

// An embedded cluster is kafkatest's, in the benchmark's own process.
type embedded struct {
	outside
	test    *standIn
	running *kafkatest.Cluster
	spawned time.Time
}

func startEmbedded(_ context.Context, c *Config, brokers int, _ map[string]string) (cluster, error) {
	e := &embedded{test: &standIn{dir: c.Dir}, spawned: time.Now()}
	if err := e.test.run(func() { e.running = kafkatest.Start(e.test, kafkatest.Brokers(brokers)) }); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	e.addresses = e.running.Addrs()
	return e, nil
}

func (e *embedded) Spawned() time.Time          { return e.spawned }
func (e *embedded) reset(context.Context) error { return e.test.run(e.running.Reset) }

func (e *embedded) Close() (err error) {
	for _, cleanup := range slices.Backward(e.test.cleanups) {
		err = errors.Join(err, e.test.run(cleanup))
	}
	return err
}

// A standIn is as much of a test as kafkatest uses.
type standIn struct {
	testing.TB
	dir      string
	cleanups []func()
	failures error
}

// fatal unwinds from Fatalf to run.
type fatal struct{}

// run returns the failures that do reports.
func (s *standIn) run(do func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil && cause != (fatal{}) {
			panic(cause)
		}
		err, s.failures = s.failures, nil
	}()
	do()
	return nil
}

func (*standIn) Helper()                  {}
func (*standIn) Output() io.Writer        { return io.Discard }
func (s *standIn) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *standIn) Errorf(format string, args ...any) {
	s.failures = errors.Join(s.failures, fmt.Errorf(format, args...))
}

func (s *standIn) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	panic(fatal{})
}

func (s *standIn) Fatal(args ...any) { s.Fatalf("%s", fmt.Sprint(args...)) }

func (s *standIn) TempDir() string {
	dir, err := os.MkdirTemp(s.dir, namePrefix)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { s.failures = errors.Join(s.failures, os.RemoveAll(dir)) })
	return dir
}
