package cpu

import (
	"runtime"
	"sync/atomic"
	"time"
)

// Waking a thread costs the waker 5 to 15 µs in a virtual machine, and a launch and its wait would each wake one. So
// while operations follow each other closely, a stream's goroutine stands by: it spins until the next one comes. That
// operation's waiter then spins too, and neither wakes the other. The waiter cannot do the work itself instead, since
// its context could not get it out of a block that never ends.

const (
	// standbyTime is the longest pause through which a stream's goroutine spins.
	standbyTime = 250 * time.Microsecond
	// mostSpins ends a spin under package synctest, whose clock stands still.
	mostSpins = 1 << 16
)

// standby is the one stream of the process whose goroutine spins, or has not left its processor since it did.
var standby atomic.Pointer[stream]

// endStandby makes the spinners give up their processors. It goes with the start of any other goroutine's work.
func endStandby() {
	if standby.Load() != nil {
		standby.Store(nil)
	}
}

// standBy spins until the stream has work, or another goroutine may need the processor.
func (s *stream) standBy(until time.Duration) {
	if runtime.GOMAXPROCS(0) == 1 || standby.Load() != s && !standby.CompareAndSwap(nil, s) {
		return
	}
	spinUntil(until, func() bool { return s.busy.Load() || standby.Load() != s })
}

// spinUntil reports whether done returned true before a deadline.
func spinUntil(deadline time.Duration, done func() bool) bool {
	for range mostSpins {
		if done() {
			return true
		}
		if now() > deadline {
			break
		}
	}
	return false
}

// standDown precedes anything that takes the stream's goroutine off its processor.
func (s *stream) standDown() { standby.CompareAndSwap(s, nil) }

func (e *event) Imminent() bool { return standby.Load() == e.stream }
