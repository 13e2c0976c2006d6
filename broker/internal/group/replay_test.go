package group

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// After any input, the log holds the offsets and settled groups that are in
// memory. Left alone, a shard answers every request and ends up with nothing.
func TestReplayGivesTheSameState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScript()
		s.run(pick(t, "config", "config max-size=2", "config initial-delay=3s", "config max-batch=400"))
		for range rapid.IntRange(10, 80).Draw(t, "commands") {
			line := randomCommand(t, s)
			t.Log(line, s.run(line))
			if diff := cmp.Diff(durableState(s.shard, s.shard), durableState(s.replayed(), s.shard), cmp.AllowUnexported(storedOffset{}, pendingOffset{})); diff != "" {
				t.Fatalf("state differs (-memory +log):\n%s", diff)
			}
		}
		s.run("end 1 commit")
		s.run("end 2 " + pick(t, "commit", "abort"))
		compacted := newShard(&s.config, nil)
		walk(compact(s.log), compacted.Replay)
		if diff := cmp.Diff(s.shard.offsets, compacted.offsets, cmp.AllowUnexported(storedOffset{})); diff != "" {
			t.Fatalf("offsets differ (-memory +compacted log):\n%s", diff)
		}
		s.wait(3 * time.Hour)
		_, hasTimers := s.agenda.Next()
		if left := len(s.shard.groups) + len(s.replayed().groups); s.waiting != 0 || hasTimers || left != 0 {
			t.Fatalf("at rest: %d requests wait, %d groups are left, timers: %v", s.waiting, left, hasTimers)
		}
	})
}

// compact keeps the last record of each key that was not aborted, and no marker.
// Every transaction must have ended.
func compact(log []batch.Batch) (kept []batch.Batch) {
	commits, seen := map[int64]bool{}, map[string]bool{}
	for _, b := range slices.Backward(log) {
		if marker, ok := b.Marker(); ok {
			commits[marker.ProducerID] = marker.Commit
		} else if !b.IsTransactional() || commits[b.ProducerID()] {
			var records []batch.Record
			walk([]batch.Batch{b}, func(_ batch.Batch, record batch.Record) error {
				record.Key, record.Value = slices.Clone(record.Key), slices.Clone(record.Value)
				records = append(records, record)
				return nil
			})
			for _, record := range slices.Backward(records) {
				if key := string(record.Key); !seen[key] {
					seen[key], kept = true, append(kept, batch.Build(record))
				}
			}
		}
	}
	slices.Reverse(kept)
	return kept
}

// durableState leaves out the members of groups that are rebalancing in live.
func durableState(s, live *shard) map[string]any {
	state := map[string]any{"offsets": s.offsets, "pending": s.pending.byGroup, "groups": slices.Sorted(maps.Keys(s.groups))}
	for id, g := range s.groups {
		if l := live.groups[id]; l != nil && (l.state == Empty || l.state == Stable) {
			state["group "+id] = []any{g.state, g.record().Value}
		}
	}
	return state
}

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

// randomCommand mostly uses real member ids and the current generation, so that groups get somewhere.
func randomCommand(t *rapid.T, s *script) string {
	groupID := pick(t, "g", "g", "g", "h")
	ids, generation := []string{"x-0"}, int32(0)
	if g := s.shard.groups[groupID]; g != nil {
		ids = slices.Concat(slices.Sorted(maps.Keys(g.byID)), slices.Sorted(maps.Keys(g.pending)), ids)
		generation = g.generation
	}
	id := pick(t, ids...)
	current := fmt.Sprint(id, " ", generation)
	settings := pick(t, "", "", "protocols=sticky,range", "protocols=sticky", "topics=u", "rebalance=0s", "type=connect")
	return pick(t,
		"join "+id+" "+settings,
		"sync "+current+" "+id+":p "+pick(t, "", "repeat=300"),
		"join a "+pick(t, "", "v=4", "instance=i", "instance=j v=9")+" "+settings,
		"sync "+current,
		"heartbeat "+current,
		"leave "+pick(t, id, "- instance=i"),
		"commit "+pick(t, current, "- -1")+" t/0:1 "+pick(t, "t/1:2", "u/0:3 retention=1m", "metadata=too-long-to-keep"),
		"commit "+pick(t, current, "- -1")+" "+pick(t, "t/0:4", "t/0:5 t/1:6", "u/0:7")+" producer="+pick(t, "1", "2"),
		"end "+pick(t, "1", "2")+" "+pick(t, "commit", "commit", "abort"),
		"wait "+pick(t, "1s", "6s", "40s", "20m"),
		pick(t, "delete-offsets t/0 u/0", "delete", "delete-topic u", "create-topic u", "restart"),
	) + " group=" + groupID
}

func TestReplayOfOtherWritersRecords(t *testing.T) {
	tp := TopicPartition{"t", 0}
	old := kmsg.NewOffsetCommitValue()
	old.Version, old.Offset, old.CommitTimestamp, old.ExpireTimestamp = 1, 42, 5, 9
	s := newScript()
	s.log = []batch.Batch{batch.Build(
		batch.Record{Key: []byte{0, 99, 1, 2, 3}, Value: []byte("a type from a later release")},
		withValue(offsetTombstone("g", tp), old.AppendTo(nil)),
	)}
	want := storedOffset{Position: Position{42, protocol.NoLeaderEpoch, ""}, committedMs: 5, expiresMs: 9}
	if got := s.replayed().offsets["g"][tp]; got != want {
		t.Errorf("offset = %+v, want %+v", got, want)
	}

	damaged := withValue(offsetTombstone("g", tp), []byte{0, 4, 1})
	if err := s.shard.Replay(batch.Build(damaged), damaged); err == nil {
		t.Error("a damaged offset was skipped, which would read as no offset")
	}
}

func TestMemberIDFitsTheProtocol(t *testing.T) {
	id := newMemberID(strings.Repeat("é", math.MaxInt16/2), "uuid!")
	if len(id) > math.MaxInt16 || !utf8.ValidString(id) || !strings.HasSuffix(id, "é-uuid!") {
		t.Errorf("id of %d bytes ends in %q", len(id), id[len(id)-10:])
	}
}
