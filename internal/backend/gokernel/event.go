package gokernel

import (
	"cmp"
	"sync"
	"time"

	"github.com/gustgpu/gust/internal/backend"
)

// event is the end of an operation, with the copies that follow it.
type event struct {
	stream *stream
	seq    uint64
	kernel backend.Event // the end of the kernel, if copies follow it; otherwise nil
	last   backend.Event
}

var events = sync.Pool{New: func() any { return new(event) }}

func (s *stream) newEvent(seq uint64, kernel, last backend.Event) *event {
	e := events.Get().(*event)
	*e = event{s, seq, kernel, last}
	return e
}

func (e *event) Query() (bool, error) {
	passed, err := e.last.Query()
	if !passed {
		return false, err
	}
	return e.stream.collect(e.seq)
}

func (e *event) Err() error {
	if e.kernel == nil {
		return e.last.Err()
	}
	return cmp.Or(e.kernel.Err(), e.last.Err())
}

// Times leaves out the copies.
func (e *event) Times(anchor backend.Event) (ended, took time.Duration, err error) {
	return cmp.Or(e.kernel, e.last).Times(anchor.(*event).last)
}

func (e *event) Handle() (uintptr, error) { return e.last.Handle() }

func (e *event) Release() {
	if e.kernel != nil {
		e.kernel.Release()
	}
	e.last.Release()
	*e = event{}
	events.Put(e)
}
