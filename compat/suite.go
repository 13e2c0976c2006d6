package compat

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/compat/check"
	"github.com/ottla/ottla/compat/clients"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/testing/reference"
)

// How many of each run at once. Both mostly wait.
const (
	scenariosAtOnce = 4
	clientsAtOnce   = 3
)

// A Status is how a check ended, as reports spell it.
type Status string

// Only Passed says that something works.
const (
	Passed Status = "pass"
	Failed Status = "FAIL"
	// NotRun means that a toolchain is missing.
	NotRun Status = "not run"
	// Skipped means that the check does not apply to this broker or this library.
	Skipped Status = "skipped"
	// Refused means that Kafka turned an old client away, as it is known to.
	Refused Status = "refused"
	// Missed means that Ottla is known not to diagnose a client.
	Missed Status = "missed"
)

// The sections of the suite.
const (
	Scenarios      = "Scenarios"
	Clients        = "Clients"
	ConsumerGroups = "Clients with group.protocol=consumer"
	ShareGroups    = "Share consumers"
	FranzTests     = "franz-go's own tests"
	Diagnoses      = "Diagnoses"
)

// A Result is one scenario, one test, or one check of one client.
type Result struct {
	Section, Name string
	Check         string // for a client
	Status        Status
	Detail        string
	// KafkaRefuses marks what an old client cannot do on Apache Kafka 4.
	KafkaRefuses bool
	Elapsed      time.Duration
	// CleanUp is why the check could not remove what it made, or nil.
	CleanUp *session.CleanUpError
}

// A Suite is what to run.
type Suite struct {
	Scenarios  []scenarios.Scenario
	Clients    []clients.Client
	FranzTests bool
	Sections   []check.Section
	// Checkout is the project's top directory, which clients and franz-go's tests need.
	Checkout string
	// Progress is called, concurrently, as each of the Steps ends.
	Progress func(name string)
}

// Steps is how often Run calls Progress.
func (s *Suite) Steps() int {
	steps := len(s.Scenarios) + len(s.Clients)
	for _, section := range s.Sections {
		steps += len(section.Checks)
	}
	if s.FranzTests {
		steps++
	}
	return steps
}

// Run runs the suite. Its error means that the target cannot be reached at all or did
// not recover, or that the run was interrupted, and then names what may be left behind.
func (s *Suite) Run(ctx context.Context, target *Target) (*Report, error) {
	target, err := target.reach(ctx)
	if err != nil {
		return nil, err
	}
	results := s.runScenarios(ctx, target)
	clientResults, err := s.runClients(ctx, target)
	results = append(results, clientResults...)
	if s.FranzTests && err == nil {
		results = append(results, runFranzTests(ctx, target, s.Checkout)...)
		s.Progress(FranzTests)
	}
	if err == nil {
		results = append(results, s.runSections(ctx, target)...)
	}
	if faults := target.Audit.Err(); faults != nil {
		results = append(results, Result{Section: Diagnoses, Name: "only those that checks cause on purpose", Status: Failed, Detail: faults.Error()})
	}
	if err = cmp.Or(ctx.Err(), err); err != nil { // nobody prints the report of such a run
		for _, r := range results {
			if r.CleanUp != nil {
				err = errors.Join(err, r.CleanUp)
			}
		}
	}
	return &Report{target.Name, results}, err
}

func runEach[T, R any](items []T, atOnce int, run func(T) []R) []R {
	results := make([][]R, len(items))
	var runs errgroup.Group
	runs.SetLimit(atOnce)
	for i, item := range items {
		runs.Go(func() error {
			results[i] = run(item)
			return nil
		})
	}
	_ = runs.Wait()
	return slices.Concat(results...)
}

// runScenarios runs the cluster-wide ones last and one at a time, since the others would see what they change.
func (s *Suite) runScenarios(ctx context.Context, target *Target) []Result {
	run := func(sc scenarios.Scenario) Result {
		defer s.Progress(sc.Name)
		return runScenario(ctx, target, sc)
	}
	results := runEach(s.Scenarios, scenariosAtOnce, func(sc scenarios.Scenario) []Result {
		if sc.ClusterWide {
			return []Result{{}}
		}
		return []Result{run(sc)}
	})
	for i, sc := range s.Scenarios {
		if sc.ClusterWide {
			results[i] = run(sc)
		}
	}
	return results
}

