package schedule

import (
	"context"
	"errors"
	"runtime"
	"strconv"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/poll"
)

// Status is how far a command has come.
type Status uint8

// The statuses, as package gust documents them.
const (
	Queued Status = iota
	Submitted
	Running
	Complete
	Failed
)

// ID returns the command's number.
func (c *Command) ID() uint64 { return c.id }

// Kind returns the command's type.
func (c *Command) Kind() backend.CommandKind { return c.kind }

// Queue returns the command's queue, or nil.
func (c *Command) Queue() *Queue { return c.queue }

// Device returns the command's device, or nil.
func (c *Command) Device() *Device {
	if c.queue != nil {
		return c.queue.device
	}
	hostScheduler.mu.Lock()
	defer hostScheduler.unlock()
	return c.detailed().device
}

// Name returns the name that its user gave, or its kernel's, or its kind.
func (c *Command) Name() string {
	if c.name == "" {
		return c.kind.String()
	}
	return c.name
}

func (c *Command) String() string { return c.action() + " #" + strconv.FormatUint(c.id, 10) }

// outcome returns the error of a settled command, which now counts as looked at.
func (c *Command) outcome() error {
	m := c.failure
	if m == nil && c.followsAll {
		m = c.earlierFailure()
	}
	if m == nil {
		return nil
	}
	var list *outcome.Unseen
	if c.queue != nil {
		list = &c.queue.q.unseen
	}
	m.cause.Examine(list, c.id)
	return m.err
}

// earlierFailure returns a failure before c on its queue that nobody but c has reported, or
// nil. It does not fail c, or else which commands run would depend on who has looked when.
func (c *Command) earlierFailure() *commandError {
	q := c.queue.q
	q.mu.Lock()
	defer q.unlock()
	d := c.detailed()
	cause := q.unseen.Before(c.id)
	if d.earlier == nil && cause != nil {
		d.earlier = c.inherit(cause)
	}
	return d.earlier
}

// Status asks the device, if the outcome is not yet known.
func (c *Command) Status() Status {
	if !c.settled.Load() {
		if status := c.probe(); !c.settled.Load() {
			return status
		}
	}
	if c.failure != nil {
		return Failed
	}
	return Complete
}

func (c *Command) probe() Status {
	s := c.scheduler()
	s.mu.Lock()
	defer s.unlock()
	if c.stage == submitted {
		c.work.stream.cover(c)
	}
	for i := 0; c.stage == submitted && i < len(c.work.edges); i++ {
		if e := c.work.edges[i]; e.to.stage == submitted && e.to.work.stream != c.work.stream {
			if e.to.work.stream.poll(); e.to.stage == submitted {
				return Submitted
			}
		}
	}
	if c.stage == submitted {
		c.work.stream.poll()
	}
	switch {
	case c.stage == queued:
		return Queued
	case c.queue == nil || c.stage == submitted && c.work.stream.head != c:
		return Submitted
	}
	return Running
}

// Err returns the failure, or nil while there is none.
func (c *Command) Err() error {
	if c.Status() < Complete {
		return nil
	}
	return c.outcome()
}

// Done returns a channel that is closed once the outcome is known.
func (c *Command) Done() <-chan struct{} {
	if c.settled.Load() {
		return poll.Closed()
	}
	s := c.scheduler()
	s.mu.Lock()
	defer s.unlock()
	done := c.done()
	c.want()
	return done
}

func (c *Command) done() <-chan struct{} {
	if c.settled.Load() {
		return poll.Closed()
	}
	d := c.detailed()
	if d.done == nil {
		d.done = make(chan struct{})
	}
	return d.done
}

// Wait waits for the outcome.
func (c *Command) Wait(ctx context.Context) error {
	if err := c.await(ctx); err != nil {
		return Fail("wait for "+c.String(), c.place(), err)
	}
	return c.outcome()
}

// await fails only if ctx ends first.
func (c *Command) await(ctx context.Context) error {
	if c.settled.Load() {
		return nil
	}
	if err := c.awaitStream(ctx); err != nil {
		return err
	}
	select {
	case <-c.Done():
	case <-ctx.Done():
		if !c.settled.Load() {
			return ctx.Err()
		}
	}
	return nil
}

// awaitStream sees to the retirement of c, if it is on a stream.
func (c *Command) awaitStream(ctx context.Context) error {
	s := c.scheduler()
	s.mu.Lock()
	defer s.unlock()
	if c.stage != submitted {
		return nil
	}
	l := c.work.stream
	m := l.cover(c)
	if m == nil {
		return nil
	}
	slow, seq := m.work.slowly(), m.work.seq
	if slow.watch == nil {
		slow.watch = l.q.Poller.Watch(lentEvent{m.work.event}, l.timeline, seq)
	}
	watch := slow.watch.Join()
	s.unlock()
	err := watch.Wait(ctx)
	s.mu.Lock()
	switch {
	case c.stage == retired:
	case err == nil:
		l.retireThrough(seq)
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return err
	default:
		l.failThrough(seq, err)
	}
	return nil
}

// lentEvent is a command's event in the hands of a watch.
type lentEvent struct{ backend.Event }

func (lentEvent) Release() {}

// want has c retired as soon as it ends.
func (c *Command) want() {
	if c.stage == retired || c.work.slowly().wanted {
		return
	}
	if c.work.slow.wanted = true; c.stage == submitted {
		go c.reap()
	}
}

func (c *Command) reap() { _ = c.awaitStream(context.Background()) }

// Cancel fails a command that is still held, and reports whether it was.
func (c *Command) Cancel() bool {
	cancelled := c.cancel(context.Canceled)
	if cancelled {
		_ = c.outcome() // its canceller knows
	}
	return cancelled
}

