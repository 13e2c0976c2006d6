package logdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/ottla/ottla/protocol"
)

// An Identity ties a directory to one node of one cluster.
type Identity struct {
	ClusterID   string        `json:"cluster_id"`
	NodeID      int32         `json:"node_id"`
	DirectoryID protocol.UUID `json:"directory_id"`
}

type identityFile struct {
	Format int `json:"format"`
	Identity
}

// kafkaNames are entries that only Apache Kafka puts in a log directory.
var kafkaNames = []string{
	"meta.properties", "__cluster_metadata-0", "bootstrap.checkpoint", ".kafka_cleanshutdown",
	"recovery-point-offset-checkpoint", "replication-offset-checkpoint", "log-start-offset-checkpoint",
}

func (d *Dir) refuseKafkaDirectory() error {
	names, err := d.fs.List(".")
	if err != nil {
		return err
	}
	for _, name := range names {
		if slices.Contains(kafkaNames, name) {
			return fmt.Errorf("the data directory %s was written by Apache Kafka (it holds %s), and Ottla leaves it alone: "+
				"choose another with --data-dir or log.dirs, and copy the data there from the running Kafka with `ottla import`", d.fs.Path("."), name)
		}
	}
	return nil
}

func (d *Dir) readIdentity() error {
	data, err := readFile(d.fs, identityName, math.MaxInt16)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var file identityFile
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	switch {
	case err != nil:
		return fmt.Errorf("cannot read %s: %w: restore it, or choose another data directory", d.fs.Path(identityName), err)
	case file.Format != formatVersion:
		return fmt.Errorf("the data directory %s has format %d, and this Ottla reads format %d: run the version that wrote it",
			d.fs.Path("."), file.Format, formatVersion)
	}
	d.identity = &file.Identity
	return nil
}

// Identity returns whose directory this is, unless it is new.
func (d *Dir) Identity() (Identity, bool) {
	if d.identity == nil {
		return Identity{}, false
	}
	return *d.identity, true
}

// SetIdentity claims a new directory. It must come before any other use.
func (d *Dir) SetIdentity(identity Identity) error {
	data, err := json.Marshal(identityFile{formatVersion, identity})
	if err != nil {
		return err
	}
	if err := d.replaceFile(identityName, append(data, '\n')); err != nil {
		return err
	}
	d.identity = &identity
	return nil
}
