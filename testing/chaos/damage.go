package chaos

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol/batch"
)

// damageSegment spoils one segment of a stopped broker, and says how.
func damageSegment(fs vfs.FS, random *rand.Rand) (how string, err error) {
	if err := checkpointAll(fs); err != nil {
		return "", err
	}
	segments, err := listSegments(fs, pick(random, allTopics()...))
	if err != nil || len(segments) == 0 {
		return "no segment to damage", err
	}
	name := pick(random, segments...)
	data, err := readFile(fs, name)
	if err != nil || len(data) == 0 {
		return "an empty segment", err
	}
	f, err := fs.Open(name)
	if err != nil {
		return "", err
	}
	if random.IntN(3) == 0 {
		size := random.Int64N(int64(len(data)))
		how, err = fmt.Sprintf("%s cut to %d bytes", name, size), f.Truncate(size)
	} else {
		at := pickByte(data, random)
		how = fmt.Sprintf("byte %d of %s flipped", at, name)
		_, err = f.WriteAt([]byte{^data[at]}, at)
	}
	return how, errors.Join(err, f.Sync(), f.Close())
}

// pickByte favours headers, parts of which no checksum covers.
func pickByte(segment []byte, random *rand.Rand) int64 {
	for at, target := int64(0), random.Int64N(int64(len(segment))); ; {
		size := batch.Batch(segment[at:]).Size()
		if target < at+size {
			return []int64{target, at + random.Int64N(batch.HeaderSize)}[random.IntN(2)]
		}
		at += size
	}
}

// checkpointAll has the checkpoint vouch for every log to its end. Damage beyond
// that point cannot be told from a write that a crash left unfinished.
func checkpointAll(fs vfs.FS) error {
	dir, err := logdir.Open(fs, logdir.Options{Logger: slog.New(slog.DiscardHandler), Failed: func(error) {}})
	if err != nil {
		return err
	}
	for id := range dir.Unopened() {
		dir.Log(id, "", func() {})
	}
	return dir.Close()
}
