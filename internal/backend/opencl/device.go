package opencl

import (
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/guard"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
)

type device struct {
	*hardware
	context cl.Context
	mapper  cl.CommandQueue // maps staging memory, behind no other work
	buffers buffers
}

// contexts has the one context of each native device that is open. Like CUDA's primary
// one it is shared, as a GPU's takes a third of a second and much memory to create.
var contexts = struct {
	sync.Mutex
	open map[cl.DeviceID]*sharedContext
}{open: map[cl.DeviceID]*sharedContext{}}

type sharedContext struct {
	handle cl.Context
	users  int
}

func (h *hardware) retainContext() (cl.Context, error) {
	contexts.Lock()
	defer contexts.Unlock()
	if contexts.open[h.id] == nil {
		properties := [...]int64{cl.ContextPlatform, int64(h.platform), 0}
		handle, err := h.lib.CreateContext(&properties[0], 1, &h.id, 0, nil)
		if err != nil {
			return 0, err
		}
		contexts.open[h.id] = &sharedContext{handle: handle}
	}
	c := contexts.open[h.id]
	c.users++
	return c.handle, nil
}

func (h *hardware) releaseContext() {
	contexts.Lock()
	defer contexts.Unlock()
	c := contexts.open[h.id]
	if c.users--; c.users == 0 {
		delete(contexts.open, h.id)
		_ = h.lib.ReleaseContext(c.handle)
	}
}

func (h *hardware) open() (backend.Device, error) {
	defer guard.KeepSignals()()
	context, err := h.retainContext()
	if err != nil {
		return nil, err
	}
	d := &device{hardware: h, context: context}
	if d.mapper, err = d.newQueue(backend.StreamOptions{}); err != nil {
		h.releaseContext()
		return nil, err
	}
	return d, nil
}

func (d *device) Handle() uintptr { return uintptr(d.context) }

func (d *device) Close() {
	_ = d.lib.ReleaseCommandQueue(d.mapper)
	d.releaseContext()
}

// owns fails unless a foreign object, whose context has that name, is of d's.
func (d *device) owns(q query, name uint32) error {
	context, err := ask[cl.Context](q, name)
	if err == nil && context != d.context {
		return failure.Newf(failure.ErrWrongContext, "the handle belongs to another OpenCL context than the device's")
	}
	return err
}

// about binds a clGet…Info function to its object.
func about[T any](get func(T, uint32, uint64, unsafe.Pointer) (uint64, error), object T) query {
	return func(name uint32, size uint64, value unsafe.Pointer) (uint64, error) {
		return get(object, name, size, value)
	}
}
