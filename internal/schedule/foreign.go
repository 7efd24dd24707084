package schedule

import (
	"context"
	"errors"
	"runtime"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
)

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
		event, err = d.adapter.WrapEvent(handle, own.IsOwned())
		if err != nil {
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
	watch := d.Poller.Borrow(event, nil, 0).Join()
	go func() {
		defer keeper.Unhold()
		c.finish(watch.Wait(context.Background()))
	}()
	return c, nil
}

// Handle returns a native event that ends with c, and lives as long.
func (c *Command) Handle(ctx context.Context) (uintptr, error) {
	handle, err := c.handle(ctx)
	return handle, Fail("get the handle of "+c.String(), c.subject(), err)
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
			w.event, err = d.clock.event(d.adapter)
			if err != nil {
				return spec, err
			}
		}
		c.details.handle, err = w.event.Handle()
		if err != nil {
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
