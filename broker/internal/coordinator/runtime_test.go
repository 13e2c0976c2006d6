package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A memoryLog commits only when told to.
type memoryLog struct {
	mu                              sync.Mutex
	batches                         []batch.Batch
	end, watermark                  protocol.Offset
	changed                         chan struct{}
	appendErr, commitErr, replayErr error
	replayTime                      time.Duration
	replays                         int
}

func (l *memoryLog) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	if l.changed != nil {
		close(l.changed)
	}
	l.changed = make(chan struct{})
}

func (l *memoryLog) commit() { l.change(func() { l.watermark = l.end }) }

func (l *memoryLog) Replay(ctx context.Context, visit func(batch.Batch) error) error {
	l.mu.Lock()
	l.replays++
	batches, takes, err := l.batches, l.replayTime, l.replayErr
	l.mu.Unlock()
	select {
	case <-time.After(takes):
	case <-ctx.Done():
		return ctx.Err()
	}
	for _, b := range batches {
		err = errors.Join(err, visit(b))
	}
	return err
}

func (l *memoryLog) Append(b batch.Batch) (protocol.Offset, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.appendErr != nil {
		return 0, l.appendErr
	}
	b.Stamp(l.end, 0)
	l.batches, l.end = append(l.batches, b), b.NextOffset()
	return l.end, nil
}

func (*memoryLog) MaxBatchBytes() int { return 1000 }

