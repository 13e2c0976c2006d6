package main

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestMemoryIsReleasedOncePerBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const mib = 1 << 20
		// What the process has allocated and holds at each tick.
		ticks := []memoryUse{
			{0, 6 * mib},
			{0, 10 * mib},          // idle, but small
			{100 * mib, 90 * mib},  // busy
			{200 * mib, 120 * mib}, // busy
			{200 * mib, 120 * mib}, // idle: released, down to 40 MiB in use
			{200 * mib, 41 * mib},  // nothing more to gain
			{300 * mib, 120 * mib}, // busy
			{300 * mib, 120 * mib}, // idle again
		}
		start := time.Now()
		var released []int
		tick := func() int { return int(time.Since(start) / idleInterval) }
		read := func() memoryUse {
			use := ticks[tick()]
			if slices.Contains(released, tick()) {
				use.heldBytes = 40 * mib
			}
			return use
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(len(ticks))*idleInterval-time.Second)
		defer cancel()
		releaseWhenIdle(ctx, read, func() { released = append(released, tick()) })
		if want := []int{4, 7}; !slices.Equal(released, want) {
			t.Errorf("released at ticks %v, want %v", released, want)
		}
	})
}

func TestReleaseFreesPooledBuffers(t *testing.T) {
	var buffers [64]*[1 << 20]byte // held until they are counted, or a collection might take them early
	for i := range buffers {
		buffers[i] = new([1 << 20]byte)
	}
	before := readMemory().heldBytes
	var pool sync.Pool
	for i := range buffers {
		pool.Put(buffers[i])
		buffers[i] = nil
	}
	releaseMemory()
	if after := readMemory().heldBytes; after+24<<20 > before {
		t.Errorf("held %d bytes before and %d after", before, after)
	}
	pool.Get() // keeps the pool reachable
}
