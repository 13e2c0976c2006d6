package quota

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/ottla/ottla/controller/metadata"
)

const kind = metadata.ProducerByteRate

func imageWith(t *testing.T, all ...metadata.Quotas) *metadata.Image {
	t.Helper()
	image, err := new(metadata.Image).Apply(metadata.Entry{Records: []metadata.Record{{SetQuotas: all}}})
	if err != nil {
		t.Fatal(err)
	}
	return image
}

func rateOf(user, id *string, rate float64) metadata.Quotas {
	return metadata.Quotas{Entity: metadata.QuotaEntity{User: user, ClientID: id}, Values: map[string]float64{kind: rate}}
}

// The order is that of KIP-55.
func TestTheMostSpecificQuotaApplies(t *testing.T) {
	user, id, byDefault := new("ann"), new("app"), new("")
	order := []metadata.Quotas{
		rateOf(user, id, 1), rateOf(user, byDefault, 2), rateOf(user, nil, 3),
		rateOf(byDefault, id, 4), rateOf(byDefault, byDefault, 5), rateOf(byDefault, nil, 6), rateOf(nil, id, 7), rateOf(nil, byDefault, 8),
	}
	for i, want := range order {
		image := imageWith(t, append(order[i:], rateOf(new("bob"), nil, 9))...)
		var shared Client
		if want.Entity.User != nil {
			shared.User = *user
		}
		if want.Entity.ClientID != nil {
			shared.ID = *id
		}
		if got := Find(image, kind, Client{*user, *id}); got != (Quota{want.Values[kind], meterKey{kind, shared}}) {
			t.Errorf("from rank %d on, got %+v", i+1, got)
		}
		if got := Find(image, metadata.ConsumerByteRate, Client{*user, *id}); got.PerSecond != 0 {
			t.Errorf("another kind of quota is %+v", got)
		}
	}
}

func TestAClientThatPausesAsToldGetsItsQuota(t *testing.T) {
	const perSecond, seconds = 1000, 600
	for _, amount := range []float64{10, 700, 4000} {
		for name, use := range map[string]func(*Meters, Quota, float64, time.Time) time.Duration{"Use": (*Meters).Use, "Ask": (*Meters).Ask} {
			m, start, got := NewMeters(11, time.Second), time.Unix(0, 0), 0.0
			for now := start; now.Sub(start) < seconds*time.Second; now = now.Add(time.Millisecond) {
				pause := use(m, Quota{PerSecond: perSecond}, amount, now)
				if now = now.Add(pause); pause == 0 || name == "Use" {
					got += amount
				}
			}
			// As on Kafka, a window's worth is off by up to one amount.
			if ratio := got / seconds / perSecond; math.Abs(ratio-1) > 0.1+amount/m.Burst(Quota{PerSecond: perSecond}) {
				t.Errorf("%s of %v at a time gets %.2f times the quota", name, amount, ratio)
			}
		}
	}
}

func TestPauses(t *testing.T) {
	m, q, now := NewMeters(11, time.Second), Quota{PerSecond: 100}, time.Unix(0, 0)
	for i, step := range []struct {
		use          func(Quota, float64, time.Time) time.Duration
		amount       float64
		after, pause time.Duration
	}{
		{m.Use, 1000, 0, 0},              // the burst
		{m.Use, 200, 0, 2 * time.Second}, // beyond it
		{m.Ask, 100, 0, 3 * time.Second}, // refused, and so not counted
		{m.Ask, 100, 0, 3 * time.Second},
		{m.Ask, 5000, 11 * time.Second, 0}, // above the burst, but the first in its windows
		{m.Ask, 1, 0, 40010 * time.Millisecond},
	} {
		if now = now.Add(step.after); step.use(q, step.amount, now) != step.pause {
			t.Errorf("step %d gives no pause of %v", i, step.pause)
		}
	}
}

func TestMadeUpClientIDsTakeBoundedMemoryAndLapse(t *testing.T) {
	m, image, now := NewMeters(11, time.Second), imageWith(t, rateOf(nil, new(""), 1)), time.Unix(0, 0)
	var last time.Duration
	for i := range maxMeters + 100 {
		last = m.Use(Find(image, kind, Client{ID: fmt.Sprint(i)}), 1, now)
	}
	if len(m.meters) != maxMeters+1 || last != 90*time.Second {
		t.Errorf("%d meters, and the last newcomer pauses for %v", len(m.meters), last)
	}
	if m.Use(Quota{PerSecond: 1}, 1, now.Add(time.Minute)); len(m.meters) != 1 {
		t.Errorf("%d meters are left after a minute", len(m.meters))
	}
}