func (l *memoryLog) AwaitCommit(ctx context.Context, end protocol.Offset) error {
	for {
		l.mu.Lock()
		reached, err, changed := l.watermark >= end, l.commitErr, l.changed
		l.mu.Unlock()
		if reached || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A notebook is a shard that keeps words. Followers wait for the next one.
type notebook struct {
	words     string
	followers []Reply[string]
	timers    [2]Timer
}

func (n *notebook) Replay(_ batch.Batch, record batch.Record) error {
	n.words += string(record.Value)
	return nil
}

func (n *notebook) Loaded(*Step) {}

func (n *notebook) add(step *Step, word string) {
	step.WriteEach(batch.Record{Value: []byte(word)})
	n.words += word
	for _, reply := range n.followers {
		reply(step, n.words)
	}
	n.followers = nil
}

type fixture struct {
	*testing.T
	log     *memoryLog
	runtime *Runtime[*notebook]
}

const commitTimeout = 5 * time.Second

// scenario runs test in a bubble, which also proves that Close leaves no goroutine.
func scenario(t *testing.T, test func(fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		config := Config{CommitTimeout: commitTimeout, Logger: slog.New(slog.DiscardHandler)}
		f := fixture{t, new(memoryLog), New(config, func() *notebook { return new(notebook) })}
		defer f.runtime.Close()
		f.log.commit()
		f.runtime.Lead(0, f.log)
		synctest.Wait()
		test(f)
	})
}

// start sends a request and lets it get as far as it can. The channel gives the
// notebook's words or the name of the error.
func (f fixture) start(op func(*notebook, *Step, Reply[string])) <-chan string {
	answer := make(chan string, 1)
	go func() {
		words, err := Defer(f.Context(), f.runtime, 0, op)
		if err != nil {
			words = kerr.TypedErrorForCode(protocol.Code(err)).Message
		}
		answer <- words
	}()
	synctest.Wait()
	return answer
}

func (f fixture) read() <-chan string {
	return f.start(func(n *notebook, step *Step, reply Reply[string]) { reply(step, n.words) })
}

func (f fixture) write(word string) <-chan string {
	return f.start(func(n *notebook, step *Step, reply Reply[string]) {
		n.add(step, word)
		reply(step, n.words)
	})
}

func (f fixture) follow() <-chan string {
	return f.start(func(n *notebook, _ *Step, reply Reply[string]) { n.followers = append(n.followers, reply) })
}

const held = "(held)"

func (f fixture) expect(answer <-chan string, want string) {
	f.Helper()
	synctest.Wait()
	got := held
	select {
	case got = <-answer:
	default:
	}
	if got != want {
		f.Errorf("answer = %q, want %q", got, want)
	}
}

func TestRepliesWaitForOneSharedCommit(t *testing.T) {
	scenario(t, func(f fixture) {
		answers := []<-chan string{f.follow(), f.write("a"), f.read(), f.write("b")}
		for _, answer := range answers {
			f.expect(answer, held)
		}
		f.log.commit()
		for i, want := range []string{"a", "a", "a", "ab"} {
			f.expect(answers[i], want)
		}
	})
}

func TestFailedAppendReloads(t *testing.T) {
	for failure, want := range map[*kerr.Error]string{
		kerr.NotEnoughReplicas:     "COORDINATOR_NOT_AVAILABLE",
		kerr.KafkaStorageError:     "NOT_COORDINATOR",
		kerr.NotLeaderForPartition: "NOT_COORDINATOR",
		kerr.MessageTooLarge:       "UNKNOWN_SERVER_ERROR",
	} {
		scenario(t, func(f fixture) {
			earlier := f.write("a")
			parked := f.start(func(*notebook, *Step, Reply[string]) {})
			f.log.change(func() { f.log.appendErr = protocol.Errorf(failure, "injected") })
			f.expect(f.write("b"), want)
			f.expect(parked, "NOT_COORDINATOR")
			f.log.commit()
			f.expect(earlier, "a")
			f.expect(f.read(), "a")
		})
	}
}

func TestFailedCommitReloads(t *testing.T) {
	scenario(t, func(f fixture) {
		answer := f.write("a")
		f.log.change(func() { f.log.commitErr, f.log.batches = kerr.KafkaStorageError, nil })
		f.expect(answer, "NOT_COORDINATOR")
		f.expect(f.read(), "")
	})
}

func TestSlowCommitTimesOutAndKeepsTheShard(t *testing.T) {
	scenario(t, func(f fixture) {
		answer, follower := f.write("a"), f.follow()
		time.Sleep(commitTimeout)
		f.expect(answer, "COORDINATOR_NOT_AVAILABLE")
		f.write("b")
		f.log.commit()
		f.expect(follower, "ab")
	})
}

func TestEndOfLeadershipFailsWaiters(t *testing.T) {
	for _, end := range []func(fixture){
		func(f fixture) { f.runtime.Resign(0) },
		func(f fixture) { f.runtime.Lead(0, f.log) },
		func(f fixture) { f.runtime.Close() },
	} {
		scenario(t, func(f fixture) {
			writer, follower := f.write("a"), f.follow()
			end(f)
			f.expect(writer, "NOT_COORDINATOR")
			f.expect(follower, "NOT_COORDINATOR")
		})
	}
}

func TestNewLeaderShowsOnlyWhatIsCommitted(t *testing.T) {
	scenario(t, func(f fixture) {
		f.write("a")
		f.runtime.Resign(0)
		f.expect(f.read(), "NOT_COORDINATOR")
		f.runtime.Lead(0, f.log)
		answer := f.read()
		f.expect(answer, held)
		f.log.commit()
		f.expect(answer, "a")
	})
}

func TestRequestsWaitBrieflyForALoad(t *testing.T) {
	scenario(t, func(f fixture) {
		f.write("a")
		f.log.commit()
		f.log.change(func() { f.log.replayTime = loadPatience * 3 / 2 })
		f.runtime.Lead(0, f.log)
		f.runtime.Broadcast(func(n *notebook, step *Step) { n.add(step, "b") })
		early := f.read()
		time.Sleep(loadPatience)
		f.expect(early, "COORDINATOR_LOAD_IN_PROGRESS")
		late := f.read()
		time.Sleep(loadPatience)
		f.log.commit()
		if got := <-late; !strings.HasPrefix(got, "a") {
			f.Errorf("a read during the load saw %q", got)
		}
		f.expect(f.read(), "ab")
	})
}

func TestFailedLoadIsRetriedWithBackoff(t *testing.T) {
	scenario(t, func(f fixture) {
		f.log.change(func() { f.log.replayErr, f.log.replays = kerr.KafkaStorageError, 0 })
		f.runtime.Lead(0, f.log)
		time.Sleep(10 * minLoadBackoff)
		f.expect(f.read(), "NOT_COORDINATOR")
		f.log.change(func() {
			if f.log.replayErr = nil; f.log.replays != 4 {
				f.Errorf("%d loads, want them after 0, 1, 3 and 7 pauses", f.log.replays)
			}
		})
		time.Sleep(10 * minLoadBackoff)
		f.expect(f.read(), "")
	})
}

func TestTimersFireAtTheirLatestDeadline(t *testing.T) {
	scenario(t, func(f fixture) {
		start := time.Now()
		set := func(timer int, delay time.Duration) {
			f.runtime.Broadcast(func(n *notebook, step *Step) {
				step.Schedule(&n.timers[timer], delay, func(step *Step) { n.add(step, step.Now.Sub(start).String()) })
			})
		}
		set(0, time.Hour)
		set(1, time.Second)
		set(1, 3*time.Second)
		set(0, 2*time.Second)
		time.Sleep(time.Minute)
		set(0, time.Second)
		f.runtime.Broadcast(func(n *notebook, step *Step) { step.Cancel(&n.timers[0]) })
		if f.runtime.instance(0).alarm.Stop() {
			f.Error("an idle shard has a running timer")
		}
		f.log.commit()
		f.expect(f.read(), "2s3s")
	})
}

func TestBatchLimit(t *testing.T) {
	records := slices.Repeat([]batch.Record{{Value: make([]byte, 100)}}, 7)
	step := NewStep(time.Now(), new(Agenda), 300)
	if err := step.Write(records...); !errors.Is(err, kerr.UnknownServerError) {
		t.Errorf("an oversized atomic write gave %v", err)
	}
	step.WriteEach(records...)
	count := 0
	for _, b := range step.Finish() {
		if count += int(b.Count()); len(b) > 300 {
			t.Errorf("a batch has %d bytes", len(b))
		}
	}
	if count != len(records) {
		t.Errorf("%d records were written, want %d", count, len(records))
	}
}

func TestPartitionForMatchesJava(t *testing.T) {
	for key, want := range map[string]int32{
		"":                   0,
		"hello":              99162322 % 50,
		"my-group":           1906497762 % 50, // the hash is negative
		"polygenelubricants": 0,               // the hash is the minimum integer
		"😀":                  1772899 % 50,
	} {
		if got := PartitionFor(key, 50); got != want {
			t.Errorf("PartitionFor(%q) = %d, want %d", key, got, want)
		}
	}
}
