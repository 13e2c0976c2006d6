//go:build !linux

package bench

import (
	"errors"
	"os"
	"time"
)

func cpuTime(int) (time.Duration, error) { return 0, errors.ErrUnsupported }

func pause(d time.Duration) { time.Sleep(d) }

func syncData(f *os.File) error { return f.Sync() }
