// Package generate sends the same random operations, valid and invalid, to two
// brokers, and shrinks any difference in their answers to a short scenario.
package generate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/ottla/ottla/compat/session"
)

// An Op is one operation, as plain data whose %#v is Go that a scenario can keep.
// It gives topics, members and producers by short names that the State resolves,
// so it means the same on both brokers, and with any earlier operations removed.
type Op interface {
	Run(*State)
}

// A State is what one broker has answered so far that later operations need.
type State struct {
	*session.Session
	log    logState
	groups groupState
	// barriers counts the changes that awaitConfigs has made.
	barriers int
}

// Script returns the operations as a scenario's script.
func Script(ops ...Op) func(*session.Session) {
	return func(s *session.Session) {
		state := &State{Session: s}
		for _, op := range ops {
			op.Run(state)
		}
	}
}

// Sequence returns the length operations that a seed stands for.
func Sequence(seed uint64, length int) []Op {
	r := rand.New(rand.NewPCG(seed, 0))
	// Each sequence leans its own way, so that some go deep into one area.
	logShare, adminShare := pick(r, 10, 45, 85), pick(r, 3, 5, 12)
	ops := append(firstOps(r), LogTopic{Name: "settings", Partitions: 1})
	for len(ops) < length {
		switch n := r.IntN(100); {
		case n < adminShare:
			ops = append(ops, drawAdminOp(r))
		case n < adminShare+logShare:
			ops = append(ops, drawLogOp(r))
		default:
			ops = append(ops, drawGroupOp(r))
		}
	}
	return ops
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// A Pair is the bootstrap addresses of the two brokers to compare.
type Pair struct {
	Kafka, Ottla string
}

// compare returns how the brokers' transcripts differ, or "" if they do not.
func (p Pair) compare(ctx context.Context, ops []Op) string {
	var texts [2][]byte
	var runs sync.WaitGroup
	for i, address := range []string{p.Kafka, p.Ottla} {
		runs.Go(func() {
			lines, err := session.Run(ctx, address, Script(ops...))
			if err != nil { // never the same on both, so never taken for agreement
				lines = append(lines, fmt.Sprintf("%s stopped: %v", address, err))
			}
			texts[i] = []byte(strings.Join(lines, "\n") + "\n")
		})
	}
	runs.Wait()
	return string(diff.Diff("Kafka", texts[0], "Ottla", texts[1]))
}

// Check runs a seed's sequence on both brokers. Its error holds the shortest
// part of the sequence that it could find to differ.
func (p Pair) Check(ctx context.Context, seed uint64, length int) error {
	ops := Sequence(seed, length)
	changes := p.compare(ctx, ops)
	if changes == "" || ctx.Err() != nil {
		return ctx.Err()
	}
	ops = shrink(ops, func(fewer []Op) bool {
		if ctx.Err() != nil {
			return false
		}
		still := p.compare(ctx, fewer)
		if still != "" {
			changes = still
		}
		return still != ""
	})
	var script strings.Builder
	for _, op := range ops {
		fmt.Fprintf(&script, "\t%s,\n", literal(reflect.ValueOf(op)))
	}
	return fmt.Errorf("seed %d differs, as does\ngenerate.Script(\n%s)\n%s", seed, &script, changes)
}

// shrink removes ever smaller runs of operations for as long as the rest differs.
func shrink(ops []Op, differs func([]Op) bool) []Op {
	for size := (len(ops) + 1) / 2; size > 0; size /= 2 {
		for end := len(ops); end > 0; end -= size {
			if fewer := slices.Concat(ops[:max(0, end-size)], ops[end:]); differs(fewer) {
				ops = fewer
			}
		}
	}
	return ops
}
