package cpu

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/hosttime"
	"github.com/gustgpu/gust/internal/core/poll"
)

// event is an operation, and its end. It is a [poll.Notifier].
type event struct {
	stream *stream
	users  atomic.Int32 // its stream until it has ended, each holder, and each operation that is to follow it
	after  []*event

	kind     backend.OpKind
	launch   launch
	transfer transfer
	call     func()

	timed          bool
	started, ended time.Time
	err            error // written before over
	over           atomic.Bool

	next    *event        // the stream's lock guards these two
	watches []*poll.Watch // to notify
	handle  uintptr       // the device's lock guards it
}

var spareEvents = sync.Pool{New: func() any { return new(event) }}

// set copies what the operation needs of op.
func (e *event) set(op *backend.Op) error {
	e.kind = op.Kind
	switch op.Kind {
	case backend.Launch:
		return e.launch.set(e.stream.device, op)
	case backend.Copy, backend.CopyBox, backend.Fill, backend.FillRows:
		e.kind = backend.Copy
		e.transfer.set(op)
	case backend.Call:
		e.call = op.Func
	default: // memory has only one place, so a hint has nothing to do
		e.kind = backend.Marker
	}
	return nil
}

// brief reports whether its submitter may as well do the operation.
func (e *event) brief() bool {
	return len(e.after) == 0 && (e.kind == backend.Marker || e.kind == backend.Copy && e.transfer.brief())
}

// perform waits for the events that the operation follows, and does it.
func (e *event) perform() {
	s := e.stream
	if len(e.after) > 0 || e.kind == backend.Call { // either may block
		s.standDown()
	}
	for _, earlier := range e.after {
		s.device.Poller.Borrow(earlier, nil, 0).Join().Settle() // if it fails, the device is lost
		earlier.Release()
	}
	if e.timed {
		e.started = hosttime.Now()
	}
	switch {
	case s.device.lost.Load():
	case e.kind == backend.Launch:
		s.launches.Add(1)
		e.launch.kernel.perform(&e.launch, &s.team)
		s.launches.Add(1)
		s.device.Reports.Flush()
	case e.kind == backend.Call:
		e.call()
	case e.kind == backend.Copy:
		_ = e.transfer.do(func() *team { return &s.team }) // only a context could end it early
	}
	if e.timed {
		e.ended = hosttime.Now()
	}
	e.err = s.device.err()
}

func (e *event) Query() (bool, error) {
	if !e.over.Load() {
		return false, nil
	}
	return e.err == nil, e.err
}

func (e *event) Notify(w *poll.Watch) bool {
	e.stream.mu.Lock()
	defer e.stream.mu.Unlock()
	if e.over.Load() {
		return false
	}
	e.watches = append(e.watches, w)
	return true
}

// Err is nil, as an operation fails only with the whole device.
func (e *event) Err() error { return nil }

func (e *event) Times(anchor backend.Event) (ended, took time.Duration, err error) {
	return e.ended.Sub(anchor.(*event).ended), e.ended.Sub(e.started), nil
}

func (e *event) Handle() (uintptr, error) {
	d := e.stream.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if e.handle == 0 {
		e.handle = lastHandle.Add(1)
		d.events[e.handle] = e
	}
	return e.handle, nil
}

func (d *device) WrapEvent(handle uintptr, _ bool) (backend.Event, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if e := d.events[handle]; e != nil && e.retain() {
		return e, nil
	}
	return nil, failure.Invalidf("the handle %#x is of no event of this device", handle)
}

// retain adds a user, unless the last one has gone.
func (e *event) retain() bool {
	for users := e.users.Load(); users > 0; users = e.users.Load() {
		if e.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
	return false
}

func (e *event) Release() {
	if e.users.Add(-1) > 0 {
		return
	}
	if e.handle != 0 {
		d := e.stream.device
		d.mu.Lock()
		delete(d.events, e.handle)
		d.mu.Unlock()
	}
	clear(e.after)
	clear(e.watches)
	e.stream, e.after, e.watches, e.next, e.handle, e.err = nil, e.after[:0], e.watches[:0], nil, 0, nil
	e.launch.kernel, e.transfer.to, e.transfer.from = nil, rows{}, rows{}
	e.call = nil
	e.over.Store(false)
	spareEvents.Put(e)
}
