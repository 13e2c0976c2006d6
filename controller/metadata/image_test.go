package metadata

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ottla/ottla/protocol"
)

func id(n int) (id protocol.UUID) {
	binary.BigEndian.PutUint64(id[8:], uint64(n))
	return id
}

func ledBy(leaders ...int32) (partitions []Partition) {
	for _, leader := range leaders {
		partitions = append(partitions, Partition{Leader: leader, Replicas: []int32{leader}, ISR: []int32{leader}})
	}
	return partitions
}

func create(name string, n int, leaders ...int32) Record {
	return Record{CreateTopic: &Topic{Name: name, ID: id(n), Partitions: ledBy(leaders...)}}
}

func apply(t *testing.T, image *Image, records ...Record) *Image {
	t.Helper()
	next, err := image.Apply(Entry{Base: image.Version, Records: records})
	if err != nil {
		t.Fatal(err)
	}
	return next
}

func TestLookups(t *testing.T) {
	image := apply(t, &Image{},
		create("b", 1, 1), create("a.b", 2, 1), create("a", 3, 1),
		Record{RegisterBroker: &Broker{ID: 2, Fenced: true}},
		Record{RegisterBroker: &Broker{ID: 1, Endpoints: []Endpoint{{"INTERNAL", "in", 1}, {"EXTERNAL", "out", 2}}}})

	var order []string
	for topic := range image.Topics() {
		order = append(order, topic.Name)
	}
	for broker := range image.Brokers() {
		order = append(order, fmt.Sprint(broker.ID))
	}
	if diff := cmp.Diff([]string{"a", "a.b", "b", "1", "2"}, order); diff != "" {
		t.Error(diff)
	}
	if image.TopicByID(id(2)) != image.Topic("a.b") || image.Topic("c") != nil || image.TopicByID(id(4)) != nil || image.Broker(3) != nil {
		t.Error("a lookup found the wrong thing")
	}
	if endpoint, ok := image.Broker(1).Endpoint("EXTERNAL"); !ok || endpoint.Host != "out" {
		t.Errorf("EXTERNAL is %v, %t", endpoint, ok)
	}
	if _, ok := image.Broker(1).Endpoint("OTHER"); ok {
		t.Error("found a listener that the broker lacks")
	}
	if image.CollidingTopic("a_b") != image.Topic("a.b") || image.CollidingTopic("a_") != nil {
		t.Error("a_b must collide with a.b, and a_ with nothing")
	}
	if apply(t, image, Record{DeleteTopic: new(id(2))}).CollidingTopic("a_b") != nil {
		t.Error("a deleted topic still collides")
	}
}

func TestRenewLeadershipsTouchesOnlyWhatTheBrokerLeads(t *testing.T) {
	before := apply(t, &Image{}, create("mixed", 1, 1, 2), create("other", 2, 2))
	after := apply(t, before, Record{RenewLeaderships: new(int32(1))})

	want := ledBy(1, 2)
	want[0].LeaderEpoch, want[0].PartitionEpoch = 1, 1
	if diff := cmp.Diff(want, after.Topic("mixed").Partitions); diff != "" {
		t.Error(diff)
	}
	if after.Topic("other") != before.Topic("other") {
		t.Error("a topic that the broker does not lead was copied")
	}
}

func TestEntriesThatDoNotFitAreRefusedWhole(t *testing.T) {
	image := apply(t, &Image{}, Record{FormCluster: new("one")}, create("a", 1, 1))
	stored := image.Snapshot()
	for name, bad := range map[string]Record{
		"second cluster id": {FormCluster: new("two")},
		"name in use":       create("a", 3, 1),
		"id in use":         create("c", 1, 1),
		"no partitions":     create("c", 3),
		"unknown grown":     {AddPartitions: &NewPartitions{Topic: id(9)}},
		"unknown deleted":   {DeleteTopic: new(id(9))},
		"empty":             {},
	} {
		_, err := image.Apply(Entry{Base: 1, Records: []Record{create("b", 2, 1), bad}})
		if err == nil || errors.Is(err, ErrStale) || !bytes.Equal(stored, image.Snapshot()) {
			t.Errorf("%s: got %v, or the image changed", name, err)
		}
	}
	if _, err := image.Apply(Entry{Base: 0}); !errors.Is(err, ErrStale) {
		t.Errorf("an entry from an older image: got %v", err)
	}
	if _, err := image.Apply(Entry{Base: 2}); err == nil || errors.Is(err, ErrStale) {
		t.Errorf("an entry after a gap: got %v", err)
	}
}

func TestWorkFollowsTheChangeNotTheCluster(t *testing.T) {
	const topics = 10_000
	image, compared := &Image{}, 0
	for n := range topics {
		old := image
		image = apply(t, old, create(fmt.Sprint("topic.", n), n, 1))
		if !slices.Equal(image.mayDiffer(old), []protocol.UUID{id(n)}) {
			t.Fatalf("creating topic %d changed %v", n, image.mayDiffer(old))
		}
		if image.history.previous == nil {
			compared++
		}
	}
	if compared > 10 || image.history.size > maxHistory {
		t.Errorf("%d full comparisons, and a history of %d", compared, image.history.size)
	}
	if allocations := testing.AllocsPerRun(10, func() { apply(t, image, create("one.more", topics, 1)) }); allocations > 60 {
		t.Errorf("one more topic takes %v allocations", allocations)
	}
	if allocations := testing.AllocsPerRun(10, func() { image.Topic("topic.7"); image.TopicByID(id(7)) }); allocations > 0 {
		t.Errorf("lookups take %v allocations", allocations)
	}
}

