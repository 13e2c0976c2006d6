package migrate

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var composeProgram = flag.String("compose", "", "run migrated files, as this docker-compose `program` reads them; needs root and iproute2")

// patience bounds a cluster's whole life. No passing test spends it.
const patience = 40 * time.Second

// A container is a service as Compose understands it.
type container struct {
	Image       string
	PullPolicy  string `json:"pull_policy"`
	Environment map[string]string
	Volumes     []struct{ Type, Source, Target string }
	DependsOn   map[string]struct{ Condition string } `json:"depends_on"`
}

func TestMigratedFilesFormClusters(t *testing.T) {
	if *composeProgram == "" {
		t.Skip("needs -compose")
	}
	binary := filepath.Join(t.TempDir(), "ottla")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", binary, "../../ottla").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	eachShape(t, func(t *testing.T, s shape, brokers int) {
		dir := t.TempDir()
		writeSecrets(t, filepath.Join(dir, "secrets"))
		check(t, os.WriteFile(filepath.Join(dir, "compose.yml"), []byte(s.compose(brokers)), 0o600))
		containers := migrateAndRead(t, binary, dir)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		n := newNetwork(t, slices.Sorted(maps.Keys(containers)))
		up(ctx, t, n, binary, containers)
		port := ":9092"
		if s.name == "confluent" {
			port = ":29092"
		}
		var seeds []string
		for i := range brokers {
			seeds = append(seeds, fmt.Sprint("kafka-", i+1, port))
		}
		checkOneCluster(ctx, t, n, seeds)
		checkWriteAndRead(ctx, t, n, seeds)
	})
	for _, name := range must(filepath.Glob("testdata/*.txtar")) {
		t.Run("sample-"+filepath.Base(name), func(t *testing.T) {
			dir := t.TempDir()
			check(t, txtar.Write(must(txtar.ParseFile(name)), dir))
			containers := migrateAndRead(t, binary, dir)
			maps.DeleteFunc(containers, func(_ string, c container) bool { return c.Image != DefaultImage })
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			up(ctx, t, newNetwork(t, slices.Sorted(maps.Keys(containers))), binary, containers)
		})
	}
}

func migrateAndRead(t *testing.T, binary, dir string) map[string]container {
	name := filepath.Join(dir, "compose.yml")
	if output, err := exec.CommandContext(t.Context(), binary, "migrate", "--write", name).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	cmd := exec.CommandContext(t.Context(), *composeProgram, "-f", name, "config", "--format", "json")
	cmd.Stderr = new(bytes.Buffer)
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s\n%s", err, cmd.Stderr, must(os.ReadFile(name)))
	}
	var file struct{ Services map[string]container }
	check(t, json.Unmarshal(bytes.ReplaceAll(output, []byte("$$"), []byte("$")), &file))
	return file.Services
}

// up starts containers in the order of depends_on, and waits until all are healthy.
func up(ctx context.Context, t *testing.T, n *network, binary string, containers map[string]container) {
	dir, started := t.TempDir(), map[string]bool{}
	awaitHealth := func(name string) {
		eventually(ctx, t, func() error {
			conn, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(dir, name, "ready"))
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
	var start func(name string)
	start = func(name string) {
		if started[name] {
			return
		}
		started[name] = true
		for other, dependency := range containers[name].DependsOn {
			if start(other); dependency.Condition == "service_healthy" {
				awaitHealth(other)
			}
		}
		run(t, n.command(name, binary, "serve"), containers[name], filepath.Join(dir, name))
	}
	for name := range containers {
		start(name)
	}
	for name := range containers {
		awaitHealth(name)
	}
}

// run starts a container's process, with root in place of its file system.
func run(t *testing.T, cmd *exec.Cmd, c container, root string) {
	if c.Image != DefaultImage || c.PullPolicy != "never" {
		t.Fatalf("%s has the image %q and the pull policy %q", filepath.Base(root), c.Image, c.PullPolicy)
	}
	hasVolume := false
	for _, v := range c.Volumes {
		check(t, os.MkdirAll(filepath.Dir(root+v.Target), 0o700))
		if hasVolume = hasVolume || v.Type == "volume" && v.Target == c.Environment[dataVariable]; v.Type == "bind" {
			check(t, os.Symlink(v.Source, root+v.Target))
		}
	}
	if !hasVolume {
		t.Fatalf("%s keeps its data on no volume", filepath.Base(root))
	}
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "OTTLA_IMAGE=true", "OTTLA_IMAGE_ROOT=" + root, "OTTLA_READY_SOCKET=" + root + "/ready"}
	for name, value := range c.Environment {
		if name == dataVariable {
			value = root + value
		}
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	log := new(strings.Builder)
	cmd.Dir, cmd.Stdout, cmd.Stderr = root, log, log
	check(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // it is killed, so it fails
		if t.Failed() {
			t.Logf("%s:\n%s", filepath.Base(root), log)
		}
	})
}

// eventually polls, as other processes give no sign of their progress.
func eventually(ctx context.Context, t *testing.T, try func() error) {
	t.Helper()
	ticks := time.Tick(20 * time.Millisecond)
	for err := try(); err != nil; err = try() {
		select {
		case <-ticks:
		case <-ctx.Done():
			t.Fatal(err)
		}
	}
}

func connect(t *testing.T, n *network, seed string, options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(seed), kgo.Dialer(n.dial), kgo.MetadataMinAge(100*time.Millisecond))...))
	t.Cleanup(client.Close)
	return client
}

func checkOneCluster(ctx context.Context, t *testing.T, n *network, seeds []string) {
	clusterIDs := map[string]bool{}
	for _, seed := range seeds {
		broker := connect(t, n, seed).SeedBrokers()[0]
		eventually(ctx, t, func() error {
			response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, broker)
			if err != nil {
				return err
			}
			if len(response.Brokers) != len(seeds) {
				return fmt.Errorf("%s lists the brokers %v", seed, response.Brokers)
			}
			clusterIDs[*response.ClusterID] = true
			return nil
		})
	}
	if len(clusterIDs) != 1 || clusterIDs[""] {
		t.Fatalf("the cluster ids are %v", clusterIDs)
	}
}

func checkWriteAndRead(ctx context.Context, t *testing.T, n *network, seeds []string) {
	const topic, group, records = "orders", "billing", 30
	producer := connect(t, n, seeds[0], kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	admin := kadm.NewClient(producer)
	created, err := admin.CreateTopic(ctx, 3, -1, nil, topic)
	check(t, err)
	if int(created.ReplicationFactor) != len(seeds) {
		t.Fatalf("the topic has %d replicas", created.ReplicationFactor)
	}
	unread := map[string]bool{}
	for i := range records {
		unread[fmt.Sprint(i)] = true
		check(t, producer.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: fmt.Append(nil, i)}).FirstErr())
	}
	consumer := connect(t, n, seeds[len(seeds)-1], kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic))
	for len(unread) > 0 {
		fetches := consumer.PollFetches(ctx)
		check(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { delete(unread, string(r.Value)) })
	}
	check(t, consumer.CommitUncommittedOffsets(ctx))
	committed := 0
	must(admin.FetchOffsets(ctx, group)).Each(func(o kadm.OffsetResponse) { committed += int(o.At) })
	if committed != records {
		t.Errorf("the group has committed %d of %d records", committed, records)
	}
	for _, partition := range must(admin.ListTopics(ctx, topic))[topic].Partitions {
		if len(partition.ISR) != len(seeds) {
			t.Errorf("partition %d is in sync on %v", partition.Partition, partition.ISR)
		}
	}
}
