package cpu

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

// A core counts as a multiprocessor of a GPU that can hold this much at once. It bounds the
// goroutines and the memory of a cooperative launch, all of whose blocks may have to exist together.
const maxBlocksPerCore, maxThreadsPerCore = 32, 2048

// preferredThreads is the block of a launch that leaves its size open.
const preferredThreads = 256

// kernel is code that the device has loaded.
type kernel interface {
	kernelcall.NativeKernel
	// pack gives l the arguments of op.
	pack(l *launch, op *backend.Op) error
	// perform returns when no thread of l is left. If l fails, it loses the device.
	perform(l *launch, t *team)
}

// occupancy is the part of a [kernelcall.NativeKernel] that all kernels share.
type occupancy struct{}

func (occupancy) Occupancy(threads, _ int) (int, error) {
	return min(maxBlocksPerCore, maxThreadsPerCore/threads), nil
}

// launch is a kernel's shape and a copy of its arguments.
type launch struct {
	kernel      kernel
	shape       kernelcall.Shape
	cooperative bool
	frame       kernelcall.Frame
	params      []byte // as the machine takes them
}

func (l *launch) set(d *device, op *backend.Op) error {
	l.kernel, l.shape = op.Kernel.Native.(kernel), op.Shape
	l.cooperative = op.Options != nil && op.Options.Cooperative
	if l.cooperative {
		perCore, _ := occupancy{}.Occupancy(int(volume(l.shape.Block)), 0)
		if most := uint64(perCore * d.info.Multiprocessors); volume(l.shape.Grid) > most {
			return backend.NotResident(int(most), l.shape.Grid)
		}
	}
	return l.kernel.pack(l, op)
}

func volume(size [3]uint32) uint64 { return uint64(size[0]) * uint64(size[1]) * uint64(size[2]) }
