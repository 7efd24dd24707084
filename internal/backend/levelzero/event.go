package levelzero

import (
	"errors"
	"math"
	"sync"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

// event is the end of a stream's operation. The stream's lock guards it.
type event struct {
	stream *stream
	seq    uint64 // the number of the operation on its stream
	end    *nativeEvent
	start  *nativeEvent // only for a timed operation of several commands

	replaced ze.CommandListHandle // a list that the stream has left before the operation, or 0

	// These are for a private event that the host has asked about.
	proxy    *nativeEvent
	proxySeq uint64 // the stream's operations up to this one are over once the proxy is signalled
	relay    *relay // nil if the proxy is on the stream itself, or is signalled
}

var events = sync.Pool{New: func() any { return new(event) }}

// ready turns the status of a query into its answer.
func ready(err error) (bool, error) {
	if errors.Is(err, ze.ErrNotReady) {
		return false, nil
	}
	return err == nil, err
}

func (e *event) Query() (bool, error) {
	s := e.stream
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.passed >= e.seq {
		return true, nil
	}
	handle, err := e.hostVisible()
	if err != nil {
		return false, err
	}
	passed, err := s.d.query(handle)
	if passed {
		s.d.putRelay(e.relay)
		e.relay = nil
		s.pass(max(e.seq, e.proxySeq))
		s.tidy(s.passed)
	}
	return passed, err
}

// Err is always nil, because a command that fails loses the whole device. The call may be
// all that tells the stream of the operation's end, if another stream has waited for it.
func (e *event) Err() error {
	s := e.stream
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tidy(max(s.passed, e.seq))
	return nil
}

func (e *event) Times(anchor backend.Event) (ended, took time.Duration, err error) {
	d := e.stream.d
	// A context's own timestamps stop while it is not running, and the global ones do not.
	stamps := func(of *nativeEvent) ze.KernelTimestampData {
		result, failed := d.lib.EventQueryKernelTimestamp(of.handle)
		err = errors.Join(err, failed)
		return result.Global
	}
	own, origin := stamps(e.end), stamps(anchor.(*event).end).KernelEnd
	if e.start != nil {
		own.KernelStart = stamps(e.start).KernelEnd
	}
	return d.clock.between(origin, own.KernelEnd), d.clock.after(own.KernelStart, own.KernelEnd), err
}

func (e *event) Handle() (uintptr, error) {
	e.stream.mu.Lock()
	defer e.stream.mu.Unlock()
	handle, err := e.hostVisible()
	return uintptr(handle), err
}

func (e *event) Release() {
	s := e.stream
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = append(s.released, e)
	s.pass(0)
}

// unused reports whether the device has finished with the native events of e.
func (e *event) unused() bool {
	s := e.stream
	switch {
	case s.passed < max(e.seq, e.proxySeq):
		return false
	case e.relay == nil:
		return true
	case s.closed: // this is the last chance, and the wait is short since the operation is over
		_ = s.d.lib.EventHostSynchronize(e.proxy.handle, math.MaxUint64)
		return true
	}
	passed, err := ready(s.d.lib.EventQueryStatus(e.proxy.handle))
	return passed || err != nil
}

func (e *event) recycle() {
	e.end.recycle()
	e.start.recycle()
	e.proxy.recycle()
	e.stream.d.putRelay(e.relay)
	if e.replaced != 0 {
		e.stream.d.retire(e.replaced)
	}
	*e = event{}
	events.Put(e)
}

// foreignEvent is a wrapped native event, which must be visible to the host.
type foreignEvent struct {
	backend.Event // nil, since the scheduler never asks for its times
	d             *device
	handle        ze.EventHandle
	owned         bool
}

func (d *device) WrapEvent(handle uintptr, owned bool) (backend.Event, error) {
	return &foreignEvent{d: d, handle: ze.EventHandle(handle), owned: owned}, nil
}

func (e *foreignEvent) Query() (bool, error)     { return e.d.query(e.handle) }
func (e *foreignEvent) Err() error               { return nil }
func (e *foreignEvent) Handle() (uintptr, error) { return uintptr(e.handle), nil }

func (e *foreignEvent) Release() {
	if e.owned {
		_ = e.d.lib.EventDestroy(e.handle)
	}
}
