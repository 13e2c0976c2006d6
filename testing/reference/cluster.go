package reference

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/magiconair/properties"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/wire"
)

const startTimeout = 3 * time.Minute

// brokerFlags are those of Kafka's own start script.
var brokerFlags = append([]string{"-Xmx1G", "-Xms1G"}, performanceFlags...)

// performanceFlags are those that Kafka's scripts give every program.
var performanceFlags = []string{
	"-server", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35",
	"-XX:+ExplicitGCInvokesConcurrent", "-XX:MaxInlineLevel=15",
}

// A Cluster is running Kafka nodes, each both broker and controller, with ids
// from 1. Call its methods from one goroutine.
type Cluster struct {
	kafka *Kafka
	dir   string
	nodes []*node
	flags []string

	spawned time.Time
}

type node struct {
	address, file, log string
	command            *exec.Cmd
	exited             chan struct{}
}

// Start returns once every node serves clients. Apart from the given settings,
// Kafka has its defaults, with internal topics sized for the cluster. Listeners
// in the settings come beside its own two, and so suit only a single node.
func (k *Kafka) Start(ctx context.Context, nodes int, settings map[string]string) (*Cluster, error) {
	return k.StartIn(ctx, "", nodes, settings)
}

// StartIn is Start with the data below the given directory.
func (k *Kafka) StartIn(ctx context.Context, parent string, nodes int, settings map[string]string) (*Cluster, error) {
	dir, err := os.MkdirTemp(parent, "ottla-kafka-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{kafka: k, dir: dir, flags: jvmFlags(settings)}
	if err = c.format(ctx, nodes, settings); err == nil {
		err = c.startAll(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// jvmFlags lets Kafka read the URLs of OAUTHBEARER that its settings name.
func jvmFlags(settings map[string]string) []string {
	var urls []string
	for key, value := range settings {
		if strings.HasSuffix(key, ".endpoint.url") {
			urls = append(urls, value)
		}
	}
	if urls == nil {
		return brokerFlags
	}
	return append(slices.Clone(brokerFlags), "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+strings.Join(urls, ","))
}

func (c *Cluster) format(ctx context.Context, nodes int, settings map[string]string) error {
	addresses, err := FreeAddresses(ctx, 2*nodes)
	if err != nil {
		return err
	}
	var voters []string
	for i, address := range addresses[nodes:] {
		voters = append(voters, fmt.Sprintf("%d@%s", i+1, address))
	}
	clusterID, replicas := protocol.NewUUID().String(), strconv.Itoa(min(nodes, 3))
	var formats errgroup.Group
	for i, address := range addresses[:nodes] {
		base := filepath.Join(c.dir, strconv.Itoa(i+1))
		n := &node{address: address, file: base + ".properties", log: base + ".log"}
		c.nodes = append(c.nodes, n)
		all := map[string]string{
			"node.id": strconv.Itoa(i + 1), "process.roles": "broker,controller", "log.dirs": base,
			"listeners":                 "PLAINTEXT://" + address + ",CONTROLLER://" + addresses[nodes+i],
			"controller.listener.names": "CONTROLLER", "controller.quorum.voters": strings.Join(voters, ","),
			"offsets.topic.replication.factor": replicas, "transaction.state.log.replication.factor": replicas,
			"share.coordinator.state.topic.replication.factor": replicas,
			"transaction.state.log.min.isr":                    strconv.Itoa(min(nodes, 2)), "share.coordinator.state.topic.min.isr": strconv.Itoa(min(nodes, 2)),
		}
		own := all["listeners"]
		if maps.Copy(all, settings); settings["listeners"] != "" {
			all["listeners"] = own + "," + settings["listeners"]
		}
		formats.Go(func() error { return c.formatNode(ctx, n, clusterID, all) })
	}
	return formats.Wait()
}

func (c *Cluster) formatNode(ctx context.Context, n *node, clusterID string, settings map[string]string) error {
	file, err := os.Create(n.file)
	if err != nil {
		return err
	}
	_, err = properties.LoadMap(settings).Write(file, properties.ISO_8859_1)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	output, err := c.kafka.Tool(ctx, "kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", n.file).CombinedOutput()
	if err != nil {
		return fmt.Errorf("cannot format Kafka's storage: %w\n%s", err, output)
	}
	return nil
}

func (c *Cluster) startAll(ctx context.Context) error {
	c.spawned = time.Now()
	for _, n := range c.nodes {
		if err := c.spawn(ctx, n); err != nil {
			return err
		}
	}
	for _, n := range c.nodes {
		if err := n.awaitBrokers(ctx, len(c.nodes)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) spawn(ctx context.Context, n *node) error {
	log, err := os.Create(n.log)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	command := c.kafka.jars.java(context.WithoutCancel(ctx), c.flags, "kafka.Kafka", []string{n.file})
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	n.command, n.exited = command, exited
	go func() {
		_ = command.Wait()
		close(exited)
	}()
	return nil
}

func (n *node) awaitBrokers(ctx context.Context, count int) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if conn, err := wire.Dial(ctx, n.address, "reference"); err == nil {
			resp, err := kmsg.NewPtrDescribeClusterRequest().RequestWith(ctx, conn)
			if _ = conn.Close(); err == nil && len(resp.Brokers) >= count {
				return nil
			}
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-n.exited:
		case <-ctx.Done():
		}
		log, _ := os.ReadFile(n.log)
		return errors.Join(ctx.Err(), fmt.Errorf("the Kafka node did not start:\n%s", log))
	}
}

// Addresses returns each node's address for clients.
func (c *Cluster) Addresses() (addresses []string) {
	for _, n := range c.nodes {
		addresses = append(addresses, n.address)
	}
	return addresses
}

// Close kills the nodes and removes their data.
func (c *Cluster) Close() error {
	for _, n := range c.nodes {
		if n.command != nil {
			_ = n.command.Process.Kill()
			<-n.exited
		}
	}
	return os.RemoveAll(c.dir)
}
