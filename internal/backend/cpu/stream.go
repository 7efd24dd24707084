package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
)

// stream is a list of operations, and the goroutine that does them. That goroutine starts with the
// first operation that needs it, and stays, which saves growing a new stack for each launch.
type stream struct {
	device   *device
	handle   uintptr
	team     team
	launches atomic.Uint64 // counts the starts and the ends of kernels, and so is odd while one runs
	busy     atomic.Bool   // head is not nil
	brisk    bool          // its goroutine's last pause was short enough to spin through

	mu         sync.Mutex
	changed    sync.Cond
	head, tail *event // those that have not ended
	users      int    // its maker, and each queue that wraps it
	serving    bool
}

func (d *device) NewStream(backend.StreamOptions) (backend.Stream, error) {
	s := &stream{device: d, handle: lastHandle.Add(1), users: 1}
	s.changed.L = &s.mu
	d.mu.Lock()
	defer d.mu.Unlock()
	d.streams[s.handle] = s
	return s, nil
}

func (d *device) WrapStream(handle uintptr, _ backend.StreamOptions, _ bool) (backend.Stream, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.streams[handle]
	if s == nil {
		return nil, failure.Invalidf("the handle %#x is of no queue of this device", handle)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
	return s, nil
}

func (s *stream) Submit(op *backend.Op, after []backend.Event, kind backend.EventKind) (backend.Event, error) {
	e := spareEvents.Get().(*event)
	e.stream, e.timed = s, kind == backend.Timed
	e.users.Store(1)
	if err := e.set(op); err != nil {
		e.Release()
		return nil, err
	}
	for _, earlier := range after {
		if earlier := earlier.(*event); !earlier.over.Load() && earlier.retain() {
			e.after = append(e.after, earlier)
		}
	}
	if kind == backend.NoEvent {
		s.start(e)
		return nil, nil
	}
	e.users.Store(2)
	s.start(e)
	return e, nil
}

func (s *stream) start(e *event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.head != nil:
		s.tail.next, s.tail = e, e
	case e.brief():
		e.perform()
		e.over.Store(true)
		e.Release() // it has no handle yet, so this takes no lock
	default:
		s.head, s.tail = e, e
		s.busy.Store(true)
		if standby.Load() != s {
			s.wake()
		}
	}
}

func (s *stream) wake() {
	endStandby()
	if s.serving {
		s.changed.Signal()
		return
	}
	s.serving = true
	go s.serve()
}

func (s *stream) serve() {
	for e := s.await(); e != nil; e = s.await() {
		e.perform()
		s.mu.Lock()
		s.head = e.next
		s.busy.Store(s.head != nil)
		e.over.Store(true)
		s.mu.Unlock()
		for _, w := range e.watches {
			w.Poll()
		}
		wokeWaiters := len(e.watches) > 0
		e.Release()
		if wokeWaiters && s.brisk && !s.busy.Load() { // they are queued behind this goroutine, which is about to spin
			s.standDown()
			runtime.Gosched()
		}
	}
}

// await returns the next operation, or nil once the stream is closed and has none.
func (s *stream) await() *event {
	if !s.busy.Load() {
		until := now() + standbyTime
		defer func() { s.brisk = now() < until }()
		if s.brisk {
			s.standBy(until)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.head == nil {
		s.standDown()
		if s.users == 0 {
			break
		}
		s.tail = nil
		s.changed.Wait()
	}
	return s.head
}

// Idle reports a loss only once the stream has no work, as the scheduler then lets go of memory.
func (s *stream) Idle() (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.head != nil {
		return false, nil
	}
	err := s.device.err()
	return err == nil, err
}

func (s *stream) Handle() uintptr { return s.handle }

func (s *stream) Close() {
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users--
	if s.users == 0 {
		delete(s.device.streams, s.handle)
		s.standDown()
		s.changed.Signal()
	}
}
