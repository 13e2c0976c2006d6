// Package replica is the partitions that one broker hosts: their logs, their
// place in the ISR and their high watermarks, kept in step with the metadata.
//
// A Partition is passive, with no goroutine or timer. Consumers see only what
// lies below its high watermark, and that is durable on every in-sync replica.
// Everything here is safe for concurrent use.
package replica

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// settings are a topic's, in the forms that the log and the batch checks take.
// They never change, and the topic's partitions share them.
type settings struct {
	config.Topic
	rules   batch.Rules
	rolling logdir.Rolling
}

func newSettings(topic config.Topic) *settings {
	return &settings{
		Topic: topic,
		rules: batch.Rules{
			MaxBytes:       topic.MaxMessageBytes,
			MaxRecordBytes: topic.MaxRecordBytes,
			RequireKey:     topic.Compact,
			Compression:    topic.Compression,
			LogAppendTime:  topic.LogAppendTime,
			BeforeMaxMs:    topic.TimestampBeforeMaxMs,
			AfterMaxMs:     topic.TimestampAfterMaxMs,
		},
		rolling: logdir.Rolling{SegmentBytes: topic.SegmentBytes, SegmentMs: topic.SegmentMs},
	}
}

// A Partition is this broker's replica of one partition.
type Partition struct {
	set *Set
	log *logdir.Log

	mu       sync.Mutex
	settings *settings
	state    metadata.Partition
	// epochStart is the log's end when this broker's leadership began.
	epochStart protocol.Offset
	watermark  Watermark
	deleted    bool
}

var errNotLeader = protocol.Errorf(kerr.NotLeaderForPartition, "this broker does not lead the partition")

// update takes on the controller's state, and reports whether the leader epoch changed.
func (p *Partition) update(state metadata.Partition, settings *settings) (newEpoch bool) {
	p.mu.Lock()
	newEpoch, epochStart := state.LeaderEpoch != p.state.LeaderEpoch, p.epochStart
	p.mu.Unlock()
	if newEpoch && state.Leader == p.set.nodeID {
		epochStart = p.log.BeginEpoch(state.LeaderEpoch)
	}
	p.mu.Lock()
	p.state, p.settings, p.epochStart = state, settings, epochStart
	if newEpoch {
		p.watermark.wakeAll()
	}
	p.mu.Unlock()
	p.advance()
	return newEpoch
}

func (p *Partition) delete() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deleted = true
	p.watermark.wakeAll()
}

// advance moves the high watermark as far as the replicas allow.
func (p *Partition) advance() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.checkLeader(protocol.NoLeaderEpoch) != nil {
		return
	}
	offsets, err := p.log.Offsets()
	if err != nil {
		p.watermark.wakeAll()
		return
	}
	var ends [8]protocol.Offset
	inSync := ends[:0]
	for _, replica := range p.state.ISR {
		end := offsets.Start // all that is known of a follower until it fetches
		if replica == p.set.nodeID {
			end = offsets.Durable
		}
		inSync = append(inSync, end)
	}
	p.watermark.Advance(inSync, p.minISR())
}

// minISR never exceeds the replication factor, as in Kafka. It needs mu.
func (p *Partition) minISR() int { return min(p.settings.MinISR, len(p.state.Replicas)) }

// checkLeader compares the epoch that a client believes in, if any (KIP-320). It needs mu.
func (p *Partition) checkLeader(epoch protocol.LeaderEpoch) error {
	switch {
	case p.deleted:
		return kerr.UnknownTopicOrPartition
	case epoch != protocol.NoLeaderEpoch && epoch < p.state.LeaderEpoch:
		return kerr.FencedLeaderEpoch
	case epoch > p.state.LeaderEpoch:
		return kerr.UnknownLeaderEpoch
	case p.state.Leader != p.set.nodeID:
		return errNotLeader
	}
	return nil
}

// A Leader is a partition during one leader epoch of this broker's. Once that
// ends, nothing done through the Leader is acknowledged.
type Leader struct {
	partition *Partition
	settings  *settings
	Epoch     protocol.LeaderEpoch
	// HighWatermark and the other offsets are as they were when the Leader was made.
	HighWatermark protocol.Offset
	logdir.Offsets
	epochStart protocol.Offset
}

// Lead returns the partition's leader, if that is this broker in the given
// epoch. NoLeaderEpoch accepts any.
func (p *Partition) Lead(epoch protocol.LeaderEpoch) (Leader, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.checkLeader(epoch); err != nil {
		return Leader{}, err
	}
	offsets, err := p.log.Offsets()
	return Leader{p, p.settings, p.state.LeaderEpoch, max(p.watermark.offset, offsets.Start), offsets, p.epochStart}, err
}

// Settings returns the topic's settings.
func (l *Leader) Settings() *config.Topic { return &l.settings.Topic }
