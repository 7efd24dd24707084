// Package lifetime decides when a device's handles are released.
//
// An [Object] is closed by its user, by its parent, or by the collector. Its
// release follows later, off the caller's goroutine, once no call holds it, its
// children are released, and the work that uses it is complete.
package lifetime

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/core/zeroing"
)

// Cost says how a release behaves, and so where it may run.
type Cost int

const (
	// Prompt releases return at once.
	Prompt Cost = iota
	// Stalling releases wait for all the work of the context, and meanwhile block
	// other threads' submissions. They run when the [Domain] is idle.
	Stalling
	// StallingAll releases do the same to every context of the driver. They run when
	// all the domains that have joined it are idle.
	StallingAll
	// Unknown releases may do anything, and get a goroutine of their own.
	Unknown
)

// Spec describes a new [Object]. Its functions must not refer to that Object,
// or to another one, or the collector could never close them.
type Spec struct {
	Kind    string // names the object in errors, such as "stream"
	Closing func() // optional: runs within Close
	Drain   func() // optional: waits for the object's own work, before Release
	Release func() // optional
	Cost    Cost

	// Origin, if set, is the work that makes the object, and so its first use.
	Origin Submission
	// Recycler, if set, is offered the object in place of its release.
	Recycler Recycler
	// Home is set for memory that belongs to a pool or to a graph.
	Home *Home
}

// Home is a pool or a graph, which decides where its memory can be used.
type Home struct {
	IsGraph bool     // the memory exists only inside the graph
	Peers   sync.Map // of a pool: a weak pointer to each other [Domain] that has access
}

// History is implemented by the scheduler, which lies above this package.
type History interface {
	// Spans returns how many ranges of the object have a record of their own.
	Spans() int
}

// Object is the lifetime of one native handle. The collector closes it once it and
// its children are unreachable.
type Object struct {
	h      *handle
	parent *Object
	// History is the scheduler's record of the commands that use the object.
	History History
}

// handle is the part of an Object that its parent and its release refer to.
type handle struct {
	Spec
	id uint64
	*family
	parent  *handle
	cleanup runtime.Cleanup // written under mu, while it is open
	closed  atomic.Bool     // written under mu
	holds   atomic.Int64    // one while open, and one for each child and each Hold; it never rises from 0

	mu       sync.Mutex
	children map[*handle]struct{}
	ticket   uint64 // its place in the family's backlog, once it is closed

	// A launch reads the end of the first and the starts of the others, which share a cache line.
	zeroing  zeroing.State // of memory
	uses     uses
	contents outcome.Contents // of memory
}

// family is what a root shares with its descendants.
type family struct {
	domain  *Domain
	tracker *Tracker
	backlog backlog
}

var lastID atomic.Uint64

// NewRoot returns an object with no parent, such as a context. The tracker may
// be nil.
func (d *Domain) NewRoot(spec Spec, tracker *Tracker) *Object {
	return newObject(nil, &handle{Spec: spec, family: &family{domain: d, tracker: tracker}})
}

// New makes a child of o from what create returns, holding o meanwhile. If o is
// closed it fails with [failure.ErrClosed].
func (o *Object) New(create func() (Spec, error)) (*Object, error) {
	if !o.Hold() {
		return nil, o.ErrClosed()
	}
	spec, err := create()
	if err != nil {
		o.Unhold()
		return nil, err
	}
	p := o.h
	child := newObject(o, &handle{Spec: spec, family: p.family, parent: p})
	p.mu.Lock()
	if p.children == nil {
		p.children = make(map[*handle]struct{})
	}
	p.children[child.h] = struct{}{}
	p.mu.Unlock()
	if p.closed.Load() { // its Close may have missed the child
		child.Close()
	}
	return child, nil
}

func newObject(parent *Object, h *handle) *Object {
	h.id = lastID.Add(1)
	h.holds.Store(1)
	if h.Origin.Timeline != nil {
		h.uses.add(h.Origin.Timeline, h.Origin.Seq)
	}
	h.tracker.opened(h)
	o := &Object{h: h, parent: parent}
	if h.Recycler != nil {
		nurse(o)
	} else {
		o.watch()
	}
	return o
}

// String returns the kind and a number that is unique in the process.
func (o *Object) String() string { return o.h.String() }

func (h *handle) String() string { return h.Kind + " #" + strconv.FormatUint(h.id, 10) }

// Domain returns the domain of o's root.
func (o *Object) Domain() *Domain { return o.h.domain }

// Home returns the pool or the graph that the memory belongs to, or nil.
func (o *Object) Home() *Home { return o.h.Home }

// Contents returns the record of what has written the memory. It does not keep o reachable.
func (o *Object) Contents() *outcome.Contents { return &o.h.contents }

