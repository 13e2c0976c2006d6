package clients

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ottla/ottla/compat/upkeep"
)

const (
	wavePartitions = 4
	waveInterval   = 250 * time.Millisecond
)

// checkResume runs two members of a group in turn. The second must start where the first stopped.
func checkResume(ctx context.Context, t *trial) error {
	if err := t.createTopic(ctx, 1); err != nil {
		return err
	}
	for records := range slices.Chunk(numbered(0, 10), 5) {
		written, err := t.write(ctx, records...)
		if err != nil {
			return err
		}
		if err := t.consume(ctx, t.programs, request{Verb: "join", Group: t.group}, written); err != nil {
			return err
		}
		offsets, err := t.admin.FetchOffsetsForTopics(ctx, t.group, t.topic)
		if err != nil {
			return err
		}
		committed, _ := offsets.Lookup(t.topic, 0)
		if want := written[len(written)-1].Offset + 1; committed.At != want {
			return fmt.Errorf("the committed offset is %d, want %d", committed.At, want)
		}
	}
	return nil
}

// A rebalance watches a group through its records alone, since not every library
// tells what it was assigned. A wave is one record on each partition: who
// receives a wave shows who holds the partitions.
type rebalance struct {
	*trial
	members []*process
	left    []*process
	waves   [][]record
}

// checkRebalance has a second member join a group and leave it, under traffic.
func checkRebalance(ctx context.Context, t *trial) error {
	r := &rebalance{trial: t}
	if err := t.createTopic(ctx, wavePartitions); err != nil {
		return err
	}
	for _, name := range []string{"first", "second"} {
		member, err := t.begin(ctx, t.programs, request{Verb: "join", Topic: t.topic, Group: t.group, Until: name + " leaves"})
		if err != nil {
			return err
		}
		r.members = append(r.members, member)
		if err := r.awaitSharing(ctx); err != nil {
			return fmt.Errorf("after the %s member joined: %w", name, err)
		}
	}
	if err := r.dismiss(ctx, "second leaves"); err != nil {
		return err
	}
	if err := r.awaitSharing(ctx); err != nil {
		return fmt.Errorf("after the second member left: %w", err)
	}
	return r.dismiss(ctx, "first leaves")
}

func (r *rebalance) allReceived() error {
	everyone := slices.Concat(r.members, r.left)
	for _, written := range slices.Concat(r.waves...) {
		if !slices.ContainsFunc(everyone, func(member *process) bool { return received(member, written) }) {
			return fmt.Errorf("nobody received offset %d of partition %d", written.Offset, written.Partition)
		}
	}
	return nil
}

func (r *rebalance) writeWave(ctx context.Context, value string) error {
	var wave []record
	for partition := range int32(wavePartitions) {
		wave = append(wave, record{Partition: partition, Key: new("key"), Value: &value})
	}
	written, err := r.write(ctx, wave...)
	r.waves = append(r.waves, written)
	return err
}

// awaitSharing writes waves until the members have divided one among them.
func (r *rebalance) awaitSharing(ctx context.Context) error {
	first, due := len(r.waves), time.Now()
	return upkeep.Await(ctx, func() error {
		for _, member := range r.members {
			if _, err := member.progress(); err != nil {
				return upkeep.Final(err)
			}
		}
		if slices.ContainsFunc(r.waves[first:], r.shared) {
			return nil
		}
		if !time.Now().Before(due) {
			due = time.Now().Add(waveInterval)
			if err := r.writeWave(ctx, fmt.Sprint("wave ", len(r.waves))); err != nil {
				return upkeep.Final(err)
			}
		}
		return errors.New("the partitions are not shared evenly, each with one member")
	})
}

// shared reports whether each record of a wave went to one member, and as many to each.
func (r *rebalance) shared(wave []record) bool {
	unclaimed := slices.Clone(wave)
	for _, member := range r.members {
		share := slices.DeleteFunc(slices.Clone(wave), func(w record) bool { return !received(member, w) })
		if len(share) != len(wave)/len(r.members) {
			return false
		}
		unclaimed = slices.DeleteFunc(unclaimed, func(w record) bool { return received(member, w) })
	}
	return len(unclaimed) == 0
}

// dismiss makes the newest member leave. The coordinator must learn that from
// the member, and not by waiting for its session to end.
func (r *rebalance) dismiss(ctx context.Context, signal string) error {
	staying := len(r.members) - 1
	if err := r.writeLastRecord(ctx, r.members[staying], signal); err != nil {
		return err
	}
	if _, err := r.members[staying].wait(ctx); err != nil {
		return fmt.Errorf("%s: %w", signal, err)
	}
	r.members, r.left = r.members[:staying], append(r.left, r.members[staying])
	// The shortest default session is 10 seconds, with heartbeats 3 seconds apart.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return upkeep.Await(ctx, func() error {
		members, err := r.cluster.members(ctx, r.group)
		if err == nil && len(members) > staying {
			return fmt.Errorf("%s, but the group still has %d members", signal, len(members))
		}
		return err
	})
}

// writeLastRecord sends the signal once every earlier record has arrived, and on
// only one of the member's partitions. kcat commits, without printing it, a record
// that it polls while it is being stopped.
func (r *rebalance) writeLastRecord(ctx context.Context, member *process, signal string) error {
	if err := upkeep.Await(ctx, r.allReceived); err != nil {
		return err
	}
	wave := r.waves[len(r.waves)-1]
	i := slices.IndexFunc(wave, func(w record) bool { return received(member, w) })
	if i < 0 {
		return fmt.Errorf("%s, but it has lost its partitions already", signal)
	}
	written, err := r.write(ctx, record{Partition: wave[i].Partition, Key: new("key"), Value: &signal})
	r.waves = append(r.waves, written)
	return err
}

func received(member *process, want record) bool {
	reply, _ := member.progress()
	return slices.ContainsFunc(reply.records, func(r record) bool {
		return r.Partition == want.Partition && r.Offset == want.Offset && r.Value != nil && *r.Value == *want.Value
	})
}
