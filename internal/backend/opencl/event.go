package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
)

// event is the end of an operation. OpenCL makes a new native event for each command, so
// only this struct is reused.
type event struct {
	lib      *cl.Lib
	handle   cl.Event
	first    cl.Event // of the first command, if a timed operation has several; otherwise 0
	borrowed bool
	complete atomic.Bool
}

var events = sync.Pool{New: func() any { return new(event) }}

func (d *device) newEvent() *event {
	e := events.Get().(*event)
	e.lib = d.lib
	return e
}

func (d *device) WrapEvent(handle uintptr, owned bool) (backend.Event, error) {
	q := about(d.lib.GetEventInfo, cl.Event(handle))
	if err := d.owns(q, cl.EventContext); err != nil {
		return nil, err
	}
	// Without a flush, the event's command might never start. A user event has no queue.
	queue, _ := ask[cl.CommandQueue](q, cl.EventCommandQueue)
	if queue != 0 {
		if err := d.lib.Flush(queue); err != nil {
			return nil, err
		}
	}
	return &event{lib: d.lib, handle: cl.Event(handle), borrowed: !owned}, nil
}

func (e *event) Query() (bool, error) {
	if e.complete.Load() {
		return true, nil
	}
	ended, err := e.ended()
	if !ended {
		return false, err
	}
	// Only a wait makes the command's writes visible, and this one returns at once.
	if err := e.lib.WaitForEvents(1, &e.handle); err != nil {
		return false, err
	}
	e.complete.Store(true)
	return true, nil
}

func (e *event) ended() (bool, error) {
	var status int32
	if _, err := e.lib.GetEventInfo(e.handle, cl.EventCommandExecutionStatus, 4, unsafe.Pointer(&status)); err != nil {
		return false, err
	}
	if status < 0 {
		return false, fmt.Errorf("the command ended with %w", cl.Error(status))
	}
	return status == cl.Complete, nil
}

// Err asks for the command's own status, because a queue may go on after a command has failed.
func (e *event) Err() error {
	if e.complete.Load() {
		return nil
	}
	ended, err := e.ended()
	if ended || err != nil {
		return err
	}
	// NVIDIA's driver can report that a command on another queue is complete before it
	// reports this one, which that command waited for. Until then this one has no times.
	waited := e.lib.WaitForEvents(1, &e.handle)
	_, err = e.ended()
	return cmp.Or(err, waited)
}

func (e *event) Times(anchor backend.Event) (ended, took time.Duration, err error) {
	at := func(handle cl.Event, name uint32) (t time.Duration) {
		_, failed := e.lib.GetEventProfilingInfo(handle, name, 8, unsafe.Pointer(&t))
		err = errors.Join(err, failed)
		return t
	}
	end := at(e.handle, cl.ProfilingCommandEnd)
	ended = end - at(anchor.(*event).handle, cl.ProfilingCommandEnd)
	took = end - at(cmp.Or(e.first, e.handle), cl.ProfilingCommandStart)
	return ended, took, err
}

func (e *event) Handle() (uintptr, error) { return uintptr(e.handle), nil }

func (e *event) Release() {
	if e.handle != 0 && !e.borrowed {
		_ = e.lib.ReleaseEvent(e.handle)
	}
	if e.first != 0 {
		_ = e.lib.ReleaseEvent(e.first)
	}
	*e = event{}
	events.Put(e)
}
