package schedule

import (
	"cmp"
	"errors"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// Kernel is a kernel that a device has loaded.
type Kernel struct {
	_ [0]func()

	common *kernelcall.Kernel
}

// withLifetime returns a copy of an adapter's kernel that belongs to object. If the adapter
// itself referred to the object, the collector could never close it.
func withLifetime(k *kernelcall.Kernel, object *lifetime.Object) *kernelcall.Kernel {
	k = new(*k)
	k.Lifetime = object
	return k
}

// Common returns the kernel as calls refer to it.
func (k *Kernel) Common() *kernelcall.Kernel { return k.common }

// Resources returns what the kernel takes on its device. A number that the runtime does not
// tell is 0.
func (k *Kernel) Resources() (resources kernelcall.Resources, err error) {
	err = k.ask("describe ", func() (err error) {
		resources, err = k.common.Native.Resources()
		if errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		return err
	})
	return resources, err
}

// Occupancy returns how many such blocks one multiprocessor can run at once.
func (k *Kernel) Occupancy(threads, shared int) (blocks int, err error) {
	err = k.ask("find the occupancy of ", func() (err error) {
		if err := k.common.CheckBlock(threads, shared); err != nil {
			return err
		}
		blocks, err = k.common.Native.Occupancy(threads, shared)
		return err
	})
	return blocks, err
}

// ask keeps the kernel loaded while it calls question. The kernel's name is appended to op.
func (k *Kernel) ask(op string, question func() error) error {
	object := k.common.Lifetime
	if !object.Hold() {
		return Fail(op+k.common.Name, nil, object.ErrClosed())
	}
	defer object.Unhold()
	return Fail(op+k.common.Name, object, question())
}

// KernelOf returns the kernel that a call runs on the device.
func (dev *Device) KernelOf(call *kernelcall.Call) (*Kernel, error) {
	k, err := dev.d.load(call)
	if err == nil {
		err = cmp.Or(dev.d.check(dev.lifetime), dev.d.check(k.Lifetime))
	}
	if err != nil {
		return nil, Fail("find the kernel of a call", dev, err)
	}
	return &Kernel{common: k}, nil
}

// kernelOf is [device.load], but first tries the Go kernel that the queue launched last.
func (q *queue) kernelOf(call *kernelcall.Call) (*kernelcall.Kernel, error) {
	k := call.Kernel()
	if k != nil && k.Compiled == nil {
		return k, nil
	}
	if recent := q.recentGo.Load(); recent != nil && k != nil && k.Lifetime == nil && recent.Compiled == k.Compiled {
		return recent, nil
	}
	k, err := q.load(call)
	if err == nil && call.Kernel().Lifetime == nil && !k.Compiled.Watched() {
		q.recentGo.Store(k)
	}
	return k, err
}

// load returns the kernel of a call. It loads a Go kernel the first time, so the caller does
// not hold the scheduler's lock.
func (d *device) load(call *kernelcall.Call) (*kernelcall.Kernel, error) {
	return call.Load(&d.goKernels, d.loadGoKernel)
}

func (d *device) loadGoKernel(compiled *kernelcall.Compiled) (*kernelcall.Kernel, error) {
	adapter, ok := d.adapter.(backend.GoDevice)
	if !ok {
		return nil, failure.Newf(errors.ErrUnsupported, "%s does not run Go kernels", d.info.ID)
	}
	if !d.inner.Hold() {
		return nil, d.inner.ErrClosed()
	}
	defer d.inner.Unhold()
	native, err := backend.TimeLoad(&d.Loads, compiled.Name, func() (*kernelcall.Kernel, error) {
		return reclaiming(d, func() (*kernelcall.Kernel, error) { return adapter.LoadGoKernel(compiled) })
	})
	if err != nil {
		return nil, err
	}
	// The first report pins memory, which may wait for the device as loading does.
	report, err := d.Reports.Get(native.Prints)
	if err != nil {
		return nil, err
	}
	report.Release()
	return withLifetime(native, d.inner), nil
}