// Zeroing returns how far the memory is from being zeroed.
func (o *Object) Zeroing() *zeroing.State { return &o.h.zeroing }

// Closed reports whether o has been closed.
func (o *Object) Closed() bool {
	closed := o.h.closed.Load()
	runtime.KeepAlive(o)
	return closed
}

// ErrClosed returns the error for using o after Close.
func (o *Object) ErrClosed() error {
	if o.parent != nil && o.parent.Closed() {
		return failure.Newf(failure.ErrClosed, "%v is closed, and so is its %v", o, o.parent)
	}
	return failure.Newf(failure.ErrClosed, "%v is closed", o)
}

// Hold keeps o from being released until Unhold. It reports false if o is closed.
func (o *Object) Hold() bool {
	for {
		// Holds that are read before o is seen to be open include the one that Close ends.
		holds := o.h.holds.Load()
		if o.Closed() {
			return false
		}
		if o.h.holds.CompareAndSwap(holds, holds+1) {
			return true
		}
	}
}

// Unhold ends a Hold.
func (o *Object) Unhold() { o.h.unhold() }

// UnholdAfter ends a Hold, but keeps o until the submission seq of timeline is complete, even if
// o is closed. The timeline may be nil.
func (o *Object) UnholdAfter(timeline *poll.Timeline, seq uint64) {
	h := o.h
	if timeline != nil && !h.uses.again(timeline, seq) {
		h.mu.Lock()
		if h.closed.Load() {
			h.uses.raise(timeline, seq)
		} else {
			h.uses.add(timeline, seq)
		}
		h.mu.Unlock()
	}
	h.unhold()
}

// Alias returns an object that differs from o only in its address.
func (o *Object) Alias() Object { return Object{h: o.h} }

// Use keeps o from being released until the submission in progress on timeline,
// numbered seq, is complete. It reports false if o is closed.
func (o *Object) Use(timeline *poll.Timeline, seq uint64) bool {
	h := o.h
	h.mu.Lock()
	open := !o.Closed()
	if open {
		h.uses.add(timeline, seq)
	}
	h.mu.Unlock()
	return open
}

// Reuse is a fast path of Use, for when the last Use was on the same timeline and no
// zeroing is pending. If it reports false, call Use.
func (o *Object) Reuse(timeline *poll.Timeline, seq uint64) bool {
	done := o.h.uses.again(timeline, seq) && !o.h.zeroing.Pending()
	runtime.KeepAlive(o)
	return done
}

// Close closes o and its children. It reports false if o was closed already.
func (o *Object) Close() bool {
	first := o.h.close()
	runtime.KeepAlive(o)
	return first
}

// Flush waits for the release of every object under o's root, and of the root
// itself, that has been closed so far.
func (o *Object) Flush(ctx context.Context) error {
	hurrying.Add(1)
	defer hurrying.Add(-1)
	return o.h.backlog.wait(ctx)
}

func (h *handle) close() bool {
	h.mu.Lock()
	if h.closed.Swap(true) {
		h.mu.Unlock()
		return false
	}
	h.uses.latest.Store(nil)
	h.ticket = h.backlog.add()
	unreleased.Add(1)
	var children []*handle
	if len(h.children) > 0 {
		children = slices.Collect(maps.Keys(h.children))
	}
	h.mu.Unlock()

	h.cleanup.Stop()
	h.tracker.closed(h)
	for _, child := range children {
		child.close()
	}
	if h.Closing != nil {
		h.Closing()
	}
	h.unhold()
	return true
}

// collected runs on the runtime's cleanup goroutine, which must not block.
func (h *handle) collected() {
	h.tracker.collected(h)
	unreleased.Add(1)
	h.domain.prompt.run(func() {
		h.close()
		unreleased.Add(-1)
	})
}

func (h *handle) unhold() {
	switch {
	case h.holds.Add(-1) > 0:
	case h.Recycler != nil && h.uses.completeBut(h.Origin.Timeline):
		h.Recycler.Recycle(Remains{h})
	default:
		h.retire()
	}
}

// retire releases h after its work. Nothing else touches the uses of a handle
// that has no holds.
func (h *handle) retire() {
	if h.Drain == nil && h.uses.complete() {
		h.domain.schedule(h)
		return
	}
	go func() {
		h.uses.settle()
		if h.Drain != nil {
			h.Drain()
		}
		h.domain.schedule(h)
	}()
}

func (h *handle) release() {
	h.zeroing.Release()
	if h.Release != nil {
		h.Release()
	}
	h.forget()
}

func (h *handle) forget() {
	if p := h.parent; p != nil {
		p.mu.Lock()
		delete(p.children, h)
		p.mu.Unlock()
		p.unhold()
	}
	h.backlog.done(h.ticket)
	releases.Add(1)
	unreleased.Add(-1)
}
