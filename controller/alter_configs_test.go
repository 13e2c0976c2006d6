package controller

import (
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
)

func setEach(_ *metadata.Image, _ map[string]string, change protocol.ConfigChange) (map[string]string, error) {
	configs := map[string]string{}
	for _, edit := range change.Edits {
		configs[edit.Name] = *edit.Value
	}
	return configs, nil
}

func TestARequestWithTooManyEditsChangesNothing(t *testing.T) {
	c, _ := start(t, quorum.MemoryStores(), "")
	create(t, c, "t")
	changes := []protocol.ConfigChange{{Type: kmsg.ConfigResourceTypeTopic, Name: "t"}, {Type: kmsg.ConfigResourceTypeBroker}}
	for i := range maxRequestChanges + 1 {
		changes[i%2].Edits = append(changes[i%2].Edits, protocol.ConfigEdit{Name: fmt.Sprint(i), Value: new("v")})
	}
	before := c.Image()
	for _, err := range c.AlterConfigs(t.Context(), changes, false) {
		if !errors.Is(err, kerr.PolicyViolation) || c.Image() != before {
			t.Errorf("got %v, or the image changed", err)
		}
	}
	changes[0].Edits = changes[0].Edits[1:]
	must(t, errors.Join(c.AlterConfigs(t.Context(), changes, false)...))
	want(t, "the configs", len(c.Image().Topic("t").Configs)+len(c.Image().BrokerConfigs(metadata.AllBrokers)), maxRequestChanges)
}
