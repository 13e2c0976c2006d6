package controller

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// cluster has a broker for each character, which names its rack. A '-' is a
// broker with no rack, and an 'x' a fenced one.
func cluster(t *testing.T, racks string) *metadata.Image {
	t.Helper()
	var records []metadata.Record
	for id, rack := range racks {
		broker := &metadata.Broker{ID: int32(id), Rack: strings.Trim(string(rack), "-"), Fenced: rack == 'x'}
		records = append(records, metadata.Record{RegisterBroker: broker})
	}
	return applied(t, &metadata.Image{}, records)
}

func spread(counts map[int32]int) int {
	values := slices.Collect(maps.Values(counts))
	return slices.Max(values) - slices.Min(values)
}

func TestPlacement(t *testing.T) {
	for _, test := range []struct {
		racks        string
		factor       int
		wantRacks    int // among each partition's unfenced replicas
		evenReplicas bool
	}{
		{"-", 1, 1, true},
		{"---", 3, 1, true},
		{"-----", 3, 1, true},
		{"aabbcc", 3, 3, true},
		{"abab", 2, 2, true},
		{"aaabbb", 4, 2, true},
		{"aaaabc", 3, 3, false},
		{"axb", 2, 2, true},
		{"axbx", 3, 2, true},
	} {
		t.Run(fmt.Sprint(test.racks, test.factor), func(t *testing.T) {
			image := cluster(t, test.racks)
			unfenced := len(strings.ReplaceAll(test.racks, "x", ""))
			partitions, err := place(image, protocol.UUID{7, 7}, 0, 120, test.factor)
			must(t, err)
			leads, holds := map[int32]int{}, map[int32]int{}
			for _, p := range partitions {
				racks := map[string]bool{}
				for _, id := range p.ISR {
					racks[image.Broker(id).Rack] = true
					holds[id]++
				}
				leads[p.Leader]++
				different := len(slices.Compact(slices.Sorted(slices.Values(p.Replicas))))
				if len(p.Replicas) != test.factor || different != test.factor || len(racks) != test.wantRacks || racks["x"] ||
					p.Leader != p.Replicas[0] || !slices.Equal(p.ISR, p.Replicas[:min(test.factor, unfenced)]) {
					t.Fatalf("placed %+v", p)
				}
			}
			if len(leads) != unfenced || spread(leads) > 0 || test.evenReplicas && spread(holds) > 0 {
				t.Errorf("brokers lead %v and hold %v", leads, holds)
			}
		})
	}
}

func TestAFailedLeadersPartitionsPassToAllOthers(t *testing.T) {
	partitions, err := place(cluster(t, "----"), protocol.UUID{}, 0, 12, 2)
	must(t, err)
	pairs := map[[2]int32]bool{}
	for _, p := range partitions {
		pairs[[2]int32(p.Replicas)] = true
	}
	if len(pairs) != 12 {
		t.Errorf("only these pairs of leader and successor: %v", pairs)
	}
}

func TestAddedPartitionsCarryOnAndTopicsStartApart(t *testing.T) {
	image := cluster(t, "abc")
	leaders := map[int32]bool{}
	for n := range byte(3) {
		atOnce, err := place(image, protocol.UUID{0, n}, 0, 7, 2)
		must(t, err)
		added, err := place(image, protocol.UUID{0, n}, 2, 5, 2)
		must(t, err)
		if diff := cmp.Diff(atOnce[2:], added); diff != "" {
			t.Error(diff)
		}
		leaders[atOnce[0].Leader] = true
	}
	if len(leaders) != 3 {
		t.Errorf("first partitions are led by %v", leaders)
	}
}

func TestNothingIsPlacedWithoutAnUnfencedBroker(t *testing.T) {
	for _, racks := range []string{"", "xx"} {
		if _, err := place(cluster(t, racks), protocol.UUID{}, 0, 1, 1); !errors.Is(err, kerr.InvalidReplicationFactor) {
			t.Errorf("%q: got %v", racks, err)
		}
	}
}
