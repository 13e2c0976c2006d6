package group

import (
	"context"
	"unicode/utf16"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A CommitRequest stores positions for a group. A client that assigns
// partitions itself has no identity and a negative generation.
type CommitRequest struct {
	Group string
	Identity
	Generation  int32
	RetentionMs int64 // -1 leaves it to the broker
	Commits     []Commit
	// PredatesEpochs says that the request knows neither GROUP_ID_NOT_FOUND nor STALE_MEMBER_EPOCH.
	PredatesEpochs bool
}

// A Commit is a position in a partition that exists.
type Commit struct {
	TopicPartition
	Position
	TopicID     protocol.UUID
	TimestampMs int64 // protocol.NoTimestamp means now
}

// CommitOffsets stores the commits atomically, except those for which it
// returns an error of their own.
func (c *Coordinator) CommitOffsets(ctx context.Context, req CommitRequest) ([]error, error) {
	return do(ctx, c, req.Group, func(s *shard, step *coordinator.Step) ([]error, error) {
		return s.commitOffsets(step, req)
	})
}

func (s *shard) commitOffsets(step *coordinator.Step, req CommitRequest) ([]error, error) {
	if err := s.checkCommitter(step, &req); err != nil {
		return nil, err
	}
	return s.storeCommits(step, &req, step.Write, s.putOffset)
}

// storeCommits writes the commits that are not too large, and then puts each in place.
func (s *shard) storeCommits(
	step *coordinator.Step, req *CommitRequest,
	write func(...batch.Record) error, put func(groupID string, tp TopicPartition, offset storedOffset),
) ([]error, error) {
	if err := s.checkRoomFor(req.Group); err != nil {
		return nil, err
	}
	nowMs := step.Now.UnixMilli()
	errs := make([]error, len(req.Commits))
	records := make([]batch.Record, 0, len(req.Commits))
	for i, commit := range req.Commits {
		if commit.isTooLarge(s.config) {
			errs[i] = kerr.OffsetMetadataTooLarge
			continue
		}
		records = append(records, offsetRecord(req.Group, commit.TopicPartition, commit.stored(nowMs, req.RetentionMs)))
	}
	if len(records) > 0 {
		if err := write(records...); err != nil {
			return nil, err
		}
	}
	if !s.hasGroup(req.Group) {
		created := newClassicGroup(s.config, req.Group, nowMs)
		if len(records) == 0 { // Kafka makes the group even so, and no offset stands for it
			if err := step.Write(created.record()); err != nil {
				return nil, err
			}
		}
		s.addGroup(step, created)
	}
	for i, commit := range req.Commits {
		if errs[i] == nil {
			put(req.Group, commit.TopicPartition, commit.stored(nowMs, req.RetentionMs))
		}
	}
	return errs, nil
}

// checkCommitter lets members commit while joins are collected, as they do
// before giving up their partitions, but not while the new owners are unknown.
// A commit counts as a heartbeat.
func (s *shard) checkCommitter(step *coordinator.Step, req *CommitRequest) error {
	if g := s.consumerGroups[req.Group]; g != nil {
		return g.checkCommitter(req, false)
	}
	g, err := s.committersGroup(req)
	if g == nil || req.Generation < 0 && g.state == Empty {
		return err
	}
	m, err := g.identifyCurrent(req.Identity, req.Generation)
	if err != nil {
		return err
	}
	if g.state == CompletingRebalance {
		return kerr.RebalanceInProgress
	}
	g.renewSession(step, m)
	return nil
}

// committersGroup returns neither a group nor an error if the commit may make one.
func (s *shard) committersGroup(req *CommitRequest) (*classicGroup, error) {
	switch {
	case s.groups[req.Group] != nil:
		return s.groups[req.Group], nil
	case s.hasGroup(req.Group), req.Generation >= 0 && !req.PredatesEpochs:
		return nil, s.notFound(req.Group, consumerType)
	case req.Generation >= 0:
		return nil, kerr.IllegalGeneration
	}
	return nil, nil
}

func (c Commit) isTooLarge(config *Config) bool {
	return javaLength(c.Metadata) > config.OffsetMetadataMaxBytes
}

func (c Commit) stored(nowMs, retentionMs int64) storedOffset {
	offset := storedOffset{Position: c.Position, topicID: c.TopicID, committedMs: nowMs, expiresMs: protocol.NoTimestamp}
	if c.TimestampMs != protocol.NoTimestamp {
		offset.committedMs = c.TimestampMs
	}
	if retentionMs != -1 {
		offset.expiresMs = nowMs + retentionMs
	}
	return offset
}

// javaLength counts UTF-16 units, which is what Kafka holds against
// offset.metadata.max.bytes.
func javaLength(s string) int {
	length := 0
	for _, r := range s {
		length += utf16.RuneLen(r)
	}
	return length
}
