package chaos

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
)

// A process is one `ottla serve`, through all its lives.
type process struct {
	id      int32
	dataDir string
	command []string
	cmd     *exec.Cmd
	exited  chan struct{}
}

func (p *process) start(h *history) {
	cmd, exited := exec.Command(p.command[0], p.command[1:]...), make(chan struct{})
	cmd.Stderr = h
	p.cmd, p.exited = cmd, exited
	if err := cmd.Start(); err != nil {
		h.complain("cannot start node %d: %v", p.id, err)
		close(exited)
		return
	}
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()
}

// kill is kill -9.
func (p *process) kill(h *history) {
	select {
	case <-p.exited:
		h.complain("node %d gave up: %v", p.id, p.cmd.ProcessState)
	default:
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// freeAddresses stays below the ports that systems hand out by themselves, which
// another program could be given while a node is down.
func freeAddresses(n int) (addresses []string, err error) {
	const first, count, attempts = 20000, 10000, 100
	for range attempts {
		var socket net.Listener
		if socket, err = net.Listen("tcp", joinAddress("127.0.0.1", first+rand.Int32N(count))); err != nil {
			continue
		}
		defer func() { _ = socket.Close() }()
		if addresses = append(addresses, socket.Addr().String()); len(addresses) == n {
			return addresses, nil
		}
	}
	return nil, fmt.Errorf("too few ports are free: %w", err)
}
