package bench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

type bareKey struct {
	topic     string
	partition int32
}

// bareLogs keeps a file open only while a connection has used it, so that a deleted one frees its pages.
type bareLogs struct {
	dir  string
	mu   sync.Mutex
	open map[bareKey]*bareLog
}

// A bareLog is a file of batches that are all alike.
type bareLog struct {
	*os.File
	users int // guarded by the lock of all logs

	mu           sync.Mutex
	next         protocol.Offset
	size, counts int64 // of one batch
}

func (all *bareLogs) acquire(key bareKey) (*bareLog, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	log := all.open[key]
	if log == nil {
		path := filepath.Join(all.dir, fmt.Sprint(filepath.Base(key.topic), "-", key.partition))
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		log = &bareLog{File: file, counts: 1}
		if err := log.load(); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		all.open[key] = log
	}
	log.users++
	return log, nil
}

func (all *bareLogs) release(key bareKey) {
	all.mu.Lock()
	defer all.mu.Unlock()
	log := all.open[key]
	if log.users--; log.users == 0 {
		_ = log.Close()
		delete(all.open, key)
	}
}

func (l *bareLog) load() error {
	info, err := l.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	first := make(batch.Batch, batch.HeaderSize)
	_, err = l.ReadAt(first, 0)
	l.size, l.counts = first.Size(), int64(first.Count())
	l.next = protocol.Offset(info.Size() / l.size * l.counts)
	return err
}

func (l *bareLog) append(records batch.Batch) error {
	l.mu.Lock()
	records.Stamp(l.next, 0)
	l.size, l.counts, l.next = records.Size(), int64(records.Count()), records.NextOffset()
	position := int64(records.BaseOffset()) / l.counts * l.size
	l.mu.Unlock()
	_, err := l.WriteAt(records, position) // outside the lock, since no load reads what is not acknowledged
	return err
}

func (l *bareLog) find(offset int64) (position int64, end protocol.Offset) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return offset / l.counts * l.size, l.next
}
