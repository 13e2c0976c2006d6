package bench

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ottla/ottla/testing/reference"
)

// A contender is one kind of server, at one durability.
type contender struct {
	name, colour string
	// bare knows only Produce and Fetch, and warms has a compiler that needs time.
	bare, warms bool
	start       starter
}

// A starter is given settings by Kafka's names.
type starter func(ctx context.Context, c *Config, brokers int, settings map[string]string) (cluster, error)

var (
	ottlaUnsynced = &contender{name: "Ottla, no sync", colour: "#6cb8ad", start: startOttla("--no-fsync")}
	ottla         = &contender{name: "Ottla", colour: "#0b7a6b", start: startOttla()}
	kafka         = &contender{name: "Kafka", colour: "#e8a45c", warms: true, start: startKafka(nil)}
	kafkaSynced   = &contender{name: "Kafka, sync", colour: "#b85c00", warms: true, start: startKafka(map[string]string{"log.flush.interval.messages": "1"})}
	bare          = &contender{name: "Bare loop", colour: "#b4b4b4", bare: true, start: startBare()}
	bareSynced    = &contender{name: "Bare loop, sync", colour: "#737373", bare: true, start: startBare("--sync")}
	kfake         = &contender{name: "kfake", colour: "#7d6bb8", start: startKfake}
	other         = &contender{name: "Your broker", colour: "#3d6fb8", start: reachOther}
)

// atBothDurabilities pairs each of Ottla's modes with Kafka's like one.
func atBothDurabilities() []*contender { return []*contender{ottlaUnsynced, kafka, ottla, kafkaSynced} }

const httpListener = "ottla.http.listener"

// startOttla leaves the HTTP listener on, as it is by default, but on a free port.
func startOttla(flags ...string) starter {
	return func(ctx context.Context, c *Config, brokers int, settings map[string]string) (cluster, error) {
		command := append([]string{c.Ottla, "serve", "--override", httpListener + "=127.0.0.1:0"}, flags...)
		for name, value := range settings {
			if name == "listeners" { // beside the one that --listen moves, as for Kafka
				value = "PLAINTEXT://127.0.0.1:0," + value
			}
			command = append(command, "--override", name+"="+value)
		}
		return c.startProcesses(ctx, brokers, func(id int32, addresses []string, dir string) []string {
			own := []string{"--listen", addresses[id-1], "--data-dir", dir}
			if brokers > 1 {
				var voters []string
				for i, address := range addresses {
					voters = append(voters, fmt.Sprintf("%d@%s", i+1, address))
				}
				own = append(own, "--override", fmt.Sprint("node.id=", id), "--override", "controller.quorum.voters="+strings.Join(voters, ","))
			}
			return append(command[:len(command):len(command)], own...)
		})
	}
}

func startKafka(durability map[string]string) starter {
	return func(ctx context.Context, c *Config, brokers int, settings map[string]string) (cluster, error) {
		installed, err := reference.Install(ctx)
		if err != nil {
			return nil, err
		}
		// A deleted topic's files must be gone before the next contender's turn.
		all := map[string]string{"log.segment.delete.delay.ms": "200", "log.initial.task.delay.ms": "200"}
		maps.Copy(all, durability)
		maps.Copy(all, settings)
		return installed.StartIn(ctx, c.Dir, brokers, all)
	}
}

func startBare(flags ...string) starter {
	return func(ctx context.Context, c *Config, _ int, _ map[string]string) (cluster, error) {
		return c.startProcesses(ctx, 1, func(_ int32, addresses []string, dir string) []string {
			return append(append(c.Bare[:len(c.Bare):len(c.Bare)], flags...), addresses[0], dir)
		})
	}
}

// startKfake builds it from a module of its own, so that Ottla's does not require it.
func startKfake(ctx context.Context, c *Config, _ int, _ map[string]string) (cluster, error) {
	binary, err := reference.CacheDir("kfake")
	if err != nil {
		return nil, err
	}
	root, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, err
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", binary)
	build.Dir, build.Stderr = filepath.Join(filepath.Dir(string(root)), "testing", "bench", "kfake"), os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("cannot build kfake; run from a checkout: %w", err)
	}
	return c.startProcesses(ctx, 1, func(_ int32, addresses []string, _ string) []string { return []string{binary, addresses[0]} })
}

// An outside cluster has no processes that a load could watch or end.
type outside struct {
	cluster
	addresses []string
}

func reachOther(_ context.Context, c *Config, _ int, _ map[string]string) (cluster, error) {
	return outside{addresses: c.Bootstrap}, nil
}

func (o outside) Addresses() []string { return o.addresses }
func (outside) ProcessIDs() []int     { return nil }
func (outside) Close() error          { return nil }
