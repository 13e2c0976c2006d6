// Package compat runs the compatibility suite against a broker: the scenarios,
// the real client libraries, and franz-go's own tests.
package compat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/testing/reference"
)

// A Target is the cluster under test.
type Target struct {
	// Name is for reports.
	Name      string
	Bootstrap string
	Brokers   int // unknown for somebody's own
	// Broker is Unknown for somebody's own, where the suite touches only its own
	// topics and groups.
	Broker scenarios.Broker
	// Close stops a cluster that the suite started, and removes its data.
	Close func() error
}

// External returns a target that somebody else runs, at addresses that commas separate.
func External(bootstrap string) *Target {
	return &Target{Name: bootstrap, Bootstrap: bootstrap, Close: func() error { return nil }}
}

// reach narrows a list of addresses to the first that answers, since not every
// client library takes a list.
func (t *Target) reach(ctx context.Context) (*Target, error) {
	var failures error
	for address := range strings.SplitSeq(t.Bootstrap, ",") {
		reached := *t
		reached.Bootstrap = strings.TrimSpace(address)
		_, err := session.Run(ctx, reached.Bootstrap, func(*session.Session) {})
		if err == nil {
			return &reached, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, fmt.Errorf("no Kafka broker answers at %s, in plaintext: %w", t.Bootstrap, failures)
}

// StartKafka starts Apache Kafka, and installs it first if need be.
func StartKafka(ctx context.Context, brokers int) (*Target, error) {
	kafka, err := reference.Install(ctx)
	if err != nil {
		return nil, err
	}
	cluster, err := kafka.Start(ctx, brokers, scenarios.ReferenceSettings())
	if err != nil {
		return nil, err
	}
	return &Target{"Apache Kafka " + reference.Version, cluster.Addresses()[0], brokers, scenarios.Kafka, cluster.Close}, nil
}

// StartOttla starts Ottla in this process, set as Kafka is. Its errors go to log.
func StartOttla(ctx context.Context, log io.Writer) (*Target, error) {
	settings := []config.Setting{{Key: "listeners", Value: "PLAINTEXT://127.0.0.1:0"}}
	for key, value := range scenarios.ReferenceSettings() {
		settings = append(settings, config.Setting{Key: key, Value: value})
	}
	cfg, err := config.Load(settings)
	if err != nil {
		return nil, err
	}
	if cfg.DataDir, err = os.MkdirTemp("", "ottla-compat-"); err != nil {
		return nil, err
	}
	b, err := broker.Start(ctx, cfg, broker.Options{
		Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError})),
		OpenStores: func(string, *slog.Logger) (quorum.Stores, io.Closer, error) {
			return quorum.MemoryStores(), io.NopCloser(nil), nil
		},
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(cfg.DataDir))
	}
	stop := func() error { return errors.Join(b.Close(), os.RemoveAll(cfg.DataDir)) }
	return &Target{"Ottla", b.Addresses()[0].Advertised, 1, scenarios.Ottla, stop}, nil
}
