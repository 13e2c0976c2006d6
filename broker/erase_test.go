package broker_test

import (
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/logdir/vfs"
)

const erasedLog = "t-0.0123456789abcdef0123456789abcdef"

var (
	ottlasFiles = []string{
		"ottla.json", "checkpoint", "checkpoint.tmp", "unsynced", "00000000000000000007.epoch",
		erasedLog + "/00000000000000000000.log", erasedLog + "/00000000000000000000.idx.tmp",
		erasedLog + "/00000000000000000000-00000000000000000009.swap", "u" + erasedLog + ".removed/00000000000000000003.start",
		"metadata/raft.db", "metadata/reserve", "metadata/snapshots/2-10-1700000000000/state.bin",
	}
	othersFiles = []string{
		"notes.txt", "notes.old.erased", "tls/ca.pem", "checkpoint.bak", "00000000000000000007.log", "v" + erasedLog,
		erasedLog + "/00000000000000000000.log.bak", "metadata/raft.db.bak", "metadata/snapshots/mine/state.bin",
	}
)

func plant(dir string, names []string) {
	for _, name := range names {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		must(0, os.WriteFile(filepath.Join(dir, name), []byte("?"), 0o600))
	}
}

func openFolder(t *testing.T, dir string) vfs.FS {
	disk := must(vfs.OpenOS(dir))
	t.Cleanup(func() { _ = disk.Close() })
	return disk
}

func TestEraseSparesWhatIsNotOttlas(t *testing.T) {
	dir := t.TempDir()
	plant(dir, slices.Concat(ottlasFiles, othersFiles))
	disk := openFolder(t, dir)
	must(0, broker.Erase(disk, map[string]vfs.FS{".": disk}))
	must(0, logdir.Sweep(disk))
	var left []string
	must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			left = append(left, regexp.MustCompile(`\.\w+\.kept/`).ReplaceAllString(name, "/"))
		}
		return err
	}))
	if slices.Sort(left); !slices.Equal(left, slices.Sorted(slices.Values(othersFiles))) {
		t.Errorf("left are %q", left)
	}
}

// A dyingFS fails every removal after the first few.
type dyingFS struct {
	vfs.FS
	left *atomic.Int32
}

func (d dyingFS) Remove(name string) error {
	if d.left.Add(-1) < 0 {
		return errors.New("crashed")
	}
	return d.FS.Remove(name)
}

func TestTheNextStartFinishesAnInterruptedErase(t *testing.T) {
	cfg := must(config.Load([]config.Setting{{Key: "listeners", Value: "PLAINTEXT://127.0.0.1:0"}}))
	options := func(*config.Config) broker.Options {
		return broker.Options{Logger: slog.New(slog.DiscardHandler), OpenStores: func(string, *slog.Logger) (quorum.Stores, io.Closer, error) {
			return quorum.MemoryStores(), io.NopCloser(nil), nil
		}}
	}
	for removals := int32(0); ; removals += 2 {
		cfg.DataDir = t.TempDir()
		var left atomic.Int32
		left.Store(removals)
		nodes := map[string]vfs.FS{}
		for _, folder := range []string{"broker-1", "broker-2"} {
			plant(filepath.Join(cfg.DataDir, folder), ottlasFiles) // which no broker could open
			nodes[folder] = dyingFS{openFolder(t, filepath.Join(cfg.DataDir, folder)), &left}
		}
		if broker.Erase(dyingFS{openFolder(t, cfg.DataDir), &left}, nodes) == nil {
			return
		}
		member := must(cfg.Split(2))[0]
		if _, err := broker.Start(t.Context(), member, options(member)); err == nil || !strings.Contains(err.Error(), "has not finished") {
			t.Fatalf("one broker alone starts with %v", err)
		}
		lock := must(logdir.Lock(nodes["broker-2"]))
		if _, err := broker.StartCluster(t.Context(), cfg, 2, options); !errors.Is(err, vfs.ErrLocked) {
			t.Fatalf("beside a process that is still at it, a start gives %v", err)
		}
		must(0, lock.Close())
		brokers, err := broker.StartCluster(t.Context(), cfg, 2, options)
		if err != nil {
			t.Fatalf("after %d removals: %v", removals, err)
		}
		must(0, broker.HaltAll(brokers))
	}
}
