package clients

import (
	"os/exec"
	"strconv"
)

// KillChildrenToo makes the end of a command's context kill all that it started.
func KillChildrenToo(cmd *exec.Cmd) {
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
}
