package cuda

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/cudacore"
)

// Context is an address space on a device, and makes the objects that live in
// it. Objects can be used together if their contexts have the same [Context.Handle].
type Context struct {
	objectLink
	device   *Device
	core     *cudacore.Context
	lifetime *lifetime.Object
	borrowed bool
	scope    *outcome.Scope
	compiled sync.Map // from each *kernelcall.Compiled that it has loaded to a *Kernel
}

// PrimaryContext opens the context that the device shares with the CUDA runtime
// and its libraries. Most programs want this one. Each call returns a Context
// of its own, to be closed on its own.
func (d *Device) PrimaryContext() (*Context, error) {
	const op = "open the primary context"
	if hostThreads.has() {
		return nil, fail(op, d, errInHostFunction)
	}
	core, root, err := d.inner().OpenPrimary(lifetime.TrackerOf(d))
	if err != nil {
		return nil, fail(op, d, err)
	}
	return d.contextOf(core, root), nil
}

// openContext makes a Context of a native one, which it destroys if it owns that.
func (d *Device) openContext(handle driver.Context, own Ownership) *Context {
	cu := d.contextOf(d.inner().Open(handle, own.inner(), func() error { return d.Lib().CtxDestroy(handle) }, lifetime.TrackerOf(d)))
	cu.borrowed = own.inner().IsBorrowed()
	return cu
}

func (d *Device) contextOf(core *cudacore.Context, root *lifetime.Object) *Context {
	cu := &Context{device: d, core: core, lifetime: root, scope: d.newScope()}
	cu.objectLink = cudacore.LinkTo[cudacore.Object]((*contextInside)(cu))
	return cu
}

// Scheduling is how a thread waits inside the driver. It concerns foreign code
// and raw calls, as gust's own waits poll.
type Scheduling uint8

// The ways for a thread to wait.
const (
	ScheduleAuto  Scheduling = iota // the driver chooses
	ScheduleSpin                    // it keeps its core
	ScheduleYield                   // it spins, and yields to other threads
	ScheduleBlock                   // it sleeps
)

func (s Scheduling) String() string { return nameOf(s, "auto", "spin", "yield", "block") }

var schedulingFlags = []uint32{driver.CtxSchedAuto, driver.CtxSchedSpin, driver.CtxSchedYield, driver.CtxSchedBlockingSync}

// ContextOptions are the options of [Device.NewContext].
type ContextOptions struct {
	_ [0]func()

	Scheduling Scheduling
	// KeepLocalMemory stops the driver from shrinking the threads' local memory
	// again after a kernel that needed more.
	KeepLocalMemory bool
}

// NewContext creates a context that nothing else shares.
func (d *Device) NewContext(opts *ContextOptions) (*Context, error) {
	const op = "create a context"
	o := valueOf(opts)
	flags, err := native(schedulingFlags, o.Scheduling)
	if err != nil {
		return nil, fail(op, d, err)
	}
	if o.KeepLocalMemory {
		flags |= driver.CtxLmemResizeToMax
	}
	handle, err := reclaiming(func() (driver.Context, error) {
		// The driver pushes the new context on the thread that creates it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		handle, err := d.Lib().CtxCreateV2(flags, d.Handle())
		if err == nil {
			_, _ = d.Lib().CtxPopCurrent() // fails only on an empty stack
		}
		return handle, err
	})
	if err != nil {
		return nil, fail(op, d, err)
	}
	return d.openContext(handle, Owned()), nil
}

// valueOf returns the options, or the defaults for nil.
func valueOf[T any](opts *T) (value T) {
	if opts != nil {
		value = *opts
	}
	return value
}

// WrapContext makes a Context from a native context of d. A primary context
// cannot be [Owned]: borrow it, or call [Device.PrimaryContext].
func (d *Device) WrapContext(handle driver.Context, own Ownership) (*Context, error) {
	const op = "wrap a context"
	if handle == 0 {
		return nil, fail(op, d, failure.Nil("handle"))
	}
	device, err := d.Lib().In(handle).CtxGetDevice()
	if err != nil {
		return nil, fail(op, d, err)
	}
	if device != d.Handle() {
		return nil, fail(op, d, failure.Invalidf("it is a context of device %d, not of device %d", device, d.Handle()))
	}
	if own.inner().IsOwned() && d.isPrimary(handle) {
		return nil, fail(op, d, failure.Invalidf("the primary context cannot be Owned; borrow it, or call PrimaryContext"))
	}
	return d.openContext(handle, own), nil
}

