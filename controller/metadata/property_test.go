package metadata

import (
	"bytes"
	"cmp"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ottla/ottla/protocol"
)

// TestMain fixes the seed, so that runs repeat. -rapid.seed chooses another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// drawRecord returns a record that applies to image. Names are few, so that
// topics are often deleted and created again.
func drawRecord(t *rapid.T, image *Image, unusedID int) Record {
	broker := rapid.Int32Range(1, 3)
	name := rapid.SampledFrom([]string{"a", "b", "c.d", "c_d", "e"}).Draw(t, "name")
	topic := image.Topic(name)
	switch kind := rapid.IntRange(0, 5).Draw(t, "kind"); {
	case kind == 0:
		return Record{RegisterBroker: &Broker{
			ID: broker.Draw(t, "broker"), Epoch: image.LastBrokerEpoch + 1, Fenced: rapid.Bool().Draw(t, "fenced"),
		}}
	case kind == 1:
		return Record{RenewLeaderships: new(broker.Draw(t, "broker"))}
	case kind == 2:
		return Record{ReserveProducerIDs: new(image.NextProducerID + 1000)}
	case topic == nil:
		record := create(name, unusedID, rapid.SliceOfN(broker, 1, 3).Draw(t, "leaders")...)
		if rapid.Bool().Draw(t, "configured") {
			record.CreateTopic.Configs = rapid.MapOfN(rapid.String(), rapid.String(), 1, 2).Draw(t, "configs")
		}
		return record
	case kind == 3:
		return Record{AddPartitions: &NewPartitions{Topic: topic.ID, Partitions: ledBy(broker.Draw(t, "leader"))}}
	default:
		return Record{DeleteTopic: &topic.ID}
	}
}

func drawLog(t *rapid.T) (log [][]byte) {
	image := &Image{}
	for base := range rapid.Uint64Range(1, 30).Draw(t, "entries") {
		entry := Entry{Base: base}
		for range rapid.IntRange(1, 3).Draw(t, "records") {
			record := drawRecord(t, image, int(image.Version))
			entry.Records = append(entry.Records, record)
			image = replay(t, image, [][]byte{Entry{Base: image.Version, Records: []Record{record}}.Encode()})[1]
		}
		log = append(log, entry.Encode())
	}
	return log
}

// replay returns from, and the image after each entry.
func replay(t *rapid.T, from *Image, log [][]byte) []*Image {
	images := []*Image{from}
	for _, data := range log {
		entry, err := DecodeEntry(data)
		if err != nil {
			t.Fatal(err)
		}
		if from, err = from.Apply(entry); err != nil {
			t.Fatal(err)
		}
		images = append(images, from)
	}
	return images
}

func restore(t *rapid.T, image *Image) *Image {
	restored, err := Restore(image.Snapshot())
	if err != nil {
		t.Fatal(err)
	}
	return restored
}

// contents leaves out the shape of the trees and the history, which may differ.
func contents(m *Image) []any {
	return []any{
		m.ClusterID, m.Version, m.LastBrokerEpoch, m.NextProducerID,
		m.brokers.Values(), m.byName.Values(), m.byID.Values(), m.byCollision.Values(),
	}
}

func TestReplayEqualsSnapshotPlusReplay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := drawLog(t)
		cut := rapid.IntRange(0, len(log)).Draw(t, "cut")
		atCut := replay(t, &Image{}, log[:cut])[cut]
		stored := atCut.Snapshot()

		replayed, resumed := replay(t, atCut, log[cut:]), replay(t, restore(t, atCut), log[cut:])
		for i := range replayed {
			if !reflect.DeepEqual(contents(replayed[i]), contents(resumed[i])) {
				t.Fatalf("replayed %s\nresumed  %s", replayed[i].Snapshot(), resumed[i].Snapshot())
			}
		}
		if !bytes.Equal(stored, atCut.Snapshot()) {
			t.Fatal("later entries changed an earlier image")
		}
	})
}

func TestChangesEqualsAFullComparison(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		images := replay(t, &Image{}, drawLog(t))
		pick := func(label string) *Image {
			image := images[rapid.IntRange(0, len(images)-1).Draw(t, label)]
			if rapid.Bool().Draw(t, label+" restored") {
				return restore(t, image)
			}
			return image
		}
		old, current := pick("old"), pick("current")

		want := map[protocol.UUID][2]*Topic{}
		for _, topic := range slices.Concat(old.byID.Values(), current.byID.Values()) {
			if before, after := old.TopicByID(topic.ID), current.TopicByID(topic.ID); !reflect.DeepEqual(before, after) {
				want[topic.ID] = [2]*Topic{before, after}
			}
		}
		if old.Version == 0 {
			old = nil
		}
		got, yielded, pastDeletions := map[protocol.UUID][2]*Topic{}, 0, false
		for before, after := range current.Changes(old) {
			if after == nil && pastDeletions {
				t.Fatal("a deletion came after another change")
			}
			pastDeletions = after != nil
			got[cmp.Or(before, after).ID] = [2]*Topic{before, after}
			yielded++
		}
		if !maps.Equal(want, got) || yielded != len(want) {
			t.Fatalf("got %v in %d steps, want %v", got, yielded, want)
		}
	})
}
