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

type lane struct {
	d     *device
	list  ze.CommandListHandle
	owned bool
	probe idle.Probe

	// A list is for one thread at a time, and queries append to it too.
	mu                *listLock
	submitted, passed uint64
	exposed, closed   bool
	spent             []*mark // released, but the device may not have finished with them
	frame             kernelcall.Frame
	waits             []ze.EventHandle
}

// listLock is shared by the lanes of one list, as a lane's handle can be wrapped.
type listLock struct {
	sync.Mutex
	lanes int // guarded by the device's lock
}

// share adds n to the lanes of a list.
func (d *device) share(list ze.CommandListHandle, n int) *listLock {
	d.mu.Lock()
	defer d.mu.Unlock()
	lock := cmp.Or(d.locks[list], new(listLock))
	d.locks[list] = lock
	if lock.lanes += n; lock.lanes == 0 {
		delete(d.locks, list)
	}
	return lock
}

var markerOp = backend.Op{Kind: backend.Marker}

func (d *device) newLane(list ze.CommandListHandle, owned bool) *lane {
	l := &lane{d: d, list: list, owned: owned, mu: d.share(list, 1)}
	l.probe.Marker = func() (backend.Event, error) { return l.submit(&markerOp, nil, backend.Untimed) }
	return l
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
	list, err := d.newList(group, priority)
	if err != nil {
		return nil, err
	}
	return d.newLane(list, true), nil
}

// WrapStream takes an immediate command list on engines that run kernels. Version 1.4
// cannot be asked whether it is one.
func (d *device) WrapStream(handle uintptr, _ backend.StreamOptions, owned bool) (backend.Stream, error) {
	if handle == 0 {
		return nil, failure.Invalidf("the handle is nil")
	}
	l := d.newLane(ze.CommandListHandle(handle), owned)
	l.Handle()
	return l, nil
}

func (l *lane) Submit(op *backend.Op, after []backend.Event, marking backend.EventKind) (backend.Event, error) {
	defer l.probe.Submitted()
	return l.submit(op, after, marking)
}

func (l *lane) submit(op *backend.Op, after []backend.Event, marking backend.EventKind) (_ backend.Event, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.submitted++
	l.waits = l.waits[:0]
	for _, m := range after {
		l.waits = append(l.waits, m.(*mark).event)
	}
	if marking == backend.NoEvent {
		return nil, l.append(op, &mark{})
	}
	m := marks.Get().(*mark)
	m.lane, m.seq, m.pool = l, l.submitted, &l.d.private
	if marking == backend.Timed {
		m.pool = &l.d.timed
	} else if op.Kind == backend.Marker { // those are mostly for the host
		m.pool = &l.d.visible
	}
	if m.event, err = m.pool.get(); err == nil {
		if err = l.append(op, m); err == nil {
			return m, nil
		}
	}
	l.spent = append(l.spent, m)
	return nil, err
}

// append appends the commands of op, behind l.waits and all earlier ones, and has
// them signal the event of m, if it has one.
func (l *lane) append(op *backend.Op, m *mark) error {
	// A barrier with a wait list waits for nothing else, so it cannot do for both.
	if len(l.waits) > 0 {
		if err := l.d.lib.CommandListAppendBarrier(l.list, 0, uint32(len(l.waits)), unsafe.SliceData(l.waits)); err != nil {
			return err
		}
	}
	if op.Kind == backend.Marker {
		return l.barrier(m.event)
	}
	if l.exposed { // foreign work leaves none behind it
		if err := l.barrier(0); err != nil {
			return err
		}
	}
	// Even after a failure, as some of the commands may be there.
	return cmp.Or(l.command(op, m), l.barrier(0))
}

func (l *lane) command(op *backend.Op, m *mark) (err error) {
	lib, size := l.d.lib, uint64(op.Size)
	switch op.Kind {
	case backend.Launch:
		return l.launch(op, m.event)
	case backend.Copy:
		return lib.CommandListAppendMemoryCopy(l.list, op.Dst.Pointer(), op.Src.Pointer(), size, m.event, 0, nil)
	case backend.CopyBox:
		return l.copyBox(op, m)
	case backend.Fill:
		return lib.CommandListAppendMemoryFill(l.list, op.Dst.Address, unsafe.Pointer(&op.Pattern[0]), uint64(len(op.Pattern)), size, m.event, 0, nil)
	case backend.Prefetch:
		if !op.ToHost { // which happens when the host touches it
			err = lib.CommandListAppendMemoryPrefetch(l.list, op.Dst.Address, size)
		}
	case backend.Advise:
		for _, advice := range advices[op.Advice] {
			if err == nil {
				err = lib.CommandListAppendMemAdvise(l.list, l.d.handle, op.Dst.Address, size, advice)
			}
		}
	}
	if err != nil {
		return err
	}
	return l.barrier(m.event)
}

// advices has the nearest that version 1.4 comes to each: it cannot prefer the host.
var advices = [...][]ze.MemoryAdvice{
	backend.NoAdvice:          {ze.MemoryAdviceClearReadMostly, ze.MemoryAdviceClearPreferredLocation},
	backend.ReadMostly:        {ze.MemoryAdviceSetReadMostly},
	backend.PreferredOnDevice: {ze.MemoryAdviceSetPreferredLocation},
	backend.PreferredOnHost:   {ze.MemoryAdviceClearPreferredLocation},
}

func (l *lane) barrier(signal ze.EventHandle) error {
	return l.d.lib.CommandListAppendBarrier(l.list, signal, 0, nil)
}

// pass notes that the submissions up to seq are over, and recycles what that frees.
func (l *lane) pass(seq uint64) {
	l.passed = max(l.passed, seq)
	n := 0
	for ; n < len(l.spent) && l.spent[n].quiet(); n++ {
		l.spent[n].recycle()
	}
	if clear(l.spent[:n]); n == len(l.spent) {
		l.spent = l.spent[:0]
	} else {
		l.spent = l.spent[n:]
	}
}

func (l *lane) Idle() (bool, error) { return l.probe.Idle() }

func (l *lane) Handle() uintptr {
	l.probe.Expose()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.exposed = true
	return uintptr(l.list)
}

func (l *lane) Lend(f func(handle uintptr) error) error {
	handle := l.Handle()
	l.mu.Lock()
	defer l.mu.Unlock()
	return f(handle)
}

func (l *lane) Close() {
	l.probe.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.owned || l.passed < l.submitted { // barriers, markers and proxies that nobody waited for
		if last, err := l.d.visible.get(); err == nil && l.barrier(last) == nil {
			_ = l.d.lib.EventHostSynchronize(last, math.MaxUint64)
			l.d.visible.put(last)
		}
	}
	l.closed = true
	l.pass(l.submitted)
	if l.d.share(l.list, -1); l.owned {
		_ = l.d.lib.CommandListDestroy(l.list)
	}
}
