package group

import (
	"encoding/binary"
	"hash/fnv"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/group/assignor"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A modernGroup is what consumer groups (KIP-848) and share groups (KIP-932) have
// in common. The group's epoch rises when its members or their topics change. The
// next heartbeat then computes a target for every member, as of that epoch, and
// each member moves toward its target in its own heartbeats.
type modernGroup struct {
	shard   *shard
	id      string
	types   recordTypes
	history history

	epoch           int32
	metadataHash    int64 // of the subscribed topics, as of epoch
	assignmentEpoch int32 // of the targets
	assignedAtMs    int64 // 0 if the next targets need not wait

	subscribed    map[string]int // how many members and expressions name each topic
	hashedVersion uint64         // of the image that metadataHash was last compared with

	// The records of the current step, which flush writes.
	unwritten      []batch.Record
	epochUnwritten bool
}

type modernMember struct {
	id                   string
	epoch, previousEpoch int32
	target               []protocol.PartitionID // sorted
	session              coordinator.Timer
}

// A subscriber is what a member has said of itself.
type subscriber struct {
	rackID               *string
	clientID, clientHost string
	topics               []string // sorted and distinct
}

// A Heartbeat holds what the heartbeats of both protocols carry. A nil field has not changed.
type Heartbeat struct {
	Group                string
	MemberID             string
	Epoch                int32 // 0 joins, and a negative one leaves
	RackID               *string
	ClientID, ClientHost string
	Topics               []string
}

// A Membership answers a heartbeat.
type Membership struct {
	MemberID          string
	Epoch             int32
	HeartbeatInterval time.Duration
	Assignment        []protocol.PartitionID // sorted; nil if the member knows it
}

func newModernGroup(s *shard, id string, types recordTypes) modernGroup {
	return modernGroup{shard: s, id: id, types: types, epoch: 1, assignmentEpoch: 1, subscribed: make(map[string]int)}
}

func (s subscriber) updated(by *Heartbeat) subscriber {
	s.clientID, s.clientHost = by.ClientID, by.ClientHost
	if by.RackID != nil {
		s.rackID = by.RackID
	}
	if by.Topics != nil {
		s.topics = slices.Compact(slices.Sorted(slices.Values(by.Topics)))
	}
	return s
}

func (s subscriber) equal(other subscriber) bool {
	return sameText(s.rackID, other.rackID) && s.clientID == other.clientID && s.clientHost == other.clientHost && slices.Equal(s.topics, other.topics)
}

func sameText(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

func (g *modernGroup) image() *metadata.Image { return g.shard.config.Image() }

func (g *modernGroup) unknownMember(id string) error {
	return protocol.Errorf(kerr.UnknownMemberID, "Member %s is not a member of group %s.", id, g.id)
}

func fencedEpoch(got, want int32) error {
	return protocol.Errorf(kerr.FencedMemberEpoch, "the member's epoch is %d, not %d; it must give up its partitions and join again", want, got)
}

func groupFull(limit int) error {
	return protocol.Errorf(kerr.GroupMaxSizeReached, "the group already has the %d members that it may have", limit)
}

func (g *modernGroup) note(records ...batch.Record) { g.unwritten = append(g.unwritten, records...) }

// flush puts a new epoch first. If a crash keeps only some of the records, the
// targets are then out of date, and are computed again.
func (g *modernGroup) flush(step *coordinator.Step) {
	if g.epochUnwritten {
		g.unwritten = slices.Insert(g.unwritten, 0, g.epochRecord())
	}
	step.WriteEach(g.unwritten...)
	g.unwritten, g.epochUnwritten = nil, false
}

// advance raises the epoch if there is a reason to, or if a subscribed topic has come, gone or grown.
func (g *modernGroup) advance(step *coordinator.Step, reason string) {
	image := g.image()
	if reason == "" && image.Version == g.hashedVersion {
		return
	}
	hash := g.hashTopics(image)
	if g.hashedVersion = image.Version; reason == "" && hash == g.metadataHash {
		return
	} else if reason == "" {
		reason = "its topics changed"
	}
	if !g.history.explains(g.epoch + 1) {
		g.history.add(g.shard.config, g.id, Rebalance{Time: step.Now, Epoch: g.epoch + 1, Cause: reason}, 0)
	}
	g.epoch, g.metadataHash, g.epochUnwritten = g.epoch+1, hash, true
	g.shard.config.Logger.Info("group has a new epoch", "group", g.id, "epoch", g.epoch, "reason", reason)
}

// hashTopics does not depend on the order of the topics, and is 0 for none.
func (g *modernGroup) hashTopics(image *metadata.Image) (sum int64) {
	for name := range g.subscribed {
		if topic := image.Topic(name); topic != nil {
			hash := fnv.New64a()
			_, _ = hash.Write(binary.BigEndian.AppendUint32(nil, uint32(len(topic.Partitions))))
			_, _ = hash.Write(topic.ID[:])
			sum += int64(hash.Sum64())
		}
	}
	return sum
}

// needsTargets lets interval pass between two assignments, so that one serves many changes.
func (g *modernGroup) needsTargets(now time.Time, interval time.Duration) bool {
	return g.assignmentEpoch < g.epoch && (interval == 0 || now.UnixMilli() >= g.assignedAtMs+interval.Milliseconds())
}

// A census gathers the input of an assignor.
type census struct {
	image      *metadata.Image
	assignable func(*metadata.Topic) []int32
	members    []*modernMember
	specs      []assignor.Member
	topics     assignor.Topics
	lastNames  []string // of the member added last
}

func (g *modernGroup) newCensus(assignable func(*metadata.Topic) []int32) *census {
	return &census{image: g.image(), assignable: assignable, topics: make(assignor.Topics)}
}

// add looks a subscription up once for a run of members that have it, as most of a group does.
func (c *census) add(m *modernMember, names []string) {
	spec := assignor.Member{Current: m.target}
	if n := len(c.specs); n > 0 && slices.Equal(names, c.lastNames) {
		spec.Topics = c.specs[n-1].Topics
	} else {
		spec.Topics = c.lookUp(names)
	}
	c.members, c.specs, c.lastNames = append(c.members, m), append(c.specs, spec), names
}

func (c *census) lookUp(names []string) []protocol.UUID {
	var ids []protocol.UUID
	for _, name := range names {
		if topic := c.image.Topic(name); topic != nil {
			if _, known := c.topics[topic.ID]; !known {
				c.topics[topic.ID] = c.assignable(topic)
			}
			ids = append(ids, topic.ID)
		}
	}
	slices.SortFunc(ids, assignor.CompareTopics)
	return slices.Compact(ids)
}

func allPartitions(topic *metadata.Topic) []int32 {
	indexes := make([]int32, len(topic.Partitions))
	for i := range indexes {
		indexes[i] = int32(i)
	}
	return indexes
}

// setTargets changes nothing if some member's partitions could not be stored.
func (g *modernGroup) setTargets(step *coordinator.Step, c *census, assign assignor.Func) error {
	targets := assign(c.specs, c.topics)
	for i, m := range c.members {
		if size := len(g.id) + len(m.id) + maxHoldingBytes(targets[i]); size > step.MaxBatchBytes() {
			return protocol.Errorf(kerr.UnknownServerError, "one member's %d partitions are too many to store; raise message.max.bytes", len(targets[i]))
		}
	}
	for i, m := range c.members {
		if !slices.Equal(m.target, targets[i]) {
			m.target = targets[i]
			g.note(g.targetRecord(m))
		}
	}
	g.markAssigned(step.Now.UnixMilli())
	return nil
}

func (g *modernGroup) markAssigned(atMs int64) {
	g.assignmentEpoch, g.assignedAtMs = g.epoch, atMs
	g.note(g.assignmentRecord())
}
