package cuda

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/launch"
)

// Kernel is a function that a stream can launch.
type Kernel struct {
	name      string
	lifetime  *lifetime.Object // its module's
	handle    driver.Function
	signature kernelcall.Signature
	limits    kernelcall.Limits
	prints    bool // it is a Go kernel that does

	core        *core
	device      *Device
	usualShared uint32       // the dynamic shared memory that needs no opting in
	optIn       func() error // to the device's most, once
}

// largestChosenBlock bounds the blocks that gust chooses. Larger ones seldom run
// faster, and leave multiprocessors idle in small launches.
const largestChosenBlock = 256

// WrapKernel makes a Kernel from a native function of this context, which its
// owner must keep loaded. The name is for errors. The params may be nil from CUDA
// 12.4 on, and then only their sizes are checked.
func (cu *Context) WrapKernel(handle driver.Function, name string, params []launch.Param) (k *Kernel, err error) {
	var signature []kernelcall.Param
	if params != nil {
		signature = declared(params)
	}
	err = holding(cu.lifetime, func() error {
		if handle == 0 {
			return errNil("handle")
		}
		k, err = cu.newKernel(name, handle, cu.lifetime, signature)
		return err
	})
	return k, fail(fmt.Sprintf("wrap kernel %q", name), cu, err)
}

// newKernel takes a nil signature as unknown.
func (cu *Context) newKernel(name string, handle driver.Function, object *lifetime.Object, signature []kernelcall.Param) (*Kernel, error) {
	lib, info := cu.core.lib, &cu.device.info
	params, err := checkSignature(lib, handle, signature)
	if err != nil {
		return nil, err
	}
	threads, err := lib.FuncGetAttribute(driver.FuncAttributeMaxThreadsPerBlock, handle)
	if err != nil {
		return nil, err
	}
	shared, err := lib.FuncGetAttribute(driver.FuncAttributeMaxDynamicSharedSizeBytes, handle)
	if err != nil {
		return nil, err
	}
	_, preferred, err := lib.OccupancyMaxPotentialBlockSize(handle, 0, 0, min(threads, largestChosenBlock))
	if err != nil {
		return nil, err
	}
	static, err := lib.FuncGetAttribute(driver.FuncAttributeSharedSizeBytes, handle)
	if err != nil {
		return nil, err
	}
	most := max(int32(info.MaxSharedPerBlock)-static, shared)
	k := &Kernel{name: name, lifetime: object, handle: handle, core: cu.core, device: cu.device, usualShared: uint32(shared), limits: kernelcall.Limits{
		Grid: info.MaxGrid, Block: info.MaxBlock, Threads: int(threads), Preferred: int(preferred), Shared: int(most),
	}}
	k.optIn = sync.OnceValue(func() error { return lib.FuncSetAttribute(handle, driver.FuncAttributeMaxDynamicSharedSizeBytes, most) })
	k.signature = kernelcall.Signature{Kernel: k, Params: params}
	return k, nil
}

// checkSignature compares a signature with the sizes that the driver reports,
// and returns whichever says more. The driver reads as many arguments as the
// code has, so a wrong signature could crash the process.
func checkSignature(lib *driver.Lib, handle driver.Function, signature []kernelcall.Param) ([]kernelcall.Param, error) {
	var reported []kernelcall.Param
	for {
		_, size, err := lib.FuncGetParamInfo(handle, uint64(len(reported)))
		if errors.Is(err, driver.ErrInvalidValue) { // past the last
			break
		}
		switch unsupported := errors.Is(err, errors.ErrUnsupported); {
		case unsupported && signature != nil:
			return signature, nil
		case unsupported:
			return nil, fmt.Errorf("its parameters are unknown: %w; declare them, or give the PTX, in ModuleOptions", err)
		case err != nil:
			return nil, err
		}
		reported = append(reported, kernelcall.NewParam("", int(size), kernelcall.Unknown))
	}
	if signature == nil {
		return reported, nil
	}
	return signature, checkSizes(signature, reported)
}

func checkSizes(said, actual []kernelcall.Param) error {
	if !slices.EqualFunc(said, actual, func(a, b kernelcall.Param) bool { return a.Size() == b.Size() }) {
		return failure.Invalidf("its parameters are said to be %q, but in the code they are %q", said, actual)
	}
	return nil
}

// Name returns the name by which the kernel was asked for.
func (k *Kernel) Name() string { return k.name }

// Handle returns the native function.
func (k *Kernel) Handle() driver.Function { return k.handle }

// With returns a call of k with a copy of args. Each may be:
//
//   - a [Buffer], [Pinned], [Managed] or [Pitched], or nil, for a pointer;
//   - a [Texture], a [Surface] or a [Condition], for its handle type;
//   - an int or a uint, for any integer parameter that holds its value;
//   - any other number, a bool, or an array or struct without Go pointers, for
//     a parameter of just that size.
//
// [Stream.Launch] checks them. Up to 12 numbers and buffers, 8 of them buffers,
// cost no allocation.
func (k *Kernel) With(args ...any) (call launch.Call) {
	(*kernelcall.Call)(&call).Init(&k.signature, args)
	return call
}
