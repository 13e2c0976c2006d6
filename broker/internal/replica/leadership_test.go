package replica

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/faultfs"
)

// A leaderRig is broker 1 leading a partition on brokers 1 to 3, each in epoch 5.
type leaderRig struct {
	*Partition
	t *testing.T
}

func newLeaderRig(t *testing.T, isr ...int32) leaderRig {
	dir, err := logdir.Open(faultfs.New().Mount(), logdir.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dir.Close() })
	var brokers metadata.Entry
	for id := range int32(3) {
		brokers.Records = append(brokers.Records, metadata.Record{RegisterBroker: &metadata.Broker{ID: id + 1, Epoch: 5}})
	}
	image, _ := new(metadata.Image).Apply(brokers)
	s := &Set{nodeID: 1, dir: dir, proposing: newBacklog()}
	s.applied.Store(&applied{image: image})
	r := leaderRig{s.open(protocol.PartitionID{}, "t"), t}
	r.update(metadata.Partition{Leader: 1, Replicas: []int32{1, 2, 3}, ISR: isr, MinISR: 2}, newSettings(config.Topic{SegmentBytes: 1 << 20, MaxMessageBytes: 1000}))
	return r
}

func (r leaderRig) leader() *Leader {
	v, _ := r.view(protocol.NoLeaderEpoch)
	return &Leader{v}
}

func (r leaderRig) write(records int) {
	for range records {
		if _, err := r.leader().append(batch.Build(batch.Record{}), logdir.Guard{}, 0); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r leaderRig) fetch(id int32, epoch int64, offset protocol.Offset) {
	r.leader().Fetched(controller.Life{ID: id, Epoch: epoch}, 0, offset, time.Now())
}

func (r leaderRig) decide(change func(*metadata.Partition)) {
	state := r.state
	state.PartitionEpoch++
	change(&state)
	r.update(state, r.settings)
}

func (r leaderRig) want(watermark protocol.Offset, proposed ...int32) {
	r.t.Helper()
	if got := r.leader().HighWatermark; got != watermark || !slices.Equal(r.leadership.proposal, proposed) {
		r.t.Fatalf("the watermark is %d and the proposal %v, want %d and %v", got, r.leadership.proposal, watermark, proposed)
	}
}

func TestATransactionIsUndecidedUntilItsMarkerIsCommitted(t *testing.T) {
	r := newLeaderRig(t, 1, 2)
	r.write(1)
	b := batch.Build(batch.Record{})
	b.SetTransactional(7, 0, batch.NoSequence)
	if _, err := r.leader().Append(b); err != nil {
		t.Fatal(err)
	}
	if end, err := r.leader().AppendMarker(batch.Marker{ProducerID: 7, Commit: true}); end != 3 || err != nil {
		t.Fatalf("the marker ends at %d: %v", end, err)
	}
	for copied, want := range []protocol.Offset{0, 1, 1, 3} {
		r.fetch(2, 5, protocol.Offset(copied))
		if found, err := r.leader().ListOffset(Latest, ToLastStable); err != nil || found.Offset != want {
			t.Errorf("with %d offsets copied the log is stable to %+v, want %d: %v", copied, found, want, err)
		}
	}
}

func TestTheWatermarkWaitsForTheOldAndTheProposedISR(t *testing.T) { // KIP-497
	r := newLeaderRig(t, 1, 2, 3)
	r.write(3)
	r.fetch(2, 5, 3)
	r.fetch(3, 5, 1)
	r.dropLaggards(time.Now().Add(time.Hour))
	r.want(1, 1, 2)
	r.decide(func(p *metadata.Partition) { p.ISR = []int32{1, 2} })
	r.want(3)
	r.fetch(3, 5, 3)
	r.write(2)
	r.fetch(2, 5, 5)
	r.want(3, 1, 2, 3)
	r.decide(func(*metadata.Partition) {}) // refused
	r.want(5)
}

func TestAFollowerRejoinsOnlyFromTheEpochsStartAndInItsCurrentLife(t *testing.T) {
	r := newLeaderRig(t, 1)
	r.write(3)
	r.decide(func(p *metadata.Partition) { p.LeaderEpoch++ })
	r.fetch(2, 5, 2) // past the watermark, which holds still below min ISR
	r.fetch(3, 4, 3)
	r.want(0)
	r.fetch(3, 5, 3)
	r.fetch(3, 6, 0) // wiped while the proposal is pending (KIP-903)
	if change, _ := r.pendingChange(); !slices.Equal(change.ISR, []controller.Life{{ID: 3, Epoch: 5}}) {
		t.Errorf("proposed %+v", change)
	}
}

func TestANewEpochAcknowledgesNothingOfTheOldAndHidesItsLag(t *testing.T) {
	r := newLeaderRig(t, 1, 2)
	r.write(2)
	deposed := r.leader()
	r.decide(func(p *metadata.Partition) { p.LeaderEpoch++ })
	if _, err := r.leader().ListOffset(Latest, ToHighWatermark); err == nil { // KIP-207
		t.Error("a new leader gave an offset below its predecessor's")
	}
	r.fetch(2, 5, 2)
	if r.want(2); deposed.AwaitCommit(t.Context(), 2) == nil {
		t.Error("an ended epoch acknowledged a write")
	}
}
