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

// mark is a command's event. OpenCL makes a new one for each, so only the Go
// side is pooled.
type mark struct {
	lib      *cl.Lib
	event    cl.Event
	first    cl.Event // or 0: that of the first command, if the operation is several
	borrowed bool
	complete atomic.Bool
}

var marks = sync.Pool{New: func() any { return new(mark) }}

func (d *device) newMark() *mark {
	m := marks.Get().(*mark)
	m.lib = d.lib
	return m
}

func (d *device) WrapEvent(handle uintptr, owned bool) (backend.Event, error) {
	q := about(d.lib.GetEventInfo, cl.Event(handle))
	if err := d.owns(q, cl.EventContext); err != nil {
		return nil, err
	}
	// Its command might otherwise never start. A user event has no queue.
	if queue, _ := ask[cl.CommandQueue](q, cl.EventCommandQueue); queue != 0 {
		if err := d.lib.Flush(queue); err != nil {
			return nil, err
		}
	}
	return &mark{lib: d.lib, event: cl.Event(handle), borrowed: !owned}, nil
}

func (m *mark) Query() (bool, error) {
	if m.complete.Load() {
		return true, nil
	}
	if ended, err := m.ended(); !ended {
		return false, err
	}
	// Only a wait makes the command's writes visible, and this one returns at once.
	if err := m.lib.WaitForEvents(1, &m.event); err != nil {
		return false, err
	}
	m.complete.Store(true)
	return true, nil
}

func (m *mark) ended() (bool, error) {
	var status int32
	if _, err := m.lib.GetEventInfo(m.event, cl.EventCommandExecutionStatus, 4, unsafe.Pointer(&status)); err != nil {
		return false, err
	}
	if status < 0 {
		return false, fmt.Errorf("the command ended with %w", cl.Error(status))
	}
	return status == cl.Complete, nil
}

// Err asks again, because a queue may go on after a command has failed.
func (m *mark) Err() error {
	if m.complete.Load() {
		return nil
	}
	ended, err := m.ended()
	if ended || err != nil {
		return err
	}
	// NVIDIA's driver can report a follower on another queue complete before this
	// command, which has no times until it is reported too.
	waited := m.lib.WaitForEvents(1, &m.event)
	_, err = m.ended()
	return cmp.Or(err, waited)
}

func (m *mark) Times(anchor backend.Event) (ended, took time.Duration, err error) {
	at := func(event cl.Event, name uint32) (t time.Duration) {
		_, failed := m.lib.GetEventProfilingInfo(event, name, 8, unsafe.Pointer(&t))
		err = errors.Join(err, failed)
		return t
	}
	end := at(m.event, cl.ProfilingCommandEnd)
	ended, took = end-at(anchor.(*mark).event, cl.ProfilingCommandEnd), end-at(cmp.Or(m.first, m.event), cl.ProfilingCommandStart)
	return ended, took, err
}

func (m *mark) Handle() (uintptr, error) { return uintptr(m.event), nil }

func (m *mark) Release() {
	if m.event != 0 && !m.borrowed {
		_ = m.lib.ReleaseEvent(m.event)
	}
	if m.first != 0 {
		_ = m.lib.ReleaseEvent(m.first)
	}
	*m = mark{}
	marks.Put(m)
}
