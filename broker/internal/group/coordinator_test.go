package group

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// An instantLog starts empty and commits whatever is appended.
type instantLog struct {
	end     protocol.Offset
	refusal error // of whatever belongs to a transaction
}

func (*instantLog) Replay(context.Context, func(batch.Batch) error) error { return nil }
func (*instantLog) MaxBatchBytes() int                                    { return 1 << 20 }
func (*instantLog) AwaitCommit(context.Context, protocol.Offset) error    { return nil }

func (l *instantLog) Append(b batch.Batch) (protocol.Offset, error) {
	l.end += protocol.Offset(b.Count())
	return l.end, nil
}

func (l *instantLog) AppendGuarded(b batch.Batch, _ logdir.Guard) (protocol.Offset, error) {
	if l.refusal != nil {
		return 0, l.refusal
	}
	return l.Append(b)
}

func (l *instantLog) AppendMarker(marker batch.Marker) (protocol.Offset, error) {
	return l.AppendGuarded(marker.Batch(0), logdir.Guard{})
}

func newCoordinator(t *testing.T) *Coordinator {
	t.Helper()
	config := newScript().config
	config.MinSessionTimeout, config.MaxSessionTimeout, config.CommitTimeout = time.Second, time.Minute, time.Second
	c := New(config)
	t.Cleanup(c.Close)
	return c
}

func TestBeforeTheOffsetsTopicExists(t *testing.T) {
	c := newCoordinator(t)
	for want, req := range map[*kerr.Error]JoinRequest{
		kerr.InvalidGroupID:        {},
		kerr.InvalidSessionTimeout: {Group: "g"},
		kerr.NotCoordinator:        {Group: "g", SessionTimeout: time.Second},
	} {
		if got := c.Join(t.Context(), req).Err; !errors.Is(got, want) {
			t.Errorf("Join(%+v) = %v, want %v", req, got, want)
		}
	}
	if got := c.FetchOffsets(t.Context(), []FetchRequest{{Group: "g"}})[0].Err; !errors.Is(got, kerr.NotCoordinator) {
		t.Errorf("FetchOffsets = %v, want NOT_COORDINATOR", got)
	}
	if listed, err := c.List(t.Context(), nil, nil); len(listed) != 0 || err != nil {
		t.Errorf("List = %v, %v, want nothing", listed, err)
	}
}

func TestRequestsThatSpanShards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx := newCoordinator(t), t.Context()
		c.Lead(0, 3, new(instantLog))
		c.Lead(1, 3, new(instantLog))
		const joined, elsewhere, idle, missing = "a", "b", "c", "d" // in partitions 1, 2, 0 and 1
		topicID := c.config.Image().Topic("t").ID
		must(c.CommitOffsets(ctx, CommitRequest{Group: idle, Generation: -1, RetentionMs: -1, Commits: []Commit{{TopicPartition: TopicPartition{"t", 0}, TopicID: topicID}}}))
		must(0, c.Join(ctx, JoinRequest{
			Group: joined, SessionTimeout: time.Minute, RebalanceTimeout: time.Minute, ProtocolType: "connect", Protocols: []Protocol{{Name: "p"}},
		}).Err)

		for _, test := range []struct{ states, types, want []string }{
			{nil, nil, []string{idle, joined}},
			{[]string{" EMPTY ", "nonsense"}, []string{"Classic"}, []string{idle}},
			{nil, []string{"consumer"}, nil},
		} {
			var got []string
			for _, listing := range must(c.List(ctx, test.states, test.types)) {
				got = append(got, listing.ID)
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("List(%q, %q) = %q, want %q", test.states, test.types, got, test.want)
			}
		}

		c.TopicsDeleted(topicID)
		if got := c.FetchOffsets(ctx, []FetchRequest{{Group: idle, All: true}})[0]; len(got.Value) != 0 || got.Err != nil {
			t.Errorf("offsets of a deleted topic: %+v", got)
		}

		want := []error{kerr.NonEmptyGroup, kerr.NotCoordinator, nil, kerr.GroupIDNotFound}
		if got := c.Delete(ctx, []string{joined, elsewhere, idle, missing}); !slices.EqualFunc(got, want, errors.Is) {
			t.Errorf("Delete = %v, want %v", got, want)
		}
	})
}

// An instantLog replays nothing, so a reload shows as the loss of every offset.
func TestOnlyAFailedWriteCostsAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx, log := newCoordinator(t), t.Context(), new(instantLog)
		c.Lead(0, 1, log)
		tp := TopicPartition{"t", 0}
		commit := func(offset protocol.Offset) error {
			req := CommitRequest{Group: "g", Generation: -1, RetentionMs: -1, Commits: []Commit{{TopicPartition: tp, Position: Position{Offset: offset}}}}
			_, err := c.CommitTxnOffsets(ctx, req, Transaction{ProducerID: 1})
			return err
		}
		end := func(commit bool) error { return c.EndTransaction(ctx, 0, batch.Marker{ProducerID: 1, Commit: commit}) }
		expect := func(err, wantErr error, want protocol.Offset) {
			t.Helper()
			got := c.FetchOffsets(ctx, []FetchRequest{{Group: "g", Partitions: []TopicPartition{tp}}})[0].Value[0].Offset
			if !errors.Is(err, wantErr) || got != want {
				t.Errorf("got %v and offset %d, want %v and %d", err, got, wantErr, want)
			}
		}

		expect(commit(5), nil, protocol.NoOffset)
		log.refusal = kerr.InvalidProducerEpoch
		expect(commit(6), kerr.InvalidProducerEpoch, protocol.NoOffset)
		expect(end(false), kerr.InvalidProducerEpoch, protocol.NoOffset)
		log.refusal = nil
		expect(end(true), nil, 5)
		log.refusal = kerr.KafkaStorageError
		expect(commit(7), kerr.NotCoordinator, protocol.NoOffset)
	})
}
