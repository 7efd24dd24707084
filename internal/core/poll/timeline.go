package poll

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Queue is an in-order queue of a device, such as a stream.
type Queue interface {
	// Idle reports, without blocking, whether all work so far is complete.
	Idle() (bool, error)
	// Record appends an event. Like any submission, it blocks if the queue is full.
	Record() (Event, error)
}

// Timeline orders the submissions to a [Queue] and numbers them from 1. A number is
// enough to find out later whether that work is complete, so submitting costs
// no event: one is appended only when somebody needs to wait.
type Timeline struct {
	poller      *Poller
	queue       Queue
	submitted   atomic.Uint64
	completed   atomic.Uint64
	exposed     atomic.Bool
	spinning    atomic.Bool
	parkedWaits atomic.Int32

	submit sync.Mutex // held across each submission
	probe  sync.Mutex // held across Idle

	mu     sync.Mutex
	last   *Watch                // the latest fence
	next   atomic.Pointer[Watch] // a fence that waits to be appended
	fences uint64
	sealed bool // written under all three locks, so read under any

	parked bySeq // belongs to the poller's goroutine
}

// Timeline returns a timeline for q whose watches p serves.
func (p *Poller) Timeline(q Queue) *Timeline { return &Timeline{poller: p, queue: q} }

// Expose notes that work may reach the queue without passing through l.
func (l *Timeline) Expose() { l.exposed.Store(true) }

// Begin starts a submission and returns its number. The submission ends with
// [Timeline.End], and others wait until then.
func (l *Timeline) Begin() uint64 {
	l.submit.Lock()
	return l.begin()
}

func (l *Timeline) begin() uint64 {
	if l.next.Load() != nil { // or the fence would also wait for this work
		l.flush()
	}
	return l.submitted.Load() + 1
}

