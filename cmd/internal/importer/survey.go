package importer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/protocol"
)

// A survey is the source's topics and groups at about one moment.
type survey struct {
	clusterID string
	broker    int32    // any one
	topics    []*topic // by name
	groups    []broker.SeedGroup
	notes     []string
}

type topic struct {
	name       string
	id         protocol.UUID
	replicas   int
	configs    map[string]string
	partitions []*partition
}

type partition struct {
	topic      *topic
	id         protocol.PartitionID
	leader     int32
	start, end protocol.Offset
	// epoch is the highest leader epoch that a client may have seen.
	epoch protocol.LeaderEpoch
}

func (p *partition) String() string { return fmt.Sprintf("%s-%d", p.topic.name, p.id.Index) }

func (v *survey) partitions() (all []*partition) {
	for _, t := range v.topics {
		all = append(all, t.partitions...)
	}
	return all
}

func (v *survey) topic(name string) *topic {
	if i, ok := slices.BinarySearchFunc(v.topics, name, func(t *topic, name string) int { return cmp.Compare(t.name, name) }); ok {
		return v.topics[i]
	}
	return nil
}

func (s *source) survey(ctx context.Context, skip []string) (*survey, error) {
	resp, err := s.metadata(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the source: %w", err)
	} else if resp.ClusterID == nil || len(resp.Brokers) == 0 {
		return nil, errors.New("the source names no cluster id or no broker; wait until it has started")
	}
	v := &survey{clusterID: *resp.ClusterID, broker: resp.Brokers[0].NodeID}
	for _, described := range resp.Topics {
		switch name := *cmp.Or(described.Topic, new("")); {
		case name == protocol.TransactionStateTopic:
			v.notes = append(v.notes, "Transactional ids are not copied: restart the producers that have one.")
		case protocol.IsInternalTopic(name):
		case slices.Contains(skip, name):
			v.notes = append(v.notes, fmt.Sprintf("The topic %s is skipped, with the offsets committed for it.", name))
		default:
			if err := v.addTopic(name, described); err != nil {
				return nil, fmt.Errorf("topic %q: %w; mend that, or add --skip-topic", name, err)
			}
		}
	}
	for _, name := range skip {
		if !slices.ContainsFunc(resp.Topics, func(t kmsg.MetadataResponseTopic) bool { return t.Topic != nil && *t.Topic == name }) {
			v.notes = append(v.notes, fmt.Sprintf("The source has no topic %q to skip.", name))
		}
	}
	slices.SortFunc(v.topics, func(a, b *topic) int { return cmp.Compare(a.name, b.name) })
	// In this order, no committed offset lies beyond the end that is copied.
	if err := s.listGroups(ctx, v); err != nil {
		return nil, fmt.Errorf("cannot read the source's groups, which needs every broker's advertised address: %w", err)
	}
	if err := s.listOffsets(ctx, v); err != nil {
		return nil, fmt.Errorf("cannot list the source's offsets: %w", err)
	}
	return v, nil
}

