package main

import (
	"context"
	"log/slog"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	idleInterval = 3 * time.Second
	// Waiting consumers and heartbeats allocate less than this in an interval.
	idleAllocBytes = 1 << 20
	// Less growth than this is not worth two collections.
	worthReleasingBytes = 8 << 20
)

type memoryUse struct {
	allocatedBytes uint64 // since the process began
	heldBytes      uint64 // taken from the OS and not given back
}

// stayWithinCgroup has the collector work harder near a container's limit, unless
// GOMEMLIMIT is set. The rest is left to sockets and the page cache, which count too.
func stayWithinCgroup() {
	const share = 0.6
	_, _ = memlimit.Set(memlimit.WithRatio(share), memlimit.WithLogger(slog.New(slog.DiscardHandler))) // fails where there is no cgroup
}

// releaseWhenIdle gives memory back once a burst is over. Go's own collector
// is driven by allocation, so an idle process would keep its peak for minutes.
// Growth counts from the last release, so memory in use causes no repeats.
func releaseWhenIdle(ctx context.Context, read func() memoryUse, release func()) {
	ticker := time.NewTicker(idleInterval)
	defer ticker.Stop()
	last := read()
	floorBytes := min(last.heldBytes, worthReleasingBytes) // recovery may have been a burst too
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := read()
		if now.allocatedBytes-last.allocatedBytes < idleAllocBytes && now.heldBytes > floorBytes+worthReleasingBytes {
			release()
			now = read()
			floorBytes = now.heldBytes
		}
		last, floorBytes = now, min(floorBytes, now.heldBytes)
	}
}

func readMemory() memoryUse {
	samples := []metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	return memoryUse{samples[0].Value.Uint64(), samples[1].Value.Uint64() - samples[2].Value.Uint64()}
}

// releaseMemory collects twice, since a sync.Pool's buffers survive once.
func releaseMemory() {
	runtime.GC()
	debug.FreeOSMemory()
}
