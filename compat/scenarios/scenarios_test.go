package scenarios

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/kafkatest"
	"github.com/ottla/ottla/testing/reference"
)

func TestOttlaAnswersAsKafkaDid(t *testing.T) {
	options := []kafkatest.Option{
		kafkatest.Setting("ottla.fsync", "true"), kafkatest.Setting("log.cleaner.backoff.ms", "10"),
		kafkatest.Setting("transaction.abort.timed.out.transaction.cleanup.interval.ms", "10"),
	}
	for key, value := range reference.GroupSettings() {
		options = append(options, kafkatest.Setting(key, value))
	}
	address := kafkatest.Start(t, options...).Addr()
	twin := startTwin(t)
	for _, sc := range All() {
		t.Run(sc.Name, func(t *testing.T) {
			if !sc.ClusterWide || sc.Name == "sasl/a-login-expires" { // which only waits
				t.Parallel()
			}
			sc, address, err := sc.On(t.Context(), address, twin)
			if err != nil {
				t.Fatal(err)
			}
			if err := sc.Check(t.Context(), address, Ottla); err != nil {
				t.Error(err)
			}
		})
	}
}

func read(name string) string {
	data, _ := fs.ReadFile(transcripts, name)
	return string(data)
}

func TestEveryDeclaredDifferenceStillDiffers(t *testing.T) {
	all := All()
	for _, d := range Differences() {
		for _, name := range d.Scenarios {
			i := slices.IndexFunc(all, func(sc Scenario) bool { return sc.Name == name })
			if i < 0 || read(all[i].file(Kafka)) == read(all[i].file(Ottla)) {
				t.Errorf("%s shows no difference: take it out of Differences", name)
			}
		}
	}
}

func TestTranscriptsCoverEveryServedVersionAndNothingElse(t *testing.T) {
	var answered strings.Builder
	used := map[string]bool{"transcripts/README": true}
	for _, sc := range All() {
		if used[sc.file(Kafka)] {
			t.Errorf("two scenarios are named %s", sc.Name)
		}
		used[sc.file(Kafka)], used[sc.file(Ottla)] = true, true
		answered.WriteString("\n" + read(sc.file(Ottla)))
	}
	for api := range protocol.APIs() {
		for version := api.Min; version <= api.Max; version++ {
			if !strings.Contains(answered.String(), fmt.Sprintf("\n%s v%d {", api.Key.Name(), version)) {
				t.Errorf("no scenario has %s v%d answered", api.Key.Name(), version)
			}
		}
	}
	_ = fs.WalkDir(transcripts, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && !used[name] {
			t.Errorf("%s belongs to no scenario", name)
		}
		return nil
	})
}