func (v *survey) addTopic(name string, described kmsg.MetadataResponseTopic) error {
	if err := cmp.Or(kerr.ErrorForCode(described.ErrorCode), controller.ValidateTopicName(name)); err != nil {
		return err
	}
	t := &topic{name: name, id: described.TopicID, replicas: 1}
	if t.id == (protocol.UUID{}) { // before Kafka 2.8; each run must make up the same
		sum := sha256.Sum256([]byte(v.clusterID + "/" + name))
		t.id = protocol.UUID(sum[:])
	}
	slices.SortFunc(described.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	for i, p := range described.Partitions {
		if p.Leader < 0 || int(p.Partition) != i {
			return fmt.Errorf("partition %d has no leader", i)
		}
		t.replicas = max(t.replicas, len(p.Replicas))
		t.partitions = append(t.partitions, &partition{
			topic: t, id: protocol.PartitionID{Topic: t.id, Index: p.Partition}, leader: p.Leader, epoch: protocol.LeaderEpoch(max(p.LeaderEpoch, 0)),
		})
	}
	v.topics = append(v.topics, t)
	return nil
}

func (v *survey) topicNames() (names []string) {
	for _, t := range v.topics {
		names = append(names, t.name)
	}
	return names
}

func (s *source) listOffsets(ctx context.Context, v *survey) error {
	if len(v.topics) == 0 {
		return nil
	}
	starts, startsErr := s.admin.ListStartOffsets(ctx, v.topicNames()...)
	ends, endsErr := s.admin.ListEndOffsets(ctx, v.topicNames()...)
	if err := cmp.Or(startsErr, endsErr); err != nil {
		return err
	}
	for _, p := range v.partitions() {
		start, hasStart := starts.Lookup(p.topic.name, p.id.Index)
		end, hasEnd := ends.Lookup(p.topic.name, p.id.Index)
		if err := cmp.Or(start.Err, end.Err); err != nil {
			return fmt.Errorf("%s: %w", p, err)
		} else if !hasStart || !hasEnd || start.Offset < 0 || end.Offset < start.Offset {
			return fmt.Errorf("%s has no start and end; run this again", p)
		}
		p.start, p.end = protocol.Offset(start.Offset), protocol.Offset(end.Offset)
	}
	return nil
}

func (s *source) listGroups(ctx context.Context, v *survey) error {
	listed, err := s.admin.ListGroups(ctx)
	if err != nil {
		return err
	}
	var shared []string
	for _, g := range listed.Sorted() {
		if g.ProtocolType == "share" {
			shared = append(shared, g.Group)
			continue
		}
		offsets, err := s.admin.FetchOffsets(ctx, g.Group)
		if err = cmp.Or(err, offsets.Error()); err != nil {
			return fmt.Errorf("group %q: %w", g.Group, err)
		}
		v.addGroup(g, offsets)
	}
	if shared != nil {
		v.notes = append(v.notes, fmt.Sprintf("Share groups are not copied: %s.", some(shared)))
	}
	return nil
}

// addGroup leaves out a group without offsets, which its members make anew.
func (v *survey) addGroup(listed kadm.ListedGroup, offsets kadm.OffsetResponses) {
	g := broker.SeedGroup{ID: listed.Group, ProtocolType: listed.ProtocolType}
	if g.ProtocolType == "streams" { // its members will join as consumers
		g.ProtocolType = "consumer"
	}
	for _, o := range offsets.Sorted() {
		if t := v.topic(o.Topic); t != nil && o.At >= 0 && 0 <= o.Partition && int(o.Partition) < len(t.partitions) {
			p, epoch := t.partitions[o.Partition], protocol.LeaderEpoch(o.LeaderEpoch)
			p.epoch = max(p.epoch, epoch)
			g.Offsets = append(g.Offsets, broker.SeedOffset{Topic: o.Topic, Partition: p.id, Offset: protocol.Offset(o.At), LeaderEpoch: epoch, Metadata: o.Metadata})
		}
	}
	if g.Offsets != nil {
		v.groups = append(v.groups, g)
	}
}

// changes says what clients have done between two surveys. Retention is no change.
func (v *survey) changes(later *survey) (changes []string) {
	for _, t := range v.topics {
		if later.topic(t.name) == nil {
			changes = append(changes, fmt.Sprintf("topic %s was deleted", t.name))
		}
	}
	for _, now := range later.topics {
		was := v.topic(now.name)
		if was == nil || was.id != now.id || len(was.partitions) != len(now.partitions) {
			changes = append(changes, fmt.Sprintf("topic %s was created or extended", now.name))
			continue
		}
		for i, p := range now.partitions {
			if end := was.partitions[i].end; p.end != end {
				changes = append(changes, fmt.Sprintf("the end of %s moved from %d to %d", p, end, p.end))
			}
		}
	}
	committed := map[string][]broker.SeedOffset{}
	for _, g := range later.groups {
		committed[g.ID] = g.Offsets
	}
	for _, g := range v.groups {
		if slices.Equal(g.Offsets, committed[g.ID]) {
			delete(committed, g.ID)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(committed)) {
		changes = append(changes, fmt.Sprintf("group %q committed", id))
	}
	return changes
}
