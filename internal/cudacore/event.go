package cudacore

import (
	"errors"
	"math"
	"time"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
)

// A context has a free list for each combination of an event's flags. timedPair is the index of
// one more list, for the pairs of events that time a queue's operations.
const timedPair = driver.EventInterprocess << 1

// Event is a native event that follows an operation. A timed pair has a second one before it.
type Event struct {
	Native  driver.Event
	context *Context
	start   driver.Event
	started bool                     // start was recorded this time
	home    *backend.FreeList[Event] // nil for an event that is not the context's
	owned   bool
}

// newEvent returns an event of those flags, or a timed pair.
func (c *Context) newEvent(kind uint32) (e *Event, err error) {
	if e := c.events[kind].Get(); e != nil {
		return e, nil
	}
	e = &Event{context: c, home: &c.events[kind]}
	e.Native, err = c.Lib.EventCreate(kind &^ timedPair)
	if err == nil && kind == timedPair {
		e.start, err = c.Lib.EventCreate(0)
	}
	if err != nil {
		e.destroy()
	}
	return e, Failed("cuEventCreate", err)
}

// AdoptEvent takes over a native event of those flags, for the context to use again after
// its release.
func (c *Context) AdoptEvent(handle driver.Event, flags uint32) *Event {
	return &Event{Native: handle, context: c, home: &c.events[flags]}
}

// WrapEvent returns a foreign event, which its release destroys if it is owned.
func (c *Context) WrapEvent(handle uintptr, owned bool) (backend.Event, error) {
	return &Event{Native: driver.Event(handle), context: c, owned: owned}, nil
}

func (e *Event) destroy() {
	for _, handle := range [...]driver.Event{e.start, e.Native} {
		if handle != 0 {
			_ = e.context.Lib.EventDestroy(handle)
		}
	}
}

// Release ends the use of e.
func (e *Event) Release() {
	if e.home != nil {
		e.home.Put(e)
	} else if e.owned {
		e.destroy()
	}
}

// Query reports whether the work before e is complete.
func (e *Event) Query() (bool, error) { return e.context.Query(e.Native) }

// Query reports whether the work before a native event is complete.
func (c *Context) Query(event driver.Event) (bool, error) {
	if done, err := c.ready(c.Bare.EventQuery(event)); err == nil {
		return done, nil
	}
	done, err := c.ready(c.Lib.EventQuery(event))
	return done, Failed("cuEventQuery", err)
}

// ready turns the driver's answer to a query into a result. Every query passes through it, so it
// writes what kernels have printed before anyone learns that they are complete.
func (c *Context) ready(err error) (bool, error) {
	if err == driver.ErrNotReady { //nolint:errorlint // it is never wrapped, and pollers see it all the time
		return false, nil
	}
	if err == nil {
		c.Reports.Flush()
	}
	return err == nil, err
}

// Err is nil, as an illegal access takes the whole context down.
func (e *Event) Err() error { return nil }

// Handle returns the native event.
func (e *Event) Handle() (uintptr, error) { return uintptr(e.Native), nil }

// Times implements [backend.Event].
func (e *Event) Times(anchor backend.Event) (ended, took time.Duration, err error) {
	ended, err = e.context.Elapsed(anchor.(*Event).Native, e.Native)
	if err == nil && e.started {
		took, err = e.context.Elapsed(e.start, e.Native)
	}
	return ended, took, err
}

// Elapsed returns the device's time between two timed events.
func (c *Context) Elapsed(from, to driver.Event) (time.Duration, error) {
	ms, err := c.Lib.EventElapsedTime(from, to)
	if errors.Is(err, errors.ErrUnsupported) { // a driver before 12.8
		ms, err = c.Lib.EventElapsedTimeV1(from, to)
	}
	return time.Duration(math.Round(float64(ms) * 1e6)), Failed("cuEventElapsedTime", err)
}

// Follow returns an event that ends with the present recording of a native event, even if the
// native event is then recorded again or destroyed.
func (c *Context) Follow(event driver.Event) (*Event, error) {
	handle, err := c.CreateStream(driver.StreamNonBlocking, 0)
	if err != nil {
		return nil, err
	}
	s := c.StreamOf(handle, false)
	defer s.destroy() // its work goes on
	if err := s.After(event); err != nil {
		return nil, err
	}
	return s.NewEvent(driver.EventDisableTiming)
}

// Order makes the later work of one stream follow the work of another so far.
func (c *Context) Order(first, then driver.Stream) error {
	// Not from a free list: in a capture, the event could never be queried again.
	event, err := c.Lib.EventCreate(driver.EventDisableTiming)
	if err != nil {
		return err
	}
	defer func() { _ = c.Lib.EventDestroy(event) }() // the wait goes on
	if err := c.Lib.EventRecord(event, first); err != nil {
		return err
	}
	return c.Lib.StreamWaitEvent(then, event, 0)
}
