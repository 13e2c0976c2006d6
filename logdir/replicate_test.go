package logdir

import (
	"bytes"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

func stamped(base protocol.Offset, epoch protocol.LeaderEpoch) []byte {
	b := makeBatch(1, 10, 0)
	b.Stamp(base, epoch)
	return b
}

func TestAFollowerTakesOnlyWhatContinuesItsLogInItsEpoch(t *testing.T) {
	r := newRig(t, true)
	defer r.close()
	r.log.BeginEpoch(4) // it led, wrote nothing, and now follows an older history
	r.log.Follow(5)
	r.check(r.log.Replicate(append(stamped(0, 2), stamped(1, 3)...), 5, noRolls, 0))
	_, appendErr := r.log.Append(makeBatch(0, 1, 0), 4, noRolls, 0)
	for name, test := range map[string]struct{ got, want error }{
		"its own append of an ended epoch":      {appendErr, kerr.NotLeaderForPartition},
		"a response from an earlier leader":     {r.log.Replicate(stamped(2, 3), 4, noRolls, 0), kerr.NotLeaderForPartition},
		"a truncation by an earlier leader":     {r.log.Truncate(0, 4), kerr.NotLeaderForPartition},
		"bytes rewritten under sendfile":        {r.log.Replicate(stamped(2, 6), 5, noRolls, 0), kerr.CorruptMessage},
		"bytes zeroed under sendfile":           {r.log.Replicate(append(stamped(2, 5)[:70], bytes.Repeat([]byte{0}, 50)...), 5, noRolls, 0), kerr.CorruptMessage},
		"a gap":                                 {r.log.Replicate(stamped(3, 5), 5, noRolls, 0), kerr.CorruptMessage},
		"an epoch below that of its last batch": {r.log.Replicate(stamped(2, 2), 5, noRolls, 0), kerr.CorruptMessage},
	} {
		if !errors.Is(test.got, test.want) {
			t.Errorf("%s: got %v", name, test.got)
		}
	}
	if r.offsets().End != 2 || r.log.LastEpoch() != 3 {
		t.Errorf("the log spans %+v, up to epoch %d", r.offsets(), r.log.LastEpoch())
	}
}

func TestAChangedLeaderEpochIsDamage(t *testing.T) {
	const epochByte = 13
	for _, test := range []struct{ batches, harmed int64 }{{3, 0}, {3, 2}, {300, 100}, {300, 299}} { // 300 have a snapshot
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, true)
			defer r.close()
			r.fill(int(test.batches), noRolls)
			r.close()
			r.flip(r.files(segmentSuffix)[0], test.harmed*filledBatchSize+epochByte)
			r.open()
			r.log.BeginEpoch(1)
			time.Sleep(time.Minute)
			if _, err := r.log.Offsets(); !errors.Is(err, kerr.KafkaStorageError) {
				t.Errorf("%+v went unnoticed", test)
			}
			r.options.Repair = true
			r.reopen()
			if r.log.BeginEpoch(2); r.offsets().End != protocol.Offset(test.harmed) {
				t.Errorf("%+v was repaired to %+v", test, r.offsets())
			}
		})
	}
}

func TestTailsSayWhatIsTornAndCutNothing(t *testing.T) {
	r := newRig(t, true)
	defer r.close()
	r.fill(3, noRolls)
	r.close()
	r.check(r.disk.Mount().Remove(checkpointName))
	r.flip(r.files(segmentSuffix)[0], 2*filledBatchSize+100)
	var err error
	r.dir, err = Open(r.disk.Mount(), r.options)
	r.check(err)
	for range 2 {
		if got := r.dir.Tails()[testID]; got != (Tail{0, 2, true}) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestOnlyACrashWithoutSyncingMayHaveLostWrites(t *testing.T) {
	for _, test := range []struct{ fsync, crash, want bool }{{true, true, false}, {false, false, false}, {false, true, true}} {
		r := newRig(t, test.fsync)
		r.check(r.dir.BeginWriting(7))
		r.fill(3, noRolls)
		r.log.SetHighWatermark(2)
		if test.crash {
			r.disk.Kill()
		}
		r.reopen()
		r.reopen() // a start that never told the cluster must not forget it
		if r.dir.MayHaveLostWrites() != test.want || r.dir.BrokerEpoch() != 7 || !test.crash && r.log.HighWatermark() != 2 {
			t.Errorf("%+v: the high watermark is %d", test, r.log.HighWatermark())
		}
		r.close()
	}
}
