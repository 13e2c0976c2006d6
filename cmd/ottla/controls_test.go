package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A controlled is a process of "ottla serve", with a topic "t" of one partition.
type controlled struct {
	t              *testing.T
	ctx            context.Context
	bootstrap, url string
	kill           func()
}

func spawnControlled(t *testing.T, dir string, flags ...string) controlled {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "ottla", append([]string{"serve", freeConsole, "--data-dir", dir, "--listen", "127.0.0.1:0", "--topic", "t:1"}, flags...)...)
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start the broker")
	}
	c := controlled{t: t, ctx: ctx, kill: sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })}
	t.Cleanup(c.kill)
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if addresses, ok := strings.CutPrefix(lines.Text(), "Ottla is ready: bootstrap.servers="); ok {
			c.bootstrap = addresses
		} else if c.url, ok = strings.CutPrefix(lines.Text(), "Console: "); ok {
			return c
		}
	}
	t.Fatal("the broker was never ready")
	return c
}

func (c controlled) post(path string, want int) {
	c.t.Helper()
	req, _ := http.NewRequestWithContext(c.ctx, http.MethodPost, c.url+"/api/"+path, nil)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		c.t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if body, _ := io.ReadAll(resp.Body); resp.StatusCode != want {
		c.t.Fatalf("%s: %s %s", path, resp.Status, body)
	}
}

// expectNext writes a record, which must get that offset.
func (c controlled) expectNext(offset int64) {
	c.t.Helper()
	client := quickClient(c.t, c.bootstrap, kgo.DefaultProduceTopic("t"))
	defer client.Close()
	if record, err := client.ProduceSync(c.ctx, kgo.StringRecord("x")).First(); err != nil || record.Offset != offset {
		c.t.Fatalf("a write gives offset %d and %v, and should give %d", record.Offset, err, offset)
	}
}

func TestAPowerCutOnTheRealDirectoryTakesOnlyUnsyncedWrites(t *testing.T) {
	for flag, kept := range map[string]int64{"--no-fsync=false": 2, "--no-fsync": 1} {
		c := spawnControlled(t, t.TempDir(), "--test-controls", flag)
		c.expectNext(0)
		c.post("brokers/1/crash", http.StatusOK)
		c.post("brokers/1/start", http.StatusOK)
		c.expectNext(1)
		c.post("brokers/1/cut-power", http.StatusOK)
		c.post("brokers/1/start", http.StatusOK)
		c.expectNext(kept)
	}
}

func TestAResetEmptiesTheRealDirectoryOfOttlasFilesAlone(t *testing.T) {
	for _, brokers := range []string{"--brokers=1", "--brokers=3"} {
		dir := t.TempDir()
		c := spawnControlled(t, dir, "--test-controls", brokers)
		if _, err := kadm.NewClient(quickClient(t, c.bootstrap)).CreateTopic(c.ctx, 1, 1, nil, "other"); err != nil {
			t.Fatal(err)
		}
		c.expectNext(0)
		c.post("brokers/all/stop", http.StatusOK) // which leaves snapshots
		notes := filepath.Join(dir, "notes.txt")
		if err := os.WriteFile(notes, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		c.post("reset", http.StatusOK)
		c.expectNext(0)
		topics, err := kadm.NewClient(quickClient(t, c.bootstrap)).ListTopics(c.ctx)
		if _, statErr := os.Stat(notes); err != nil || statErr != nil || len(topics) != 1 {
			t.Errorf("after the reset: %v, %v, %v", topics.Names(), err, statErr)
		}
		if c.kill(); brokers == "--brokers=1" {
			c = spawnControlled(t, dir)
			c.post("reset", http.StatusNotFound)
			c.expectNext(1)
		}
	}
}
