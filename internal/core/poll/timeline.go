package poll

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Stream is an in-order queue of a device.
type Stream interface {
	Idler
	// Record appends an event. Like any submission, it blocks if the queue is full.
	Record() (Event, error)
}

// Timeline orders the submissions to a [Stream] and numbers them from 1. A number is
// enough to find out later whether that work is complete, so submitting costs
// no event: one is appended only when somebody needs to wait.
type Timeline struct {
	poller      *Poller
	stream      Stream
	submitted   Number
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
func (p *Poller) Timeline(q Stream) *Timeline { return &Timeline{poller: p, stream: q} }

// Expose notes that work may reach the queue without passing through t.
func (t *Timeline) Expose() { t.exposed.Store(true) }

// Begin starts a submission and returns its number. The submission ends with
// [Timeline.End], and others wait until then.
func (t *Timeline) Begin() uint64 {
	t.submit.Lock()
	return t.begin()
}

func (t *Timeline) begin() uint64 {
	if t.next.Load() != nil { // append the waiting fence first, so that it does not wait for this work too
		t.flush()
	}
	return t.submitted.Load() + 1
}

// BeginContext is Begin for a caller that may give up while another submission
// is blocked on a full queue.
func (t *Timeline) BeginContext(ctx context.Context) (uint64, error) {
	if ctx.Done() == nil {
		return t.Begin(), nil
	}
	if !t.submit.TryLock() {
		locked := make(chan struct{})
		go func() {
			t.submit.Lock()
			select {
			case locked <- struct{}{}:
			case <-ctx.Done():
				t.submit.Unlock()
			}
		}()
		select {
		case <-locked:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return t.begin(), nil
}

// End ends a submission. The number is published only now, so that whoever
// reads it and then finds the queue idle knows that this work is complete.
func (t *Timeline) End() {
	t.submitted.Publish(t.submitted.Load() + 1)
	t.submit.Unlock()
}

// Record returns a watch on the submission in progress. The caller is its only waiter, and has
// joined it already.
func (t *Timeline) Record() (*Watch, error) {
	event, err := t.stream.Record()
	if err != nil {
		return nil, err
	}
	w := t.poller.Watch(event, t, t.submitted.Load()+1)
	w.waiters, w.dropped = 1, true
	return w, nil
}

// Checkpoint puts a fence behind the submission in progress, after polling the
// previous one. A series of them keeps [Timeline.Reached] close behind the device,
// with nobody waiting.
func (t *Timeline) Checkpoint() {
	t.mu.Lock()
	last, w := t.last, t.newFence()
	w.seq++
	t.mu.Unlock()
	if last != nil {
		last.Poll()
	}
	t.record(w)
	t.mu.Lock()
	t.promote(w)
	t.mu.Unlock()
}

// Reached reports whether the work up to seq is known to be complete.
func (t *Timeline) Reached(seq uint64) bool { return t.completed.Load() >= seq }

// Completed returns the number of the latest work that is known to be complete.
func (t *Timeline) Completed() uint64 { return t.completed.Load() }

// Drained reports whether all work so far is known to be complete.
func (t *Timeline) Drained() bool { return t.Reached(t.submitted.Load()) }

// Advance notes that the work up to seq is complete.
func (t *Timeline) Advance(seq uint64) {
	for old := t.completed.Load(); old < seq && !t.completed.CompareAndSwap(old, seq); {
		old = t.completed.Load()
	}
}

// Idle reports whether all work so far is complete.
func (t *Timeline) Idle() (bool, error) {
	t.probe.Lock()
	defer t.probe.Unlock()
	return t.idle()
}

func (t *Timeline) idle() (bool, error) {
	if t.sealed {
		if !t.last.Poll() {
			return false, nil
		}
		return t.last.err == nil, t.last.err
	}
	seq := t.submitted.Load()
	idle, err := t.stream.Idle()
	if idle {
		t.Advance(seq)
	}
	return idle, err
}

// Wait waits for the work submitted so far.
func (t *Timeline) Wait(ctx context.Context) error {
	if t.poller.Notified {
		if idle, err := t.Idle(); idle || err != nil {
			return err
		}
	} else if t.parkedWaits.Load() == 0 && t.spinning.CompareAndSwap(false, true) {
		// One spinner is enough, and none is of use while others are parked.
		var idle bool
		var err error
		finished := spin(ctx, spinTime, func() bool {
			idle, err = t.Idle()
			return idle || err != nil
		})
		t.spinning.Store(false)
		if finished {
			return err
		}
	}
	t.parkedWaits.Add(1)
	defer t.parkedWaits.Add(-1)
	return t.Fence().Wait(ctx)
}

// Fence returns a joined watch that follows the work submitted so far. It does
// not block.
func (t *Timeline) Fence() *Watch {
	if t.exposed.Load() {
		return t.fence(^uint64(0))
	}
	return t.fence(t.submitted.Load())
}

// Over returns a channel that is closed once the work so far is complete or has failed. Unlike
// a fence, it does not end early if its event is refused.
func (t *Timeline) Over() <-chan struct{} {
	seq, fence, over := t.submitted.Load(), t.Fence(), make(chan struct{})
	go func() {
		defer close(over)
		fence.Settle()
		for fence.failed() && !t.Reached(seq) && !isOver(t) {
			time.Sleep(longNap)
		}
	}()
	return over
}

// Settle blocks until the work up to seq is complete or has failed.
func (t *Timeline) Settle(seq uint64) {
	for !t.Reached(seq) {
		fence := t.fence(seq)
		fence.Settle()
		if !fence.failed() {
			return
		}
		// The fence may have failed although the work goes on.
		if isOver(t) {
			return
		}
		time.Sleep(longNap)
	}
}

func (t *Timeline) fence(seq uint64) *Watch {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sealed || t.last != nil && t.last.seq >= seq && !t.last.failed() {
		return t.last.Join()
	}
	next := t.next.Load()
	if next == nil {
		next = t.newFence()
		t.next.Store(next)
		// With no submission since an unfinished fence, only foreign work can lie
		// between the two. Let waiters gather, or a crowd would fill the queue.
		var delay time.Duration
		if t.last != nil && t.last.seq == next.seq && !t.last.Finished() {
			delay = longNap
		}
		go func() { // a full queue blocks this goroutine instead of the caller
			time.Sleep(delay)
			t.submit.Lock()
			defer t.submit.Unlock()
			t.flush()
		}()
	}
	return next.Join()
}

// newFence numbers a fence for what has been published. It may go in behind one
// more submission, which errs on the safe side.
func (t *Timeline) newFence() *Watch {
	t.fences++
	w := t.poller.Watch(nil, t, t.submitted.Load())
	w.rank = t.fences
	return w
}

// flush appends the waiting fence, if any. The caller holds t.submit.
func (t *Timeline) flush() {
	t.mu.Lock()
	w := t.next.Swap(nil)
	if w != nil {
		t.promote(w)
	}
	t.mu.Unlock()
	if w != nil {
		t.record(w)
	}
}

// promote makes w the latest fence.
func (t *Timeline) promote(w *Watch) {
	if t.last != nil {
		t.last.Drop()
	}
	t.last = w
}

func (t *Timeline) record(w *Watch) {
	if err := t.tryRecord(w); err != nil {
		w.Fail(err)
	}
}

func (t *Timeline) tryRecord(w *Watch) error {
	event, err := t.stream.Record()
	if err == nil && !w.Replace(event) {
		event.Release()
	}
	return err
}

// recordLast is record for a fence that no later one can stand in for.
func (t *Timeline) recordLast(w *Watch) {
	if Insist(t.stream, func() error { return t.tryRecord(w) }) == nil {
		return
	}
	idle, err := t.stream.Idle()
	if !idle && err == nil { // foreign work has come since
		t.recordLast(w)
		return
	}
	if idle {
		t.Advance(w.seq)
	}
	w.Fail(err)
}

// Seal appends a last fence and returns it, joined. From then on t does not
// touch its queue. The caller has already stopped further submissions.
func (t *Timeline) Seal() *Watch {
	t.submit.Lock()
	defer t.submit.Unlock()
	t.probe.Lock()
	idle, err := t.idle()
	t.mu.Lock()
	waiting := t.next.Swap(nil)
	w := t.newFence().Join()
	t.promote(w)
	t.sealed = true
	t.mu.Unlock()
	t.probe.Unlock()

	for _, f := range []*Watch{waiting, w} {
		switch {
		case f == nil:
			continue
		case idle || err != nil:
			f.Fail(err)
		default:
			t.recordLast(f)
		}
		f.Drop()
	}
	return w
}

// Quiesce reports whether the queue is idle. If so, it stays idle until Resume.
func (t *Timeline) Quiesce() bool {
	if !t.submit.TryLock() {
		return false
	}
	if isOver(t) {
		return true
	}
	t.submit.Unlock()
	return false
}

// Pause keeps submissions out, and waits until the work so far is complete or has
// failed. If it reports true, they stay out until [Timeline.Resume]. It reports false
// once ctx has ended.
func (t *Timeline) Pause(ctx context.Context) bool {
	if t.Quiesce() {
		return true
	}
	if _, err := t.BeginContext(ctx); err != nil {
		return false
	}
	// A fence, unlike an idle queue, comes even if foreign code goes on submitting.
	fence := t.Fence()
	t.flush()
	if fence.Wait(ctx) == nil || isOver(t) {
		return true
	}
	t.Resume()
	return false
}

// Resume follows a successful Quiesce or Pause.
func (t *Timeline) Resume() { t.submit.Unlock() }

// IfIdle calls f with the queue if that is idle, and keeps it so meanwhile.
func (t *Timeline) IfIdle(f func(Stream)) {
	if t.Quiesce() {
		defer t.Resume()
		if !t.sealed {
			f(t.stream)
		}
	}
}
