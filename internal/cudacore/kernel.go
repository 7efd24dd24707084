package cudacore

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/program"
)

// Kernel is a function that is loaded in a context, and a [kernelcall.NativeKernel]. Package
// cuda defines its Kernel as this type, so it has no exported field.
type Kernel struct {
	common      kernelcall.Kernel
	context     *Context
	usualShared uint32       // the dynamic shared memory that needs no opting in
	optIn       func() error // raises the kernel's dynamic shared memory to the device's limit, once

	// A Go kernel may have faster code, for the launches of which an assumption holds. Its limits
	// and its resources are then those that suit both.
	special *Kernel
	assumed program.Assumption
	waits   bool // it is a Go kernel that begins by waiting for the launch before it

	tiled *tiled // nil unless it is a Go kernel whose launch the compiler shapes
}

// largestChosenBlock bounds the blocks that gust chooses. Larger ones seldom run
// faster, and leave multiprocessors idle in small launches.
const largestChosenBlock = 256

// KernelOf returns the CUDA side of a kernel that a CUDA context has loaded.
func KernelOf(k *kernelcall.Kernel) *Kernel { return k.Native.(*Kernel) }

// Common returns the kernel as calls refer to it.
func (k *Kernel) Common() *kernelcall.Kernel { return &k.common }

// Context returns the context that loaded the kernel.
func (k *Kernel) Context() *Context { return k.context }

// WithLifetime returns a copy of k whose use keeps an object from being released.
func (k *Kernel) WithLifetime(object *lifetime.Object) *Kernel {
	copied := new(*k)
	copied.common.Lifetime, copied.common.Native = object, copied
	return copied
}

// NewKernel describes a native function. If params is nil, it asks the driver for them.
func (c *Context) NewKernel(name string, handle driver.Function, params []kernelcall.Param) (*Kernel, error) {
	params, err := c.checkParams(handle, params)
	if err != nil {
		return nil, err
	}
	k := &Kernel{context: c, common: kernelcall.Kernel{Name: name, Params: params, Handle: uintptr(handle)}}
	k.common.Native = k
	var threads, dynamic, static int
	if err := k.Read(map[driver.FunctionAttribute]*int{
		driver.FuncAttributeMaxThreadsPerBlock:        &threads,
		driver.FuncAttributeMaxDynamicSharedSizeBytes: &dynamic,
		driver.FuncAttributeSharedSizeBytes:           &static,
	}); err != nil {
		return nil, err
	}
	_, preferred, err := c.Lib.OccupancyMaxPotentialBlockSize(handle, 0, 0, int32(min(threads, largestChosenBlock)))
	if err != nil {
		return nil, Failed("cuOccupancyMaxPotentialBlockSize", err)
	}
	info := &c.Device.info
	most := max(info.MaxSharedPerBlock-static, dynamic)
	k.common.Limits = kernelcall.Limits{Grid: info.MaxGrid, Block: info.MaxBlock, Threads: threads, Preferred: int(preferred), Shared: most}
	k.usualShared = uint32(dynamic)
	k.optIn = sync.OnceValue(func() error {
		return Failed("cuFuncSetAttribute", c.Lib.FuncSetAttribute(handle, driver.FuncAttributeMaxDynamicSharedSizeBytes, int32(most)))
	})
	return k, nil
}

// Each calls f for the native function, or for both if there are two, up to the first error.
func (k *Kernel) Each(f func(driver.Function) error) error {
	err := f(driver.Function(k.common.Handle))
	if err == nil && k.special != nil {
		return k.special.Each(f)
	}
	return err
}

// Read asks the driver for each attribute, and raises its field to that value.
func (k *Kernel) Read(fields map[driver.FunctionAttribute]*int) error {
	return k.Each(func(function driver.Function) error {
		for attribute, field := range fields {
			value, err := k.context.Lib.FuncGetAttribute(attribute, function)
			if err != nil {
				return Failed("cuFuncGetAttribute", err)
			}
			*field = max(*field, int(value))
		}
		return nil
	})
}

// checkParams compares parameters with the sizes that the driver reports, and returns
// whichever says more. The driver reads as many arguments as the code has, so wrong
// parameters could crash the process.
func (c *Context) checkParams(handle driver.Function, params []kernelcall.Param) ([]kernelcall.Param, error) {
	var reported []kernelcall.Param
	for {
		_, size, err := c.Lib.FuncGetParamInfo(handle, uint64(len(reported)))
		if errors.Is(err, driver.ErrInvalidValue) { // past the last
			break
		}
		unsupported := errors.Is(err, errors.ErrUnsupported)
		switch {
		case unsupported && params != nil:
			return params, nil
		case unsupported:
			return nil, fmt.Errorf("its parameters are unknown: %w; declare them, or give the PTX, in ModuleOptions", err)
		case err != nil:
			return nil, Failed("cuFuncGetParamInfo", err)
		}
		reported = append(reported, kernelcall.NewParam("", int(size), kernelcall.Unknown))
	}
	if params == nil {
		return reported, nil
	}
	return params, CheckSizes(params, reported)
}

// CheckSizes fails unless the parameters that a user declared have the sizes of those in the code.
func CheckSizes(said, actual []kernelcall.Param) error {
	if !slices.EqualFunc(said, actual, func(a, b kernelcall.Param) bool { return a.Size() == b.Size() }) {
		return failure.Invalidf("its parameters are said to be %q, but in the code they are %q", said, actual)
	}
	return nil
}

// AllowShared prepares the kernel for that many bytes of dynamic shared memory.
func (k *Kernel) AllowShared(bytes uint32) error {
	for ; k != nil; k = k.special {
		if bytes <= k.usualShared {
			continue
		}
		if err := k.optIn(); err != nil {
			return err
		}
	}
	return nil
}

// Resources returns what the kernel takes on its device.
func (k *Kernel) Resources() (r kernelcall.Resources, err error) {
	err = k.Read(map[driver.FunctionAttribute]*int{
		driver.FuncAttributeNumRegs:         &r.Registers,
		driver.FuncAttributeLocalSizeBytes:  &r.Local,
		driver.FuncAttributeSharedSizeBytes: &r.StaticShared,
	})
	return r, err
}

// Occupancy returns how many such blocks one multiprocessor can run at once.
func (k *Kernel) Occupancy(threads, shared int) (int, error) {
	if err := k.AllowShared(uint32(shared)); err != nil {
		return 0, err
	}
	blocks := math.MaxInt
	err := k.Each(func(function driver.Function) error {
		n, err := k.context.Lib.OccupancyMaxActiveBlocksPerMultiprocessor(function, int32(threads), uint64(shared))
		blocks = min(blocks, int(n))
		return Failed("cuOccupancyMaxActiveBlocksPerMultiprocessor", err)
	})
	return blocks, err
}
