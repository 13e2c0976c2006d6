//go:build unix

package clients

import (
	"os/exec"
	"syscall"
)

// KillChildrenToo makes the end of a command's context kill all that it started.
func KillChildrenToo(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
