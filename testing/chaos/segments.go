package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol/batch"
)

// readReplicas adds the logs that a stopped broker should hold to the history.
func readReplicas(h *history, final layout, broker int32, fs vfs.FS) {
	finishSwaps := sync.OnceValue(func() error { return checkpointAll(fs) })
	for name, p := range final {
		if !slices.Contains(p.replicas, broker) {
			continue
		}
		read := readReplica
		if !strings.HasPrefix(name, topic) && !strings.HasPrefix(name, copiesTopic) {
			read = readCompactedReplica
		}
		if err := errors.Join(finishSwaps(), read(h, name, broker, fs)); err != nil {
			h.complain("cannot read %s on broker %d: %v", name, broker, err)
		}
	}
}

func readReplica(h *history, name string, broker int32, fs vfs.FS) error {
	log := replicaLog{partition: name, broker: broker}
	err := eachStoredBatch(fs, name, func(b batch.Batch) error {
		log.batches = append(log.batches, storedBatch{int64(b.BaseOffset()), int32(b.LeaderEpoch()), crc32.ChecksumIEEE(b)})
		return nil
	})
	add(h, &h.replicas, log)
	return err
}

// readCompactedReplica goes by the markers, as a broker must once its indexes are lost.
func readCompactedReplica(h *history, name string, broker int32, fs vfs.FS) error {
	var codecs batch.Codecs
	log, open := compactedLog{partition: name, holder: fmt.Sprint("broker ", broker)}, map[int64][]keyedRecord{}
	err := eachStoredBatch(fs, name, func(b batch.Batch) error {
		log.end = int64(b.NextOffset())
		if marker, ok := b.Marker(); ok {
			if marker.Commit {
				log.records = append(log.records, open[marker.ProducerID]...)
			}
			delete(open, marker.ProducerID)
			return nil
		}
		return codecs.Walk(b, func(r batch.Record) error {
			if b.IsTransactional() {
				open[b.ProducerID()] = append(open[b.ProducerID()], newKeyedRecord(b, r))
			} else {
				log.records = append(log.records, newKeyedRecord(b, r))
			}
			return nil
		})
	})
	for _, records := range open {
		add(h, &h.hanging, fmt.Sprintf("broker %d has no marker in %s after %v", broker, name, records[0]))
	}
	slices.SortFunc(log.records, func(a, b keyedRecord) int { return cmp.Compare(a.offset, b.offset) })
	add(h, &h.compacted, log)
	return err
}

func eachStoredBatch(fs vfs.FS, partition string, visit func(batch.Batch) error) error {
	segments, err := listSegments(fs, partition+".")
	for _, segment := range segments {
		data, readErr := readFile(fs, segment)
		err = errors.Join(err, readErr, eachBatch(data, visit))
	}
	return err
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
