package schedule

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/outcome"
)

// Queue is a queue, or a view of one that adds something to each command.
type Queue struct {
	q        *queue
	root     *Queue // the queue itself
	device   *Device
	lifetime *lifetime.Object

	after    []*Command
	ctx      context.Context // may be nil
	name     string
	capture  *graph
	composer *composer // if the queue takes the steps of a command
}

// QueueOptions are as package gust documents them.
type QueueOptions struct {
	InOrder       bool
	Timed         bool
	DiscardEvents bool
	Priority      int
	MaxInFlight   int
}

const defaultInFlight = 1024

// queue is the part of a Queue that its release may refer to. It refers to commands,
// and through them to the Queue, only until they are retired.
type queue struct {
	*device
	priority int
	timed    bool
	events   backend.EventKind

	journal *outcome.Journal // of the cuda stream that it submits to, or nil

	only    *stream // of an in-order queue
	streams []*stream
	recent  *stream // where the last kernel or library call went, if the next may take the fast path
	slab    []Command
	claims  [maxQuickUses]outcome.Use // of the command that is taking the fast path
	// gate is what every later command follows: the last one, if the queue is in
	// order, and otherwise the last barrier.
	gate   *Command
	hosted []*Command // the commands on no stream: queued, or running on the host
	job    job        // of the submission in progress
	waits  []backend.Event
	leases leases

	admission
	pending   int // commands that are not retired
	completed uint64
	failed    uint64
	unseen    outcome.Unseen // failures, for Wait
	ownFaults outcome.Unseen // of Go kernels, for Close
	observers []*observation
	recentGo  atomic.Pointer[kernelcall.Kernel] // the last Go kernel

	allBusy     time.Time // when the streams for kernels were last found to be all busy
	timer       *time.Timer
	ticking     bool
	skipped     atomic.Int32 // ticks in a row
	endedAtTick uint64       // commands, by the last tick

	closed  bool
	closing chan struct{}
	drained chan struct{} // closed once the queue is closed and nothing is pending
}

// NewQueue creates a queue.
func (dev *Device) NewQueue(o QueueOptions) (*Queue, error) {
	view, err := dev.newQueue(o, lifetime.Owned(), dev.d.adapter.NewStream)
	return view, Fail("create a queue", dev, err)
}

// WrapQueue makes an in-order queue from a native one.
func (dev *Device) WrapQueue(handle uintptr, own lifetime.Ownership, o QueueOptions) (*Queue, error) {
	o.InOrder = true
	view, err := dev.newQueue(o, own, func(opts backend.StreamOptions) (backend.Stream, error) {
		switch {
		case handle == 0:
			return nil, failure.Nil("handle")
		case o.Priority != 0:
			return nil, failure.Invalidf("QueueOptions.Priority is %d, but a wrapped queue keeps its own", o.Priority)
		}
		return dev.d.adapter.WrapStream(handle, opts, own.IsOwned())
	})
	return view, Fail("wrap a queue", dev, err)
}

func (dev *Device) newQueue(o QueueOptions, own lifetime.Ownership, first func(backend.StreamOptions) (backend.Stream, error)) (*Queue, error) {
	switch {
	case o.Timed && o.DiscardEvents:
		return nil, failure.Invalidf("QueueOptions.Timed needs the events that DiscardEvents leaves out; choose one")
	case o.MaxInFlight < 0:
		return nil, failure.Invalidf("QueueOptions.MaxInFlight is %d; give a number of commands, or 0 for %d", o.MaxInFlight, defaultInFlight)
	}
	q := &queue{
		device: dev.d, priority: o.Priority, timed: o.Timed, events: backend.Untimed,
		closing: make(chan struct{}), drained: make(chan struct{}),
	}
	q.usual = cmp.Or(o.MaxInFlight, defaultInFlight)
	q.limit, q.ownFaults.Level = q.usual, outcome.Reported
	if o.Timed {
		q.events = backend.Timed
	} else if o.DiscardEvents {
		q.events = backend.NoEvent
	}
	object, err := dev.lifetime.New(func() (spec lifetime.Spec, err error) {
		if o.Timed {
			if err := q.startClock(); err != nil {
				return spec, err
			}
		}
		native, err := first(q.streamOptions(compute))
		if err != nil {
			return spec, err
		}
		if st := q.addStream(native, compute); o.InOrder {
			q.only, st.name = st, "device"
		}
		spec = own.Spec("queue", lifetime.Prompt, q.closeStreams)
		spec.Closing, spec.Drain = q.close, q.drain
		if own.IsBorrowed() { // the handle may be gone once Close returns
			spec.Closing, spec.Drain, spec.Release = func() { q.close(); q.drain(); q.closeStreams() }, nil, nil
		}
		return spec, nil
	})
	if err != nil {
		return nil, err
	}
	view := &Queue{q: q, device: dev, lifetime: object}
	view.root = view
	return view, nil
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.unlock()
	q.poll() // so that Close knows of the faults so far
	q.closed = true
	close(q.closing)
	q.checkDrained()
	for _, st := range q.streams {
		if st.tail != nil {
			st.tail.want()
		}
	}
}

