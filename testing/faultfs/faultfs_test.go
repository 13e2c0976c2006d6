package faultfs_test

import (
	"bytes"
	"errors"
	"io"
	"syscall"
	"testing"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/testing/faultfs"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func read(fs vfs.FS, name string) []byte {
	f, err := fs.Open(name)
	if err != nil {
		return nil
	}
	return must(io.ReadAll(io.NewSectionReader(f, 0, 1<<20)))
}

// written returns a disk with a synced file, an unsynced tail, and a synced file whose name is not.
func written(t *testing.T) *faultfs.Disk {
	disk := faultfs.New()
	fs := disk.Mount()
	f := must(fs.Create("named"))
	must(f.WriteAt([]byte("safe"), 0))
	if err := errors.Join(f.Sync(), must(fs.OpenDir(".")).Sync()); err != nil {
		t.Fatal(err)
	}
	must(f.WriteAt(bytes.Repeat([]byte("x"), 4000), 4))
	g := must(fs.Create("unnamed"))
	must(g.WriteAt([]byte("data"), 0))
	if err := g.Sync(); err != nil {
		t.Fatal(err)
	}
	return disk
}

func TestKillKeepsWritesAndEndsMounts(t *testing.T) {
	disk := written(t)
	old := disk.Mount()
	must(old.Lock("lock"))
	disk.Kill()
	if _, err := old.Open("named"); !errors.Is(err, faultfs.ErrCrashed) {
		t.Errorf("the old mount answered %v", err)
	}
	fs := disk.Mount()
	must(fs.Lock("lock"))
	if len(read(fs, "named")) != 4004 || string(read(fs, "unnamed")) != "data" {
		t.Error("a kill lost writes")
	}
}

func TestPowerCutLosesOnlyWhatIsUnsynced(t *testing.T) {
	disk := written(t)
	disk.CutPower(1, 0)
	if got := string(read(disk.Mount(), "named")); got != "safe" || read(disk.Mount(), "unnamed") != nil {
		t.Errorf("named holds %q, and unnamed %q", got, read(disk.Mount(), "unnamed"))
	}
	holes := 0
	for seed := range uint64(20) {
		disk := written(t)
		disk.CutPower(seed, 0.5)
		data := read(disk.Mount(), "named")
		if !bytes.HasPrefix(data, []byte("safe")) {
			t.Fatalf("seed %d lost synced bytes", seed)
		}
		if bytes.Contains(data, []byte("\x00x")) {
			holes++
		}
	}
	if holes == 0 {
		t.Error("no cut kept a block after one that it lost")
	}
}

func TestFullDiskWritesWhatFits(t *testing.T) {
	disk := written(t)
	disk.SetFree(3)
	n, err := must(disk.Mount().Create("new")).WriteAt([]byte("hello"), 0)
	if n != 3 || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("wrote %d bytes, with error %v", n, err)
	}
}