func (d *Device) isPrimary(handle driver.Context) bool {
	// Retaining an inactive one would start it, which is slow.
	if _, active, err := d.Lib().DevicePrimaryCtxGetState(d.Handle()); err != nil || active == 0 {
		return false
	}
	primary, err := d.Lib().DevicePrimaryCtxRetain(d.Handle())
	if err == nil {
		_ = d.Lib().DevicePrimaryCtxRelease(d.Handle()) // it was just retained
	}
	return primary == handle
}

// Device returns the context's device.
func (cu *Context) Device() *Device { return cu.device }

// Handle returns the native context.
func (cu *Context) Handle() driver.Context { return cu.core.Native }

// Lib returns the driver, bound so that each raw call runs in this context.
func (cu *Context) Lib() *driver.Lib { return cu.core.Lib }

// String names the context as errors do.
func (cu *Context) String() string { return cu.lifetime.String() }

// holding runs f while the object cannot be released.
func holding(object *lifetime.Object, f func() error) error {
	if hostThreads.has() {
		return errInHostFunction
	}
	if !object.Hold() {
		return object.ErrClosed()
	}
	defer object.Unhold()
	return f()
}

// Memory returns the bytes that are free on the device, and its total.
func (cu *Context) Memory() (free, total int64, err error) {
	err = holding(cu.lifetime, func() error {
		f, t, err := cu.core.Lib.MemGetInfo()
		free, total = int64(f), int64(t)
		return err
	})
	return free, total, fail("read the free memory", cu, err)
}

// Wait waits for all the work submitted to the context so far, by foreign code too.
// As the driver's wait would break a capture, it also waits for those to end.
//
// It returns the failures on the streams that cu made, closed ones included, which no read
// and no wait for a stream or for cu has returned.
func (cu *Context) Wait(ctx context.Context) error {
	waits := cu.scope.Waits()
	return fail("wait", cu, holding(cu.lifetime, func() error {
		if err := checkOutsideCapture(); err != nil {
			return err
		}
		for _, timeline := range cu.core.Domain.Timelines() {
			if err := timeline.Wait(ctx); err != nil {
				return err
			}
		}
		// Only the driver knows of foreign streams, and its wait cannot be cancelled.
		result := make(chan error, 1)
		go func() {
			result <- holding(cu.lifetime, func() error { return cu.core.Captures.Alone(ctx, cu.core.Lib.CtxSynchronize) })
		}()
		select {
		case err := <-result:
			cu.core.Reports.Flush()
			return cmp.Or(err, cu.scope.Waited(waits))
		case <-ctx.Done():
			return ctx.Err()
		}
	}))
}

// Reclaim waits until all of the context's objects that are closed have been
// released, and after Close, the context itself. Allocations do this by
// themselves when memory runs out; call it before something else needs the memory.
//
// It also waits for those that a [Graph] or an [Executable] still uses, so close that first.
// The release of a context waits until the driver's other contexts are idle.
// After Close, it returns the failures on the context's streams that nobody has seen.
func (cu *Context) Reclaim(ctx context.Context) error {
	if hostThreads.has() {
		return fail("wait for releases", cu, errInHostFunction)
	}
	if err := cu.lifetime.Flush(ctx); err != nil || !cu.lifetime.Closed() {
		return fail("wait for releases", cu, err)
	}
	return cu.scope.Left()
}

// Close closes the context and every object that it made. Pending work goes on.
// It returns the failures on its streams that have happened and that nobody has seen.
//
// For a [Borrowed] context alone, Close waits for that work and for the
// releases, since the owner may destroy the handle as soon as it returns.
func (cu *Context) Close() error {
	if err := closeObject(cu.lifetime); err != nil {
		return err
	}
	if cu.borrowed {
		return cu.Reclaim(context.Background())
	}
	return cu.scope.Left()
}