func runScenario(ctx context.Context, target *Target, sc scenarios.Scenario) Result {
	r, began := Result{Section: Scenarios, Name: sc.Name, Status: Passed}, time.Now()
	ctx, end := target.Audit.Begin(ctx, sc.Name)
	defer func() { end(r.Status == Passed) }()
	if sc.ClusterWide && target.Broker == scenarios.Unknown {
		r.Status, r.Detail = Skipped, "it changes more than its own topics and groups"
	} else if sc, address, err := sc.On(ctx, target.Bootstrap, target.Secured); err != nil {
		r.Status, r.Detail = Failed, err.Error()
	} else if err := errors.Join(ctx.Err(), sc.Check(ctx, address, target.Broker)); err != nil {
		r.Status, r.Detail = Failed, err.Error()
		r.CleanUp, _ = errors.AsType[*session.CleanUpError](err)
	}
	r.Elapsed = time.Since(began)
	return r
}

func (s *Suite) runSections(ctx context.Context, target *Target) (results []Result) {
	for _, section := range s.Sections {
		for _, c := range section.Checks {
			if ctx.Err() != nil {
				return results
			}
			results = append(results, runCheck(ctx, target, section.Title, c))
			s.Progress(c.Name)
		}
	}
	return results
}

func runCheck(ctx context.Context, target *Target, section string, c check.Check) Result {
	began := time.Now()
	ctx, end := target.Audit.Begin(ctx, c.Name)
	err := c.Run(ctx, target.Target)
	end(err == nil)
	r := Result{Section: section, Name: c.Name, Status: Passed, Elapsed: time.Since(began)}
	if err == nil {
		return r
	}
	r.Status, r.Detail = Failed, err.Error()
	r.CleanUp, _ = errors.AsType[*session.CleanUpError](err)
	switch {
	case r.CleanUp != nil:
	case errors.Is(err, check.ErrSkipped):
		r.Status = Skipped
	case errors.Is(err, reference.ErrNoToolchain):
		r.Status = NotRun
	}
	return r
}

// runClients keeps the loss of a broker for the end, as it would disturb the other checks.
func (s *Suite) runClients(ctx context.Context, target *Target) (results []Result, err error) {
	options := clients.Options{
		Dir: filepath.Join(s.Checkout, "compat", "clients"), Bootstrap: target.Bootstrap, Broker: target.Broker, Secured: target.Secured, Audit: target.Audit,
	}
	rows := runEach(s.Clients, clientsAtOnce, func(c clients.Client) [][]clients.Result {
		defer s.Progress(c.Name)
		return [][]clients.Result{c.Run(ctx, options)}
	})
	if target.Brokers >= 3 && len(s.Clients) > 0 {
		var failovers [][]clients.Result
		failovers, err = clients.Failover(ctx, s.Clients, options, target.Nodes)
		for i, r := range failovers {
			rows[i] = append(rows[i], r...)
		}
	}
	statuses := map[clients.Status]Status{
		clients.Passed: Passed, clients.Failed: Failed, clients.NotRun: NotRun, clients.Absent: Skipped, clients.Refused: Refused,
		clients.Missed: Missed,
	}
	sections := map[clients.Protocol]string{"": Clients, clients.Consumer: ConsumerGroups, clients.Share: ShareGroups}
	tables := map[string][]Result{}
	for i, c := range s.Clients {
		for _, r := range rows[i] {
			section := sections[r.Protocol]
			tables[section] = append(tables[section], Result{section, c.Name + " " + c.Version, r.Check, statuses[r.Status], r.Detail, r.KafkaRefuses, r.Elapsed, r.CleanUp})
		}
	}
	return slices.Concat(tables[Clients], tables[ConsumerGroups], tables[ShareGroups]), err
}
