package clients

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/compat/upkeep"
)

// A queue is a share group on a topic of one partition.
type queue struct {
	*trial
	members    []*process
	stay, hold string
	// want has each delivery that the check has called for.
	want []delivery
}

// withQueue runs a check once that many members have the partition. The topic must exist.
func withQueue(ctx context.Context, t *trial, members int, configs map[string]string, run func(*queue) error) (err error) {
	dir, err := os.MkdirTemp("", "ottla-compat-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	q := &queue{trial: t, stay: filepath.Join(dir, "stay"), hold: filepath.Join(dir, "hold")}
	all := map[string]string{"share.auto.offset.reset": "earliest"}
	maps.Copy(all, configs)
	defer func() { err = errors.Join(err, t.resetGroup(ctx, all)) }()
	if err := errors.Join(os.WriteFile(q.stay, nil, 0o600), os.WriteFile(q.hold, nil, 0o600), t.configureGroup(ctx, all)); err != nil {
		return err
	}
	for range members {
		member, err := t.begin(ctx, t.programs, request{Verb: "share", Topic: t.topic, Group: t.group, Stay: q.stay, Hold: q.hold})
		if err != nil {
			return err
		}
		q.members = append(q.members, member)
	}
	if err := q.awaitMembers(ctx, members); err != nil {
		return err
	}
	return run(q)
}

func (q *queue) awaitMembers(ctx context.Context, want int) error {
	return q.await(ctx, func() error {
		if err := q.confirmType(ctx, Share); err != nil {
			return err
		}
		groups, err := q.admin.DescribeShareGroups(ctx, q.group)
		members := groups[q.group].Members
		if err = errors.Join(err, groups.Error()); err == nil && len(members) != want {
			return fmt.Errorf("the share group has %d members, want %d", len(members), want)
		}
		for _, m := range members {
			if !m.Assignment.Lookup(q.topic, 0) {
				return errors.New("a member does not have the partition")
			}
		}
		return err
	})
}

// offer writes one batch of records with the same key, each to be delivered that many times.
func (q *queue) offer(ctx context.Context, count int, key string, deliveries int) ([]record, error) {
	records := numbered(len(q.want), len(q.want)+count)
	for i := range records {
		records[i].Key = &key
	}
	written, err := q.write(ctx, records...)
	q.expect(written, deliveries)
	return written, err
}

func (q *queue) expect(records []record, deliveries int) {
	for _, r := range records {
		for count := range deliveries {
			q.want = append(q.want, delivery{r.Offset, count + 1, *r.Value})
		}
	}
}

// pass offers records, and waits until they are accepted.
func (q *queue) pass(ctx context.Context, count int, key string, deliveries int) error {
	written, err := q.offer(ctx, count, key, deliveries)
	if err != nil {
		return err
	}
	return q.awaitAccepted(ctx, written)
}

// seen is what the members have reported, in the order of offsets and then of counts.
func (q *queue) seen() (delivered, accepted []delivery) {
	for _, member := range q.members {
		r, _ := member.progress()
		delivered, accepted = append(delivered, r.delivered...), append(accepted, r.accepted...)
	}
	slices.SortFunc(delivered, delivery.compare)
	slices.SortFunc(accepted, delivery.compare)
	return delivered, accepted
}

func (d delivery) compare(other delivery) int {
	return slices.Compare([]int64{d.Offset, int64(d.Count)}, []int64{other.Offset, int64(other.Count)})
}

func times(deliveries []delivery, offset int64) (n int) {
	for _, d := range deliveries {
		if d.Offset == offset {
			n++
		}
	}
	return n
}

func (q *queue) awaitAccepted(ctx context.Context, records []record) error {
	return q.await(ctx, func() error {
		delivered, accepted := q.seen()
		for _, r := range records {
			if times(accepted, r.Offset) == 0 {
				return fmt.Errorf("offset %d is not accepted, after %d deliveries", r.Offset, times(delivered, r.Offset))
			}
		}
		return nil
	})
}

// occupy has one member take a record and keep it until Hold is gone.
func (q *queue) occupy(ctx context.Context, key string, deliveries int) (held []record, err error) {
	if held, err = q.offer(ctx, 1, key, deliveries); err != nil {
		return nil, err
	}
	return held, q.await(ctx, func() error {
		if delivered, _ := q.seen(); times(delivered, held[0].Offset) == 0 {
			return errors.New("no record reaches a member")
		}
		return nil
	})
}

// awaitLag waits until the broker counts that many records as not done with.
func (q *queue) awaitLag(ctx context.Context, want int64) error {
	return q.await(ctx, func() error {
		described, err := q.admin.DescribeShareGroupOffsets(ctx, q.group)
		got, found := described[q.group].Offsets[q.topic][0]
		if err = errors.Join(err, described[q.group].Err, got.Err); err == nil && (!found || got.Lag != want) {
			return fmt.Errorf("the group's lag is %d from offset %d, want %d", got.Lag, got.StartOffset, want)
		}
		return err
	})
}

// drain has the members leave once the broker has nothing more to deliver. A last
// record goes first, which anything that is wrongly available would come before.
func (q *queue) drain(ctx context.Context) error {
	if err := q.pass(ctx, 1, "accept", 1); err != nil {
		return err
	}
	if err := q.awaitLag(ctx, 0); err != nil {
		return err
	}
	if err := os.Remove(q.stay); err != nil {
		return err
	}
	for _, member := range q.members {
		if _, err := member.wait(ctx); err != nil {
			return fmt.Errorf("share: %w", err)
		}
	}
	return q.awaitMembers(ctx, 0)
}

// finish drains the queue, and confirms that there was no delivery but those called for.
func (q *queue) finish(ctx context.Context) error {
	if err := q.drain(ctx); err != nil {
		return err
	}
	delivered, _ := q.seen()
	slices.SortFunc(q.want, delivery.compare)
	if diff := cmp.Diff(q.want, delivered); diff != "" {
		return fmt.Errorf("the wrong records were delivered (-want +got):\n%s", diff)
	}
	return nil
}

// configureGroup returns once every broker has the settings.
func (c *cluster) configureGroup(ctx context.Context, configs map[string]string) error {
	if err := c.alterGroup(ctx, kmsg.IncrementalAlterConfigOpSet, configs); err != nil {
		return fmt.Errorf("setting the group's configs: %w", err)
	}
	resource, req := kmsg.NewDescribeConfigsRequestResource(), kmsg.NewPtrDescribeConfigsRequest()
	resource.ResourceType, resource.ResourceName = kmsg.ConfigResourceTypeGroupConfig, c.group
	req.Resources = append(req.Resources, resource)
	return upkeep.Await(ctx, func() error {
		for _, broker := range c.brokers {
			resp, err := req.RequestWith(ctx, c.kafka.Broker(int(broker)))
			if err != nil {
				return err
			}
			missing := maps.Clone(configs)
			for _, r := range resp.Resources {
				for _, config := range r.Configs {
					if config.Value != nil && *config.Value == missing[config.Name] {
						delete(missing, config.Name)
					}
				}
			}
			if len(missing) > 0 {
				return fmt.Errorf("broker %d does not show the group's configs %v", broker, missing)
			}
		}
		return nil
	})
}

// resetGroup removes the settings, which would outlast the group, even if ctx has ended.
func (c *cluster) resetGroup(ctx context.Context, configs map[string]string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if err := c.alterGroup(ctx, kmsg.IncrementalAlterConfigOpDelete, configs); err != nil {
		return &session.CleanUpError{Prefix: c.prefix, Err: err}
	}
	return nil
}

func (c *cluster) alterGroup(ctx context.Context, op kmsg.IncrementalAlterConfigOp, configs map[string]string) error {
	resource, req := kmsg.NewIncrementalAlterConfigsRequestResource(), kmsg.NewPtrIncrementalAlterConfigsRequest()
	resource.ResourceType, resource.ResourceName = kmsg.ConfigResourceTypeGroupConfig, c.group
	for name, value := range configs {
		config := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
		config.Name, config.Op, config.Value = name, op, &value
		resource.Configs = append(resource.Configs, config)
	}
	req.Resources = append(req.Resources, resource)
	resp, err := req.RequestWith(ctx, c.kafka)
	if err != nil {
		return err
	}
	for _, r := range resp.Resources {
		err = errors.Join(err, kerr.ErrorForCode(r.ErrorCode))
	}
	return err
}
