package clients

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/ottla/ottla/compat/upkeep"
	"github.com/ottla/ottla/testing/reference"
)

// installTimeout includes the wait for other installs.
const installTimeout = 15 * time.Minute

var errNoToolchain = errors.New("missing toolchain")

// install returns the directory of the built program, whose name depends on all
// that goes into it.
func (p program) install(ctx context.Context, checkout string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	if err := p.findTools(ctx); err != nil {
		return "", err
	}
	sources, err := readSources(os.DirFS(filepath.Join(checkout, p.folder)))
	if err != nil {
		return "", fmt.Errorf("%s is not compat/clients in a checkout: %w", checkout, err)
	}
	cache, err := reference.CacheDir("clients")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, fmt.Sprintf("%s-%.8x", p.folder, sha256.Sum256(fmt.Appendf(nil, "%q %q", p.build, sources))))
	if exists(dir) {
		return dir, nil
	}
	if err := os.MkdirAll(cache, 0o750); err != nil {
		return "", err
	}
	// One at a time for each ecosystem: two Mavens cannot share a repository safely.
	lock := flock.New(filepath.Join(cache, p.folder+".lock"))
	if _, err := lock.TryLockContext(ctx, upkeep.PollInterval); err != nil {
		return "", fmt.Errorf("waiting for another install: %w", err)
	}
	defer func() { _ = lock.Unlock() }()
	if exists(dir) {
		return dir, nil
	}
	return dir, p.buildInto(ctx, dir, sources)
}

func (p program) findTools(ctx context.Context) error {
	var missing []string
	for _, t := range p.tools {
		output, err := command(ctx, "", t.probe).CombinedOutput()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil || !strings.Contains(string(output), t.mark) {
			missing = append(missing, t.install)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%w: install %s", errNoToolchain, strings.Join(missing, " and "))
	}
	return nil
}

// readSources returns a folder's files by path, without what an editor or a
// build by hand leaves there.
func readSources(folder fs.FS) (map[string][]byte, error) {
	sources := map[string][]byte{}
	leftovers := []string{"node_modules", "target", "venv", ".venv", "__pycache__", ".mypy_cache", ".ruff_cache"}
	return sources, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slices.Contains(leftovers, entry.Name()):
			err = fs.SkipDir
		case !entry.IsDir():
			sources[path], err = fs.ReadFile(folder, path)
		}
		return err
	})
}

// buildInto fills dir in one rename, so that an interrupted build is never used.
func (p program) buildInto(ctx context.Context, dir string, sources map[string][]byte) error {
	temp, err := os.MkdirTemp(filepath.Dir(dir), "building-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	for path, content := range sources {
		file := filepath.Join(temp, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o750), os.WriteFile(file, content, 0o600)); err != nil {
			return err
		}
	}
	for _, step := range p.build {
		if output, err := command(ctx, temp, step).CombinedOutput(); err != nil {
			return fmt.Errorf("cannot install: %s: %w\n%s", strings.Join(step, " "), err, output)
		}
	}
	return os.Rename(temp, dir)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
