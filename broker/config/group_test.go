package config

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestAGroupsSettingsLieOverTheBrokers(t *testing.T) {
	c := mustLoad(t, "group.share.delivery.count.limit=7")
	want := Group{
		ConsumerSessionTimeout: 45 * time.Second, ConsumerHeartbeatInterval: 500 * time.Millisecond,
		ShareSessionTimeout: 45 * time.Second, ShareHeartbeatInterval: 500 * time.Millisecond, ShareLockDuration: 30 * time.Second,
		ShareDeliveryCountLimit: 7, ShareMaxRecordLocks: 2000, ShareRenewEnabled: true,
	}
	if diff := cmp.Diff(want, c.Group(nil)); diff != "" {
		t.Error(diff)
	}
	overrides := map[string]string{
		"consumer.session.timeout.ms": " 50000", "consumer.heartbeat.interval.ms": "600", "consumer.assignment.interval.ms": "1",
		"share.session.timeout.ms": "51000", "share.heartbeat.interval.ms": "700", "share.assignment.interval.ms": "2",
		"share.delivery.count.limit": "3", "share.isolation.level": "read_committed", "share.renew.acknowledge.enable": "FALSE",
		"share.auto.offset.reset": "by_duration:P1DT0.5S",
		// These were stored under wider bounds.
		"share.record.lock.duration.ms": "1000", "share.partition.max.record.locks": "9000",
	}
	want = Group{
		50 * time.Second, 600 * time.Millisecond, time.Millisecond, 51 * time.Second, 700 * time.Millisecond, 2 * time.Millisecond,
		15 * time.Second, 3, 4000, true, false, OffsetReset{ResetByDuration, 24*time.Hour + 500*time.Millisecond},
	}
	if diff := cmp.Diff(want, c.Group(overrides)); diff != "" {
		t.Error(diff)
	}
	overrides["share.auto.offset.reset"] = "earliest"
	if n := testing.AllocsPerRun(10, func() { c.Group(nil); c.Group(overrides) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestUnsetIntervalsYieldToTheSettingsBesideThem(t *testing.T) {
	for text, want := range map[string][2]int64{
		"min.heartbeat.interval.ms=5000": {5000, 0},
		"min.heartbeat.interval.ms=10":   {500, 0},
		"max.heartbeat.interval.ms=100":  {100, 0},
		"heartbeat.interval.ms=100":      {100, 0},
		"heartbeat.interval.ms=6000":     {6000, 0},
		"min.assignment.interval.ms=800": {500, 800},
	} {
		g := mustLoad(t, "group.consumer."+text+"|group.share."+text).Group(nil)
		for _, got := range [][2]time.Duration{{g.ConsumerHeartbeatInterval, g.ConsumerAssignmentInterval}, {g.ShareHeartbeatInterval, g.ShareAssignmentInterval}} {
			if got[0].Milliseconds() != want[0] || got[1].Milliseconds() != want[1] {
				t.Errorf("%s: got %v", text, got)
			}
		}
	}
}

func TestGroupSettingsInKafkasOtherSpellings(t *testing.T) {
	g := mustLoad(t, "group.consumer.assignors=org.apache.kafka.coordinator.group.assignor.RangeAssignor, uniform|"+
		"group.consumer.migration.policy=UPGRADE|group.coordinator.rebalance.protocols=CLASSIC,share").Groups
	if !slices.Equal(g.Assignors, []string{"range", "uniform"}) || g.MigrationPolicy != "upgrade" || g.ConsumerProtocol {
		t.Errorf("got %+v", g)
	}
}

func TestGroupSettingsThatAreRefused(t *testing.T) {
	for _, text := range []string{
		"group.consumer.assignors=com.example.Assignor", "group.consumer.assignors=", "group.share.assignors=range",
		"group.consumer.migration.policy=sideways", "group.coordinator.rebalance.protocols=consumer",
		"group.consumer.session.timeout.ms=6000", "group.share.heartbeat.interval.ms=15001", "group.share.min.heartbeat.interval.ms=15001",
		"group.share.delivery.count.limit=11", "group.share.record.lock.duration.ms=1000", "group.share.max.share.sessions=199",
		"group.consumer.session.timeout.ms=500|group.consumer.min.session.timeout.ms=1",
	} {
		key, _, _ := strings.Cut(text, "=")
		if _, err := Load(settings(text)); err == nil || !strings.HasPrefix(err.Error(), key) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one mistake that names the setting", text, err)
		}
	}
}
