// Package clients checks a cluster with real client libraries.
//
// Each library has a thin program, in a folder below this one, that carries out
// the requests of messages.go and asserts nothing. The checks are written once,
// here, and confirm what a program did by asking the cluster with franz-go.
//
// A run touches only topics and groups under a prefix of its own, and removes
// them. Any number of runs may go on at once, in one process or in several.
package clients

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/compat/audit"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/compat/session"
)

// checkTimeout leaves room for the slowest defaults on a busy machine: a
// kafka-go reader takes up to ten seconds to stop, several times in a rebalance.
const checkTimeout = 2 * time.Minute

var (
	errLeavesTrace = errors.New("the broker would keep its transactional id")
	errNotSecured  = errors.New("it needs the suite's own secured broker")
	errNoDiagnoses = errors.New("it needs the suite's own Ottla")
	errMissed      = errors.New("it is not diagnosed")
)

// A Status is the outcome of a check.
type Status int

// The outcomes.
const (
	Passed  Status = iota
	Failed         // Detail has the reason and the program's output
	NotRun         // a toolchain is missing; Detail says what to install
	Absent         // the library lacks the feature, or the check is not for somebody's own broker
	Refused        // Kafka 4 refuses this old client, and so did the target
	Missed         // Ottla is known not to diagnose this client; Detail says why
)

// A Result is the outcome of one check with one client.
type Result struct {
	Check string
	// Protocol is set for a check of consumer groups or share groups.
	Protocol Protocol
	Status   Status
	Detail   string
	// KafkaRefuses marks, on every target, a check that cannot pass on Kafka 4.
	KafkaRefuses bool
	Elapsed      time.Duration
	// CleanUp is why the check could not remove what it made, or nil.
	CleanUp *session.CleanUpError
}

// A Client is one version of one library.
type Client struct {
	Name, Version, Language string
	// Quick is set for one client of each language.
	Quick bool

	program  program
	lacks    []string // names of checks
	refusals map[string]refusal
	// protocols are those that the program has beside the classic one.
	protocols []Protocol
	// fenced is part of the error that the library gives a producer that has been replaced.
	fenced string
	// turnedAway has, by mechanism, what the library says of a failed login if that is not the broker's reason.
	turnedAway map[string]string
	// undiagnosed is why Ottla cannot tell that its producer fails to reach the advertised address, or empty.
	undiagnosed string
	// makesOwnToken is set if the library cannot be handed one, and so has only unsecured tokens.
	makesOwnToken bool
	only          []string // names of checks, or nil for all
}

// Only returns the client with fewer of Checks to run.
func (c Client) Only(checks []string) Client {
	c.only = checks
	return c
}

// A refusal says why a check fails on Kafka 4. The symptom is part of the
// failure's text, so that no other failure is taken for it.
type refusal struct{ reason, symptom string }

// Options says where the programs are, and what they are aimed at.
type Options struct {
	// Dir is compat/clients in a checkout.
	Dir       string
	Bootstrap string
	// Broker says what becomes of an old client: Kafka must refuse what it is known
	// to, Ottla must not, and an unknown broker may.
	Broker scenarios.Broker
	// Secured is nil for somebody's own broker.
	Secured *secured.Twin
	// Audit is nil unless the broker is the suite's own Ottla.
	Audit *audit.Ledger
}

// Run installs the client unless the cache has it, and returns one result for
// each of Checks, but for those of a protocol that it does not have.
func (c Client) Run(ctx context.Context, opts Options) []Result {
	return c.run(ctx, opts, checkTimeout)
}

func (c Client) run(ctx context.Context, opts Options, timeout time.Duration) []Result {
	programs, installErr := newPool(ctx, c.program, opts.Dir)
	defer programs.close()
	all := slices.DeleteFunc(checks(), func(ch check) bool {
		return c.only != nil && !slices.Contains(c.only, ch.name) || !c.has(ch.protocol)
	})
	results := make([]Result, len(all))
	var running errgroup.Group
	running.SetLimit(4) // more new topics at once can stall a small Kafka cluster's replication
	if c.program.costly {
		running.SetLimit(2)
	}
	for i, check := range slices.Backward(all) { // the slow ones come last
		running.Go(func() error {
			start, err := time.Now(), installErr
			if check.transactional && opts.Broker == scenarios.Unknown {
				err = errLeavesTrace
			} else if check.secured && err == nil && opts.Secured == nil {
				err = errNotSecured
			} else if check.diagnosed && err == nil && opts.Audit == nil {
				err = errNoDiagnoses
			} else if check.diagnosed && err == nil && c.undiagnosed != "" {
				err = errMissed
			}
			if err == nil && !slices.Contains(c.lacks, check.name) {
				err = runTrial(ctx, check, &trial{client: c, opts: opts, programs: programs}, timeout)
			}
			results[i] = c.judge(check.name, err, opts.Broker)
			results[i].Protocol, results[i].Elapsed = check.protocol, time.Since(start)
			return nil
		})
	}
	_ = running.Wait() // failures are in the results
	return results
}

func (c Client) has(protocol Protocol) bool {
	return protocol == "" || slices.Contains(c.protocols, protocol)
}

func (c Client) judge(check string, err error, broker scenarios.Broker) Result {
	refusal, refuses := c.refusals[check]
	result := Result{Check: check, KafkaRefuses: refuses}
	result.CleanUp, _ = errors.AsType[*session.CleanUpError](err)
	switch {
	case slices.Contains(c.lacks, check):
		result.Status, result.Detail = Absent, fmt.Sprintf("%s %s does not have it", c.Name, c.Version)
	case errors.Is(err, errLeavesTrace), errors.Is(err, errNotSecured), errors.Is(err, errNoDiagnoses):
		result.Status, result.Detail = Absent, err.Error()
	case errors.Is(err, errMissed):
		result.Status, result.Detail = Missed, c.undiagnosed
	case errors.Is(err, errNoToolchain):
		result.Status, result.Detail = NotRun, err.Error()
	case refuses && broker == scenarios.Kafka && err == nil:
		result.Status, result.Detail = Failed, "it passed, though Kafka 4 is declared to refuse it: "+refusal.reason
	case refuses && broker != scenarios.Ottla && err != nil && result.CleanUp == nil && strings.Contains(err.Error(), refusal.symptom):
		result.Status, result.Detail = Refused, refusal.reason
	case err != nil:
		result.Status, result.Detail = Failed, err.Error()
	}
	return result
}
