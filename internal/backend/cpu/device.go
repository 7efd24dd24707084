package cpu

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/stage"
)

// Patience is how long one kernel may run once its device is closed. Only tests change it, and
// only while no device is being opened.
var Patience = 2 * time.Second

type device struct {
	backend.Shared
	info     *backend.Info
	handle   uintptr
	patience time.Duration

	// User memory lies apart from the reports and logs of Go kernels, so that a stray store of
	// a user's PTX cannot change an address that Go code will follow.
	memory, reports addressSpace
	heap            budget // of what PTX kernels allocate
	// goModules has a function that loads PTX once, for each Go kernel that has no Go code.
	goModules sync.Map

	// Once the device is lost, running kernels stop and no more work starts.
	lost    atomic.Bool
	healthy context.Context // its cause is what the device was lost to
	cancel  context.CancelCauseFunc

	closing sync.Once
	closed  chan struct{}

	mu      sync.Mutex
	streams map[uintptr]*stream
	events  map[uintptr]*event // those whose handle has been given out
}

// lastHandle numbers the handles of all devices, so that none takes another's for its own.
var lastHandle atomic.Uintptr

func open(info *backend.Info) *device {
	d := &device{
		info: info, handle: lastHandle.Add(1), patience: Patience, closed: make(chan struct{}),
		streams: make(map[uintptr]*stream), events: make(map[uintptr]*event),
	}
	d.healthy, d.cancel = context.WithCancelCause(context.Background())
	d.heap.limit = heapBytes
	d.Poller.Notified = true
	d.Zeroer.Info, d.Zeroer.Device = info, d
	d.Staging = stage.NewPool(func(size int) (unsafe.Pointer, error) { return unsafe.Pointer(&make([]byte, size)[0]), nil })
	d.Reports.Map = d.mapReports
	return d
}

func (d *device) Share() *backend.Shared { return &d.Shared }

func (d *device) Handle() uintptr { return d.handle }

// lose fails all the work that has not ended, as a GPU does after an illegal access. Failing only the
// culprit would hide its failure on a queue whose commands have no events.
func (d *device) lose(cause error) {
	d.cancel(cause)
	d.lost.Store(true)
}

// loseTo is lose for the fault of a kernel.
func (d *device) loseTo(fault error) {
	d.lose(failure.WithRemedy(failure.Newf(failure.ErrDeviceLost, "the device is lost: %w", fault), "open it again for further work"))
}

// err returns what the device was lost to, or nil.
func (d *device) err() error {
	if !d.lost.Load() {
		return nil
	}
	return context.Cause(d.healthy)
}

func (d *device) Closing() { d.closing.Do(func() { go d.stopEndlessKernel() }) }

// stopEndlessKernel loses the device if a kernel outlasts its patience. Nothing tells an endless kernel
// from a long one, and the pending work of a closed device is otherwise to go on.
func (d *device) stopEndlessKernel() {
	timer := time.NewTimer(d.patience)
	defer timer.Stop()
	for {
		running := d.runningKernels()
		select {
		case <-d.closed:
			return
		case <-timer.C:
			timer.Reset(d.patience)
		}
		for s, launches := range running {
			if s.launches.Load() == launches {
				d.lose(failure.WithRemedy(
					failure.Newf(failure.ErrClosed, "the device was closed, and has stopped its work because a kernel went on for %v more", d.patience),
					"wait for a long kernel before closing its device"))
				return
			}
		}
	}
}

// runningKernels returns the streams that are in a kernel, each with its count of launches.
func (d *device) runningKernels() map[*stream]uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	running := make(map[*stream]uint64)
	for _, s := range d.streams {
		if launches := s.launches.Load(); launches%2 == 1 {
			running[s] = launches
		}
	}
	return running
}

func (d *device) Close() {
	d.Poller.Drain()
	d.Zeroer.Close()
	d.memory.freeAll()
	d.reports.freeAll()
	close(d.closed)
}
