// Package importer copies a running Kafka cluster into a new data directory.
//
// It sends the source only requests that read. It first surveys the source, then
// copies each partition's batches as they are, and then surveys again to see that
// nothing has changed. The logs are all that a later run resumes from.
package importer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/metadata"
)

const (
	// copiers is how many partitions are copied at once. Each holds at most three fetches.
	copiers = 8
	// producerIDMargin passes over the ids that the source gave to producers which have left no record.
	producerIDMargin = 1_000_000
)

// Options say what to copy, and where to.
type Options struct {
	// Source reaches the cluster.
	Source []kgo.Opt
	// Config and Brokers are what will serve the copy.
	Config  *config.Config
	Brokers int
	// Host gives the logger and the Raft stores.
	Host broker.Options

	SkipTopics []string
	// AllowWrites finishes although the source has changed meanwhile.
	AllowWrites bool
	// Progress is told how many offsets there are in all, and then concurrently of each further stretch.
	Progress func(total int64) (advance func(offsets int64))
}

// A Report says what was copied.
type Report struct {
	ClusterID                                string
	Topics, Partitions, Groups, ACLs, Quotas int
	// Records counts no markers. Bytes is the size of one replica of everything,
	// of which ResumedBytes were there from an earlier run.
	Records, Bytes, ResumedBytes int64
	// Notes name what was not copied, or not as it was.
	Notes []string
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// A job is one run.
type job struct {
	Options
	source *source
	seed   *broker.Seed
	// defaults are the settings of a broker that is given none.
	defaults *config.Config
	report   Report
}

// Run returns once the data directory is fit to serve. After an error it is not,
// and another Run carries on.
func Run(ctx context.Context, options Options) (_ *Report, err error) {
	j := &job{Options: options}
	if j.defaults, err = config.Load(nil); err != nil {
		return nil, err
	}
	if j.source, err = dial(options.Source); err != nil {
		return nil, err
	}
	defer j.source.Close()
	found, err := j.source.survey(ctx, j.SkipTopics)
	if err != nil {
		return nil, err
	}
	if count := len(found.partitions()); count > j.Config.Limits.Partitions {
		return nil, fmt.Errorf("the source has %d partitions, and ottla.max.partitions is %d; raise it", count, j.Config.Limits.Partitions)
	}
	if j.seed, err = broker.OpenSeed(j.Config, j.Brokers, found.clusterID, j.Host); err != nil {
		return nil, err
	}
	if err := errors.Join(j.fill(ctx, found), j.seed.Close()); err != nil {
		return nil, err
	}
	return &j.report, nil
}

func (j *job) fill(ctx context.Context, found *survey) error {
	j.report.ClusterID, j.report.Notes = found.clusterID, found.notes
	if err := j.readTopicConfigs(ctx, found.topics); err != nil {
		return err
	}
	offsetsSinceMs, err := j.readBrokerConfigs(ctx, found.broker)
	if err != nil {
		return err
	}
	if err := errors.Join(j.copyACLs(ctx), j.copyQuotas(ctx), j.noteCredentials(ctx)); err != nil {
		return err
	}
	copies, err := j.copyPartitions(ctx, found)
	if err != nil {
		return err
	}
	if err := j.checkUnchanged(ctx, found); err != nil {
		return err
	}
	var lastProducerID int64
	for _, c := range copies {
		if err := c.conclude(&j.report); err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
		lastProducerID = max(lastProducerID, c.lastProducerID)
	}
	if err := errors.Join(j.addTopics(found), j.seed.AddGroups(found.groups, offsetsSinceMs)); err != nil {
		return err
	}
	j.report.Topics, j.report.Partitions, j.report.Groups = len(found.topics), len(copies), len(found.groups)
	return j.seed.Finish(lastProducerID + producerIDMargin)
}

func (j *job) copyPartitions(ctx context.Context, found *survey) (copies []*partitionCopy, err error) {
	var total int64
	for _, p := range found.partitions() {
		total += int64(p.end - p.start)
	}
	advance := j.Progress(total)
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(copiers)
	for _, p := range found.partitions() {
		c := &partitionCopy{partition: p, job: j, advance: advance, shown: p.start, replicas: j.seed.Place(p.id, p.topic.replicas), now: time.Now()}
		copies = append(copies, c)
		all.Go(func() error {
			if err := c.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", c, err)
			}
			return nil
		})
	}
	return copies, all.Wait()
}

func (j *job) checkUnchanged(ctx context.Context, before *survey) error {
	const shown = 5
	after, err := j.source.survey(ctx, j.SkipTopics)
	if err != nil {
		return err
	}
	changes := before.changes(after)
	if len(changes) == 0 {
		return nil
	} else if len(changes) > shown {
		changes = append(changes[:shown], fmt.Sprintf("and %d more", len(changes)-shown))
	}
	if !j.AllowWrites {
		return fmt.Errorf("the source changed during the import: %s\nstop its producers and consumers and run this again, which copies only what is new; or add --allow-writes to leave that behind",
			strings.Join(changes, "; "))
	}
	j.report.note("What changed during the import was left behind: %s.", strings.Join(changes, "; "))
	return nil
}

func (j *job) addTopics(found *survey) error {
	var narrowed []string
	for _, t := range found.topics {
		topic := metadata.Topic{Name: t.name, ID: t.id, Configs: t.configs}
		for _, p := range t.partitions {
			topic.Partitions = append(topic.Partitions, metadata.Partition{Replicas: j.seed.Place(p.id, t.replicas), LeaderEpoch: p.epoch})
		}
		if err := j.seed.Metadata.AddTopic(topic); err != nil {
			return err
		}
		if t.replicas > j.Brokers {
			narrowed = append(narrowed, t.name)
		}
	}
	if narrowed != nil {
		j.report.note("The replication factor is lowered to %d for %s.", j.Brokers, some(narrowed))
	}
	return nil
}

// some lists the first few names.
func some(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
