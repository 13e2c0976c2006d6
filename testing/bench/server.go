package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

const topic = "bench"

// A server is a process under measurement.
type server struct {
	command *exec.Cmd
	dir     string
	address string
	started time.Time
}

func (c *Config) startOttla(ctx context.Context, flags ...string) (*server, error) {
	return c.start(ctx, append(append([]string{c.Ottla, "serve", "--listen", "127.0.0.1:0"}, flags...), "--data-dir"))
}

// start runs the command with a new directory as its last argument, and waits
// for its first line, which ends in "=" and its address.
func (c *Config) start(ctx context.Context, command []string) (*server, error) {
	dir, err := os.MkdirTemp(c.Dir, "ottla-bench-")
	if err != nil {
		return nil, err
	}
	return c.startIn(ctx, command, dir)
}

func (c *Config) startIn(ctx context.Context, command []string, dir string) (*server, error) {
	s := &server{command: exec.CommandContext(ctx, command[0], command[1:]...), dir: dir}
	s.command.Args, s.command.Stderr = append(s.command.Args, dir), os.Stderr
	stdout, err := s.command.StdoutPipe()
	if s.started = time.Now(); err == nil {
		err = s.command.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		s.stop()
		return nil, fmt.Errorf("%s ended before it was ready", command[0])
	}
	_, s.address, _ = strings.Cut(strings.TrimSpace(line), "=")
	return s, nil
}

// stop kills the server, so that it writes back nothing that is about to be deleted.
func (s *server) stop() {
	s.kill()
	_ = os.RemoveAll(s.dir)
}

func (s *server) kill() {
	_ = s.command.Process.Kill()
	_ = s.command.Wait()
}

func (s *server) stat() (procfs.ProcStat, error) {
	proc, err := procfs.NewProc(s.command.Process.Pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return proc.Stat()
}

// A cost is what a piece of work took, in seconds.
type cost struct{ elapsed, cpu float64 }

func (s *server) measure(work func() error) (cost, error) {
	before, err := s.stat()
	if err != nil {
		return cost{}, err
	}
	began := time.Now()
	if err := work(); err != nil {
		return cost{}, err
	}
	elapsed := time.Since(began).Seconds()
	after, err := s.stat()
	return cost{elapsed, after.CPUTime() - before.CPUTime()}, err
}
