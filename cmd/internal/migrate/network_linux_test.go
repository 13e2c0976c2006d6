package migrate

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A network stands in for Compose's: a namespace for each host, on a bridge in
// one more, from which the test dials. It has no link to the machine's own network.
type network struct {
	hub       string
	hostsFile string
	addresses map[string]string
}

func newNetwork(t *testing.T, hosts []string) *network {
	n := &network{hub: fmt.Sprint("ottla-", os.Getpid()), hostsFile: filepath.Join(t.TempDir(), "hosts"), addresses: map[string]string{}}
	ip := func(format string, args ...any) {
		if output, err := exec.Command("ip", strings.Fields(fmt.Sprintf(format, args...))...).CombinedOutput(); err != nil {
			t.Fatalf("ip "+format+": %v: %s", append(args, err, output)...)
		}
	}
	add := func(namespace string) {
		ip("netns add %s", namespace)
		t.Cleanup(func() { ip("netns delete %s", namespace) })
		ip("-n %s link set lo up", namespace)
	}
	add(n.hub)
	ip("-n %s link add hub0 type bridge", n.hub)
	ip("-n %s address add 10.77.0.1/24 dev hub0", n.hub)
	ip("-n %s link set hub0 up", n.hub)
	table := "127.0.0.1 localhost\n"
	for i, host := range hosts {
		namespace := n.hub + "-" + host
		n.addresses[host] = fmt.Sprint("10.77.0.", i+2)
		table += n.addresses[host] + " " + host + "\n"
		add(namespace)
		ip("-n %s link add port%d type veth peer name eth0 netns %s", n.hub, i, namespace)
		ip("-n %s link set port%d master hub0 up", n.hub, i)
		ip("-n %s address add %s/24 dev eth0", namespace, n.addresses[host])
		ip("-n %s link set eth0 up", namespace)
	}
	check(t, os.WriteFile(n.hostsFile, []byte(table), 0o600))
	return n
}

// command runs a program as a host, with its name and the names of the others.
// The mount is private, as "ip netns exec" makes a mount namespace too.
func (n *network) command(host string, program ...string) *exec.Cmd {
	const script = `mount --bind "$0" /etc/hosts && hostname "$1" && shift && exec "$@"`
	return exec.Command("ip", append([]string{"netns", "exec", n.hub + "-" + host, "unshare", "--uts", "sh", "-c", script, n.hostsFile, host}, program...)...)
}

func (n *network) dial(ctx context.Context, _, address string) (conn net.Conn, err error) {
	host, port, _ := net.SplitHostPort(address)
	if n.addresses[host] != "" {
		host = n.addresses[host]
	} else if net.ParseIP(host) == nil {
		return nil, fmt.Errorf("no service is named %q", host)
	}
	hub, err := os.Open("/run/netns/" + n.hub)
	if err != nil {
		return nil, err
	}
	defer func() { _ = hub.Close() }()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // never unlocked, so that the thread ends with the goroutine
		if err = unix.Setns(int(hub.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(host, port))
		}
	}()
	<-done
	return conn, err
}