// BeginContext is Begin for a caller that may give up while another submission
// is blocked on a full queue.
func (l *Timeline) BeginContext(ctx context.Context) (uint64, error) {
	if ctx.Done() == nil {
		return l.Begin(), nil
	}
	if !l.submit.TryLock() {
		locked := make(chan struct{})
		go func() {
			l.submit.Lock()
			select {
			case locked <- struct{}{}:
			case <-ctx.Done():
				l.submit.Unlock()
			}
		}()
		select {
		case <-locked:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return l.begin(), nil
}

// End ends a submission. The number is published only now, so that whoever
// reads it and then finds the queue idle knows that this work is complete.
func (l *Timeline) End() {
	l.submitted.Add(1)
	l.submit.Unlock()
}

// Record returns a joined watch on the submission in progress, which nobody shares.
func (l *Timeline) Record() (*Watch, error) {
	m, err := l.queue.Record()
	if err != nil {
		return nil, err
	}
	w := l.poller.Watch(m, l, l.submitted.Load()+1)
	w.waiters, w.dropped = 1, true
	return w, nil
}

// Checkpoint puts a fence behind the submission in progress, after polling the
// previous one. A series of them keeps [Timeline.Reached] close behind the device,
// with nobody waiting.
func (l *Timeline) Checkpoint() {
	l.mu.Lock()
	last, w := l.last, l.newFence()
	w.seq++
	l.mu.Unlock()
	if last != nil {
		last.Poll()
	}
	l.record(w)
	l.mu.Lock()
	l.promote(w)
	l.mu.Unlock()
}

// Reached reports whether the work up to seq is known to be complete.
func (l *Timeline) Reached(seq uint64) bool { return l.completed.Load() >= seq }

// Completed returns the number of the latest work that is known to be complete.
func (l *Timeline) Completed() uint64 { return l.completed.Load() }

// Drained reports whether all work so far is known to be complete.
func (l *Timeline) Drained() bool { return l.Reached(l.submitted.Load()) }

// Advance notes that the work up to seq is complete.
func (l *Timeline) Advance(seq uint64) {
	for old := l.completed.Load(); old < seq && !l.completed.CompareAndSwap(old, seq); {
		old = l.completed.Load()
	}
}

// Idle reports whether all work so far is complete.
func (l *Timeline) Idle() (bool, error) {
	l.probe.Lock()
	defer l.probe.Unlock()
	return l.idle()
}

func (l *Timeline) idle() (bool, error) {
	if l.sealed {
		if !l.last.Poll() {
			return false, nil
		}
		return l.last.err == nil, l.last.err
	}
	seq := l.submitted.Load()
	idle, err := l.queue.Idle()
	if idle {
		l.Advance(seq)
	}
	return idle, err
}

// Wait waits for the work submitted so far.
func (l *Timeline) Wait(ctx context.Context) error {
	// One spinner is enough, and none is of use while others are parked.
	if l.parkedWaits.Load() == 0 && l.spinning.CompareAndSwap(false, true) {
		var idle bool
		var err error
		finished := spin(ctx, spinTime, func() bool {
			idle, err = l.Idle()
			return idle || err != nil
		})
		l.spinning.Store(false)
		if finished {
			return err
		}
	}
	l.parkedWaits.Add(1)
	defer l.parkedWaits.Add(-1)
	return l.Fence().Wait(ctx)
}

// Fence returns a joined watch that follows the work submitted so far. It does
// not block.
func (l *Timeline) Fence() *Watch {
	if l.exposed.Load() {
		return l.fence(^uint64(0))
	}
	return l.fence(l.submitted.Load())
}

// Settle blocks until the work up to seq is complete or has failed.
func (l *Timeline) Settle(seq uint64) {
	for !l.Reached(seq) {
		fence := l.fence(seq)
		if fence.Settle(); !fence.failed() {
			return
		}
		// If only the event failed, the work goes on.
		if idle, err := l.Idle(); idle || err != nil {
			return
		}
		time.Sleep(longNap)
	}
}

func (l *Timeline) fence(seq uint64) *Watch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sealed || l.last != nil && l.last.seq >= seq && !l.last.failed() {
		return l.last.Join()
	}
	next := l.next.Load()
	if next == nil {
		next = l.newFence()
		l.next.Store(next)
		// With no submission since an unfinished fence, only foreign work can lie
		// between the two. Let waiters gather, or a crowd would fill the queue.
		var delay time.Duration
		if l.last != nil && l.last.seq == next.seq && !l.last.Finished() {
			delay = longNap
		}
		go func() { // a full queue blocks this goroutine instead of the caller
			time.Sleep(delay)
			l.submit.Lock()
			defer l.submit.Unlock()
			l.flush()
		}()
	}
	return next.Join()
}

// newFence numbers a fence for what has been published. It may go in behind one
// more submission, which errs on the safe side.
func (l *Timeline) newFence() *Watch {
	l.fences++
	w := l.poller.Watch(nil, l, l.submitted.Load())
	w.rank = l.fences
	return w
}

// flush appends the waiting fence, if any. The caller holds l.submit.
func (l *Timeline) flush() {
	l.mu.Lock()
	w := l.next.Swap(nil)
	if w != nil {
		l.promote(w)
	}
	l.mu.Unlock()
	if w != nil {
		l.record(w)
	}
}

// promote makes w the latest fence.
func (l *Timeline) promote(w *Watch) {
	if l.last != nil {
		l.last.Drop()
	}
	l.last = w
}

func (l *Timeline) record(w *Watch) {
	if m, err := l.queue.Record(); err != nil {
		w.Fail(err)
	} else if !w.Replace(m) {
		m.Release()
	}
}

// Seal appends a last fence and returns it, joined. From then on l does not
// touch its queue. The caller has already stopped further submissions.
func (l *Timeline) Seal() *Watch {
	l.submit.Lock()
	defer l.submit.Unlock()
	l.probe.Lock()
	idle, err := l.idle()
	l.mu.Lock()
	waiting := l.next.Swap(nil)
	w := l.newFence().Join()
	l.promote(w)
	l.sealed = true
	l.mu.Unlock()
	l.probe.Unlock()

	for _, f := range []*Watch{waiting, w} {
		switch {
		case f == nil:
			continue
		case idle || err != nil:
			f.Fail(err)
		default:
			l.record(f)
		}
		f.Drop()
	}
	return w
}

// Quiesce reports whether the queue is idle. If so, it stays idle until Resume.
func (l *Timeline) Quiesce() bool {
	if !l.submit.TryLock() {
		return false
	}
	if idle, err := l.Idle(); idle || err != nil {
		return true
	}
	l.submit.Unlock()
	return false
}

// Resume follows a successful Quiesce.
func (l *Timeline) Resume() { l.submit.Unlock() }

// IfIdle calls f with the queue if that is idle, and keeps it so meanwhile.
func (l *Timeline) IfIdle(f func(Queue)) {
	if l.Quiesce() {
		defer l.Resume()
		if !l.sealed {
			f(l.queue)
		}
	}
}
