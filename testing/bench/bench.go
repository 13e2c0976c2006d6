// Package bench runs the same loads against Ottla, Apache Kafka and bare loops
// that do the least that a job can take. Servers are processes of their own and
// take turns, a server's CPU time is apart from the client's, and every load
// reads back what it wrote. It needs Linux.
package bench

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/ottla/ottla/testing/reference"
)

// Config says what to measure, and how much.
type Config struct {
	// Ottla is the broker's binary.
	Ottla string
	// Bare is the command that runs ServeBare, less its flags and directory.
	Bare []string
	// Dir is where servers keep their data while they run.
	Dir string
	// Loads and Servers choose by name.
	Loads, Servers *regexp.Regexp
	// Bootstrap is somebody's own broker, to be measured beside Ottla in place of the others, whatever Servers says.
	Bootstrap []string

	Runs      int
	Records   int // of 100 bytes, in each run
	BulkBytes int64
	// Duration is that of a run which lasts a set time.
	Duration time.Duration
	// WarmUp bounds how long Kafka runs a load before it is measured.
	WarmUp time.Duration

	// Progress is told what starts next.
	Progress func(load string)
	// Notice is told what a reader of the results should know.
	Notice func(text string)
}

// A load is one job, which each contender does in turn.
type load struct {
	name       string
	contenders []*contender
	// brokers is the size of the cluster that is kept from run to run. With 0,
	// each run starts what it needs.
	brokers int
	// prepare, if set, comes once before a contender's runs.
	prepare func(context.Context, *trial) error
	run     func(context.Context, *trial) error
	targets []target
}

func loads() []load {
	return []load{
		startLoad(), burstLoad(), bulkLoad(), requestsLoad(), codecsLoad(), latencyLoad(), recordsLoad(), toolsLoad(),
		transactionsLoad("transactions", 1), transactionsLoad("replicated-transactions", clusterSize), replicasLoad(),
		firstRecordLoad(), rebalanceLoad(), shareLoad(), importLoad(),
		tlsLoad(), aclsLoad(), compactionLoad(), longLogLoad(), partitionsLoad(), connectionsLoad(),
		commandsLoad(), kafkatestLoad(), resetLoad(), consoleLoad(), observationLoad(),
	}
}

// LoadNames returns what Config.Loads chooses from.
func LoadNames() (names []string) {
	for _, l := range loads() {
		names = append(names, l.name)
	}
	return names
}

func (c *Config) chosen() (chosen []load) {
	for _, l := range loads() {
		if c.Bootstrap != nil {
			if l.brokers != 1 || l.prepare != nil || l.name == "acls" {
				continue
			}
			l.contenders = []*contender{ottlaUnsynced, ottla, other}
		}
		l.contenders = slices.DeleteFunc(l.contenders, func(who *contender) bool { return who != other && !c.Servers.MatchString(who.name) })
		if c.Loads.MatchString(l.name) && len(l.contenders) > 0 {
			chosen = append(chosen, l)
		}
	}
	return chosen
}

// Steps is how often Run calls Progress.
func (c *Config) Steps() int { return len(c.chosen()) * (c.Runs + 1) }

// Run measures the chosen loads, and reports each as it ends.
func Run(ctx context.Context, c *Config, report func(*Results) error) (err error) {
	chosen := c.chosen()
	if len(chosen) == 0 {
		return errors.New("no load is left to run with these choices")
	}
	kept := map[*contender]cluster{}
	defer func() { err = errors.Join(err, closeUnless(kept, load{})) }()
	for _, l := range chosen {
		results := &Results{Load: l.name, targets: l.targets}
		if err := errors.Join(closeUnless(kept, l), c.measure(ctx, l, kept, results)); errors.Is(err, reference.ErrNoToolchain) && !slices.Contains(l.contenders, kafka) {
			c.Notice(fmt.Sprintf("%s was not run: %v", l.name, err))
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
		if err := report(results); err != nil {
			return err
		}
	}
	return nil
}

// closeUnless keeps only the clusters that l can use, so that a warm JVM stays warm.
func closeUnless(kept map[*contender]cluster, l load) (err error) {
	for who, running := range kept {
		if len(running.Addresses()) != l.brokers || who.bare {
			err = errors.Join(err, running.Close())
			delete(kept, who)
		}
	}
	return err
}

// measure warms each contender up, and then has them take turns.
func (c *Config) measure(ctx context.Context, l load, kept map[*contender]cluster, results *Results) (err error) {
	var trials []*trial
	defer func() {
		for _, t := range trials {
			err = errors.Join(err, t.finish(err == nil))
		}
	}()
	c.Progress(l.name + ", warming up")
	for _, who := range l.contenders {
		if kept[who] == nil && l.brokers > 0 {
			running, err := who.start(ctx, c, l.brokers, nil)
			if err != nil {
				return fmt.Errorf("%s: %w", who.name, err)
			}
			kept[who] = running
		}
		t := &trial{config: c, who: who, cluster: kept[who], interrupted: ctx.Done()}
		trials = append(trials, t)
		if err := t.warmUp(ctx, l); err != nil {
			return fmt.Errorf("%s: %w", who.name, err)
		}
		t.results = results
	}
	for range c.Runs {
		c.Progress(l.name)
		for _, t := range trials {
			if err := t.once(ctx, l.run); err != nil {
				return fmt.Errorf("%s: %w", t.who.name, err)
			}
		}
	}
	return nil
}
