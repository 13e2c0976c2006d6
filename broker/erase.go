package broker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/logdir/vfs"
)

// eraseMarkName exists at the top of a data directory from before an Erase's first
// removal until after its last, and lists the brokers' folders. No broker opens
// what is left in between, and the next StartCluster removes it.
const eraseMarkName = "reset.unfinished"

// metadataNames matches what the Raft stores put in their folder.
var metadataNames = regexp.MustCompile(`^` + metadataFolder +
	`/(raft\.db(\.new)?|reserve|snapshots/\d+-\d+-\d+(\.tmp)?/(meta\.json|state\.bin))$`)

// Erase removes all that brokers have stored, and nothing else. Each of nodes is a
// folder of top, or top itself as ".". The caller holds their locks, and frees
// the logs' space afterwards with logdir.Sweep.
func Erase(top vfs.FS, nodes map[string]vfs.FS) error {
	plans := map[string]logdir.Erasure{}
	for folder, disk := range nodes {
		plan, err := logdir.PlanErasure(disk)
		stores, storesErr := ownMetadata(disk, metadataFolder)
		if err := errors.Join(err, storesErr); err != nil {
			return err
		}
		plan.Remove = append(plan.Remove, stores...)
		plans[folder] = plan
	}
	if err := markErasure(top, slices.Sorted(maps.Keys(nodes))); err != nil {
		return err
	}
	var erasures errgroup.Group
	for folder, plan := range plans {
		erasures.Go(func() error { return applyDurably(plan, nodes[folder]) })
	}
	if err := erasures.Wait(); err != nil {
		return err
	}
	return unmarkErasure(top)
}

// ownMetadata returns name if all of it is the Raft stores', and otherwise the parts that are.
func ownMetadata(disk vfs.FS, name string) (own []string, err error) {
	if metadataNames.MatchString(name) {
		return []string{name}, nil
	}
	isOwnFolder := name == metadataFolder || name == metadataFolder+"/snapshots" || metadataNames.MatchString(name+"/meta.json")
	if !isOwnFolder {
		return nil, nil
	}
	children, err := disk.List(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	whole := true
	for _, child := range children {
		parts, childErr := ownMetadata(disk, name+"/"+child)
		own, whole, err = append(own, parts...), whole && slices.Contains(parts, name+"/"+child), errors.Join(err, childErr)
	}
	if whole {
		return []string{name}, err
	}
	return own, err
}

func applyDurably(plan logdir.Erasure, disk vfs.FS) error {
	folders := map[string]bool{".": true}
	for _, name := range plan.Remove {
		folders[path.Dir(name)] = true
	}
	if err := plan.Apply(disk); err != nil {
		return err
	}
	for folder := range folders {
		if err := syncFolder(disk, folder); err != nil && !errors.Is(err, fs.ErrNotExist) { // set aside
			return err
		}
	}
	return nil
}

func syncFolder(disk vfs.FS, name string) error {
	dir, err := disk.OpenDir(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// markErasure writes the same bytes over the mark of an Erase that it resumes.
func markErasure(top vfs.FS, folders []string) error {
	data, err := json.Marshal(folders)
	if err != nil {
		return err
	}
	f, err := top.Create(eraseMarkName)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, 0)
	return errors.Join(err, f.Sync(), f.Close(), syncFolder(top, "."))
}

func unmarkErasure(top vfs.FS) error {
	return errors.Join(top.Remove(eraseMarkName), syncFolder(top, "."))
}

// IsHalfErased reports whether StartCluster will first finish an Erase of the data directory.
func IsHalfErased(dataDir string) bool {
	_, err := os.Stat(filepath.Join(dataDir, eraseMarkName))
	return err == nil
}

func finishErasure(dataDir string) error {
	if !IsHalfErased(dataDir) {
		return nil
	}
	data, err := os.ReadFile(filepath.Join(dataDir, eraseMarkName))
	if err != nil {
		return err
	}
	top, err := vfs.OpenOS(dataDir)
	if err != nil {
		return err
	}
	defer func() { _ = top.Close() }()
	var folders []string
	if json.Unmarshal(data, &folders) != nil || slices.ContainsFunc(folders, func(name string) bool { return !filepath.IsLocal(name) }) {
		return unmarkErasure(top) // interrupted itself, before anything was removed
	}
	nodes := map[string]vfs.FS{}
	for _, folder := range folders {
		disk, err := vfs.OpenOS(filepath.Join(dataDir, folder))
		if err != nil {
			return err
		}
		defer func() { _ = disk.Close() }()
		lock, err := logdir.Lock(disk)
		if err != nil {
			return err
		}
		defer func() { _ = lock.Close() }()
		nodes[folder] = disk
	}
	err = Erase(top, nodes)
	for _, disk := range nodes {
		err = errors.Join(err, logdir.Sweep(disk))
	}
	return err
}

func refuseHalfErased(cfg *config.Config) error {
	dir := filepath.Clean(cfg.DataDir)
	if IsHalfErased(dir) || filepath.Base(dir) == config.MemberFolder(cfg.NodeID) && IsHalfErased(filepath.Dir(dir)) {
		return fmt.Errorf("a reset of the data directory %s has not finished: reset again, or start all its brokers anew", dir)
	}
	return nil
}
