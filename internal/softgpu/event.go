package softgpu

import (
	"sync"
	"time"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

type event struct {
	owned
	timed bool
	// shared is set for an interprocess event, though no other process can open it.
	shared bool
	// last is the newest recording, or nil. A wait holds on to the recording that was the
	// newest when it began, so recording the event again does not affect it.
	last *recording
	// captured is set instead of last by a recording in a capture.
	captured *capturePoint
}

// end returns the sync point at which e is complete. An unrecorded event is complete already.
func (e *event) end() syncPoint {
	if e.last == nil {
		return syncPoint{}
	}
	return e.last.end
}

// renew gives e a new recording, which the caller must give an end.
func (e *event) renew() *recording {
	e.last, e.captured = &recording{ctx: e.ctx, timed: e.timed}, nil
	return e.last
}

// milestone gives e a recording that is completed in the middle of an operation.
func (e *event) milestone() *recording {
	r := e.renew()
	r.own = &timeline{progress: sync.Cond{L: &e.ctx.d.mu}}
	r.end = syncPoint{r.own, 1, e.ctx.d.newHistory()}
	return r
}

// observable returns an error if the host cannot query e or wait for it, because e was
// recorded in a capture.
func (e *event) observable() error {
	switch {
	case e.captured == nil:
		return nil
	case e.captured.capture.ended():
		return driver.ErrInvalidValue
	}
	return invalidate(driver.ErrCapturedEvent, "a query of a captured event or a wait for one", e.captured.capture)
}

// A recording is the operation that completes an event.
type recording struct {
	ctx   *gpuContext
	end   syncPoint
	timed bool
	// time may be read once end is reached.
	time time.Time
	// own is the timeline of a milestone. Other recordings end on a stream's.
	own *timeline
}

func (r *recording) run(x executor) error {
	if r.timed {
		r.time = x.clock()
	}
	if r.own != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		r.reach(x.history)
	}
	return nil
}

// reach completes a milestone after history. Doing so again has no effect.
func (r *recording) reach(history *shadow.History) {
	if !r.end.reached() {
		r.end.history.Learn(history)
		r.own.advance()
		r.ctx.d.dispatch()
	}
}

// A join is the operation of a graph that waits for a sync point.
type join syncPoint

func (j join) run(x executor) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !syncPoint(j).reached() {
		x.mu.Unlock()
		x.giveWay()
		x.mu.Lock()
	}
	return x.reach(x.history, syncPoint(j))
}

// EventCreate implements cuEventCreate.
func (d *Driver) EventCreate(scope driver.Context, flags uint32) (driver.Event, error) {
	const known = driver.EventBlockingSync | driver.EventDisableTiming | driver.EventInterprocess
	return inContext(d, scope, func(c *gpuContext) (driver.Event, error) {
		timed := flags&driver.EventDisableTiming == 0
		if flags&^known != 0 || timed && flags&driver.EventInterprocess != 0 {
			return 0, driver.ErrInvalidValue
		}
		e := &event{owned: c.newOwned("event"), timed: timed, shared: flags&driver.EventInterprocess != 0}
		d.objects[e.handle] = e
		return driver.Event(e.handle), nil
	})
}

// EventDestroy implements cuEventDestroy.
func (d *Driver) EventDestroy(_ driver.Context, h driver.Event) error {
	return useObject(d, h, func(e *event) error {
		delete(d.objects, e.handle)
		return nil
	})
}

// EventRecord implements cuEventRecord.
func (d *Driver) EventRecord(scope driver.Context, h driver.Event, on driver.Stream) error {
	return d.EventRecordWithFlags(scope, h, on, driver.EventRecordDefault)
}

// EventRecordWithFlags implements cuEventRecordWithFlags.
func (d *Driver) EventRecordWithFlags(scope driver.Context, h driver.Event, on driver.Stream, flags uint32) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, e, err := admitWith[*event](d, scope, on, h)
	switch {
	case err != nil:
		return err
	case flags&^driver.EventRecordExternal != 0:
		return driver.ErrInvalidValue
	case flags != 0:
		return s.captureExternal(eventRecord{e})
	case s.capture != nil:
		e.last, e.captured = nil, &capturePoint{s.capture, s.frontier}
	default:
		r := e.renew()
		r.end = s.enqueue(task{op: r})
	}
	return nil
}

// StreamWaitEvent implements cuStreamWaitEvent. The event may belong to any
// context.
func (d *Driver) StreamWaitEvent(scope driver.Context, on driver.Stream, h driver.Event, flags uint32) error {
	return d.withStream(scope, on, func(s *stream) error {
		e, err := find[*event](d, h)
		switch {
		case err != nil:
			return err
		case flags&^driver.EventWaitExternal != 0:
			return driver.ErrInvalidValue
		case flags != 0:
			return s.captureExternal(eventWait{e})
		case e.captured != nil:
			return s.follow(e.captured)
		case e.last == nil:
		case s.capture != nil:
			return invalidate(driver.ErrStreamCaptureIsolation, "a wait for an event from outside the capture", s.capture)
		default:
			s.enqueue(task{op: empty{}, after: []syncPoint{e.end()}})
		}
		return nil
	})
}

// finishEvent waits for or polls the recording that an event has now.
func (d *Driver) finishEvent(h driver.Event, when timing) error {
	return useObject(d, h, func(e *event) error {
		if err := e.observable(); err != nil {
			return err
		}
		return d.finish("a query of an event or a wait for one", when, e.end())
	})
}

// EventQuery implements cuEventQuery.
func (d *Driver) EventQuery(_ driver.Context, h driver.Event) error {
	return d.finishEvent(h, asynchronous)
}

// EventSynchronize implements cuEventSynchronize.
func (d *Driver) EventSynchronize(_ driver.Context, h driver.Event) error {
	return d.finishEvent(h, synchronous)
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
	if from.ctx != to.ctx {
		return 0, driver.ErrInvalidHandle
	}
	if err := d.poll(from.end, to.end); err != nil {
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
	if err := e.observable(); err != nil {
		return nil, err
	}
	if !e.timed || e.last == nil {
		return nil, driver.ErrInvalidHandle
	}
	return e.last, nil
}

// IpcGetEventHandle implements cuIpcGetEventHandle, as far as refusing the
// events that hardware refuses.
func (d *Driver) IpcGetEventHandle(_ driver.Context, h driver.Event) (none driver.IPCEventHandle, _ error) {
	shared, err := inspect(d, h, func(e *event) bool { return e.shared })
	switch {
	case err != nil:
		return none, err
	case !shared:
		return none, driver.ErrInvalidHandle
	}
	return none, lacking("sharing between processes")
}
