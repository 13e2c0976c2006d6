package chaos

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ottla/ottla/logdir/vfs"
)

const (
	realNodes          = 3
	realSessionTimeout = 800 * time.Millisecond
	realPace           = 20 * time.Millisecond
)

// A realCluster is processes on loopback.
type realCluster struct {
	history   *history
	totals    Totals
	clients   *workload
	processes []*process
}

// KillLeaders runs three processes of that ottla binary, kills a partition's leader
// that many times, and fails the test if a promise is broken.
func KillLeaders(t *testing.T, binary string, kills int) Totals {
	addresses, err := freeAddresses(realNodes)
	if err != nil {
		t.Fatal(err)
	}
	h := newHistory()
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	c := &realCluster{history: h, totals: Totals{}, clients: &workload{history: h, brokers: addresses, dial: dial, pace: realPace}}
	for id := int32(1); id <= realNodes; id++ {
		dataDir := t.TempDir()
		c.processes = append(c.processes, &process{id: id, dataDir: dataDir, command: serveCommand(binary, id, dataDir, addresses)})
		c.processes[id-1].start(h)
	}
	for healthy := c.clients.start(realNodes); healthy && c.totals[leaderKills] < kills; {
		healthy = c.strike()
	}
	c.stop(c.clients.finish(c.totals))
	h.countCompaction(c.totals)
	judge(t, h)
	return c.totals
}

func serveCommand(binary string, id int32, dataDir string, addresses []string) []string {
	var voters []string
	for i, address := range addresses {
		voters = append(voters, fmt.Sprint(i+1, "@", address))
	}
	command := []string{binary, "serve", "--data-dir", dataDir, "--listen", addresses[id-1]}
	all := groupSettings(realNodes, 2)
	maps.Copy(all, map[string]any{
		"node.id": id, "controller.quorum.voters": strings.Join(voters, ","), "offsets.topic.num.partitions": partitions,
		"broker.session.timeout.ms": realSessionTimeout.Milliseconds(), "broker.heartbeat.interval.ms": 100,
		"offsets.topic.replication.factor": realNodes, "min.insync.replicas": 2, "log.roll.ms": 1000,
		"transaction.state.log.num.partitions": partitions, "transaction.state.log.replication.factor": realNodes,
		"transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
		"log.cleaner.backoff.ms": 500, "ottla.http.listener": "127.0.0.1:0",
	})
	for key, value := range all {
		command = append(command, "--override", fmt.Sprint(key, "=", value))
	}
	return command
}

const leaderKills = "faults: kill -9 of a leader"

// strike hits one leader of a whole and busy cluster. A killed one comes back
// either before its session has ended, or after.
func (c *realCluster) strike() (healthy bool) {
	whole, before := c.clients.awaitHealth(), c.history.acknowledgements()
	if whole == nil || !await(func() bool { return c.history.acknowledgements() > before }) {
		c.history.complain("no progress between two faults")
		return false
	}
	name := partitionName(allTopics()[rand.N(len(allTopics()))], rand.Int32N(partitions))
	p := c.processes[slices.Index(c.clients.brokers, whole[name].leaderAddress)]
	if rand.N(8) == 0 {
		if resume, ok := p.pause(); ok {
			c.history.note("SIGSTOP of node %d, which leads %s", p.id, name)
			c.totals["faults: SIGSTOP of a leader"]++
			time.Sleep(realSessionTimeout + rand.N(realSessionTimeout))
			resume()
			return true
		}
	}
	c.history.note("kill -9 of node %d, which leads %s", p.id, name)
	c.totals[leaderKills]++
	p.kill(c.history)
	time.Sleep(rand.N(realSessionTimeout * 3 / 2))
	p.start(c.history)
	return true
}

func (c *realCluster) stop(final layout) {
	for _, p := range c.processes {
		p.kill(c.history)
	}
	for _, p := range c.processes {
		fs, err := vfs.OpenOS(p.dataDir)
		if err != nil {
			c.history.complain("cannot read node %d's data: %v", p.id, err)
			continue
		}
		readReplicas(c.history, final, p.id, fs)
		_ = fs.Close()
	}
}
