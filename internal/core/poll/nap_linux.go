package poll

import (
	"time"

	"golang.org/x/sys/unix"
)

// nap sleeps in the kernel: Go's timers round a short sleep up to a millisecond
// when the process is otherwise idle.
func nap(d time.Duration) {
	t := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&t, nil) // an interrupted nap is only a shorter one
}
