package image

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience bounds every process. No passing test spends it.
const patience = time.Minute

// A container is the image's files under a folder, with a loopback address of
// its own. Texts given to it may use {root}, {host}, and {port1} to {port4}.
type container struct {
	*testing.T
	root   string
	env    []string
	expand func(string) string
}

func newContainer(t *testing.T, binary string) *container {
	t.Helper()
	root, err := os.MkdirTemp("", "image") //nolint:usetesting // t.TempDir is too long for a Unix socket's path
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	if out, err := exec.Command("bash", "install", root).CombinedOutput(); err != nil {
		t.Fatalf("install: %v\n%s", err, out)
	}
	must(t, os.Symlink(binary, root+"/usr/bin/ottla"))

	host := fmt.Sprintf("127.%d.%d.%d", 1+rand.N(250), rand.N(250), 2+rand.N(250))
	pairs := []string{"{root}", root, "{host}", host}
	for i := 1; i <= 4; i++ {
		listener, err := net.Listen("tcp", host+":0")
		must(t, err)
		defer func() { must(t, listener.Close()) }()
		pairs = append(pairs, fmt.Sprintf("{port%d}", i), fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	c := &container{T: t, root: root, expand: strings.NewReplacer(pairs...).Replace}
	c.setenv("PATH={root}/usr/bin:"+os.Getenv("PATH"), "OTTLA_IMAGE=true",
		"OTTLA_READY_SOCKET={root}/ready", "OTTLA_IMAGE_ROOT={root}", "KAFKA_OTTLA_HTTP_LISTENER={host}:0")
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *container) setenv(assignments ...string) {
	for _, assignment := range assignments {
		c.env = append(c.env, c.expand(assignment))
	}
}

func (c *container) write(path, text string) {
	c.Helper()
	must(c.T, os.MkdirAll(filepath.Dir(c.root+path), 0o755))
	must(c.T, os.WriteFile(c.root+path, []byte(c.expand(text)), 0o644))
}

// command runs in a process group, which ends with the test as a container's processes do.
func (c *container) command(script string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(c.Context(), patience)
	c.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "bash", "-c", c.expand(script))
	cmd.Dir, cmd.Env = c.root+"/home/ottla", c.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

func (c *container) succeeds(script, wantOutput string) {
	c.Helper()
	c.exits(0, script, wantOutput)
}

func (c *container) exits(status int, script, wantOutput string) {
	c.Helper()
	cmd := c.command(script)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(c.expand(wantOutput)).Match(out) {
		c.Fatalf("%s: %v; want status %d and %q in:\n%s", script, err, status, c.expand(wantOutput), out)
	}
}

// A process is a container's main one.
type process struct {
	*container
	cmd   *exec.Cmd
	lines *bufio.Scanner
	log   string
}

func (c *container) start(script string) *process {
	c.Helper()
	cmd := c.command(script)
	out, err := cmd.StdoutPipe()
	must(c.T, err)
	cmd.Stderr = cmd.Stdout
	must(c.T, cmd.Start())
	c.Cleanup(func() { _ = cmd.Wait() }) // killed by then, unless the test has stopped it
	return &process{container: c, cmd: cmd, lines: bufio.NewScanner(out)}
}

func (p *process) awaitLog(pattern string) {
	p.Helper()
	for wanted := regexp.MustCompile(p.expand(pattern)); !wanted.MatchString(p.log); p.log += p.lines.Text() + "\n" {
		if !p.lines.Scan() {
			p.Fatalf("the log ended without %q:\n%s", wanted, p.log)
		}
	}
}

// stop signals the main process alone, as a container engine does.
func (p *process) stop() {
	p.Helper()
	must(p.T, p.cmd.Process.Signal(syscall.SIGTERM))
	must(p.T, p.cmd.Wait())
}
