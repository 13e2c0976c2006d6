//go:build unix

package chaos

import "syscall"

// pause reports whether it could stop the process.
func (p *process) pause() (resume func(), ok bool) {
	return func() { _ = p.cmd.Process.Signal(syscall.SIGCONT) }, p.cmd.Process.Signal(syscall.SIGSTOP) == nil
}
