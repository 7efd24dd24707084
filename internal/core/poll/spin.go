package poll

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/internal/core/hosttime"
)

const (
	// spinTime covers a short kernel or copy, for which parking and waking
	// would cost more than the work.
	spinTime = 100 * time.Microsecond
	// imminentTime takes its place for a [Notifier], whose waiter spins only while the work does not need its
	// processor. Waking the waiter adds about 5% to work that is a little longer.
	imminentTime = 500 * time.Microsecond
	// yieldAfter is when the poller starts to share its processor. Yielding wakes
	// idle threads, which costs microseconds, so it does not start at once.
	yieldAfter = 30 * time.Microsecond
	// briefTime covers the smallest kernel, from its launch to its end.
	briefTime = 10 * time.Microsecond
	// pollsPerLook is how often a waiter polls between looks at the clock.
	pollsPerLook = 4
)

var (
	spinners     atomic.Int32
	maxSpinners  = int32(max(1, runtime.GOMAXPROCS(0)/2))
	oneProcessor = runtime.GOMAXPROCS(0) == 1
	epoch        = hosttime.Now()
)

// now reads only the monotonic clock, which is half the cost of time.Now.
func now() time.Duration { return hosttime.Since(epoch) }

// SpinBriefly calls done until it reports true, but no longer than a lock may be held. It
// saves the [Watch] of a wait that is about to end.
func SpinBriefly(done func() bool) bool { return spin(context.Background(), briefTime, done) }

// spin calls done until it reports true, for at most limit. It makes no call at
// all when too many goroutines spin: they would queue on the driver's locks,
// and the runtime would start a thread for each.
func spin(ctx context.Context, limit time.Duration, done func() bool) bool {
	defer spinners.Add(-1)
	return spinners.Add(1) <= maxSpinners && repeat(ctx, limit, done)
}

// repeat calls done until it reports true, for at most limit.
func repeat(ctx context.Context, limit time.Duration, done func() bool) bool {
	for start, n := now(), 1; !done(); n++ {
		if n%pollsPerLook != 0 {
			continue
		}
		if now()-start > limit || ctx.Err() != nil {
			return false
		}
		if oneProcessor { // with more, spinners leave half of them to other goroutines
			runtime.Gosched()
		}
	}
	return true
}

// linger goes on after [spin], for as long as the poller would spin for a wait that began at since. That
// takes no more processor time, and spares the waiter the 10 to 20 µs of being woken. Only one waiter
// of a poller lingers, and none while the poller spins for others.
func (p *Poller) linger(ctx context.Context, since time.Duration, done func() bool) {
	if p.Notified || !p.lingering.CompareAndSwap(false, true) {
		return
	}
	defer p.lingering.Store(false)
	for now()-since < eagerTime && p.quiet() >= eagerTime && ctx.Err() == nil {
		runtime.Gosched()
		if repeat(ctx, spinTime, done) {
			return
		}
	}
}
