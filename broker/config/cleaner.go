package config

import (
	"math"
	"strconv"
	"time"
)

// Cleaner is the settings of compaction that are not a topic's.
type Cleaner struct {
	Enable            bool
	Backoff           time.Duration
	BufferBytes       int
	MaxBytesPerSecond float64
}

func newCleaner(v values) Cleaner {
	return Cleaner{
		Enable:            v.enabled("log.cleaner.enable"),
		Backoff:           v.duration("log.cleaner.backoff.ms"),
		BufferBytes:       int(min(max(v.number("log.cleaner.dedupe.buffer.size"), 1<<20), math.MaxInt32)),
		MaxBytesPerSecond: toFraction(v.text("log.cleaner.io.max.bytes.per.second")),
	}
}

// toFraction reads a double in canonical form.
func toFraction(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}
