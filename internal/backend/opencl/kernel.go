package opencl

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/format/devcode"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
)

type kernel struct {
	*devcode.Kernel
	d        *device
	handle   cl.Kernel
	hasLocal bool

	// The arguments are part of the native kernel, so mu is held from the first of
	// them until it is enqueued.
	mu sync.Mutex
}

func (k *kernel) setArguments(values []unsafe.Pointer, params []kernelcall.Param, shared uint64) (err error) {
	lib, arg := k.d.lib, 0
	for i := range k.Params {
		switch index := uint32(i); k.Params[i].Role {
		case devcode.Local:
			if err := lib.SetKernelArg(k.handle, index, shared, nil); err != nil {
				return err
			}
			continue
		case devcode.Pointer:
			if address := *(*uint64)(values[arg]); address != 0 && address < madeUp && k.d.svm != 0 {
				err = lib.SetKernelArgSVMPointer(k.handle, index, address)
			} else {
				err = k.setBuffer(index, address)
			}
		default:
			err = lib.SetKernelArg(k.handle, index, uint64(params[arg].Size()), values[arg])
		}
		if arg++; err != nil {
			return fmt.Errorf("argument %d: %w", arg, err)
		}
	}
	return nil
}

func (k *kernel) setBuffer(index uint32, address uint64) error {
	var mem cl.Mem
	if address != 0 {
		switch b, offset, err := k.d.buffers.find(address); {
		case err != nil:
			return err
		case offset == 0:
			mem = b.mem
		case offset == b.size: // an empty view
		case offset%k.d.alignment != 0:
			return failure.Newf(errors.ErrUnsupported, "the view starts %d bytes into a buffer that is not shared virtual memory, so that must be a multiple of %d; pass the buffer and an index", offset, k.d.alignment)
		default:
			if mem, err = k.d.view(b, offset); err != nil {
				return err
			}
		}
	}
	return k.d.lib.SetKernelArg(k.handle, index, uint64(unsafe.Sizeof(mem)), unsafe.Pointer(&mem))
}
