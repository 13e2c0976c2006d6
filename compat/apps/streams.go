package apps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ottla/ottla/compat/upkeep"
)

// A streamsTrial runs ottla.ClickCounts, which counts clicks by region and minute.
type streamsTrial struct {
	*trial
	application string
	clicks      *clicks
	output      *reader
}

// streams kills one of two instances and a broker, in the middle of a transaction.
// Then it replaces the other instance by one that has no state.
func streams(ctx context.Context, t *trial) (err error) {
	s := &streamsTrial{trial: t, application: t.prefix + "app", clicks: newClicks(t.prefix)}
	if err := t.createTopics(ctx, clickPartitions, nil, t.prefix+usersTopic, t.prefix+clicksTopic, t.prefix+countsTopic); err != nil {
		return err
	}
	if err := t.produce(ctx, s.clicks.users()...); err != nil {
		return err
	}
	if s.output, err = t.newReader(t.prefix + countsTopic); err != nil {
		return err
	}
	defer s.output.Close()
	survivor, survivorErr := s.startInstance(ctx, "survivor")
	victim, victimErr := s.startInstance(ctx, "victim")
	if err := errors.Join(survivorErr, victimErr); err != nil {
		return err
	}
	if err := s.awaitTwoInstances(ctx); err != nil {
		return err
	}
	if err := s.catchUp(ctx, "with two instances"); err != nil {
		return err
	}
	if err := s.killWithBroker(ctx, victim); err != nil {
		return err
	}
	if err := s.catchUp(ctx, "after the broker's restart"); err != nil {
		return err
	}
	survivor.kill()
	return s.finishFromChangelogs(ctx)
}

func (s *streamsTrial) startInstance(ctx context.Context, name string) (*program, error) {
	return s.startJava(ctx, name, "ottla.ClickCounts", map[string]string{
		"application.id": s.application, "bootstrap.servers": s.servers(), "replication.factor": strconv.Itoa(s.replicas()),
		"processing.guarantee": "exactly_once_v2", "state.dir": filepath.Join(s.dir, name),
		// Without a cache, each click gives one count.
		"statestore.cache.max.bytes": "0",
		// A transaction is nearly always open, and what a killed instance held is soon given up.
		"commit.interval.ms": "1000", "transaction.timeout.ms": "20000", "session.timeout.ms": "15000", "heartbeat.interval.ms": "1000",
		"probing.rebalance.interval.ms": "60000", // an assignment that was put off is tried again within a step
	}, s.prefix+usersTopic, s.prefix+clicksTopic, s.prefix+countsTopic)
}

func (s *streamsTrial) awaitTwoInstances(ctx context.Context) error {
	return s.await(ctx, "starting two instances", func(ctx context.Context) error {
		groups, err := s.admin.DescribeGroups(ctx, s.application)
		working := 0
		for _, member := range groups[s.application].Members {
			if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
				working++
			}
		}
		if err == nil && working < 2 {
			err = fmt.Errorf("%d have tasks", working)
		}
		return err
	})
}

// click sends a few more clicks. Its error is final.
func (s *streamsTrial) click(ctx context.Context) error {
	if err := s.produce(ctx, s.clicks.draw()...); err != nil {
		return upkeep.Final(err)
	}
	return nil
}

// catchUp keeps clicks coming until those up to now have been counted.
func (s *streamsTrial) catchUp(ctx context.Context, when string) error {
	if err := s.click(ctx); err != nil {
		return err
	}
	goal := maps.Clone(s.clicks.sent)
	return s.await(ctx, "counting "+when, func(ctx context.Context) error {
		return errors.Join(s.click(ctx), s.reached(ctx, goal))
	})
}

func (s *streamsTrial) reached(ctx context.Context, goal map[string]int) error {
	counts, err := s.output.poll(ctx)
	if err != nil {
		return err
	}
	for _, count := range counts {
		if err := s.clicks.accept(string(count.Key), string(count.Value)); err != nil {
			return upkeep.Final(fmt.Errorf("offset %d of partition %d: %w", count.Offset, count.Partition, err))
		}
	}
	return s.clicks.reached(goal)
}

// killWithBroker kills an instance, and the broker that coordinates the application's group.
func (s *streamsTrial) killWithBroker(ctx context.Context, instance *program) error {
	var broker int32
	err := s.await(ctx, "waiting for an open transaction", func(ctx context.Context) error {
		found := s.admin.FindGroupCoordinators(ctx, s.application)[s.application]
		broker = found.NodeID
		return errors.Join(found.Err, s.click(ctx), s.inTransaction(ctx))
	})
	if err != nil {
		return err
	}
	instance.kill()
	s.target.Nodes.Kill(broker)
	if s.target.Brokers >= 3 {
		err = s.catchUp(ctx, "while a broker is down")
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if restartErr := s.target.Nodes.Restart(ctx, broker); restartErr != nil {
		return errors.Join(err, restartErr)
	}
	return errors.Join(err, upkeep.AwaitWhole(ctx, s.admin, s.target.Brokers))
}

// inTransaction returns nil if both instances are.
func (s *streamsTrial) inTransaction(ctx context.Context) error {
	open, err := s.admin.ListTransactions(ctx, nil, []string{"Ongoing"})
	ours := slices.DeleteFunc(open.TransactionalIDs(), func(id string) bool { return !strings.HasPrefix(id, s.application) })
	if err == nil && len(ours) < 2 {
		err = fmt.Errorf("%d of two instances have one", len(ours))
	}
	return err
}

func (s *streamsTrial) finishFromChangelogs(ctx context.Context) error {
	heir, err := s.startInstance(ctx, "heir")
	if err != nil {
		return err
	}
	if err := s.catchUp(ctx, "on an instance without state"); err != nil {
		return err
	}
	if err := s.produce(ctx, s.clicks.last()...); err != nil {
		return err
	}
	if err := s.await(ctx, "counting the last clicks", func(ctx context.Context) error { return s.reached(ctx, s.clicks.sent) }); err != nil {
		return err
	}
	log, err := os.ReadFile(heir.log)
	for _, store := range []string{"regions", "counts"} {
		if err == nil && !slices.Contains(strings.Fields(string(log)), "restored:"+store) {
			err = fmt.Errorf("the last instance restored nothing from the changelog of its store %q", store)
		}
	}
	return err
}
