//go:build unix

package clients

import (
	"os/exec"
	"syscall"
)

// killChildrenToo makes the end of a command's context kill all that it started.
func killChildrenToo(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