func (q *queue) checkDrained() {
	if q.closed && q.pending == 0 {
		select {
		case <-q.drained: // a refused command was pending after the queue had drained
		default:
			close(q.drained)
		}
	}
}

func (q *queue) drain() {
	<-q.drained
	for _, st := range q.streams {
		st.timeline.Seal().Settle()
		q.Domain.RemoveTimeline(st.timeline)
	}
}

func (q *queue) closeStreams() {
	for _, st := range q.streams {
		for _, event := range st.spare {
			event.Release()
		}
		st.native.Close()
	}
}

// ReportTo has the stream of a journal report the failures of a new queue too.
func (view *Queue) ReportTo(journal *outcome.Journal) { view.q.journal = journal }

// Chained reports whether the next kernel would directly follow the work before it on one stream.
func (view *Queue) Chained() bool {
	if view.composer == nil {
		return view.q.only != nil && view.q.events == backend.NoEvent
	}
	view.q.mu.Lock()
	defer view.q.unlock()
	r := view.composer.recording
	return view.capture == nil && r != nil && len(r.ops) > 0 // a graph with options would run command by command
}

// Device returns the queue's device.
func (view *Queue) Device() *Device { return view.device }

// Lifetime returns the queue's lifetime.
func (view *Queue) Lifetime() *lifetime.Object { return view.lifetime }

func (view *Queue) String() string { return view.lifetime.String() }

// After returns a view whose commands also wait for events.
func (view *Queue) After(events []*Command) Queue {
	derived := *view
	derived.after = slices.Concat(view.after, events)
	return derived
}

// WithContext returns a view whose commands end with ctx, until they are submitted.
func (view *Queue) WithContext(ctx context.Context) Queue {
	derived := *view
	derived.ctx = ctx
	return derived
}

// Named returns a view whose commands have that name.
func (view *Queue) Named(name string) Queue {
	derived := *view
	derived.name = name
	return derived
}

// Handle returns the native queue of an in-order queue.
func (view *Queue) Handle() (uintptr, error) {
	var err error
	switch {
	case view.lifetime.Closed():
		err = view.lifetime.ErrClosed()
	case view.composer != nil:
		err = errStepHandle
	case view.capture != nil:
		err = view.capture.refuse(errCapturedHandle)
	case view.q.only == nil:
		err = failure.Invalidf("it runs on several native queues; make it with QueueOptions.InOrder")
	default:
		view.q.only.timeline.Expose()
		return view.q.only.native.Handle(), nil
	}
	return 0, Fail("get the handle", view, err)
}

// host adds c to the list of the commands that are on no stream, and unhost removes one.
func (q *queue) host(c *Command) {
	q.hosted = append(q.hosted, c)
	c.work.slowly().slot = len(q.hosted)
}

func (q *queue) unhost(w *slowWork) {
	if w.slot == 0 {
		return
	}
	n := len(q.hosted) - 1
	last := q.hosted[n]
	q.hosted[w.slot-1], last.work.slow.slot = last, w.slot
	q.hosted[n], q.hosted, w.slot = nil, q.hosted[:n], 0
}

// Close closes the queue, and returns the faults of Go kernels that nobody has seen.
func (view *Queue) Close() error {
	if err := Close(view.lifetime); err != nil {
		return err
	}
	return view.q.ownFaults.Left()
}

// Wait waits for the commands so far, and reports the failures that nobody saw.
func (view *Queue) Wait(ctx context.Context) error {
	q := view.q
	if view.composer != nil {
		return Fail("wait", view, errStep)
	}
	if view.capture != nil {
		return Fail("wait", view, errCaptured)
	}
	if view.lifetime.Closed() {
		return Fail("wait", view, view.lifetime.ErrClosed())
	}
	takes := q.unseen.Takes()
	q.mu.Lock()
	hosted, tails := slices.Clone(q.hosted), make([]*Command, 0, maxStreams)
	for _, st := range q.streams {
		if st.tail != nil {
			tails = append(tails, st.tail)
		}
	}
	q.unlock()
	for _, c := range tails {
		if err := c.awaitStream(ctx); err != nil {
			return Fail("wait", view, err)
		}
	}
	// The latest comes first, as the others have usually ended once it has.
	slices.SortFunc(hosted, func(a, b *Command) int { return cmp.Compare(b.id, a.id) })
	for _, c := range hosted {
		if err := c.await(ctx); err != nil {
			return Fail("wait", view, err)
		}
	}
	return q.unseen.Take(outcome.Awaited, takes)
}

// QueueStats is a queue's work at one moment.
type QueueStats struct {
	Waiting, Queued, Submitted int
	Complete, Failed           uint64
}

// Stats counts the queue's commands.
func (view *Queue) Stats() QueueStats {
	q := view.q
	q.mu.Lock()
	defer q.unlock()
	q.poll()
	q.startReady()
	stats := QueueStats{Waiting: q.admitting.Len(), Complete: q.completed, Failed: q.failed}
	for _, c := range q.hosted {
		if c.stage == queued && c.work.counted {
			stats.Queued++
		}
	}
	stats.Submitted = q.admitted - stats.Queued
	return stats
}
