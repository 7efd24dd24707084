package opencl

import (
	"sync"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/guard"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
)

type device struct {
	*hardware
	context cl.Context
	mapper  cl.CommandQueue // only maps staging memory, so that a mapping never waits for other work
	buffers buffers
}

// contexts has the one context of each native device that is open. It is shared, like CUDA's
// primary context, because a context on a GPU takes a third of a second and much memory to create.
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
	c.users--
	if c.users == 0 {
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
	d.mapper, err = d.newQueue(backend.StreamOptions{})
	if err != nil {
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

// owns fails unless a foreign object belongs to the device's context. The name is that under
// which q tells the object's context.
func (d *device) owns(q query, name uint32) error {
	context, err := ask[cl.Context](q, name)
	if err == nil && context != d.context {
		return failure.Newf(failure.ErrWrongContext, "the handle belongs to another OpenCL context than the device's")
	}
	return err
}
