package broker

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ottla/ottla/broker/config"
)

// seedMarkName exists at the top of a data directory from before a Seed's first
// write until after its last, so that all its brokers become fit to serve in one step.
const seedMarkName = "import.unfinished"

// A seedMark is what must stay the same for an import to resume.
type seedMark struct {
	ClusterID string `json:"cluster_id"`
	NodeID    int32  `json:"node_id"`
	Brokers   int    `json:"brokers"`
}

func (s *Seed) mark(want seedMark) error {
	names, err := s.root.List(".")
	if err != nil {
		return err
	}
	var found seedMark
	if data, err := os.ReadFile(s.root.Path(seedMarkName)); err == nil && json.Unmarshal(data, &found) == nil {
		if found != want {
			return fmt.Errorf("the data directory %s holds an unfinished import of cluster %q with node.id=%d and --brokers %d: repeat that, or choose an empty directory",
				s.root.Path("."), found.ClusterID, found.NodeID, found.Brokers)
		}
		return nil
	}
	// A mark that cannot be read, with nothing beside it, was interrupted itself.
	names = slices.DeleteFunc(names, func(name string) bool { return name == seedMarkName || name == "lost+found" })
	if len(names) > 0 {
		return fmt.Errorf("the data directory %s is not empty (it holds %s), and an import overwrites nothing: choose a new one with --data-dir", s.root.Path("."), names[0])
	}
	data, err := json.Marshal(want)
	if err != nil {
		return err
	}
	f, err := s.root.Create(seedMarkName)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, 0)
	return errors.Join(err, f.Truncate(int64(len(data))), f.Sync(), f.Close(), s.syncRoot())
}

func (s *Seed) unmark() error { return errors.Join(s.root.Remove(seedMarkName), s.syncRoot()) }

func (s *Seed) syncRoot() error {
	dir, err := s.root.OpenDir(".")
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func refuseUnfinishedSeed(cfg *config.Config) error {
	dirs := []string{cfg.DataDir}
	if dir := filepath.Clean(cfg.DataDir); filepath.Base(dir) == config.MemberFolder(cfg.NodeID) {
		dirs = append(dirs, filepath.Dir(dir))
	}
	for _, dir := range dirs {
		if _, err := os.Stat(filepath.Join(dir, seedMarkName)); err == nil {
			return fmt.Errorf("the data directory %s holds an unfinished import: run the same ottla import again, or choose another directory", dir)
		}
	}
	return nil
}
