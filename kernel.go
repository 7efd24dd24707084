package gust

import (
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/launch"
)

// Kernel is a function that a queue can launch.
type Kernel schedule.Kernel

func (k *Kernel) inner() *schedule.Kernel { return (*schedule.Kernel)(k) }

// KernelOf returns the kernel that a call runs on d. The call's arguments do not matter.
//
// The first use of a Go kernel compiles it for the device and loads it, which may wait for the
// device's pending work. Call KernelOf before the work starts to keep a launch from waiting, or to
// learn whether the device can run the kernel. If it cannot, the error matches
// [errors.ErrUnsupported], and has the kernel's name and the reason.
func (d *Device) KernelOf(call launch.Call) (*Kernel, error) {
	k, err := d.inner().KernelOf((*kernelcall.Call)(&call))
	return (*Kernel)(k), err
}

// Name returns the kernel's name.
func (k *Kernel) Name() string { return k.inner().Common().Name }

// Handle returns the native kernel.
func (k *Kernel) Handle() uintptr { return k.inner().Common().Handle }

// With returns a call of k with a copy of args. Each may be:
//
//   - a buffer, [launch.In] or [launch.Out] of one, or nil, for a pointer;
//   - an int or a uint, for any integer parameter that holds its value;
//   - any other number, a bool, or an array or struct without Go pointers, for a
//     parameter of just that size.
//
// [Queue.Launch] checks them. Up to 12 numbers and buffers, 8 of them buffers, cost
// no allocation.
func (k *Kernel) With(args ...any) (call launch.Call) {
	(*kernelcall.Call)(&call).Init(k.inner().Common(), args)
	return call
}

// KernelInfo describes a kernel as it was compiled for its device. A number that the runtime
// does not tell is 0.
type KernelInfo struct {
	_ [0]func()

	MaxThreadsPerBlock int
	Registers          int // of each thread
	// Local is the bytes of each thread's own memory. The others count the bytes of each
	// block's shared memory.
	Local, StaticShared, MaxDynamicShared int
}

// Info describes the kernel.
func (k *Kernel) Info() (KernelInfo, error) {
	resources, err := k.inner().Resources()
	if err != nil {
		return KernelInfo{}, err
	}
	limits := &k.inner().Common().Limits
	return KernelInfo{
		MaxThreadsPerBlock: limits.Threads, MaxDynamicShared: limits.Shared,
		Registers: resources.Registers, Local: resources.Local, StaticShared: resources.StaticShared,
	}, nil
}

// Occupancy returns how many blocks of that many threads, and with that much dynamic shared
// memory, one multiprocessor can run at once. It fails with [errors.ErrUnsupported] if the
// runtime does not tell.
func (k *Kernel) Occupancy(threads, shared int) (blocks int, err error) {
	return k.inner().Occupancy(threads, shared)
}
