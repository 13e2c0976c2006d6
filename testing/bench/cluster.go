package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/testing/reference"
)

const clusterSize = 3

// A cluster is a process for each broker, with ids from 1.
type cluster interface {
	Addresses() []string
	ProcessIDs() []int
	Spawned() time.Time
	Kill(id int32)
	Stop(id int32) error
	Restart(ctx context.Context, id int32) error
	Close() error
}

// processes is a cluster of programs that print a line when they are ready.
type processes struct {
	command   func(id int32, addresses []string, dir string) []string
	dir       string
	addresses []string
	running   []*exec.Cmd
	spawned   time.Time
	// greetings are what each printed, in one write, when it was ready.
	greetings []string
}

func (c *Config) startProcesses(ctx context.Context, count int, command func(id int32, addresses []string, dir string) []string) (_ cluster, err error) {
	p := &processes{command: command, running: make([]*exec.Cmd, count), greetings: make([]string, count)}
	if p.addresses, err = reference.FreeAddresses(ctx, count); err != nil {
		return nil, err
	}
	if p.dir, err = os.MkdirTemp(c.Dir, "ottla-bench-"); err != nil {
		return nil, err
	}
	p.spawned = time.Now()
	var starts errgroup.Group
	for i := range int32(count) {
		starts.Go(func() error { return p.Restart(ctx, i+1) })
	}
	if err := starts.Wait(); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *processes) Addresses() []string { return p.addresses }
func (p *processes) Spawned() time.Time  { return p.spawned }

func (p *processes) ProcessIDs() (ids []int) {
	for _, command := range p.running {
		ids = append(ids, command.Process.Pid)
	}
	return ids
}

func (p *processes) Kill(id int32) {
	if command := p.running[id-1]; command != nil {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
}

func (p *processes) Stop(id int32) error {
	if err := p.running[id-1].Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.running[id-1].Wait()
}

func (p *processes) Restart(ctx context.Context, id int32) error {
	args := p.command(id, p.addresses, filepath.Join(p.dir, fmt.Sprint(id)))
	command := exec.CommandContext(context.WithoutCancel(ctx), args[0], args[1:]...)
	log, err := os.Create(filepath.Join(p.dir, fmt.Sprint(id, ".log")))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	command.Stderr = log
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	p.running[id-1] = command
	defer context.AfterFunc(ctx, func() { _ = command.Process.Kill() })()
	reader := bufio.NewReader(stdout)
	line, err := reader.ReadString('\n')
	if err != nil {
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s ended before it was ready:\n%s", args[0], said)
	}
	rest, err := reader.Peek(reader.Buffered())
	p.greetings[id-1] = line + string(rest)
	return err
}

// printed returns the rest of the line that starts so in the first process's greeting, if there is one.
func (p *processes) printed(start string) string {
	for line := range strings.Lines(p.greetings[0]) {
		if rest, ok := strings.CutPrefix(line, start); ok {
			return strings.TrimSpace(rest)
		}
	}
	return ""
}

// consoleURL is empty if Ottla's HTTP listener is off.
func (p *processes) consoleURL() string { return p.printed("Console: ") }

// Close kills the processes, so that they write back nothing that is about to be deleted.
func (p *processes) Close() error {
	for i := range int32(len(p.running)) {
		p.Kill(i + 1)
	}
	return os.RemoveAll(p.dir)
}
