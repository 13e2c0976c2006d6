package txn

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/time/rate"

	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/broker/internal/interbroker"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

const (
	writeTxnMarkersVersion = 2
	// markerTimeout is below interbroker.CallTimeout, so that a remote caller hears of it.
	markerTimeout = 4 * time.Second

	minBackoff = 5 * time.Millisecond
	maxBackoff = 500 * time.Millisecond
)

// Markers writes the markers that end transactions in their partitions.
type Markers struct {
	replicas *replica.Set
	groups   *group.Coordinator
	// image must be as new as any leadership that the replica set has reported,
	// which its own is not yet. An older one would take a new topic for a deleted one.
	image   func() *metadata.Image
	brokers *Brokers // apart from those of verifications, which may be waiting for these
	logger  *slog.Logger
	delays  rate.Sometimes
}

// NewMarkers returns a writer, whose image is the controller's.
func NewMarkers(replicas *replica.Set, groups *group.Coordinator, image func() *metadata.Image, logger *slog.Logger) *Markers {
	return &Markers{
		replicas: replicas, groups: groups, image: image, brokers: NewBrokers(replicas.Connect),
		logger: logger, delays: rate.Sometimes{Interval: 10 * time.Second},
	}
}

// Close ends the connections to other brokers.
func (m *Markers) Close() { m.brokers.Close() }

// Write appends the marker to partitions that this broker leads, and returns
// for each either nil, once it is committed, or an error. They sync side by side.
func (m *Markers) Write(ctx context.Context, marker batch.Marker, partitions []Partition) []error {
	ctx, cancel := context.WithTimeout(ctx, markerTimeout)
	defer cancel()
	image, errs := m.replicas.Image(), make([]error, len(partitions))
	var (
		commits []func()
		offsets sync.WaitGroup
	)
	for i, p := range partitions {
		leader, err := m.replicas.Lead(image.Topic(p.Topic), p.Index, protocol.NoLeaderEpoch)
		var end protocol.Offset
		if err == nil && p.Topic == protocol.ConsumerOffsetsTopic {
			offsets.Go(func() { errs[i] = m.writeToOffsets(ctx, p.Index, marker) })
			continue
		} else if err == nil {
			end, err = leader.AppendMarker(marker)
		}
		if errs[i] = err; err == nil {
			commits = append(commits, func() { errs[i] = leader.AwaitCommit(ctx, end) })
		}
	}
	for _, await := range commits {
		await()
	}
	offsets.Wait()
	return errs
}

func (m *Markers) writeToOffsets(ctx context.Context, partition int32, marker batch.Marker) error {
	err := m.groups.EndTransaction(ctx, partition, marker)
	switch protocol.Code(err) {
	case kerr.NotCoordinator.Code, kerr.CoordinatorLoadInProgress.Code, kerr.CoordinatorNotAvailable.Code:
		return kerr.NotLeaderForPartition
	default:
		return err
	}
}

// deliver returns once each partition has committed the marker or is deleted, or ctx has ended.
func (m *Markers) deliver(ctx context.Context, marker batch.Marker, partitions []Partition) {
	began := time.Now()
	retry(ctx, func() bool {
		var cause error
		partitions, cause = m.attempt(ctx, marker, partitions)
		if cause != nil && ctx.Err() == nil && time.Since(began) > 2*interbroker.CallTimeout {
			m.delays.Do(func() {
				m.logger.Warn("a transaction cannot end yet", "producer_id", marker.ProducerID,
					"topic", partitions[0].Topic, "partition", partitions[0].Index, "cause", cause)
			})
		}
		return cause == nil
	})
}

// attempt returns the partitions that still lack the marker, and why the first of them does.
func (m *Markers) attempt(ctx context.Context, marker batch.Marker, partitions []Partition) (left []Partition, cause error) {
	self, shares := m.replicas.Life().ID, m.byLeader(partitions)
	var calls sync.WaitGroup
	for leader, s := range shares {
		if leader != self {
			calls.Go(func() { s.errs = m.send(ctx, leader, marker, s.partitions) })
		}
	}
	if s := shares[self]; s != nil {
		s.errs = m.Write(ctx, marker, s.partitions)
	}
	calls.Wait()
	for _, s := range shares {
		for i, err := range s.errs {
			switch p := s.partitions[i]; {
			case errors.Is(err, kerr.InvalidProducerEpoch): // no repetition would fare better
				m.logger.Warn("a partition has seen a later epoch than a transaction's marker",
					"producer_id", marker.ProducerID, "topic", p.Topic, "partition", p.Index)
			case err != nil && cause == nil:
				left, cause = append(left, p), err
			case err != nil:
				left = append(left, p)
			}
		}
	}
	return left, cause
}

// A share is one leader's part of a transaction.
type share struct {
	partitions []Partition
	errs       []error
}

// byLeader leaves out deleted partitions.
func (m *Markers) byLeader(partitions []Partition) map[int32]*share {
	image, shares := m.image(), map[int32]*share{}
	for _, p := range partitions {
		if topic := image.Topic(p.Topic); topic.HasPartition(p.Index) {
			leader := topic.Partitions[p.Index].Leader
			if shares[leader] == nil {
				shares[leader] = &share{}
			}
			shares[leader].partitions = append(shares[leader].partitions, p)
		}
	}
	return shares
}

// send is Write on another broker.
func (m *Markers) send(ctx context.Context, leader int32, marker batch.Marker, partitions []Partition) []error {
	if leader == metadata.NoLeader {
		return ForAll(partitions, kerr.LeaderNotAvailable)
	}
	req, entry := kmsg.NewPtrWriteTxnMarkersRequest(), kmsg.NewWriteTxnMarkersRequestMarker()
	entry.ProducerID, entry.ProducerEpoch, entry.Committed = marker.ProducerID, marker.ProducerEpoch, marker.Commit
	entry.CoordinatorEpoch, entry.TransactionVersion = marker.CoordinatorEpoch, int8(marker.TransactionVersion)
	entry.Topics = ByTopic(partitions, func(name string, indexes []int32) kmsg.WriteTxnMarkersRequestMarkerTopic {
		topic := kmsg.NewWriteTxnMarkersRequestMarkerTopic()
		topic.Topic, topic.Partitions = name, indexes
		return topic
	})
	req.Version, req.Markers = writeTxnMarkersVersion, append(req.Markers, entry)
	resp, err := m.brokers.Call(ctx, leader, req)
	if err != nil {
		return ForAll(partitions, err)
	}
	codes := map[Partition]int16{}
	for _, result := range resp.(*kmsg.WriteTxnMarkersResponse).Markers {
		for _, topic := range result.Topics {
			for _, p := range topic.Partitions {
				codes[Partition{topic.Topic, p.Partition}] = p.ErrorCode
			}
		}
	}
	return errorsOf(partitions, codes)
}

// retry calls done until it is true or ctx ends, with growing pauses.
func retry(ctx context.Context, done func() bool) {
	for pause := minBackoff; !done() && quorum.Sleep(ctx, pause); {
		pause = min(2*pause, maxBackoff)
	}
}
