package observe

import (
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// bounds are the upper ones of a histogram's buckets. One more takes the rest.
var bounds = [...]time.Duration{
	100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2500 * time.Millisecond, 10 * time.Second, 30 * time.Second,
}

type histogram struct {
	// microseconds is the sum. Nanoseconds would overflow within weeks, under many waiting fetches.
	microseconds atomic.Uint64
	counts       [len(bounds) + 1]atomic.Uint64
}

// A Histogram counts durations.
type Histogram struct {
	Count   uint64
	Seconds float64 // the sum
	// AtMost counts, for each bound in seconds, those that took no longer.
	AtMost map[float64]uint64
}

func (h *histogram) add(took time.Duration) {
	i := 0
	for i < len(bounds) && took > bounds[i] {
		i++
	}
	h.counts[i].Add(1)
	h.microseconds.Add(uint64((took + time.Microsecond/2) / time.Microsecond))
}

func (h *histogram) read() Histogram {
	read := Histogram{Seconds: float64(h.microseconds.Load()) / 1e6, AtMost: make(map[float64]uint64, len(bounds))}
	for i := range h.counts {
		if read.Count += h.counts[i].Load(); i < len(bounds) {
			read.AtMost[bounds[i].Seconds()] = read.Count
		}
	}
	return read
}

// A Failure is an error code in a response of an API.
type Failure struct {
	API  kmsg.Key
	Code int16
}

func (o *Observer) count(api kmsg.Key, code int16, took time.Duration) {
	latency := &o.latencies[api]
	if latency.Load() == nil {
		latency.CompareAndSwap(nil, new(histogram))
	}
	if latency.Load().add(took); code == 0 {
		return
	}
	counter, ok := o.errors.Load(Failure{api, code})
	if !ok {
		counter, _ = o.errors.LoadOrStore(Failure{api, code}, new(atomic.Uint64))
	}
	counter.(*atomic.Uint64).Add(1)
}

// Latencies returns how long requests took, for each API that has had any.
func (o *Observer) Latencies() map[kmsg.Key]Histogram {
	if o == nil {
		return nil
	}
	all := map[kmsg.Key]Histogram{}
	for key := range o.latencies {
		if h := o.latencies[key].Load(); h != nil {
			all[kmsg.Key(key)] = h.read()
		}
	}
	return all
}

// Failures counts responses by their first error.
func (o *Observer) Failures() map[Failure]uint64 {
	if o == nil {
		return nil
	}
	all := map[Failure]uint64{}
	for failure, counter := range o.errors.Range {
		all[failure.(Failure)] = counter.(*atomic.Uint64).Load()
	}
	return all
}
