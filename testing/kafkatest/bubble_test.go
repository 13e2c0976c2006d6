package kafkatest

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestABubbleIsKnownInEveryTimeZone(t *testing.T) {
	if isBubbleTime(time.Now()) {
		t.Error("the real clock passes for a bubble's")
	}
	synctest.Test(t, func(t *testing.T) {
		for hours := -12; hours <= 14; hours++ {
			if now := time.Now().In(time.FixedZone("", hours*60*60)); !isBubbleTime(now) {
				t.Errorf("%v passes for the real clock", now)
			}
		}
	})
}
