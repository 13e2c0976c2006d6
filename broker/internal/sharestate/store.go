package sharestate

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/interbroker"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// The pause before a call is tried again doubles between these.
const (
	minBackoff = 2 * time.Millisecond
	maxBackoff = 200 * time.Millisecond
)

// A Store reaches the coordinator of any key, on this broker or another. Each
// call retries through moves and loads until its context ends, and then gives
// COORDINATOR_NOT_AVAILABLE: the call may or may not have taken effect.
type Store struct {
	Local *Coordinator

	nodeID      int32
	remote      *remote
	createTopic func(context.Context)
	creating    chan struct{} // holds a token while the topic is being created
}

// NewStore returns the store of a broker. createTopic tries to create __share_group_state.
func NewStore(nodeID int32, local *Coordinator, createTopic func(context.Context)) *Store {
	connect := func(ctx context.Context, broker int32) (net.Conn, error) { return local.replicas.Connect(ctx, broker) }
	return &Store{
		Local: local, nodeID: nodeID, createTopic: createTopic, creating: make(chan struct{}, 1),
		remote: &remote{client: interbroker.NewClient("ottla-share-state", connect), queues: map[int32]*writeQueue{}},
	}
}

// Close ends the idle connections.
func (s *Store) Close() { s.remote.client.Close() }

// Initialize makes each share partition begin anew at its offset. With an Unset
// offset, it leaves one as it is that has this state epoch already.
func (s *Store) Initialize(ctx context.Context, stateEpoch int32, starts []Start) []error {
	return convert(s.call(ctx, kmsg.InitializeShareGroupState, convert(starts, func(start Start) Request {
		return Request{start.Key, Update{StateEpoch: stateEpoch, StartOffset: start.Offset}}
	})), errorOf)
}

// Read returns a share partition's state, and fences leaders of earlier epochs.
func (s *Store) Read(ctx context.Context, key Key, leaderEpoch protocol.LeaderEpoch) (State, error) {
	result := s.call(ctx, kmsg.ReadShareGroupState, []Request{{key, Update{LeaderEpoch: leaderEpoch}}})[0]
	return State{result.StateEpoch, result.StartOffset, slices.Clone(result.Batches)}, result.Err
}

// Write returns once the update is committed. It is fenced unless a Read has come
// since Initialize. An offset keeps its stored state if that has a higher
// delivery count, or the same count and a later state.
func (s *Store) Write(ctx context.Context, key Key, update Update) error {
	return s.call(ctx, kmsg.WriteShareGroupState, []Request{{key, update}})[0].Err
}

// Delete forgets share partitions.
func (s *Store) Delete(ctx context.Context, keys []Key) []error {
	return convert(s.call(ctx, kmsg.DeleteShareGroupState, convert(keys, requestFor)), errorOf)
}

// Summaries describes share partitions.
func (s *Store) Summaries(ctx context.Context, keys []Key) []Summary {
	results := s.call(ctx, kmsg.ReadShareGroupStateSummary, convert(keys, requestFor))
	return convert(results, func(result Result) Summary { return result.Summary })
}

func requestFor(key Key) Request  { return Request{Key: key} }
func errorOf(result Result) error { return result.Err }

func (s *Store) call(ctx context.Context, api kmsg.Key, requests []Request) []Result {
	if len(requests) == 0 || !s.Local.awaitStart(ctx) {
		return Failed(len(requests), kerr.CoordinatorNotAvailable)
	}
	results := s.attempt(ctx, api, requests)
	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		var again []int
		for i := range results {
			if results[i].Err != nil && s.passes(requests[i].Key, results[i].Err) {
				again, results[i] = append(again, i), failure(kerr.CoordinatorNotAvailable)
			}
		}
		if again == nil {
			return results
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			return results
		}
		for i, result := range s.attempt(ctx, api, pick(requests, again)) {
			results[again[i]] = result
		}
	}
}

// passes reports whether an error is worth another attempt.
func (s *Store) passes(key Key, err error) bool {
	switch protocol.Code(err) {
	case kerr.NotCoordinator.Code, kerr.CoordinatorNotAvailable.Code, kerr.CoordinatorLoadInProgress.Code:
		return true
	case kerr.UnknownTopicOrPartition.Code: // the coordinator's metadata may be behind
		return s.Local.config.Image().TopicByID(key.TopicID).HasPartition(key.Partition)
	}
	return false
}

func (s *Store) attempt(ctx context.Context, api kmsg.Key, requests []Request) []Result {
	image := s.imageWithTopic(ctx)
	topic := image.Topic(protocol.ShareGroupStateTopic)
	if topic == nil || ctx.Err() != nil {
		return Failed(len(requests), kerr.CoordinatorNotAvailable)
	}
	type place struct {
		broker int32
		group  string // a request has only one
	}
	placeOf := func(req *Request) place {
		return place{topic.Partitions[coordinator.PartitionFor(req.String(), int32(len(topic.Partitions)))].Leader, req.Group}
	}
	return scatter(requests, placeOf, func(at place, requests []Request) []Result {
		switch {
		case at.broker == s.nodeID:
			return s.Local.Serve(ctx, api, requests)
		case !image.Broker(at.broker).IsLive():
			return Failed(len(requests), kerr.CoordinatorNotAvailable)
		case api == kmsg.WriteShareGroupState:
			return convert(requests, func(req Request) Result { return s.remote.write(ctx, at.broker, req) })
		}
		return s.remote.call(ctx, at.broker, api, requests)
	})
}

// imageWithTopic lacks __share_group_state only if that cannot be created now.
func (s *Store) imageWithTopic(ctx context.Context) *metadata.Image {
	if image := s.Local.replicas.Image(); image.Topic(protocol.ShareGroupStateTopic) != nil {
		return image
	}
	select {
	case s.creating <- struct{}{}:
		s.createTopic(ctx)
		<-s.creating
	case <-ctx.Done():
	}
	return s.Local.replicas.Image()
}

func convert[From, To any](items []From, to func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = to(item)
	}
	return out
}
