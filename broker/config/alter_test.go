package config

import (
	"maps"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

func setOnAllBrokers(t *testing.T, c *Config, replace bool, text string) *Config {
	t.Helper()
	change := protocol.ConfigChange{Type: kmsg.ConfigResourceTypeBroker, Replace: replace}
	for _, s := range settings(text) {
		change.Edits = append(change.Edits, protocol.ConfigEdit{Name: s.Key, Value: &s.Value})
	}
	stored, err := c.Alter(c.dynamic.cluster, change)
	if err != nil {
		t.Fatal(err)
	}
	return c.with(layers{cluster: stored})
}

func TestDynamicSettingsOutrankStaticOnesUntilTheyAreRemoved(t *testing.T) {
	static := mustLoad(t, "log.retention.hours=1|producer.id.expiration.ms=1")
	c := static.with(layers{overrides("log.retention.ms=2|producer.id.expiration.ms=2"), overrides("log.retention.ms=3")})
	if got := c.Topic(nil, 1).RetentionMs; got != 3 || c.ProducerIDExpiration != 2*time.Millisecond {
		t.Errorf("retention is %d ms, and producers expire after %s", got, c.ProducerIDExpiration)
	}
	for _, again := range []*Config{static, c.with(layers{}), c.with(layers{cluster: overrides("log.retention.ms=x|log.retention.hours=9")})} {
		if got := again.Topic(nil, 1).RetentionMs; got != 3_600_000 {
			t.Errorf("without a usable dynamic setting, retention is %d ms", got)
		}
	}
}

func TestOnlyAnIntendedChangeLowersTheDefaultMinISR(t *testing.T) {
	c := setOnAllBrokers(t, mustLoad(t, ""), true, "min.insync.replicas=1|log.roll.ms=5")
	if got := c.Topic(nil, 3); got.MinISR != 2 || got.SegmentMs != 5 {
		t.Errorf("after the cluster's settings were written back, a topic has %+v", got)
	}
	if got := setOnAllBrokers(t, c, false, "min.insync.replicas=1").Topic(nil, 3).MinISR; got != 1 {
		t.Errorf("set to 1, the minimum is %d", got)
	}
}

func TestTheValueOfAnUnknownSettingIsNotStored(t *testing.T) {
	stored := setOnAllBrokers(t, mustLoad(t, ""), false, "plugin.password=secret").dynamic.cluster
	if !maps.Equal(stored, map[string]string{"plugin.password": ""}) {
		t.Errorf("got %v", stored)
	}
}
