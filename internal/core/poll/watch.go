// Package poll waits for a device's work in the way Go programs wait: with
// channels and contexts, and with no thread blocked inside a driver.
//
// A [Watch] is one completion that goroutines wait for. A waiter spins briefly
// and then leaves it to the [Poller]. A [Timeline] numbers the work of one in-order
// queue and remembers how much of it is known to be complete.
//
// A device whose work is done by goroutines need not be polled. Its events are
// [Notifier]s, and its waiters spin only while that work has no use for their processor.
package poll

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Event is a point in a device's work, such as a recorded event.
type Event interface {
	// Query reports, without blocking, whether the point has been passed. An
	// error means that it never will be.
	Query() (bool, error)
	// Release follows the last Query. It must not wait for the device.
	Release()
}

// Notifier is an Event that tells of its end.
type Notifier interface {
	// Notify has w polled once Query has an answer, unless it has one already, and
	// reports whether it will. It is called with the lock of w held.
	Notify(w *Watch) bool
	// Imminent reports whether the work has all the processors that it wants, so that a waiter
	// does no harm by spinning. It too is called with the lock of a watch held.
	Imminent() bool
}

var errAbandoned = errors.New("nobody was waiting")

// closed serves every watch that completes before anyone asks for its channel.
var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Closed returns a closed channel.
func Closed() <-chan struct{} { return closed }

// Watch is one completion. Its owner keeps it, so that later waiters can share
// it, until [Watch.Drop]. Each waiter calls [Watch.Join], which the owner must
// order before Drop, and then one of Wait, Done and Settle.
type Watch struct {
	poller   *Poller
	timeline *Timeline // nil if the position is unknown
	seq      uint64
	rank     uint64 // orders the fences that follow one submission, from 1

	mu       sync.Mutex
	event    Event // nil until a fence is recorded, and after completion
	done     chan struct{}
	err      error
	waiters  int
	finished bool
	dropped  bool
	spinning bool
	queued   bool // the poller has it, or its event is to notify it
	borrowed bool // it does not release its event
}

// Watch returns a watch on an event that follows the work of timeline up to seq. The
// timeline is nil where that is not known.
func (p *Poller) Watch(event Event, timeline *Timeline, seq uint64) *Watch {
	p.live.Add(1)
	return &Watch{poller: p, event: event, timeline: timeline, seq: seq}
}

// Borrow is [Poller.Watch] for an event that remains the caller's. The caller releases it only
// once the watch has finished, which [Watch.Fail] can bring about.
func (p *Poller) Borrow(event Event, timeline *Timeline, seq uint64) *Watch {
	w := p.Watch(event, timeline, seq)
	w.borrowed = true
	return w
}

// Join counts the caller as a waiter, and returns w.
func (w *Watch) Join() *Watch {
	w.mu.Lock()
	w.waiters++
	w.mu.Unlock()
	return w
}

// Rejoin is Join, unless w has finished.
func (w *Watch) Rejoin() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiters++
	return !w.finished
}

// Finished reports whether the completion has been seen.
func (w *Watch) Finished() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.finished
}

// Drop ends the owner's interest, and reports whether waiters remain.
func (w *Watch) Drop() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dropped = true
	w.abandon()
	return !w.finished
}

// Replace gives w another event for the same point, without releasing the old
// one. If w has finished it reports false, and the event remains the caller's.
func (w *Watch) Replace(event Event) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished {
		return false
	}
	w.event = event
	if w.queued && w.poller.Notified {
		w.subscribe()
	}
	return true
}

// Fail finishes w with err, unless it has finished.
func (w *Watch) Fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finish(err)
}

// Wait returns the outcome, or the error of ctx if that ends first.
func (w *Watch) Wait(ctx context.Context) error {
	since := now()
	if w.spin(ctx, since) {
		return w.err
	}
	select {
	case <-w.park(since):
	case <-ctx.Done():
		if !w.Poll() {
			w.Leave()
			return ctx.Err()
		}
	}
	return w.err
}

// Done returns a channel that is closed on completion.
func (w *Watch) Done() <-chan struct{} { return w.park(now()) }

// Settle is Wait for callers that are in no hurry: nothing spins on their account.
func (w *Watch) Settle() { <-w.park(0) }

// Leave undoes Join for a caller that will not wait after all.
func (w *Watch) Leave() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiters--
	w.abandon()
}

// spin polls for a short while, unless someone else is doing that for w.
func (w *Watch) spin(ctx context.Context, since time.Duration) bool {
	w.mu.Lock()
	finished, alone, recorded := w.finished, !w.spinning && !w.queued, w.event != nil
	w.spinning = w.spinning || alone
	w.mu.Unlock()
	if finished || !alone {
		return finished
	}
	limit := spinTime
	if w.poller.Notified {
		limit = imminentTime
	}
	if !recorded || !spin(ctx, limit, w.endsSpin) {
		w.poller.linger(ctx, since, w.Poll)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spinning = false
	return w.finished
}

// endsSpin polls, and reports whether w has finished or its waiter is in the way.
func (w *Watch) endsSpin() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.query() || w.poller.Notified && !w.event.(Notifier).Imminent()
}

// park hands w to its event, or to [Poller.add].
func (w *Watch) park(since time.Duration) <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.finished && !w.queued {
		w.queued = true
		if w.poller.Notified {
			w.subscribe()
		} else {
			w.poller.add(w, since)
		}
	}
	if w.finished {
		return closed
	}
	if w.done == nil {
		w.done = make(chan struct{})
	}
	return w.done
}

// subscribe has the event notify w. A fence that has no event yet subscribes when it gets one.
func (w *Watch) subscribe() {
	if w.event != nil && !w.event.(Notifier).Notify(w) {
		w.query()
	}
}

// Poll asks the event, and reports whether w has finished.
func (w *Watch) Poll() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.query()
}

// serve is Poll for the poller. It reports whether the poller is done with w.
func (w *Watch) serve() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queued = w.waiters > 0 && !w.query()
	return !w.queued
}

func (w *Watch) query() bool {
	if w.event == nil {
		return w.finished
	}
	passed, err := w.event.Query()
	if passed && w.timeline != nil {
		w.timeline.Advance(w.seq)
	}
	if passed || err != nil {
		w.finish(err)
	}
	return w.finished
}

func (w *Watch) abandon() {
	if w.dropped && w.waiters == 0 {
		w.finish(errAbandoned)
	}
}

func (w *Watch) finish(err error) {
	if w.finished {
		return
	}
	w.finished, w.err = true, err
	if w.event != nil && !w.borrowed {
		w.event.Release()
	}
	w.event = nil
	w.poller.live.Done()
	if w.done != nil {
		close(w.done)
	}
}

func (w *Watch) failed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err != nil
}
