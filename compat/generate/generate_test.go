package generate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ottla/ottla/testing/kafkatest"
)

func TestASeedAlwaysGivesTheSameSequence(t *testing.T) {
	print := func(seed uint64) string { return fmt.Sprintf("%#v", Sequence(seed, 300)) }
	if first, again := print(1), print(1); first != again || first == print(2) {
		t.Error("sequences do not follow their seeds")
	}
}

type step int

func (step) Run(*State) {}

func TestShrinkKeepsOnlyWhatMatters(t *testing.T) {
	var ops []Op
	for i := range 200 {
		ops = append(ops, step(i))
	}
	want := []Op{step(3), step(77), step(199)}
	got := shrink(ops, func(ops []Op) bool {
		return !slices.ContainsFunc(want, func(op Op) bool { return !slices.Contains(ops, op) })
	})
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// Waiting for the disk or not must make no difference that a sequence can see.
func TestTwoBrokersAgreeUnlessOneIsSetOtherwise(t *testing.T) {
	pair := Pair{kafkatest.Start(t).Addr(), kafkatest.Start(t, kafkatest.Setting("ottla.fsync", "true")).Addr()}
	for seed := range uint64(10) {
		if err := pair.Check(t.Context(), seed, 200); err != nil {
			t.Fatal(err)
		}
	}
	pair.Ottla = kafkatest.Start(t, kafkatest.Setting("log.message.timestamp.type", "LogAppendTime")).Addr()
	if err := pair.Check(t.Context(), 0, 200); err == nil || strings.Count(err.Error(), "\tgenerate.") > 5 {
		t.Errorf("got %v, want a short script", err)
	}
}
