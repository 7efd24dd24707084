package levelzero

import (
	"cmp"
	"math"
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/backend/idle"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

type stream struct {
	d     *device
	list  ze.CommandListHandle
	owned bool
	probe idle.Probe
	// newList makes a list that can replace the stream's. It is nil for a wrapped one.
	newList func() (ze.CommandListHandle, error)

	// A list is for one thread at a time, and a query of an event may append to it too.
	mu                *listLock
	submitted, passed uint64 // count the operations, and those known to be over
	exposed           bool   // foreign code has the list
	closed            bool
	released          []*event // the device may not have finished with them
	leftovers         leftovers
	frame             kernelcall.Frame
	waits             []ze.EventHandle
}

// listLock is shared by all the streams of one list. There are several if the handle of a
// stream has been wrapped.
type listLock struct {
	sync.Mutex
	streams int // guarded by the device's lock
}

// share changes the number of a list's streams by n, and returns their lock.
func (d *device) share(list ze.CommandListHandle, n int) *listLock {
	d.mu.Lock()
	defer d.mu.Unlock()
	lock := cmp.Or(d.locks[list], new(listLock))
	d.locks[list] = lock
	lock.streams += n
	if lock.streams == 0 {
		delete(d.locks, list)
	}
	return lock
}

var markerOp = backend.Op{Kind: backend.Marker}

func (d *device) newStream(list ze.CommandListHandle, owned bool) *stream {
	s := &stream{d: d, list: list, owned: owned, mu: d.share(list, 1)}
	s.probe.Marker = func() (backend.Event, error) { return s.submit(&markerOp, nil, backend.Untimed) }
	return s
}

func (d *device) NewStream(opts backend.StreamOptions) (backend.Stream, error) {
	group, priority := d.compute, ze.CommandQueuePriorityNormal
	if opts.Copies {
		group = d.copy
	}
	if opts.Priority < 0 {
		priority = ze.CommandQueuePriorityPriorityHigh
	} else if opts.Priority > 0 {
		priority = ze.CommandQueuePriorityPriorityLow
	}
	newList := func() (ze.CommandListHandle, error) { return d.newList(group, priority) }
	list, err := newList()
	if err != nil {
		return nil, err
	}
	s := d.newStream(list, true)
	s.newList = newList
	return s, nil
}

// WrapStream takes an immediate command list on engines that run kernels, and cooperative
// ones if those are to be launched. Version 1.4 has no call to check that.
func (d *device) WrapStream(handle uintptr, _ backend.StreamOptions, owned bool) (backend.Stream, error) {
	if handle == 0 {
		return nil, failure.Invalidf("the handle is nil")
	}
	s := d.newStream(ze.CommandListHandle(handle), owned)
	s.expose()
	return s, nil
}

func (s *stream) Submit(op *backend.Op, after []backend.Event, kind backend.EventKind) (backend.Event, error) {
	defer s.probe.Submitted()
	return s.submit(op, after, kind)
}

func (s *stream) submit(op *backend.Op, after []backend.Event, kind backend.EventKind) (backend.Event, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.submitted++
	if s.leftovers.patterns >= maxPatterns && !s.exposed {
		s.renew()
	}
	s.leftovers.note(op)
	if kind == backend.NoEvent {
		return nil, s.append(op, after, &event{})
	}
	pool := &s.d.private
	if kind == backend.Timed {
		pool = &s.d.timed
	} else if op.Kind == backend.Marker { // the host is likely to ask about a marker
		pool = &s.d.visible
	}
	end, err := pool.get()
	if err != nil {
		return nil, err
	}
	e := events.Get().(*event)
	e.stream, e.seq, e.end = s, s.submitted, end
	if err := s.append(op, after, e); err != nil {
		s.released = append(s.released, e)
		return nil, err
	}
	return e, nil
}

// append appends the commands of op, which follow the events in after and all earlier
// commands. They signal the end of e, if it has one.
func (s *stream) append(op *backend.Op, after []backend.Event, e *event) error {
	// A barrier with a wait list does not wait for earlier commands, so the list gets a
	// barrier of its own.
	if len(after) > 0 {
		s.waits = s.waits[:0]
		for _, earlier := range after {
			s.waits = append(s.waits, earlier.(*event).end.handle)
		}
		if err := s.d.lib.CommandListAppendBarrier(s.list, 0, uint32(len(s.waits)), &s.waits[0]); err != nil {
			return err
		}
	}
	if op.Kind == backend.Marker {
		return s.barrier(e.end.orZero())
	}
	if s.exposed { // foreign code may have appended commands without a barrier after them
		if err := s.barrier(0); err != nil {
			return err
		}
	}
	// The barrier follows a failure too, since some of the commands may have been appended.
	err := s.command(op, e)
	return cmp.Or(err, s.barrier(0))
}

func (s *stream) command(op *backend.Op, e *event) (err error) {
	lib, size, signal := s.d.lib, uint64(op.Size), e.end.orZero()
	switch op.Kind {
	case backend.Launch:
		return s.launch(op, signal)
	case backend.Copy:
		return lib.CommandListAppendMemoryCopy(s.list, op.Dst.Pointer(), op.Src.Pointer(), size, signal, 0, nil)
	case backend.CopyBox:
		return s.copyBox(op, e)
	case backend.Fill:
		return lib.CommandListAppendMemoryFill(s.list, op.Dst.Address, unsafe.Pointer(&op.Pattern[0]), uint64(len(op.Pattern)), size, signal, 0, nil)
	case backend.Prefetch:
		if !op.ToHost { // memory moves to the host only when the host touches it
			err = lib.CommandListAppendMemoryPrefetch(s.list, op.Dst.Address, size)
		}
	case backend.Advise:
		for _, advice := range advices[op.Advice] {
			if err == nil {
				err = lib.CommandListAppendMemAdvise(s.list, s.d.handle, op.Dst.Address, size, advice)
			}
		}
	}
	if err != nil {
		return err
	}
	return s.barrier(signal)
}

// advices translates advice. Version 1.4 cannot prefer the host, so that advice only
// clears the preference for the device.
var advices = [...][]ze.MemoryAdvice{
	backend.NoAdvice:          {ze.MemoryAdviceClearReadMostly, ze.MemoryAdviceClearPreferredLocation},
	backend.ReadMostly:        {ze.MemoryAdviceSetReadMostly},
	backend.PreferredOnDevice: {ze.MemoryAdviceSetPreferredLocation},
	backend.PreferredOnHost:   {ze.MemoryAdviceClearPreferredLocation},
}

func (s *stream) barrier(signal ze.EventHandle) error {
	return s.d.lib.CommandListAppendBarrier(s.list, signal, 0, nil)
}

// pass notes that the operations up to seq are over, and recycles the released events that
// the device no longer uses.
func (s *stream) pass(seq uint64) {
	s.passed = max(s.passed, seq)
	n := 0
	for n < len(s.released) && s.released[n].unused() {
		s.released[n].recycle()
		n++
	}
	clear(s.released[:n])
	if n == len(s.released) {
		s.released = s.released[:0]
	} else {
		s.released = s.released[n:]
	}
}

func (s *stream) Idle() (bool, error) { return s.probe.Idle() }

func (s *stream) Handle() uintptr {
	s.expose()
	return uintptr(s.list)
}

func (s *stream) expose() {
	s.probe.Expose()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exposed = true
}

func (s *stream) Lend(f func(handle uintptr) error) error {
	handle := s.Handle()
	s.mu.Lock()
	defer s.mu.Unlock()
	return f(handle)
}

func (s *stream) Close() {
	s.probe.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	// The list may still hold barriers, markers and proxies that nobody has waited for.
	if s.owned || s.passed < s.submitted {
		last, err := s.d.visible.get()
		if err == nil && s.barrier(last.handle) == nil {
			_ = s.d.lib.EventHostSynchronize(last.handle, math.MaxUint64)
			last.recycle()
		}
	}
	s.tidy(s.submitted)
	s.closed = true
	s.pass(s.submitted)
	s.d.share(s.list, -1)
	if s.owned {
		_ = s.d.lib.CommandListDestroy(s.list)
	}
}
