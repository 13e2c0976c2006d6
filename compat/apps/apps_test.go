package apps

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ottla/ottla/compat/upkeep"
)

// verdict is what a step makes of an attempt that always gives this answer.
func verdict(t *testing.T, answer error) (said string) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		switch err := upkeep.Await(ctx, func() error { return answer }); {
		case err == nil:
			said = "right"
		case errors.Is(err, context.DeadlineExceeded):
			said = "unfinished"
		default:
			said = "wrong"
		}
	})
	return said
}

func TestOnlyTheWholeSequenceIsRight(t *testing.T) {
	for got, want := range map[string]string{
		"a b c": "right", "": "unfinished", "a b": "unfinished", "a c": "wrong", "a a b c": "wrong", "a b c c": "wrong", "b a c": "wrong",
	} {
		if said := verdict(t, compare(strings.Fields(got), strings.Fields("a b c"))); said != want {
			t.Errorf("%q is %s, want %s", got, said, want)
		}
	}
}

func TestOnlyExactCountsAreRight(t *testing.T) {
	for counts, right := range map[string]bool{
		"1 2 3": true, "1 2": false, "1 2 3 4": false, "1 3": false, "1 2 2 3": false, "1 2 1": false,
	} {
		c := newClicks("")
		for range 3 {
			c.click(clickRegions+1, 0, time.UnixMilli(61_000))
		}
		var err error
		for count := range strings.FieldsSeq(counts) {
			err = errors.Join(err, c.accept("region-1@60000", count))
		}
		if err = errors.Join(err, c.reached(c.sent)); (err == nil) != right {
			t.Errorf("the counts %s of three clicks: %v", counts, err)
		}
	}
}
