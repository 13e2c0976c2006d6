package api

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/controller/metadata"
)

func TestMemberHostIsSpelledAsInJava(t *testing.T) {
	for host, want := range map[string]string{
		"127.0.0.1":    "/127.0.0.1",
		"::1":          "/0:0:0:0:0:0:0:1",
		"2001:db8::a0": "/2001:db8:0:0:0:0:0:a0",
	} {
		if got := memberHost(netip.MustParseAddr(host)); got != want {
			t.Errorf("memberHost(%q) = %q, want %q", host, got, want)
		}
	}
}

func TestOffsetOutcomesPutRefusalsFirst(t *testing.T) {
	topic := &metadata.Topic{Partitions: make([]metadata.Partition, 2)}
	var outcomes offsetOutcomes
	outcomes.screen(offsetTopicRef{name: "a"}, topic, []int32{0}, func(int) {})
	outcomes.screen(offsetTopicRef{name: "b"}, topic, []int32{1, 2, -1}, func(int) {})
	outcomes.refuseTopic(offsetTopicRef{name: "c"}, []int32{0}, kerr.UnknownTopicOrPartition)
	outcomes.screen(offsetTopicRef{name: "a"}, topic, []int32{1}, func(int) {})

	errs := []error{nil, kerr.OffsetMetadataTooLarge, nil}
	var got string
	for _, outcome := range outcomes.settle(func(n int) error { return errs[n] }) {
		got += fmt.Sprint(outcome.ref.name, outcome.partitions)
	}
	if want := "b[{2 3} {-1 3} {1 12}]c[{0 3}]a[{0 0} {1 0}]"; got != want {
		t.Errorf("layout = %s, want %s", got, want)
	}
}
