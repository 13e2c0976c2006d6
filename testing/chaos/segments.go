package chaos

import (
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol/batch"
)

// readReplicas adds the logs that a stopped broker should hold to the history.
func readReplicas(h *history, final layout, broker int32, fs vfs.FS) {
	for name, p := range final {
		if !slices.Contains(p.replicas, broker) {
			continue
		}
		log := replicaLog{partition: name, broker: broker}
		segments, err := listSegments(fs, name+".")
		for _, segment := range segments {
			data, readErr := readFile(fs, segment)
			err = errors.Join(err, readErr, eachBatch(data, func(b batch.Batch) error {
				log.batches = append(log.batches, storedBatch{int64(b.BaseOffset()), int32(b.LeaderEpoch()), crc32.ChecksumIEEE(b)})
				return nil
			}))
		}
		if add(h, &h.replicas, log); err != nil {
			h.complain("cannot read %s on broker %d: %v", name, broker, err)
		}
	}
}

// listSegments returns, in order, the segments of the folders whose names begin so.
func listSegments(fs vfs.FS, prefix string) (segments []string, err error) {
	folders, err := fs.List(".")
	for _, folder := range folders {
		if !strings.HasPrefix(folder, prefix) || strings.HasSuffix(folder, ".removed") {
			continue
		}
		names, err := fs.List(folder)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if strings.HasSuffix(name, ".log") {
				segments = append(segments, folder+"/"+name)
			}
		}
	}
	return segments, err
}

func readFile(fs vfs.FS, name string) ([]byte, error) {
	f, err := fs.Open(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.NewSectionReader(f, 0, math.MaxInt64))
	return data, errors.Join(err, f.Close())
}
