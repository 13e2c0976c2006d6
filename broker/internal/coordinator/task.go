package coordinator

import (
	"context"

	"github.com/ottla/ottla/protocol"
)

// A Task is I/O that a shard asks for. It must not touch the shard, which takes
// what it returns as a later step. Its context ends when the shard is dropped,
// and that step is then never taken.
type Task func(ctx context.Context) (then func(*Step))

// Go starts task once the log has committed all that was written by the end of
// this step, however long that takes.
func (s *Step) Go(task Task) { s.tasks = append(s.tasks, task) }

// Tasks returns what the step has asked for.
func (s *Step) Tasks() []Task { return s.tasks }

func (in *instance[S]) startTasks(tasks []Task, end protocol.Offset) {
	for _, task := range tasks {
		in.runtime.spawn(func() {
			if err := in.leadership.log.AwaitCommit(in.ctx, end); err != nil {
				if in.takeTurn() {
					defer in.endTurn()
					in.reload(err)
				}
				return
			}
			then := task(in.ctx)
			in.step(func(_ S, step *Step) { then(step) })
		})
	}
}
