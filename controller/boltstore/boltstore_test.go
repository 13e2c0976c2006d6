package boltstore

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"go.uber.org/goleak"

	"github.com/ottla/ottla/controller/quorum"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// with opens dir for as long as use runs.
func with(t *testing.T, dir string, use func(quorum.Stores)) error {
	t.Helper()
	stores, closer, err := Open(dir, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	use(stores)
	return closer.Close()
}

func ignore(quorum.Stores) {}

const entryCount = 100

func fill(t *testing.T, stores quorum.Stores) {
	t.Helper()
	var entries []*raft.Log
	for index := range uint64(entryCount) {
		entries = append(entries, &raft.Log{Index: index + 1, Term: 1, Data: make([]byte, 200)})
	}
	must(t, stores.Log.StoreLogs(entries))
}

func wantLastIndex(t *testing.T, want uint64) func(quorum.Stores) {
	return func(stores quorum.Stores) {
		if last, err := stores.Log.LastIndex(); last != want || err != nil {
			t.Errorf("the log ends at %d (%v), want %d", last, err, want)
		}
	}
}

func TestWhatACrashedFirstStartLeavesOpens(t *testing.T) {
	whole := filepath.Join(t.TempDir(), fileName)
	must(t, create(whole))
	data, err := os.ReadFile(whole)
	must(t, err)
	for name, files := range map[string]map[string][]byte{
		"nothing":             {},
		"an empty file":       {fileName + ".new": nil},
		"a torn file":         {fileName + ".new": data[:5000]},
		"unwritten blocks":    {fileName + ".new": make([]byte, len(data))},
		"before the rename":   {fileName + ".new": data},
		"after the rename":    {fileName: data},
		"unfinished snapshot": {"snapshots/1-2-3.tmp/meta.json": nil},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "metadata")
			for name, data := range files {
				path := filepath.Join(dir, name)
				must(t, os.MkdirAll(filepath.Dir(path), 0o700))
				must(t, os.WriteFile(path, data, 0o600))
			}
			must(t, with(t, dir, func(stores quorum.Stores) {
				wantLastIndex(t, 0)(stores)
				fill(t, stores)
			}))
			must(t, with(t, dir, wantLastIndex(t, entryCount)))
			top, _ := filepath.Glob(filepath.Join(dir, "*"))
			below, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
			if len(top) != 3 || len(below) != 0 { // the log, its reserve and the empty folder of snapshots
				t.Errorf("left %v and %v", top, below)
			}
		})
	}
}

// Some pages are free, or are the spare of two, so not all damage shows. What
// does must be an error that leaves the file alone; what does not, harmless.
func TestDamageIsAnErrorOrHarmless(t *testing.T) {
	source := t.TempDir()
	must(t, with(t, source, func(stores quorum.Stores) { fill(t, stores) }))
	must(t, with(t, source, ignore)) // so that both of bbolt's root pages have the entries
	whole, err := os.ReadFile(filepath.Join(source, fileName))
	must(t, err)

	page := os.Getpagesize()
	variants := [][]byte{bytes.Repeat([]byte("not a database\n"), 1000)}
	for at := 0; at < len(whole); at += page {
		variants = append(variants, whole[:at])
		for _, filler := range []byte{0, 0xff} {
			variants = append(variants, slices.Concat(whole[:at], bytes.Repeat([]byte{filler}, page), whole[at+page:]))
		}
	}
	refused := 0
	for i, variant := range variants {
		dir := t.TempDir()
		path := filepath.Join(dir, fileName)
		must(t, os.WriteFile(path, variant, 0o600))
		err := with(t, dir, wantLastIndex(t, entryCount))
		if err == nil {
			continue
		}
		refused++
		after, _ := os.ReadFile(path)
		if !strings.Contains(err.Error(), "damaged") || !strings.Contains(err.Error(), path) || !bytes.Equal(after, variant) {
			t.Errorf("variant %d: got %v, or the file changed", i, err)
		}
	}
	if refused < len(variants)/2 {
		t.Errorf("only %d of %d damaged files were refused", refused, len(variants))
	}
}

func TestDamageMetAfterOpeningIsAnError(t *testing.T) {
	dir := t.TempDir()
	must(t, with(t, dir, func(stores quorum.Stores) {
		fill(t, stores)
		file, err := os.OpenFile(filepath.Join(dir, fileName), os.O_WRONLY, 0)
		must(t, err)
		info, err := file.Stat()
		must(t, err)
		metaPages := int64(2 * os.Getpagesize())
		_, err = file.WriteAt(make([]byte, info.Size()-metaPages), metaPages)
		must(t, errors.Join(err, file.Close()))

		_, readErr := stores.Stable.GetUint64([]byte("CurrentTerm"))
		for _, err := range []error{readErr, stores.Log.StoreLog(&raft.Log{Index: entryCount + 1}), stores.Log.DeleteRange(1, 2)} {
			if err == nil || !strings.Contains(err.Error(), "damaged") {
				t.Errorf("got %v", err)
			}
		}
	}))
}

func TestALostLogIsNotTakenForANewCluster(t *testing.T) {
	dir := t.TempDir()
	must(t, with(t, dir, func(stores quorum.Stores) {
		sink, err := stores.Snapshots.Create(1, 5, 1, raft.Configuration{}, 1, nil)
		must(t, err)
		must(t, sink.Close())
	}))
	must(t, os.Remove(filepath.Join(dir, fileName)))
	if err := with(t, dir, ignore); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("got %v", err)
	}
}

func TestASecondOpenFailsWithoutWaiting(t *testing.T) {
	dir := t.TempDir()
	must(t, with(t, dir, func(quorum.Stores) {
		if err := with(t, dir, ignore); err == nil || !strings.Contains(err.Error(), "another process") {
			t.Errorf("got %v", err)
		}
	}))
}
