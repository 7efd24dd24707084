package cuda

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/lifetime"
)

func (d *Device) newContext(handle driver.Context, own Ownership, destroy func() error) *Context {
	core := openCore(d.lib, handle)
	release := own.spec("", lifetime.Unknown, destroy).Release
	life := core.domain.NewRoot(lifetime.Spec{Kind: "context", Cost: lifetime.Unknown, Release: func() {
		core.close()
		release()
	}}, lifetime.TrackerOf(d))
	return &Context{device: d, core: core, life: life, borrowed: own.borrowed()}
}

// close ends one use. By the last, every stream has drained.
func (c *core) close() {
	cores.mu.Lock()
	c.users--
	last := c.users == 0
	if last {
		delete(cores.open, c.coreKey)
	}
	cores.mu.Unlock()
	if !last {
		return
	}
	c.poller.Drain()
	c.unloadDue()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, spares := range c.spares {
		for _, event := range spares {
			_ = c.lib.EventDestroy(event)
		}
	}
	for _, module := range c.programs {
		_ = c.lib.ModuleUnload(module)
	}
	for _, slab := range c.slabs {
		_ = c.lib.MemFreeHost(slab)
	}
}
