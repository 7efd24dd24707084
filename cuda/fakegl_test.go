package cuda_test

import (
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

// fakeGL is an OpenGL whose objects are the software device's own, and a driver
// that shares them. A name is its object's resource too.
type fakeGL struct {
	*softgpu.Driver
	r *cudatest.Rig

	mu      sync.Mutex
	absent  bool // no context is current
	device  driver.Device
	objects []*glObject
}

type glObject struct {
	buffer             *cuda.Buffer[uint32]
	image              *cuda.Image[uint32]
	registered, mapped bool
	flags              uint32
}

func (f *fakeGL) add(o *glObject) uint32 {
	f.objects = append(f.objects, o)
	return uint32(len(f.objects))
}

func (f *fakeGL) newBuffer(words []uint32) uint32 {
	return f.add(&glObject{buffer: cudatest.Upload(f.r, words...)})
}

func (f *fakeGL) newTexture(words []uint32, width, height int) uint32 {
	image := cudatest.Keep(cuda.AllocImage[uint32](f.r.Cu, nil, width, height))(f.r.T)
	f.r.OK(image.Write(f.r.Ctx, f.r.S, words))
	return f.add(&glObject{image: image})
}

func (f *fakeGL) readBuffer(name uint32, words []uint32) {
	f.r.OK(f.objects[name-1].buffer.Read(f.r.Ctx, f.r.S, words))
}

func (f *fakeGL) readTexture(name uint32, words []uint32) {
	f.r.OK(f.objects[name-1].image.Read(f.r.Ctx, f.r.S, words))
}

func (f *fakeGL) elsewhere(run func()) {
	f.absent = true
	defer func() { f.absent = false }()
	run()
}

// state reports on an object, which releases in the background might change.
func (f *fakeGL) state(name uint32) glObject {
	f.mu.Lock()
	defer f.mu.Unlock()
	return *f.objects[name-1]
}

func (f *fakeGL) GLGetDevices(_ driver.Context, devices *driver.Device, _ uint32, _ driver.GLDeviceList) (uint32, error) {
	if f.absent {
		return 0, driver.ErrInvalidGraphicsContext
	}
	*devices = f.device
	return 1, nil
}

func (f *fakeGL) register(name, flags uint32) (driver.GraphicsResource, error) {
	if name == 0 || int(name) > len(f.objects) {
		return 0, driver.ErrInvalidValue
	}
	f.objects[name-1].registered, f.objects[name-1].flags = true, flags
	return driver.GraphicsResource(name), nil
}

func (f *fakeGL) GraphicsGLRegisterBuffer(_ driver.Context, name, flags uint32) (driver.GraphicsResource, error) {
	return f.register(name, flags)
}

func (f *fakeGL) GraphicsGLRegisterImage(_ driver.Context, name, _, flags uint32) (driver.GraphicsResource, error) {
	return f.register(name, flags)
}

func (f *fakeGL) GraphicsUnregisterResource(_ driver.Context, resource driver.GraphicsResource) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.objects[resource-1].registered = false
	return nil
}

func (f *fakeGL) setMapped(resources []driver.GraphicsResource, mapped bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, resource := range resources {
		o := f.objects[resource-1]
		if !o.registered || o.mapped == mapped {
			f.r.T.Errorf("the driver is asked to set mapped to %v in %+v", mapped, o)
		}
		o.mapped = mapped
	}
	return nil
}

func (f *fakeGL) GraphicsMapResources(_ driver.Context, n uint32, resources *driver.GraphicsResource, _ driver.Stream) error {
	return f.setMapped(unsafe.Slice(resources, n), true)
}

func (f *fakeGL) GraphicsUnmapResources(_ driver.Context, n uint32, resources *driver.GraphicsResource, _ driver.Stream) error {
	return f.setMapped(unsafe.Slice(resources, n), false)
}

func (f *fakeGL) GraphicsResourceGetMappedPointer(_ driver.Context, resource driver.GraphicsResource) (driver.DevicePtr, uint64, error) {
	b := f.objects[resource-1].buffer
	if b == nil {
		return 0, 0, driver.ErrNotMappedAsPointer
	}
	return b.Handle(), 4 * uint64(b.Len()), nil
}

func (f *fakeGL) GraphicsSubResourceGetMappedArray(_ driver.Context, resource driver.GraphicsResource, layer, level uint32) (driver.Array, error) {
	image := f.objects[resource-1].image
	switch {
	case image == nil:
		return 0, driver.ErrNotMappedAsArray
	case layer != 0 || level != 0:
		return 0, driver.ErrInvalidValue
	}
	return image.Handle(), nil
}
