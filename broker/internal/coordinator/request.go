package coordinator

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// loadPatience is how long a request waits for its shard to load. Most loads
// take far less than the backoff that COORDINATOR_LOAD_IN_PROGRESS would cost.
const loadPatience = 2 * time.Second

// Do runs op as a step of the partition's shard, and returns its result once
// the log has committed all that the result may depend on. If that fails, the
// error is the one for the client, and op may or may not have taken effect.
func Do[S Shard](ctx context.Context, r *Runtime[S], partition int32, op func(S, *Step) error) error {
	result, err := Defer(ctx, r, partition, func(shard S, step *Step, reply Reply[error]) {
		reply(step, op(shard, step))
	})
	if err != nil {
		return err
	}
	return result
}

// Defer is like [Do], but the shard may keep the reply for a later step.
func Defer[S Shard, T any](ctx context.Context, r *Runtime[S], partition int32, op func(S, *Step, Reply[T])) (T, error) {
	return deferOn(ctx, r.instance(partition), op)
}

func deferOn[S Shard, T any](ctx context.Context, in *instance[S], op func(S, *Step, Reply[T])) (T, error) {
	var none, result T
	if in == nil {
		return none, kerr.NotCoordinator
	}
	if err := in.awaitLoad(ctx); err != nil {
		return none, err
	}
	t := &ticket{released: make(chan struct{})}
	in.step(func(shard S, step *Step) {
		op(shard, step, func(step *Step, value T) {
			result = value
			step.answered = append(step.answered, t)
		})
	})
	if err := in.awaitRelease(ctx, t); err != nil {
		return none, err
	}
	if err := in.awaitCommit(ctx, t.end); err != nil {
		return none, err
	}
	return result, nil
}

// A ticket tells a waiting request that its reply is made, and what it depends on.
type ticket struct {
	released chan struct{}
	end      protocol.Offset
	err      error // the failed append of the step that made the reply
}

func (t *ticket) release(end protocol.Offset, err error) {
	t.end, t.err = end, err
	close(t.released)
}

func (in *instance[S]) awaitLoad(ctx context.Context) error {
	if in.isLoaded() {
		return nil
	}
	select {
	case <-in.loaded:
		return nil
	case <-time.After(loadPatience):
		return kerr.CoordinatorLoadInProgress
	case <-in.ctx.Done():
	case <-ctx.Done():
	}
	return kerr.NotCoordinator
}

func (in *instance[S]) awaitRelease(ctx context.Context, t *ticket) error {
	select {
	case <-t.released:
	case <-in.ctx.Done():
	case <-ctx.Done():
	}
	select {
	case <-t.released: // it outranks the drop that a failed append also causes
		return ClientError(t.err)
	default:
		return kerr.NotCoordinator
	}
}

// awaitCommit outlasts a reload: what was appended under this leadership stays
// in the log, whatever becomes of the shard.
func (in *instance[S]) awaitCommit(ctx context.Context, end protocol.Offset) error {
	if int64(end) <= in.committed.Load() {
		return nil
	}
	wait, cancel := context.WithTimeout(in.leadership.ctx, in.runtime.config.CommitTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	err := in.leadership.log.AwaitCommit(wait, end)
	switch {
	case err == nil:
		in.committed.Store(int64(end)) // a lower value may win the race, which costs one wait
		return nil
	case errors.Is(wait.Err(), context.DeadlineExceeded):
		return kerr.CoordinatorNotAvailable // the records may still commit, so the shard stands
	case wait.Err() != nil:
		return kerr.NotCoordinator
	default:
		if in.takeTurn() {
			defer in.endTurn()
			in.reload(err)
		}
		return ClientError(err)
	}
}

// ClientError turns an error of the log into one that a coordinator's clients
// know how to handle, as Kafka does.
func ClientError(err error) error {
	switch protocol.Code(err) {
	case kerr.UnknownTopicOrPartition.Code, kerr.RequestTimedOut.Code,
		kerr.NotEnoughReplicas.Code, kerr.NotEnoughReplicasAfterAppend.Code:
		return kerr.CoordinatorNotAvailable
	case kerr.NotLeaderForPartition.Code, kerr.FencedLeaderEpoch.Code, kerr.KafkaStorageError.Code:
		return kerr.NotCoordinator
	case kerr.MessageTooLarge.Code, kerr.RecordListTooLarge.Code:
		return kerr.UnknownServerError
	default:
		return err
	}
}
