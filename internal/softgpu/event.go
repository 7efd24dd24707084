package softgpu

import (
	"time"

	"github.com/gustgpu/gust/cuda/driver"
)

type event struct {
	owned
	timed bool
	// last is the newest recording, or nil. Whoever waits takes the recording
	// of that moment, which a later one does not disturb.
	last *recording
}

func (e *event) kind() string { return "event" }

// end returns the mark at which e is complete. One that was never recorded is.
func (e *event) end() mark {
	if e.last == nil {
		return mark{}
	}
	return e.last.end
}

// A recording is the operation that completes an event.
type recording struct {
	end   mark
	timed bool
	// time may be read once end is reached.
	time time.Time
}

func (r *recording) run(d *Driver) error {
	if r.timed {
		r.time = d.clock()
	}
	return nil
}

// A join is the operation of a stream that waits for an event. The marks that
// it follows are all that there is to it.
type join struct{}

func (join) run(*Driver) error { return nil }

// EventCreate implements cuEventCreate.
func (d *Driver) EventCreate(scope driver.Context, flags uint32) (driver.Event, error) {
	const known = driver.EventBlockingSync | driver.EventDisableTiming | driver.EventInterprocess
	return inContext(d, scope, func(c *gpuContext) (driver.Event, error) {
		timed := flags&driver.EventDisableTiming == 0
		if flags&^known != 0 || timed && flags&driver.EventInterprocess != 0 {
			return 0, driver.ErrInvalidValue
		}
		e := &event{owned: c.newOwned(), timed: timed}
		d.objects[e.handle] = e
		return driver.Event(e.handle), nil
	})
}

// EventDestroy implements cuEventDestroy.
func (d *Driver) EventDestroy(_ driver.Context, h driver.Event) error {
	return forget[*event](d, h)
}

// EventRecord implements cuEventRecord.
func (d *Driver) EventRecord(scope driver.Context, h driver.Event, on driver.Stream) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, e, err := admitWith[*event](d, scope, on, h)
	if err != nil {
		return err
	}
	e.last = &recording{timed: e.timed}
	e.last.end = s.submit(e.last)
	return nil
}

// StreamWaitEvent implements cuStreamWaitEvent. The event may belong to any
// context.
func (d *Driver) StreamWaitEvent(scope driver.Context, on driver.Stream, h driver.Event, flags uint32) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.admit(scope, on)
	if err != nil {
		return err
	}
	e, err := find[*event](d, h)
	switch {
	case err != nil:
		return err
	case flags != 0:
		return driver.ErrInvalidValue
	case e.last != nil:
		s.submit(join{}, e.end())
	}
	return nil
}

// EventQuery implements cuEventQuery.
func (d *Driver) EventQuery(_ driver.Context, h driver.Event) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	e, err := find[*event](d, h)
	if err != nil {
		return err
	}
	return poll(e.end())
}

// EventSynchronize implements cuEventSynchronize.
func (d *Driver) EventSynchronize(_ driver.Context, h driver.Event) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	e, err := find[*event](d, h)
	if err != nil {
		return err
	}
	return d.await(e.end())
}

// EventElapsedTime implements cuEventElapsedTime_v2.
func (d *Driver) EventElapsedTime(_ driver.Context, start, end driver.Event) (float32, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	from, err := d.timedRecording(start)
	if err != nil {
		return 0, err
	}
	to, err := d.timedRecording(end)
	if err != nil {
		return 0, err
	}
	if from.end.stream.ctx != to.end.stream.ctx {
		return 0, driver.ErrInvalidHandle
	}
	if err := poll(from.end, to.end); err != nil {
		return 0, err
	}
	return float32(float64(to.time.Sub(from.time)) / float64(time.Millisecond)), nil
}

// EventElapsedTimeV1 implements cuEventElapsedTime.
func (d *Driver) EventElapsedTimeV1(scope driver.Context, start, end driver.Event) (float32, error) {
	return d.EventElapsedTime(scope, start, end)
}

func (d *Driver) timedRecording(h driver.Event) (*recording, error) {
	e, err := find[*event](d, h)
	if err != nil {
		return nil, err
	}
	if !e.timed || e.last == nil {
		return nil, driver.ErrInvalidHandle
	}
	return e.last, nil
}
