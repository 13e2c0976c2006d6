package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/wire"
)

const (
	// retryPause keeps the client's own backoff out of the times.
	retryPause = 20 * time.Millisecond
	// runTimeout ends a run that a server has left hanging.
	runTimeout = 10 * time.Minute
)

// A trial is one contender's part in a load.
type trial struct {
	cluster
	config *Config
	who    *contender
	// results is nil during the warm-up.
	results *Results
	// afterRun undoes the current run, and afterLoad ends what outlasts it.
	afterRun  []func(context.Context) error
	afterLoad []func(succeeded bool) error
	// interrupted is the whole benchmark's, for what outlasts a run.
	interrupted <-chan struct{}
	// compiled has the last seen CPU time of each compiler thread, since idle ones end.
	compiled map[int]float64
}

func (t *trial) record(figure, unit string, sample float64) {
	if t.results != nil {
		t.results.add(figure, unit, t.who, sample)
	}
}

// warmUp repeats the load until a JVM has all but stopped compiling for it.
func (t *trial) warmUp(ctx context.Context, l load) error {
	const warmShare = 0.05
	if l.prepare != nil {
		if err := l.prepare(ctx, t); err != nil {
			return err
		}
	}
	if !t.who.warms || t.cluster == nil {
		return t.once(ctx, l.run)
	}
	for until := time.Now().Add(t.config.WarmUp); ; {
		before := t.compilerSeconds()
		took, err := t.measure(func() error { return t.once(ctx, l.run) })
		share := (t.compilerSeconds() - before) / took.broker
		if err != nil || share < warmShare {
			return err
		} else if time.Now().After(until) {
			t.config.Notice(fmt.Sprintf("%s: %s still compiled for %.0f%% of its other CPU time when its warm-up ended", l.name, t.who.name, 100*share))
			return nil
		}
	}
}

func (t *trial) once(ctx context.Context, run func(context.Context, *trial) error) error {
	running, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	return errors.Join(run(running, t), t.undo(ctx))
}

// undo removes what the run has made so far, even after an interrupt, since the broker may be somebody's own.
func (t *trial) undo(ctx context.Context) (err error) {
	undoing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
	defer cancel()
	for _, undo := range slices.Backward(t.afterRun) {
		err = errors.Join(err, undo(undoing))
	}
	t.afterRun = nil
	return errors.Join(err, t.settle(ctx))
}

func (t *trial) finish(succeeded bool) (err error) {
	for _, end := range t.afterLoad {
		err = errors.Join(err, end(succeeded && err == nil))
	}
	return err
}

// startAlone gives the run a new single broker, which goes with its topics.
func (t *trial) startAlone(ctx context.Context, settings map[string]string) error {
	running, err := t.who.start(ctx, t.config, 1, settings)
	if err != nil {
		return err
	}
	t.cluster = running
	t.afterRun = append(t.afterRun, func(context.Context) error {
		t.cluster = nil
		return running.Close()
	})
	return nil
}

func (t *trial) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(t.Addresses()...), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.UnknownTopicRetries(-1),
		kgo.MetadataMinAge(retryPause), kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }),
	}, options...)...)
}

// dial returns a connection for the current run, once the broker has answered on it.
func (t *trial) dial(ctx context.Context, address string) (*wire.Conn, error) {
	conn, err := wire.Dial(ctx, address, "bench")
	if err != nil {
		return nil, err
	}
	t.afterRun = append(t.afterRun, func(context.Context) error { return conn.Close() })
	_, err = kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, conn)
	return conn, err
}

// administer runs do with a client of its own.
func (t *trial) administer(do func(*kadm.Client) error) error {
	client, err := t.newClient()
	if err != nil {
		return err
	}
	defer client.Close()
	return do(kadm.NewClient(client))
}

// A topic is one that a run has made, with the address of each partition's leader.
type topic struct {
	name    string
	leaders []string
}

const namePrefix = "ottla-bench-"

func newName() string { return namePrefix + rand.Text()[:8] }

// newTopic makes a topic with a replica on each broker, for the current run.
func (t *trial) newTopic(ctx context.Context, partitions int, configs map[string]*string) (topic, error) {
	name := newName()
	t.afterRun = append(t.afterRun, func(ctx context.Context) error { return t.deleteTopic(ctx, name) })
	return t.createTopic(ctx, name, partitions, configs)
}

// createTopic returns once every leader serves its partition.
func (t *trial) createTopic(ctx context.Context, name string, partitions int, configs map[string]*string) (topic, error) {
	made := topic{name, make([]string, partitions)}
	if t.who.bare {
		for i := range made.leaders {
			made.leaders[i] = t.Addresses()[0]
		}
		return made, nil
	}
	replicas := int16(len(t.Addresses()))
	if t.who == other {
		replicas = -1
	}
	return made, t.administer(func(admin *kadm.Client) error {
		if _, err := admin.CreateTopic(ctx, int32(partitions), replicas, configs, name); err != nil {
			return fmt.Errorf("create a topic: %w", err)
		}
		return retry(ctx, func() error { return made.findLeaders(ctx, admin) })
	})
}

func (made topic) findLeaders(ctx context.Context, admin *kadm.Client) error {
	ends, err := admin.ListEndOffsets(ctx, made.name)
	if err = errors.Join(err, ends.Error()); err != nil {
		return err
	}
	described, err := admin.Metadata(ctx, made.name)
	if err = errors.Join(err, described.Topics.Error()); err != nil {
		return err
	}
	for _, b := range described.Brokers {
		for i, p := range described.Topics[made.name].Partitions {
			if p.Leader == b.NodeID {
				made.leaders[i] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
			}
		}
	}
	return nil
}

func (t *trial) deleteTopic(ctx context.Context, name string) error {
	if t.who.bare {
		return emptyDir(t.cluster.(*processes).dir)
	}
	return t.administer(func(admin *kadm.Client) error {
		if _, err := admin.DeleteTopic(ctx, name); err != nil {
			return fmt.Errorf("delete the topic %s: %w", name, err)
		}
		return nil
	})
}

// retry returns the last error once the context ends.
func retry(ctx context.Context, attempt func() error) error {
	for {
		if err := attempt(); err == nil || sleep(ctx, retryPause) != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
