package replica

import "github.com/ottla/ottla/logdir"

// DiskUsage describes the directory that holds the set's logs.
func (s *Set) DiskUsage() (logdir.Usage, error) { return s.dir.Usage() }
