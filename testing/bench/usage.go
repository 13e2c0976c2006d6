package bench

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

// A cost is what a piece of work took, in seconds. An outside broker's CPU time is 0.
type cost struct{ elapsed, broker, client float64 }

func cpuSeconds(processIDs ...int) (total float64, err error) {
	for _, id := range processIDs {
		used, err := cpuTime(id)
		if err != nil {
			return 0, err
		}
		total += used.Seconds()
	}
	return total, nil
}

func (t *trial) measure(work func() error) (cost, error) {
	compiledBefore := t.compilerSeconds()
	brokerBefore, brokerErr := cpuSeconds(t.ProcessIDs()...)
	clientBefore, clientErr := cpuSeconds(os.Getpid())
	began := time.Now()
	if err := errors.Join(brokerErr, clientErr, work()); err != nil {
		return cost{}, err
	}
	elapsed := time.Since(began).Seconds()
	broker, brokerErr := cpuSeconds(t.ProcessIDs()...)
	client, clientErr := cpuSeconds(os.Getpid())
	// What a JVM still compiles after its warm-up is no cost of the work.
	return cost{elapsed, broker - brokerBefore - (t.compilerSeconds() - compiledBefore), client - clientBefore}, errors.Join(brokerErr, clientErr)
}

// compilerSeconds is the CPU time of the threads in which the cluster's JVMs compile.
func (t *trial) compilerSeconds() (total float64) {
	if t.compiled == nil {
		t.compiled = map[int]float64{}
	}
	for _, id := range t.ProcessIDs() {
		threads, _ := procfs.AllThreads(id) // measure reports a process that has gone
		for _, thread := range threads {
			if stat, err := thread.Stat(); err == nil && strings.Contains(stat.Comm, "Compiler") {
				t.compiled[thread.PID] = stat.CPUTime()
			}
		}
	}
	for _, seconds := range t.compiled {
		total += seconds
	}
	return total
}

// Each of these follows a job's name in the name of a figure.
const (
	brokerCPU  = ", broker CPU"
	clientCPU  = ", client CPU"
	throughput = ", throughput"
)

// recordTransfer notes what it cost to move so many bytes.
func (t *trial) recordTransfer(job string, bytes int64, took cost) {
	size := float64(bytes) / gib
	t.record(job+throughput, "MiB/s", float64(bytes)/mib/took.elapsed)
	if took.broker > 0 {
		t.record(job+brokerCPU, "ms/GiB", 1000*took.broker/size)
	}
	t.record(job+clientCPU, "ms/GiB", 1000*took.client/size)
}

// settle waits until a kept cluster has done deleting and compiling, so that the next turn has the machine.
func (t *trial) settle(ctx context.Context) error {
	const window, busy, attempts = 250 * time.Millisecond, 0.1, 20
	if t.cluster == nil {
		return nil
	}
	for range attempts {
		before := t.compilerSeconds()
		took, err := t.measure(func() error { return sleep(ctx, window) })
		if err != nil || took.broker+t.compilerSeconds()-before < busy*took.elapsed*float64(len(t.Addresses())) {
			return err
		}
	}
	return nil
}

// fillPageCache writes and deletes so many bytes. A virtual machine gives free
// memory back within seconds, and charges whoever uses it next.
func (c *Config) fillPageCache(bytes int64) error {
	file, err := os.CreateTemp(c.Dir, "ottla-bench-")
	if err != nil {
		return err
	}
	for chunk := make([]byte, mib); bytes > 0 && err == nil; bytes -= mib {
		_, err = file.Write(chunk)
	}
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

// memory returns the resident set of a single broker, and its peak, in MiB.
func memory(running cluster) (now, peak float64, err error) {
	proc, err := procfs.NewProc(running.ProcessIDs()[0])
	if err != nil {
		return 0, 0, err
	}
	status, err := proc.NewStatus()
	return float64(status.VmRSS) / mib, float64(status.VmHWM) / mib, err
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
