package cuda

import (
	"fmt"
	"reflect"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
)

// under returns a stand-in for cu, whose objects are children of lifetime. It is for
// constructors, and must not reach a user.
func (cu *Context) under(object *lifetime.Object) *Context {
	return &Context{device: cu.device, core: cu.core, lifetime: object, scope: cu.scope}
}

// ExternalMemory is device memory that another API allocated. [MapExternal]
// and [MapExternalImage] make buffers and images of it.
type ExternalMemory struct {
	_ [0]func()

	cu       *Context
	lifetime *lifetime.Object
	handle   driver.ExternalMemory
	size     int
}

// ExternalMemoryOptions are the options of [Context.ImportMemory].
type ExternalMemoryOptions struct {
	_ [0]func()

	// Dedicated must be set if the exporter allocated the memory for one
	// resource alone, as with Vulkan's VkMemoryDedicatedAllocateInfo.
	Dedicated bool
}

// ImportMemory imports a whole allocation of size bytes. The exporter must use
// the same GPU.
func (cu *Context) ImportMemory(h ExternalHandle, size int, opts *ExternalMemoryOptions) (*ExternalMemory, error) {
	m, err := cu.newExternalMemory(size, Owned(), func() (driver.ExternalMemory, error) {
		if h.kind == nil {
			return 0, errNoHandle
		}
		desc := driver.ExternalMemoryHandleDesc{Type: h.kind.memory, Size: uint64(size)}
		if valueOf(opts).Dedicated {
			desc.Flags = driver.ExternalMemoryDedicated
		}
		return importHandle(h, desc.Handle.FD(), &desc.Handle.Win32().Handle, func() (driver.ExternalMemory, error) {
			return cu.core.Lib.ImportExternalMemory(&desc)
		})
	})
	return m, fail("import memory", cu, err)
}

// WrapExternalMemory makes an ExternalMemory from a native one of size bytes,
// which was imported into this context. That serves the other kinds of handle,
// such as Direct3D's.
func (cu *Context) WrapExternalMemory(handle driver.ExternalMemory, size int, own Ownership) (*ExternalMemory, error) {
	m, err := cu.newExternalMemory(size, own, given(handle))
	return m, fail("wrap external memory", cu, err)
}

func (cu *Context) newExternalMemory(size int, own Ownership, create func() (driver.ExternalMemory, error)) (m *ExternalMemory, err error) {
	if size <= 0 {
		return nil, failure.Invalidf("the size is %d; give that of the exporter's whole allocation, in bytes", size)
	}
	m = &ExternalMemory{cu: cu, size: size}
	m.lifetime, m.handle, err = adopt(cu.lifetime, "external memory", own, lifetime.Stalling, create, cu.core.Lib.DestroyExternalMemory)
	if err != nil {
		return nil, err
	}
	return m, nil
}

// MapExternal returns a buffer of n elements that starts offset bytes into m.
// The offset must be aligned as the exporter requires. Buffers that overlap may
// get different addresses, so map once and use [Buffer.Slice].
//
// Closing the buffer unmaps it, and closing m closes the buffer.
func MapExternal[T any](m *ExternalMemory, offset, n int) (*Buffer[T], error) {
	if m == nil {
		return nil, fail("map external memory", nil, failure.Nil("external memory"))
	}
	core := m.cu.core
	r, err := newRegion[T](m.cu.under(m.lifetime), n, "map", func(r *memory.Region) (spec lifetime.Spec, err error) {
		if err := m.checkRange(offset, r.Size); err != nil {
			return spec, err
		}
		if r.Size == 0 { // the driver refuses an empty mapping
			return lifetime.Spec{Kind: "buffer"}, nil
		}
		desc := driver.ExternalMemoryBufferDesc{Offset: uint64(offset), Size: uint64(r.Size)}
		address, err := reclaiming(func() (driver.DevicePtr, error) { return core.Lib.ExternalMemoryGetMappedBuffer(m.handle, &desc) })
		if err != nil {
			return spec, fmt.Errorf("at offset %d: %w", offset, err)
		}
		r.Address, spec = uint64(address), m.cu.wrapMemory("buffer", address, Owned())
		if err = checkAddress[T](r.Address, n); err != nil {
			spec.Release()
		}
		return spec, err
	})
	return newBuffer[T](r, true, err)
}

// MapExternalImage returns the image that starts offset bytes into m. It must have
// one mipmap level and the device's own layout, which Vulkan calls optimal tiling.
// T, the options and the size are as for [AllocImage], and must be the exporter's.
//
// Closing the image unmaps it, and closing m closes the image.
func MapExternalImage[T any](m *ExternalMemory, offset int, opts *ImageOptions, size ...int) (*Image[T], error) {
	op := fmt.Sprintf("map an image of %v %v", size, reflect.TypeFor[T]())
	if m == nil {
		return nil, fail(op, nil, failure.Nil("external memory"))
	}
	shape, err := describeImage[T](valueOf(opts), size)
	if err != nil {
		return nil, fail(op, m, err)
	}
	box, _ := memory.BoxOf[T](size) // describeImage has checked it
	lib := m.cu.core.Lib
	var a *Image[T]
	object, _, err := adopt(m.lifetime, "image", Owned(), lifetime.Stalling, func() (driver.MipmappedArray, error) {
		if err := m.checkRange(offset, box.Bytes()); err != nil {
			return 0, err
		}
		levels, err := lib.ExternalMemoryGetMappedMipmappedArray(m.handle,
			&driver.ExternalMemoryMipmappedArrayDesc{Offset: uint64(offset), ArrayDesc: shape, NumLevels: 1})
		if err != nil {
			return 0, err
		}
		first, err := lib.MipmappedArrayGetLevel(levels, 0)
		if err == nil {
			a, err = imageOf[T](m.lifetime, first)
		}
		if err != nil {
			_ = lib.MipmappedArrayDestroy(levels)
		}
		return levels, err
	}, lib.MipmappedArrayDestroy)
	if err != nil {
		return nil, fail(op, m, err)
	}
	a.r.Lifetime, a.owner = object, true
	return a, nil
}

func (m *ExternalMemory) checkRange(offset, size int) error {
	if offset < 0 || offset > m.size || size > m.size-offset {
		return failure.Invalidf("%d bytes at offset %d are out of range for %d bytes", size, offset, m.size)
	}
	return nil
}

// Context returns the context that imported the memory.
func (m *ExternalMemory) Context() *Context { return m.cu }

// Handle returns the native external memory, which is valid until Close.
func (m *ExternalMemory) Handle() driver.ExternalMemory { return m.handle }

// String names the memory as errors do.
func (m *ExternalMemory) String() string { return m.lifetime.String() }

// Close closes the buffers and images that were mapped from m, and gives up the import once
// the work that uses them is complete.
func (m *ExternalMemory) Close() error { return closeObject(m.lifetime) }
