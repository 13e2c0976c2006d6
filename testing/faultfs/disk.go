// Package faultfs is an in-memory disk that fails as real ones do. Killing a
// process loses nothing that it wrote. A power cut keeps or loses each unsynced
// block, file size and directory change on its own, by a seeded choice.
// A Disk and its mounts are safe for concurrent use.
package faultfs

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
)

// blockSize is what the disk writes in one piece: a sector.
const blockSize = 512

// ErrCrashed is what a mount answers once its process is gone.
var ErrCrashed = errors.New("the process has crashed")

// A Step is a change that is about to happen.
type Step struct {
	Op   string // create, mkdir, rename, remove, write, truncate or sync
	Name string
}

// A Disk outlives the processes that mount it.
type Disk struct {
	mu       sync.Mutex
	root     *node
	life     int // counts crashes; a mount works only in the life that made it
	locks    map[string]bool
	hook     func(Step) error
	capacity int64
}

// A node is a directory if it has entries, and otherwise a file.
type node struct {
	data, durable []byte
	clean         int // how long a prefix data and durable are known to share

	entries, durableEntries map[string]*node
	changes                 []change // since the last sync, in order
}

// A change removes one name, adds another, or does both at once.
type change struct {
	remove, add string
	node        *node
}

func (c change) apply(entries map[string]*node) {
	delete(entries, c.remove)
	if c.node != nil {
		entries[c.add] = c.node
	}
}

func newDirectory() *node {
	return &node{entries: map[string]*node{}, durableEntries: map[string]*node{}}
}

// New returns an empty disk with no limit on its size.
func New() *Disk { return &Disk{root: newDirectory(), locks: map[string]bool{}, capacity: -1} }

// SetHook has hook called before each step, with no lock held, so that it may
// wait or crash the disk. If it returns an error, the step fails with that.
func (d *Disk) SetHook(hook func(Step) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hook = hook
}

// SetFree leaves room for that many more bytes. A negative number lifts the limit.
func (d *Disk) SetFree(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.capacity = -1; bytes >= 0 {
		d.capacity = d.root.used() + bytes
	}
}

// Kill ends every mount as kill -9 would.
func (d *Disk) Kill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kill()
}

func (d *Disk) kill() {
	d.life++
	clear(d.locks)
}

// CutPower ends every mount, and keeps each unsynced change with probability keep.
func (d *Disk) CutPower(seed uint64, keep float64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kill()
	random := rand.New(rand.NewPCG(seed, 0))
	d.root = d.root.survivor(func() bool { return random.Float64() < keep })
}

func (n *node) survivor(kept func() bool) *node {
	if n.entries == nil {
		data := n.survivingData(kept)
		return &node{data: data, durable: slices.Clone(data), clean: len(data)}
	}
	entries := maps.Clone(n.durableEntries)
	for _, c := range n.changes {
		if kept() {
			c.apply(entries)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entries[name] = entries[name].survivor(kept)
	}
	return &node{entries: entries, durableEntries: maps.Clone(entries)}
}

func (n *node) survivingData(kept func() bool) []byte {
	size := len(n.durable)
	if size != len(n.data) && kept() {
		size = len(n.data)
	}
	data := make([]byte, size)
	copy(data, n.durable)
	for at := n.clean / blockSize * blockSize; at < min(size, len(n.data)); at += blockSize {
		if kept() {
			copy(data[at:], n.data[at:min(at+blockSize, len(n.data))])
		}
	}
	return data
}

func (n *node) sync() {
	n.durable, n.clean = append(n.durable[:n.clean], n.data[n.clean:]...), len(n.data)
	for _, c := range n.changes {
		c.apply(n.durableEntries)
	}
	n.changes = nil
}

func (n *node) change(c change) {
	c.apply(n.entries)
	n.changes = append(n.changes, c)
}

func (n *node) resize(size int) {
	n.data = append(n.data[:min(size, len(n.data))], make([]byte, max(0, size-len(n.data)))...)
	n.clean = min(n.clean, size)
}

func (n *node) used() int64 {
	used := int64(len(n.data))
	for _, child := range n.entries {
		used += child.used()
	}
	return used
}
