package apps

import "syscall"

// unprivileged keeps the user's account. PostgreSQL says so if it is an administrator's.
func unprivileged(...string) (*syscall.SysProcAttr, error) { return nil, nil }
