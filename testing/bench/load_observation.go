package bench

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const smallJob, produceJob, fetchJob = "Small requests", "Bulk produce", "Bulk fetch"

var (
	unobserved = &contender{name: "Ottla, no sync, HTTP off", colour: ottlaUnsynced.colour, start: startOttla("--no-fsync", "--override", httpListener+"=off")}
	observed   = &contender{name: "Ottla, no sync, scraped", colour: ottla.colour, start: ottlaUnsynced.start}
)

// observationLoad looks for a difference that is smaller than the machine's drift
// from one second to the next. So the observed contender's run is also the other's:
// two new brokers take many short turns, and each one's are added up.
func observationLoad() load {
	l := load{name: "observation", contenders: []*contender{observed}, run: alternate}
	for _, job := range []string{smallJob, produceJob, fetchJob} {
		l.targets = append(l.targets, target{figure: job + throughput, of: observed, over: unobserved, atLeast: 0.97})
	}
	for _, job := range []string{smallJob, produceJob, fetchJob} {
		l.targets = append(l.targets, target{figure: job + brokerCPU, of: observed, over: unobserved})
	}
	return l
}

// A tally adds up a job's turns. Its amount is in requests or bytes.
type tally struct {
	amount float64
	cost
}

func (sum *tally) add(amount float64, took cost) {
	sum.amount += amount
	sum.elapsed += took.elapsed
	sum.broker += took.broker
	sum.client += took.client
}

// A side is one of the brokers that take turns.
type side struct {
	*trial
	small, produce, fetch tally
}

func alternate(ctx context.Context, t *trial) error {
	const rounds = 14
	if t.results == nil {
		return nil // each run's brokers are new, and have a turn to warm up
	}
	short := *t.config
	short.Duration, short.BulkBytes = short.Duration/5, short.BulkBytes/4
	var sides []*side
	for _, who := range []*contender{unobserved, observed} {
		running, err := who.start(ctx, t.config, 1, nil)
		if err != nil {
			return err
		}
		t.afterRun = append(t.afterRun, func(context.Context) error { return running.Close() })
		if listens := running.(*processes).consoleURL() != ""; listens != (who == observed) {
			return errors.New(who.name + " has the wrong HTTP listener")
		}
		own := &trial{cluster: running, config: &short, who: who, results: t.results}
		if err := own.once(ctx, (&side{trial: own}).takeTurn); err != nil {
			return err
		}
		sides = append(sides, &side{trial: own})
	}
	err := whileScraping(ctx, sides[1].cluster.(*processes).consoleURL(), func(ctx context.Context) error {
		order := slices.Clone(sides)
		for range rounds {
			for _, s := range order {
				if err := s.once(ctx, s.takeTurn); err != nil {
					return err
				}
			}
			slices.Reverse(order)
		}
		return nil
	})
	for _, s := range sides {
		s.record(smallJob+throughput, "1/s", s.small.amount/s.small.elapsed)
		s.record(smallJob+brokerCPU, "µs each", 1e6*s.small.broker/s.small.amount)
		s.recordTransfer(produceJob, int64(s.produce.amount), s.produce.cost)
		s.recordTransfer(fetchJob, int64(s.fetch.amount), s.fetch.cost)
	}
	return err
}

func (s *side) takeTurn(ctx context.Context, t *trial) error {
	const passes = 3 // since a fetch is the quickest job
	requests, took, err := t.smallRequests(ctx, 1)
	if err != nil {
		return err
	}
	s.small.add(requests, took)
	b := newBatch(bulkRecords, bulkRecordBytes)
	count := max(1, int(t.config.BulkBytes)/len(b))
	to, err := t.newTopic(ctx, 1, nil)
	if err = errors.Join(err, t.config.fillPageCache(int64(count*len(b)))); err != nil {
		return err
	}
	took, err = t.measure(func() error { return to.fill(ctx, b, count) })
	s.produce.add(float64(count*len(b)), took)
	for i := 0; i < passes && err == nil; i++ {
		took, err = t.measure(func() error { return to.readWhole(ctx, 0, b, count) })
		s.fetch.add(float64(count*len(b)), took)
	}
	return err
}

// whileScraping gets the metrics every second until work ends.
func whileScraping(ctx context.Context, url string, work func(context.Context) error) error {
	both, ctx := errgroup.WithContext(ctx)
	done := make(chan struct{})
	both.Go(func() error {
		defer close(done)
		return work(ctx)
	})
	both.Go(func() error {
		for ticks := time.Tick(time.Second); ; {
			if err := call(ctx, http.MethodGet, url+"/metrics", "Produce"); err != nil {
				return err
			}
			select {
			case <-ticks:
			case <-done:
				return nil
			}
		}
	})
	return both.Wait()
}
