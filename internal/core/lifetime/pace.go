package lifetime

import (
	"sync/atomic"
	"time"
)

// Releases compete for the driver's lock with every goroutine that allocates. Without pacing,
// enough such goroutines would outrun the releases until the device is full.
const (
	// maxBehind is how many releases may be due before allocations give way to them.
	maxBehind = 256
	// stuckTime is how long one release may take before it counts as waiting for the
	// device, which may in turn be waiting for whoever allocates.
	stuckTime = 50 * time.Millisecond
)

// behind is nil unless a worker has too many releases due. Then it is the time at which
// that worker began its latest release. Like the
// counts of [reclaim], it spans all domains.
var behind atomic.Pointer[time.Time]

// pacer tells [pace] about one worker.
type pacer struct{ last *time.Time }

// note is called before each release with the number that are due, and after the last with 0.
func (p *pacer) note(due int) {
	if due > maxBehind {
		p.last = new(time.Now())
		behind.Store(p.last)
	} else if p.last != nil {
		behind.CompareAndSwap(p.last, nil)
		p.last = nil
	}
}

// pace waits while releases are catching up, for at most reclaimTime.
func pace() {
	if behind.Load() == nil {
		return
	}
	for start := time.Now(); time.Since(start) < reclaimTime; time.Sleep(reclaimPoll) {
		if began := behind.Load(); began == nil || time.Since(*began) > stuckTime {
			return
		}
	}
}
