package hip

import (
	"errors"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

// event is the end of an operation, and the start too if the operation is timed. Recording
// a native event again does not disturb the work that waits for its earlier recording, so
// an event can be reused as soon as it is released.
type event struct {
	d          *device
	kind       backend.EventKind // NoEvent for a foreign event
	start, end api.Event
	started    bool // start has been recorded for this operation
	borrowed   bool
}

// newEvent needs the device to be current.
func (d *device) newEvent(kind backend.EventKind) (e *event, err error) {
	e = d.freeEvents[kind].Get()
	if e != nil {
		return e, nil
	}
	e = &event{d: d, kind: kind}
	flags := uint32(api.EventDisableTiming)
	if kind == backend.Timed {
		flags = api.EventDefault
		e.start, err = d.lib.EventCreateWithFlags(flags)
	}
	if err == nil {
		e.end, err = d.lib.EventCreateWithFlags(flags)
	}
	if err != nil {
		e.destroy()
		return nil, err
	}
	return e, nil
}

func (d *device) WrapEvent(handle uintptr, owned bool) (backend.Event, error) {
	return &event{d: d, end: api.Event(handle), borrowed: !owned}, nil
}

// ready turns the status of a query into its answer.
func ready(err error) (bool, error) {
	if errors.Is(err, api.ErrNotReady) {
		return false, nil
	}
	return err == nil, err
}

func (e *event) Query() (bool, error) { return ready(e.d.lib.EventQuery(e.end)) }

// Err is always nil, because a HIP stream does not go on after an operation has failed.
func (e *event) Err() error { return nil }

func (e *event) Times(anchor backend.Event) (ended, took time.Duration, err error) {
	ended, err = e.since(anchor.(*event).end)
	if err == nil && e.started {
		took, err = e.since(e.start)
	}
	return ended, took, err
}

func (e *event) since(origin api.Event) (time.Duration, error) {
	ms, err := e.d.lib.EventElapsedTime(origin, e.end)
	return time.Duration(float64(ms) * float64(time.Millisecond)), err
}

func (e *event) Handle() (uintptr, error) { return uintptr(e.end), nil }

func (e *event) Release() {
	if e.kind == backend.NoEvent {
		e.destroy()
		return
	}
	e.d.freeEvents[e.kind].Put(e)
}

func (e *event) destroy() {
	for _, handle := range []api.Event{e.start, e.end} {
		if handle != 0 && !e.borrowed {
			_ = e.d.lib.EventDestroy(handle)
		}
	}
}
