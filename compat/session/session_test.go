package session

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
)

func TestNullIsRefusedWhereTheProtocolHasNone(t *testing.T) {
	req := kmsg.NewPtrListGroupsRequest()
	if _, err := decode(req, []byte{0, 0, 0, 0, 0, 0}); err != nil {
		t.Errorf("an empty list: %v", err)
	}
	if _, err := decode(req, []byte{0, 0, 0xff, 0xff, 0xff, 0xff}); err == nil {
		t.Error("a null list passed")
	}
}

func TestOnlyTheStartOfTheNextBatchIsLeftOut(t *testing.T) {
	first, second := batch.Build(batch.Record{}), batch.Build(batch.Record{})
	second.Stamp(1, 0)
	for name, c := range map[string]struct {
		data  []byte
		stray bool
	}{
		"part of the next offset": {slices.Concat(first, second[:5]), false},
		"most of the next batch":  {slices.Concat(first, second[:len(second)-1]), false},
		"no whole batch":          {first[:30], true},
		"another offset":          {slices.Concat(first, first[:30]), true},
		"no length":               {slices.Concat(first, second[:8], make([]byte, 4)), true},
	} {
		if got := new(Session).renderRecords(c.data); strings.Contains(got, "stray") != c.stray {
			t.Errorf("%s: %s", name, got)
		}
	}
}
