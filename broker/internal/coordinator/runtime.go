package coordinator

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// Config holds the settings of a [Runtime].
type Config struct {
	CommitTimeout time.Duration // how long a reply waits for the log to commit
	Logger        *slog.Logger
}

// A Runtime runs the shards of one internal topic.
type Runtime[S Shard] struct {
	config   Config
	newShard func() S
	tasks    sync.WaitGroup // loads, and steps that no caller waits for

	mu        sync.RWMutex
	instances map[int32]*instance[S] // by partition; nil once closed
}

// A leadership is this broker's tenure of one partition. It outlives reloads.
type leadership[S Shard] struct {
	partition int32
	log       Log
	newShard  func() S
	ctx       context.Context // ends with the tenure
	end       context.CancelFunc
}

// New returns a runtime that leads no partition. It calls newShard for an empty
// shard whenever it loads one for [Runtime.Lead].
func New[S Shard](config Config, newShard func() S) *Runtime[S] {
	return &Runtime[S]{config: config, newShard: newShard, instances: make(map[int32]*instance[S])}
}

// Lead starts to load a shard from log, in place of any earlier shard of that
// partition. It does not block.
func (r *Runtime[S]) Lead(partition int32, log Log) { r.LeadWith(partition, log, r.newShard) }

// LeadWith is Lead for shards that depend on the leadership, such as on its epoch.
func (r *Runtime[S]) LeadWith(partition int32, log Log, newShard func() S) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.instances == nil {
		return
	}
	r.resignLocked(partition)
	ctx, end := context.WithCancel(context.Background())
	r.startLocked(&leadership[S]{partition: partition, log: log, newShard: newShard, ctx: ctx, end: end}, minLoadBackoff)
}

// Resign drops the partition's shard. Requests that wait on it get
// NOT_COORDINATOR. It does not block.
func (r *Runtime[S]) Resign(partition int32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resignLocked(partition)
}

// Close resigns every partition and waits for the runtime's goroutines.
func (r *Runtime[S]) Close() {
	r.mu.Lock()
	for partition := range r.instances {
		r.resignLocked(partition)
	}
	r.instances = nil
	r.mu.Unlock()
	r.tasks.Wait()
}

// Partitions returns the partitions that this broker leads, in order.
func (r *Runtime[S]) Partitions() []int32 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Sorted(maps.Keys(r.instances))
}

// Broadcast runs op as a step of every shard, and waits for no commit. A shard
// that is loading runs it afterwards. A shard that is dropped misses it, so
// whatever op cleans up must also be found some other way.
func (r *Runtime[S]) Broadcast(op func(S, *Step)) {
	for _, partition := range r.Partitions() {
		in := r.instance(partition)
		if in == nil {
			continue
		}
		if in.isLoaded() {
			in.step(op)
			continue
		}
		r.spawn(func() {
			select {
			case <-in.loaded:
				in.step(op)
			case <-in.ctx.Done():
			}
		})
	}
}

func (r *Runtime[S]) instance(partition int32) *instance[S] {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.instances[partition]
}

// spawn runs task on a goroutine that Close waits for, unless it is too late.
func (r *Runtime[S]) spawn(task func()) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.instances != nil {
		r.tasks.Go(task)
	}
}

func (r *Runtime[S]) resignLocked(partition int32) {
	if in := r.instances[partition]; in != nil {
		in.leadership.end()
		in.drop()
		delete(r.instances, partition)
	}
}

func (r *Runtime[S]) startLocked(lead *leadership[S], backoff time.Duration) {
	in := newInstance(r, lead, backoff)
	r.instances[lead.partition] = in
	r.tasks.Go(in.load)
}

// replace drops old and loads its successor, unless it already has one. Both
// happen under the lock, so that a new request finds one or the other.
func (r *Runtime[S]) replace(old *instance[S], backoff time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old.drop()
	if r.instances[old.leadership.partition] == old {
		r.startLocked(old.leadership, backoff)
	}
}
