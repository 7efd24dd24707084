package cuda

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/failure"
	"github.com/gustgpu/gust/internal/lifetime"
	"github.com/gustgpu/gust/internal/pack"
	"github.com/gustgpu/gust/launch"
)

// Kernel is a function that a stream can launch.
type Kernel struct {
	name      string
	life      *lifetime.Object // its module's
	handle    driver.Function
	signature pack.Signature
	limits    pack.Limits
}

// largestChosenBlock bounds the blocks that gust chooses. Larger ones seldom run
// faster, and leave multiprocessors idle in small launches.
const largestChosenBlock = 256

// WrapKernel makes a Kernel from a native function of this context, which its
// owner must keep loaded. The name is for errors. The params may be nil from CUDA
// 12.4 on, and then only their sizes are checked.
func (cu *Context) WrapKernel(handle driver.Function, name string, params []launch.Param) (k *Kernel, err error) {
	var signature []pack.Param
	if params != nil {
		signature = declared(params)
	}
	err = holding(cu.life, func() error {
		if handle == 0 {
			return errNil("handle")
		}
		k, err = cu.newKernel(name, handle, cu.life, signature)
		return err
	})
	return k, fail(fmt.Sprintf("wrap kernel %q", name), cu, err)
}

// newKernel takes a nil signature as unknown.
func (cu *Context) newKernel(name string, handle driver.Function, life *lifetime.Object, signature []pack.Param) (*Kernel, error) {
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
	k := &Kernel{name: name, life: life, handle: handle, limits: pack.Limits{
		Grid: info.MaxGrid, Block: info.MaxBlock, Threads: int(threads), Preferred: int(preferred), Shared: int(shared),
	}}
	k.signature = pack.Signature{Kernel: k, Params: params}
	return k, nil
}

// checkSignature compares a signature with the sizes that the driver reports,
// and returns whichever says more. The driver reads as many arguments as the
// code has, so a wrong signature could crash the process.
func checkSignature(lib *driver.Lib, handle driver.Function, signature []pack.Param) ([]pack.Param, error) {
	var reported []pack.Param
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
		reported = append(reported, pack.NewParam("", int(size), pack.Unknown))
	}
	if signature == nil {
		return reported, nil
	}
	if !slices.EqualFunc(signature, reported, func(a, b pack.Param) bool { return a.Size() == b.Size() }) {
		return nil, failure.Invalidf("its parameters are said to be %q, but in the code they are %q", signature, reported)
	}
	return signature, nil
}

// Name returns the name by which the kernel was asked for.
func (k *Kernel) Name() string { return k.name }

// Handle returns the native function.
func (k *Kernel) Handle() driver.Function { return k.handle }

// With returns a call of k with a copy of args. Each may be:
//
//   - a [Buffer], a [Pinned] or nil, for a pointer;
//   - an int or a uint, for any integer parameter that holds its value;
//   - any other number, a bool, or an array or struct without Go pointers, for
//     a parameter of just that size.
//
// [Stream.Launch] checks them. Up to 12 numbers and buffers, 8 of them buffers,
// cost no allocation.
func (k *Kernel) With(args ...any) (call launch.Call) {
	(*pack.Call)(&call).Init(&k.signature, args)
	return call
}

// Launch submits a kernel. It checks config against the limits of the device and
// of the kernel, and the arguments against its parameters.
func (s *Stream) Launch(config launch.Config, call launch.Call) error {
	c := (*pack.Call)(&call)
	k, _ := c.Kernel().(*Kernel)
	if k == nil {
		return fail("launch", s, failure.Invalidf("the call has no CUDA kernel; make it with Kernel.With"))
	}
	seq := s.lane.Begin()
	var shape pack.Shape
	err := (*pack.Config)(&config).Resolve(&k.limits, &shape)
	if err == nil && (s.life.Closed() || !k.life.Reuse(s.lane, seq) || !c.Reuse(s.lane, seq)) {
		err = s.useCall(k, c, seq)
	}
	if g, b := &shape.Grid, &shape.Block; err == nil && !shape.Empty() {
		args := s.frame.Pack(c)
		for lib := s.quick; ; lib = s.core.lib {
			err = lib.LaunchKernel(k.handle, g[0], g[1], g[2], b[0], b[1], b[2], shape.Shared, s.handle, args, nil)
			if err == nil || lib == s.core.lib {
				break
			}
		}
	}
	s.lane.End()
	if err != nil {
		return fail("launch "+k.name, s, err)
	}
	return nil
}

// useCall checks a call of k, and keeps what it uses for the submission seq.
func (s *Stream) useCall(k *Kernel, c *pack.Call, seq uint64) error {
	if s.life.Closed() {
		return s.life.ErrClosed()
	}
	if k.life.Domain() != &s.core.domain {
		return errForeign(k.life)
	}
	if err := s.use(k.life, seq); err != nil {
		return err
	}
	return c.Use(func(life *lifetime.Object) error { return s.use(life, seq) })
}