// Data directories hold these bytes, so every later release must read them.
func TestFormatVersion1(t *testing.T) {
	const (
		broker = `{"id":1,"epoch":4,"rack":"r","directoryId":"AAAAAAAAAAAAAAAAAAAACQ","fenced":true,` +
			`"endpoints":[{"listener":"L","host":"h","port":9092}]}`
		partition = `{"leader":1,"replicas":[1,2],"isr":[1]}`
		renewed   = `{"leader":1,"leaderEpoch":1,"partitionEpoch":1,"replicas":[1,2],"isr":[1]}`
		topic     = `{"name":"a","id":"AAAAAAAAAAAAAAAAAAAAAQ","configs":{"k":"v"},"partitions":[`
		entry     = `{"base":0,"records":[{"formCluster":"c"},{"registerBroker":` + broker + `},` +
			`{"createTopic":` + topic + partition + `]}},{"renewLeaderships":1},` +
			`{"addPartitions":{"topic":"AAAAAAAAAAAAAAAAAAAAAQ","partitions":[` + partition + `]}},` +
			`{"createTopic":{"name":"b","id":"AAAAAAAAAAAAAAAAAAAAAg","partitions":[` + partition + `]}},` +
			`{"deleteTopic":"AAAAAAAAAAAAAAAAAAAAAg"},{"reserveProducerIds":1000}]}`
		image = `{"version":1,"clusterId":"c","lastBrokerEpoch":4,"nextProducerId":1000,` +
			`"brokers":[` + broker + `],"topics":[` + topic + renewed + `,` + partition + `]}],` +
			`"deletedTopics":["AAAAAAAAAAAAAAAAAAAAAg"]}`
	)
	decoded, err := DecodeEntry(seal(1, []byte(entry)))
	if err != nil {
		t.Fatal(err)
	}
	restored, err := Restore(seal(1, []byte(image)))
	if err != nil {
		t.Fatal(err)
	}
	for _, got := range []*Image{apply(t, &Image{}, decoded.Records...), restored} {
		if diff := cmp.Diff(image, string(got.Snapshot()[headerBytes:])); diff != "" {
			t.Error(diff)
		}
	}
}

func TestUnreadableDataIsRefused(t *testing.T) {
	refused := func(data []byte, want string) {
		t.Helper()
		_, entryErr := DecodeEntry(data)
		_, snapshotErr := Restore(data)
		for _, err := range []error{entryErr, snapshotErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", data, err, want)
			}
		}
	}
	refused(seal(formatVersion+1, []byte("{}")), "newer release")
	refused(seal(formatVersion, []byte(`{"surprise":1}`)), "unreadable")
	whole := Entry{Records: []Record{create("a", 1, 1)}}.Encode()
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 2
		refused(flipped, "damaged")
		refused(whole[:i], "damaged")
	}
}

func TestConfigsAndFeaturesAreStored(t *testing.T) {
	const entry = `{"base":1,"records":[{"setTopicConfigs":{"topic":"AAAAAAAAAAAAAAAAAAAAAQ","configs":{"t":"1"}}},` +
		`{"setBrokerConfigs":{"broker":-1,"configs":{"all":"2"}}},{"setBrokerConfigs":{"broker":0,"configs":{"one":"3"}}},` +
		`{"setFeatureLevels":{"transaction.version":0}}]}`
	decoded, err := DecodeEntry(seal(2, []byte(entry)))
	if err != nil {
		t.Fatal(err)
	}
	before := apply(t, &Image{}, create("a", 1, 1))
	after := apply(t, before, decoded.Records...)
	restored, err := Restore(after.Snapshot())
	if err != nil {
		t.Fatal(err)
	}
	const set = "map[t:1] map[all:2] map[one:3] 0"
	for image, want := range map[*Image]string{before: "map[] map[] map[] 2", after: set, restored: set} {
		got := fmt.Sprint(image.Topic("a").Configs, image.BrokerConfigs(AllBrokers), image.BrokerConfigs(0), image.FeatureLevel(TransactionVersion))
		if got != want {
			t.Errorf("version %d has %s, want %s", image.Version, got, want)
		}
	}
}

func TestGroupConfigsAreStoredUntilTheLastIsRemoved(t *testing.T) {
	const entry = `{"base":0,"records":[{"setGroupConfigs":{"group":"b","configs":{"k":"1"}}},{"setGroupConfigs":{"group":"a","configs":{"k":"2"}}}]}`
	decoded, err := DecodeEntry(seal(4, []byte(entry)))
	if err != nil {
		t.Fatal(err)
	}
	both := apply(t, &Image{}, decoded.Records...)
	one := apply(t, both, Record{SetGroupConfigs: &GroupConfigs{Group: "a"}})
	restored, err := Restore(both.Snapshot())
	if err != nil {
		t.Fatal(err)
	}
	for image, want := range map[*Image]string{both: "[a b] map[k:2]", restored: "[a b] map[k:2]", one: "[b] map[]"} {
		if got := fmt.Sprint(image.ConfiguredGroups(), image.GroupConfigs("a")); got != want {
			t.Errorf("version %d has %s, want %s", image.Version, got, want)
		}
	}
}
