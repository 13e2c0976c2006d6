package coordinator

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// A Try appends to the shard's log at once, ahead of what the step stores with
// [Step.Write]. It is for a batch in a producer's name, which the log may refuse.
// The shard changes its state only after a success, so a fenced producer costs
// nobody a reload.
type Try[L Log] func(write func(L) (end protocol.Offset, err error)) error

// Attempt is like [Do], but op may also append through try. Every log that
// [Runtime.Lead] was given must be an L.
func Attempt[S Shard, L Log](ctx context.Context, r *Runtime[S], partition int32, op func(S, *Step, Try[L]) error) error {
	in := r.instance(partition)
	result, err := deferOn(ctx, in, func(shard S, step *Step, reply Reply[error]) {
		reply(step, op(shard, step, func(write func(L) (protocol.Offset, error)) error {
			end, err := write(in.leadership.log.(L))
			switch protocol.Code(err) {
			case 0:
				in.written = max(in.written, end)
			case kerr.KafkaStorageError.Code, kerr.UnknownServerError.Code:
				step.failed = err // no refusal: the batch may be in the log
			}
			return ClientError(err)
		}))
	})
	if err != nil {
		return err
	}
	return result
}
