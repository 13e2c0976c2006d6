package clients

import (
	"cmp"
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
		if err := t.confirmCommitted(ctx, written[len(written)-1]); err != nil {
			return err
		}
	}
	return nil
}

// confirmCommitted looks at a group whose only member has left after that record.
func (t *trial) confirmCommitted(ctx context.Context, last record) error {
	offsets, err := t.admin.FetchOffsetsForTopics(ctx, t.group, t.topic)
	if err != nil {
		return err
	}
	if committed, _ := offsets.Lookup(t.topic, 0); committed.At != last.Offset+1 {
		return fmt.Errorf("the committed offset is %d, want %d", committed.At, last.Offset+1)
	}
	if t.protocol == Consumer {
		_, err = t.awaitConsumerGroup(ctx)
	}
	return err
}

// A rebalance watches a group through its records alone, since not every library
// tells what it was assigned. A wave is one record on each partition: who
// receives a wave shows who holds the partitions.
type rebalance struct {
	*trial
	members []*member
	left    []*member
	waves   [][]record
}

// A member is one stay of a process in the group.
type member struct {
	*process
	name     string
	protocol Protocol
	// final is what it had received when it left. Its process may serve another member then.
	final *reply
}

func (m *member) signal() string { return m.name + " leaves" }

func (m *member) received(want record) bool {
	if m.final != nil {
		return m.final.has(want)
	}
	return received(m.process, want)
}

// checkRebalance has a second member join a group and leave it, under traffic.
func checkRebalance(ctx context.Context, t *trial) error {
	r := &rebalance{trial: t}
	if err := t.createTopic(ctx, wavePartitions); err != nil {
		return err
	}
	for _, name := range []string{"first", "second"} {
		if err := r.admit(ctx, name, request{}); err != nil {
			return err
		}
	}
	if err := r.dismiss(ctx, r.members[1]); err != nil {
		return err
	}
	return r.dismiss(ctx, r.members[0])
}

// admit returns once a new member has its share.
func (r *rebalance) admit(ctx context.Context, name string, req request) (err error) {
	m := &member{name: name, protocol: cmp.Or(req.Protocol, r.protocol)}
	req.Verb, req.Topic, req.Group, req.Until = "join", r.topic, r.group, m.signal()
	if m.process, err = r.begin(ctx, r.programs, req); err != nil {
		return err
	}
	r.members = append(r.members, m)
	if err := r.awaitSharing(ctx); err != nil {
		return fmt.Errorf("after the %s member joined: %w", name, err)
	}
	return nil
}

func (r *rebalance) allReceived() error {
	everyone := slices.Concat(r.members, r.left)
	for _, written := range slices.Concat(r.waves...) {
		if !slices.ContainsFunc(everyone, func(m *member) bool { return m.received(written) }) {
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
	err := r.await(ctx, func() error {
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
	if err != nil || r.protocol != Consumer {
		return err
	}
	return r.awaitType(ctx)
}

// shared reports whether each record of a wave went to one member, and as many to each.
func (r *rebalance) shared(wave []record) bool {
	unclaimed := slices.Clone(wave)
	for _, m := range r.members {
		share := slices.DeleteFunc(slices.Clone(wave), func(w record) bool { return !m.received(w) })
		if len(share) != len(wave)/len(r.members) {
			return false
		}
		unclaimed = slices.DeleteFunc(unclaimed, func(w record) bool { return m.received(w) })
	}
	return len(unclaimed) == 0
}

// dismiss makes a member leave, and returns once the others have taken its share.
func (r *rebalance) dismiss(ctx context.Context, m *member) error {
	err := r.stop(ctx, m)
	if err == nil {
		err = r.awaitDeparture(ctx)
	}
	if err == nil && len(r.members) > 0 {
		err = r.awaitSharing(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", m.signal(), err)
	}
	return nil
}

func (r *rebalance) stop(ctx context.Context, m *member) error {
	if err := r.writeLastRecord(ctx, m); err != nil {
		return err
	}
	final, err := m.wait(ctx)
	m.final = &final
	r.members, r.left = slices.DeleteFunc(r.members, func(other *member) bool { return other == m }), append(r.left, m)
	return err
}

// awaitDeparture has the coordinator learn of it from the member, and not by waiting for its session to end.
func (r *rebalance) awaitDeparture(ctx context.Context) error {
	// The shortest default session is 10 seconds, with heartbeats 3 seconds apart.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return upkeep.Await(ctx, func() error {
		members, err := r.countMembers(ctx)
		if err == nil && members > len(r.members) {
			return fmt.Errorf("the group still has %d members", members)
		}
		return err
	})
}

// writeLastRecord sends the signal once every earlier record has arrived, and on
// only one of the member's partitions. kcat commits, without printing it, a record
// that it polls while it is being stopped.
func (r *rebalance) writeLastRecord(ctx context.Context, m *member) error {
	if err := upkeep.Await(ctx, r.allReceived); err != nil {
		return err
	}
	wave := r.waves[len(r.waves)-1]
	i := slices.IndexFunc(wave, func(w record) bool { return m.received(w) })
	if i < 0 {
		return errors.New("it has lost its partitions already")
	}
	written, err := r.write(ctx, record{Partition: wave[i].Partition, Key: new("key"), Value: new(m.signal())})
	r.waves = append(r.waves, written)
	return err
}

func received(member *process, want record) bool {
	reply, _ := member.progress()
	return reply.has(want)
}

func (r reply) has(want record) bool {
	return slices.ContainsFunc(r.records, func(got record) bool {
		return got.Partition == want.Partition && got.Offset == want.Offset && got.Value != nil && *got.Value == *want.Value
	})
}
