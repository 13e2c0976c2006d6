package bench

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime reads the clock that clock_getcpuclockid gives, since /proc counts in steps of 10 ms.
func cpuTime(processID int) (time.Duration, error) {
	const scheduled = 2
	var used unix.Timespec
	err := unix.ClockGettime(^int32(processID)<<3|scheduled, &used)
	return time.Duration(used.Nano()), err
}

// pause may end early. The runtime's own timers are up to a millisecond late.
func pause(d time.Duration) { _ = unix.Nanosleep(new(unix.NsecToTimespec(int64(d))), nil) }

func syncData(f *os.File) error { return unix.Fdatasync(int(f.Fd())) }
