// Package compat runs the compatibility suite against a broker: the scenarios,
// the real client libraries, whole programs, and franz-go's own tests.
package compat

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ottla/ottla/compat/audit"
	"github.com/ottla/ottla/compat/check"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/testing/reference"
)

// A Target is the cluster under test.
type Target struct {
	check.Target
	// Name is for reports.
	Name string
	// Close stops a cluster that the suite started, and removes its data.
	Close func() error
	// Audit is nil unless the cluster is the suite's own Ottla.
	Audit *audit.Ledger
}

// External returns a target that somebody else runs, at addresses that commas separate.
func External(bootstrap string) *Target {
	return &Target{Target: check.Target{Bootstrap: bootstrap}, Name: bootstrap, Close: func() error { return nil }}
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
	target := check.Target{Bootstrap: cluster.Addresses()[0], Brokers: brokers, Broker: scenarios.Kafka, Nodes: cluster, Secured: secured.Kafka()}
	stop := func() error { return errors.Join(cluster.Close(), target.Secured.Close()) }
	return &Target{target, sized("Apache Kafka "+reference.Version, brokers), stop, nil}, nil
}

func sized(name string, brokers int) string {
	if brokers == 1 {
		return name
	}
	return fmt.Sprintf("%s with %d brokers", name, brokers)
}
