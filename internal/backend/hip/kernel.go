package hip

import (
	"errors"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

type kernel struct {
	d          *device
	handle     api.Function
	maxThreads int // of a block
	resources  kernelcall.Resources
}

// load finds the kernel in a module, and reads its attributes. The device must be current.
func (k *kernel) load(module api.Module, name string) (err error) {
	k.handle, err = k.d.lib.ModuleGetFunction(module, name)
	if err != nil {
		return err
	}
	get := func(attribute api.FunctionAttribute) int {
		value, failed := k.d.lib.FuncGetAttribute(attribute, k.handle)
		err = errors.Join(err, failed)
		return int(value)
	}
	k.maxThreads = get(api.FuncAttributeMaxThreadsPerBlock)
	k.resources = kernelcall.Resources{
		Registers: get(api.FuncAttributeNumRegs), Local: get(api.FuncAttributeLocalSizeBytes), StaticShared: get(api.FuncAttributeSharedSizeBytes),
	}
	return err
}

func (k *kernel) Resources() (kernelcall.Resources, error) { return k.resources, nil }

func (k *kernel) Occupancy(threads, shared int) (int, error) {
	var blocks int32
	err := k.d.do(func() (err error) {
		blocks, err = k.d.lib.ModuleOccupancyMaxActiveBlocksPerMultiprocessor(k.handle, int32(threads), uint64(shared))
		return err
	})
	return int(blocks), err
}

func (s *stream) launch(op *backend.Op) error {
	lib, k := s.d.lib, op.Kernel.Native.(*kernel)
	g, b, args := &op.Shape.Grid, &op.Shape.Block, s.frame.Pack(&op.Call)
	if op.Options == nil || !op.Options.Cooperative {
		return lib.ModuleLaunchKernel(k.handle, g[0], g[1], g[2], b[0], b[1], b[2], op.Shape.Shared, s.handle, args, nil)
	}
	// The runtime checks the grid too, but it counts the threads in 32 bits, and so lets
	// some huge grids through.
	blocks, err := k.Occupancy(int(b[0]*b[1]*b[2]), int(op.Shape.Shared))
	if err != nil {
		return err
	}
	resident := blocks * s.d.info.Multiprocessors
	if float64(g[0])*float64(g[1])*float64(g[2]) > float64(resident) {
		return backend.NotResident(resident, *g)
	}
	return lib.ModuleLaunchCooperativeKernel(k.handle, g[0], g[1], g[2], b[0], b[1], b[2], op.Shape.Shared, s.handle, args)
}
