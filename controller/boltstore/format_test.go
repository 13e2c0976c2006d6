package boltstore

import (
	"archive/zip"
	"fmt"
	"log/slog"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
)

// The archive is the metadata folder of a broker that wrote format version 1. It
// was stopped once, which left a snapshot, and then killed, which left entries after it.
func TestMetadataOfFormatVersion1OpensWholeAndTakesNewRecords(t *testing.T) {
	archive, err := zip.OpenReader("testdata/format1.zip")
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, archive))
	must(t, archive.Close())

	const stored = "formatOneClusterId0000, broker epoch 2, producer id 1000, 1 deleted; " +
		"in-log 1 map[max.message.bytes:500]; in-snapshot 3 map[cleanup.policy:compact retention.ms:1000]; transaction.version "
	for _, want := range []string{stored + "2", stored + "1"} {
		must(t, with(t, dir, func(stores quorum.Stores) {
			c, err := controller.Start(t.Context(), controller.Config{NodeID: 1, Stores: stores, Logger: slog.New(slog.DiscardHandler)})
			must(t, err)
			if got := summarize(c.Image()); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
			downgrade, req := kmsg.NewUpdateFeaturesRequestFeatureUpdate(), kmsg.NewPtrUpdateFeaturesRequest()
			downgrade.Feature, downgrade.MaxVersionLevel, downgrade.UpgradeType = metadata.TransactionVersion, 1, 2
			req.FeatureUpdates = append(req.FeatureUpdates, downgrade)
			c.UpdateFeatures(t.Context(), req)
			must(t, c.Close())
		}))
	}
}

func summarize(image *metadata.Image) string {
	text := fmt.Sprintf("%s, broker epoch %d, producer id %d, %d deleted; ",
		image.ClusterID, image.Broker(1).Epoch, image.NextProducerID, len(image.DeletedTopics))
	for topic := range image.Topics() {
		text += fmt.Sprintf("%s %d %v; ", topic.Name, len(topic.Partitions), topic.Configs)
	}
	return text + fmt.Sprint(metadata.TransactionVersion, " ", image.FeatureLevel(metadata.TransactionVersion))
}
