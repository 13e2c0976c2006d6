package overload

import (
	"bufio"
	"crypto/tls"
	"crypto/x509/pkix"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ottla/ottla/testing/certs"
)

const capBytes = 512 << 20

var parentCgroup = flag.String("cgroup", "", "the folder of a memory cgroup to make the broker's in (default: the test's own)")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A target is a broker's process. Its settings are the defaults, but for its listeners.
type target struct {
	pid           int
	plain, secure string
	trust         *tls.Config
	logFile       string
}

func startTarget(t *testing.T) *target {
	dir := t.TempDir()
	binary, keys := filepath.Join(dir, "ottla"), filepath.Join(dir, "broker.pem")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../cmd/ottla").CombinedOutput(); err != nil {
		t.Fatalf("cannot build the broker: %v\n%s", err, output)
	}
	authority := must(certs.NewAuthority("test"))
	must(0, os.WriteFile(keys, must(authority.Issue(pkix.Name{CommonName: "ottla"}, "127.0.0.1")).PEM(), 0o600))
	b := &target{trust: &tls.Config{RootCAs: authority.Pool(), ServerName: "127.0.0.1"}, logFile: filepath.Join(dir, "log")}
	cmd := capped(t, binary, "serve", "--data-dir", filepath.Join(dir, "data"), "--topic", honestTopic, "--topic", backlogTopic,
		"--override", "listeners=PLAINTEXT://127.0.0.1:0,SSL://127.0.0.1:0", "--override", "ottla.http.listener=127.0.0.1:0",
		"--override", "ssl.keystore.type=PEM", "--override", "ssl.keystore.location="+keys)
	log := must(os.Create(b.logFile))
	cmd.Stderr = log
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		_ = log.Close()
	})
	for b.pid = cmd.Process.Pid; b.plain == "" || b.secure == ""; {
		if !lines.Scan() {
			t.Fatalf("the broker did not start:\n%s", b.log())
		} else if address, ok := strings.CutPrefix(lines.Text(), "Listener PLAINTEXT: "); ok {
			b.plain = address
		} else if address, ok := strings.CutPrefix(lines.Text(), "Listener SSL: "); ok {
			b.secure = address
		}
	}
	return b
}

func (b *target) log() string { return string(must(os.ReadFile(b.logFile))) }

// capped returns a command that is in its cgroup before it starts, as in a container.
func capped(t *testing.T, command ...string) *exec.Cmd {
	cgroup, err := makeCgroup(t)
	if err != nil {
		t.Logf("no cgroup can be made (%v), so only the peak of resident memory is held to the cap", err)
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Env = append(os.Environ(), fmt.Sprint("GOMEMLIMIT=", capBytes*6/10)) // as the broker sets it in one
		return cmd
	}
	t.Logf("the broker is in a cgroup of %d MiB", capBytes>>20)
	return exec.CommandContext(t.Context(), "sh", append([]string{"-c", `echo $$ > "$0" && exec "$@"`, filepath.Join(cgroup, "cgroup.procs")}, command...)...)
}

func ownCgroup() string {
	own := string(must(os.ReadFile("/proc/self/cgroup")))
	if v1 := regexp.MustCompile(`(?m)^\d+:memory:(.*)$`).FindStringSubmatch(own); v1 != nil {
		return filepath.Join("/sys/fs/cgroup/memory", v1[1])
	}
	_, v2, _ := strings.Cut(own, "0::")
	return filepath.Join("/sys/fs/cgroup", strings.TrimSpace(v2))
}

func makeCgroup(t *testing.T) (string, error) {
	parent := *parentCgroup
	if parent == "" {
		parent = ownCgroup()
	}
	dir := filepath.Join(parent, fmt.Sprint("ottla-overload-", os.Getpid()))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	t.Cleanup(func() {
		if err := os.Remove(dir); err != nil {
			t.Error(err)
		}
	})
	set := func(file string, bytes int) error {
		if _, err := os.Stat(filepath.Join(dir, file)); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, file), []byte(strconv.Itoa(bytes)), 0o600)
	}
	if set("memory.limit_in_bytes", capBytes) == nil {
		_ = set("memory.memsw.limit_in_bytes", capBytes) // absent without swap
		return dir, nil
	}
	_ = set("memory.swap.max", 0)
	return dir, set("memory.max", capBytes)
}

// takePeak returns the most resident memory since it was last called, or false if the broker has died.
func (b *target) takePeak() (bytes int, alive bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.pid))
	peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if peak == nil {
		return 0, false
	}
	const resetPeak = "5"
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", b.pid), []byte(resetPeak), 0o600) // or else the peak is the run's
	return must(strconv.Atoi(string(peak[1]))) << 10, true
}
