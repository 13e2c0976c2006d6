package coordinator

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

// writeThen writes "a", and then "b" once work has returned.
func (f fixture) writeThen(work func(context.Context)) {
	f.start(func(n *notebook, step *Step, reply Reply[string]) {
		n.add(step, "a")
		step.Go(func(ctx context.Context) func(*Step) {
			work(ctx)
			return func(step *Step) { n.add(step, "b") }
		})
		reply(step, "")
	})
}

func TestATaskWaitsForTheCommitLongerThanARequest(t *testing.T) {
	scenario(t, func(f fixture) {
		began := make(chan string, 1)
		f.writeThen(func(context.Context) { began <- "began" })
		time.Sleep(2 * commitTimeout)
		f.expect(began, held)
		f.log.commit()
		f.expect(began, "began")
		f.log.commit()
		f.expect(f.read(), "ab")
	})
}

func TestATaskOfADroppedShardChangesNothing(t *testing.T) {
	scenario(t, func(f fixture) {
		f.writeThen(func(ctx context.Context) { <-ctx.Done() })
		f.log.commit()
		synctest.Wait()
		f.runtime.Lead(0, f.log)
		synctest.Wait()
		f.runtime.Lead(0, f.log) // which would read a late record
		f.log.commit()
		f.expect(f.read(), "a")
	})
}