func (c *Command) cancel(why error) bool {
	s := c.scheduler()
	s.mu.Lock()
	defer s.unlock()
	if c.stage != queued || c.settled.Load() {
		return false
	}
	s.fail(c, c.commandError(why))
	return true
}

// Times returns the times of a complete command.
func (c *Command) Times() (Times, error) {
	const op = "read the times of "
	switch status := c.Status(); {
	case status == Failed:
		return Times{}, c.outcome()
	case c.queue == nil || !c.queue.q.timed:
		return Times{}, Fail(op+c.String(), c.place(), failure.Newf(failure.ErrUntimed, "it is not timed; use a queue with QueueOptions.Timed"))
	case status != Complete:
		return Times{}, Fail(op+c.String(), c.place(), failure.Newf(failure.ErrNotFinished, "it is not finished; wait for it first"))
	}
	s := c.scheduler()
	s.mu.Lock()
	defer s.unlock()
	return c.details.times, nil
}

// newEvent returns an event of no queue, which ends with finish.
func newEvent(kind backend.CommandKind) *Command {
	return &Command{id: outcome.NewID(), kind: kind, stage: running, work: &work{pins: 1}}
}

func (c *Command) finish(err error) {
	s := c.scheduler()
	s.mu.Lock()
	defer s.unlock()
	if c.stage != retired {
		s.retire(c, err)
	}
}

// Refused returns an event that has failed, for a command that has no queue. The memory
// that it was to write fails with it.
func Refused(kind backend.CommandKind, err error, outputs ...memory.Use) *Command {
	c := newEvent(kind)
	c.work.ticket, _ = outcome.Enter(c.id, memory.AppendClaims(nil, outputs...))
	c.finish(err)
	return c
}

var errAbandoned = errors.New("its complete function was dropped without being called")

// NewUserEvent returns an event, and the function that ends it.
func NewUserEvent() (*Command, func(error)) {
	c := newEvent(backend.KindUser)
	// Once nobody can end it, its dependents would be held for good.
	token := new(*Command)
	*token = c
	cleanup := runtime.AddCleanup(token, func(c *Command) { go c.finish(errAbandoned) }, c)
	return c, func(err error) {
		cleanup.Stop()
		(*token).finish(err)
	}
}

// NewForeignEvent returns an event, and the function that ends it, which is sure to
// be called.
func NewForeignEvent() (*Command, func(error)) {
	c := newEvent(backend.KindForeign)
	return c, c.finish
}

// WrapEvent takes a foreign event.
func (dev *Device) WrapEvent(handle uintptr, own lifetime.Ownership) (*Command, error) {
	d := dev.d
	var event backend.Event
	keeper, err := d.inner.New(func() (spec lifetime.Spec, err error) {
		switch {
		case dev.lifetime.Closed():
			return spec, dev.lifetime.ErrClosed()
		case handle == 0:
			return spec, failure.Nil("handle")
		}
		if event, err = d.adapter.WrapEvent(handle, own.IsOwned()); err != nil {
			return spec, err
		}
		return own.Spec("event", lifetime.Prompt, event.Release), nil
	})
	if err == nil && !keeper.Hold() {
		err = dev.lifetime.ErrClosed()
	}
	if err != nil {
		return nil, Fail("wrap an event", dev, err)
	}
	c := newEvent(backend.KindForeign)
	c.details = &details{device: dev, handle: handle, keeper: keeper}
	watch := d.Poller.Watch(lentEvent{event}, nil, 0).Join()
	go func() {
		defer keeper.Unhold()
		c.finish(watch.Wait(context.Background()))
	}()
	return c, nil
}

// Handle returns a native event that ends with c, and lives as long.
func (c *Command) Handle(ctx context.Context) (uintptr, error) {
	handle, err := c.handle(ctx)
	return handle, Fail("get the handle of "+c.String(), c.place(), err)
}

func (c *Command) handle(ctx context.Context) (uintptr, error) {
	s := c.scheduler()
	s.mu.Lock()
	defer s.unlock()
	if d := c.detailed(); d.keeper != nil {
		if d.keeper.Closed() {
			return 0, c.errDeviceClosed()
		}
		return d.handle, nil
	}
	if c.queue == nil {
		return 0, failure.Newf(errors.ErrUnsupported, "it has no native event")
	}
	if c.stage < submitted { // there is nothing on the device to stand for it
		s.unlock()
		err := c.await(ctx)
		s.mu.Lock()
		if err != nil {
			return 0, err
		}
	}
	if c.stage == submitted {
		c.work.stream.cover(c)
	}
	if c.failure != nil {
		return 0, c.outcome()
	}
	if c.details.keeper == nil {
		if err := c.keepEvent(); err != nil {
			return 0, err
		}
	}
	return c.details.handle, nil
}

func (c *Command) errDeviceClosed() error {
	return failure.Newf(failure.ErrClosed, "its device is closed")
}

// keepEvent takes c's native event out of the pool, or if it is back there
// already, makes one that has nothing to wait for.
func (c *Command) keepEvent() (err error) {
	d := c.queue.q.device
	if c.queue.device.lifetime.Closed() {
		return c.errDeviceClosed()
	}
	c.details.keeper, err = d.inner.New(func() (spec lifetime.Spec, err error) {
		var w *work
		if c.stage == submitted {
			w = c.work.stream.cover(c).work
			w.pins++
		} else {
			w = &work{pins: 1}
			if w.event, err = d.clock.event(d.adapter); err != nil {
				return spec, err
			}
		}
		if c.details.handle, err = w.event.Handle(); err != nil {
			d.unpin(w)
		}
		return lifetime.Spec{Kind: "event", Release: func() {
			d.mu.Lock()
			defer d.unlock()
			d.unpin(w)
		}}, err
	})
	return err
}
