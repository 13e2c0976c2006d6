// Package quota measures clients' rates, and says how long each must pause to stay
// within its quota (KIP-13, KIP-55, KIP-124). It reads no clock, and is safe for
// concurrent use.
package quota

import (
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/ottla/ottla/controller/metadata"
)

// maxMeters bounds the memory that made-up client ids can take. Past it, the
// newcomers under one quota share a meter.
const maxMeters = 50_000

// maxIDBytes is how much of a client id tells it from others.
const maxIDBytes = 256

// A Client is what quotas are looked up by.
type Client struct{ User, ID string }

// A Quota is the one that applies to a client, and says with whom it is shared.
type Quota struct {
	// PerSecond is 0 for no limit.
	PerSecond float64
	meter     meterKey
}

type meterKey struct {
	kind string
	Client
}

// Find returns the client's quota of one kind, such as metadata.ProducerByteRate.
func Find(image *metadata.Image, kind string, client Client) Quota {
	if image.QuotaCount() == 0 {
		return Quota{}
	}
	// From the most specific to the least: the name, the default, and none.
	for _, user := range [...]*string{new(client.User), new(""), nil} {
		for _, id := range [...]*string{new(client.ID), new(""), nil} {
			if rate, ok := image.Quotas(metadata.QuotaEntity{User: user, ClientID: id})[kind]; ok {
				q := Quota{rate, meterKey{kind: kind}}
				if user != nil {
					q.meter.User = client.User
				}
				if id != nil {
					q.meter.ID = strings.Clone(client.ID[:min(len(client.ID), maxIDBytes)])
				}
				return q
			}
		}
	}
	return Quota{}
}

// Meters holds what each has used lately, in windows of one length.
type Meters struct {
	windows int
	window  time.Duration

	mu      sync.Mutex
	meters  map[meterKey]meter
	sweptAt time.Time
}

// A meter is its windows that have not expired, oldest first.
type meter []sample

type sample struct {
	start time.Time
	used  float64
}

// NewMeters measures over that many windows.
func NewMeters(windows int, window time.Duration) *Meters {
	return &Meters{windows: windows, window: window, meters: map[meterKey]meter{}}
}

// span is the least time that a rate is taken over, so that one request is no burst.
func (m *Meters) span() time.Duration { return time.Duration(max(m.windows-1, 1)) * m.window }

// Burst is the most that a client can use at once without a pause.
func (m *Meters) Burst(q Quota) float64 { return q.PerSecond * m.span().Seconds() }

// Use counts an amount, and returns the pause that brings the rate back to the quota.
func (m *Meters) Use(q Quota, amount float64, now time.Time) time.Duration {
	return m.use(q, amount, now, true)
}

// Ask is Use for what the client does not get if it has to pause. One that has
// used nothing gets any amount, or a batch above its burst would never pass.
func (m *Meters) Ask(q Quota, amount float64, now time.Time) time.Duration {
	return m.use(q, amount, now, false)
}

func (m *Meters) use(q Quota, amount float64, now time.Time, regardless bool) (pause time.Duration) {
	if q.PerSecond == 0 {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	key := m.keyOf(q, now)
	samples, used, span := m.unexpired(m.meters[key], now), amount, m.span()
	for _, s := range samples {
		used, span = used+s.used, max(span, now.Sub(s.start))
	}
	const longest = 24 * time.Hour
	pause = max(time.Duration(min(used/q.PerSecond, longest.Seconds())*float64(time.Second))-span, 0).Round(time.Millisecond)
	switch {
	case amount == 0 || !regardless && pause > 0 && len(samples) > 0:
		return pause
	case !regardless:
		pause = 0
	}
	if n := len(samples); n == 0 || now.Sub(samples[n-1].start) >= m.window {
		samples = append(samples, sample{start: now})
	}
	samples[len(samples)-1].used += amount
	m.meters[key] = samples
	return pause
}

func (m *Meters) unexpired(samples meter, now time.Time) meter {
	for len(samples) > 0 && now.Sub(samples[0].start) >= time.Duration(m.windows)*m.window {
		samples = samples[1:]
	}
	return samples
}

func (m *Meters) keyOf(q Quota, now time.Time) meterKey {
	if now.Sub(m.sweptAt) > m.span() {
		maps.DeleteFunc(m.meters, func(_ meterKey, samples meter) bool { return len(m.unexpired(samples, now)) == 0 })
		m.sweptAt = now
	}
	if len(m.meters) >= maxMeters && m.meters[q.meter] == nil {
		return meterKey{q.meter.kind, Client{User: q.meter.User}}
	}
	return q.meter
}
