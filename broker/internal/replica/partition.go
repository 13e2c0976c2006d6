// Package replica is the partitions that one broker hosts: their logs, their
// place in the ISR and their high watermarks, kept in step with the metadata.
//
// A Partition is passive, with no goroutine or timer. Consumers see only what
// lies below its high watermark, and that is durable on every in-sync replica.
// Everything here is safe for concurrent use.
package replica

import (
	"sync"
	"time"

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
			Levels:         topic.CompressionLevels,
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
	id  protocol.PartitionID
	log *logdir.Log

	mu        sync.Mutex
	settings  *settings // nil until the first update
	state     metadata.Partition
	watermark Watermark
	deleted   bool
	// replicated is where the shortest replica ends, as a follower was last told.
	replicated protocol.Offset
	// leadership is nil unless this broker leads.
	leadership *leadership
}

var errNotLeader = protocol.Errorf(kerr.NotLeaderForPartition, "this broker does not lead the partition")

// update takes on the controller's state, and reports whether the leader epoch
// changed. The log is told first, so that nothing of the old epoch lands in it later.
func (p *Partition) update(state metadata.Partition, settings *settings) (newEpoch bool) {
	p.mu.Lock()
	newEpoch, lead := state.LeaderEpoch != p.state.LeaderEpoch, p.leadership
	p.mu.Unlock()
	if newEpoch && state.Leader == p.set.nodeID {
		lead = &leadership{epochStart: p.log.BeginEpoch(state.LeaderEpoch), began: time.Now()}
	} else if newEpoch {
		lead = nil
		p.log.Follow(state.LeaderEpoch)
	}
	p.mu.Lock()
	if newEpoch {
		p.wakeAll()
	}
	if lead != nil && state.PartitionEpoch != p.state.PartitionEpoch {
		lead.proposal = nil // made or refused, and no copy of it can apply any more
	}
	p.state, p.settings, p.leadership = state, settings, lead
	p.mu.Unlock()
	p.advance()
	return newEpoch
}

func (p *Partition) delete() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deleted = true
	p.wakeAll()
}

// wakeAll needs mu.
func (p *Partition) wakeAll() {
	p.watermark.wakeAll()
	if lead := p.leadership; lead != nil {
		lead.end.wakeAll()
		lead.lowWatermark.wakeAll()
	}
}

// advance acts on a change of the log or of a follower.
func (p *Partition) advance() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.advanceLocked()
}

func (p *Partition) advanceLocked() {
	if p.settings == nil || p.deleted {
		return
	}
	offsets, err := p.log.Offsets()
	if err != nil {
		p.wakeAll()
		if len(p.state.Replicas) > 1 {
			p.set.damaged.add(p)
		}
		return
	}
	lead := p.leadership
	if lead == nil {
		return
	}
	lead.end.raise(offsets.End)
	end, start := offsets.Durable, offsets.Start
	// Until a proposal is settled, the controller may elect from either set (KIP-497).
	for _, members := range [...][]int32{p.state.ISR, lead.proposal} {
		for _, id := range members {
			if id != p.set.nodeID {
				f := lead.follower(id)
				end, start = min(end, f.end), min(start, f.start)
			}
		}
	}
	lead.lowWatermark.raise(start)
	// Holding still below min ISR is what keeps the replicas that left it eligible (KIP-966).
	if len(p.state.ISR) >= p.state.MinISR {
		p.raiseWatermark(end)
	}
}

// raiseWatermark needs mu.
func (p *Partition) raiseWatermark(offset protocol.Offset) {
	if p.watermark.raise(offset) {
		p.log.SetHighWatermark(offset)
	}
}

// checkEpoch compares the epoch that a client believes in, if any (KIP-320). It needs mu.
func (p *Partition) checkEpoch(epoch protocol.LeaderEpoch) error {
	switch {
	case p.deleted:
		return errNotLeader
	case epoch != protocol.NoLeaderEpoch && epoch < p.state.LeaderEpoch:
		return kerr.FencedLeaderEpoch
	case epoch > p.state.LeaderEpoch:
		return kerr.UnknownLeaderEpoch
	}
	return nil
}

// leading returns the leadership of that epoch, or nil if it has ended. It needs mu.
func (p *Partition) leading(epoch protocol.LeaderEpoch) *leadership {
	if p.checkEpoch(epoch) != nil {
		return nil
	}
	return p.leadership
}

// A View is a replica at one moment of one leader epoch, to read from.
type View struct {
	partition     *Partition
	settings      *settings
	Epoch         protocol.LeaderEpoch
	HighWatermark protocol.Offset
	// LastStable is the first offset of the oldest undecided transaction, or else HighWatermark.
	LastStable protocol.Offset
	logdir.Offsets
	IsLeader   bool
	epochStart protocol.Offset
}

// A Leader is a view of this broker's leadership. Once its epoch ends, nothing
// done through the Leader is acknowledged.
type Leader struct{ View }

// view accepts any epoch for NoLeaderEpoch. If the log is offline, it returns both.
func (p *Partition) view(epoch protocol.LeaderEpoch) (View, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.checkEpoch(epoch); err != nil {
		return View{}, err
	}
	offsets, err := p.log.Offsets()
	v := View{
		partition: p, settings: p.settings, Epoch: p.state.LeaderEpoch,
		HighWatermark: max(p.watermark.offset, offsets.Start), Offsets: offsets, IsLeader: p.leadership != nil,
	}
	v.LastStable = p.log.LastStable(v.HighWatermark)
	if v.IsLeader {
		v.epochStart = p.leadership.epochStart
	}
	return v, err
}

// Settings returns the topic's settings.
func (v *View) Settings() *config.Topic { return &v.settings.Topic }
