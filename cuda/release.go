package cuda

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

func (d *Device) newContext(handle driver.Context, own Ownership, destroy func() error) *Context {
	core := openCore(d.lib, handle)
	leave := core.domain.Join(*d.lib)
	release := own.spec("", lifetime.Unknown, destroy).Release
	if own.owned {
		cores.mu.Lock()
		core.owners++
		cores.mu.Unlock()
	}
	object := core.domain.NewRoot(lifetime.Spec{Kind: "context", Cost: lifetime.Unknown, Release: func() {
		defer leave()
		core.close()
		if own.owned {
			core.disown(release)
		} else {
			release()
		}
	}}, lifetime.TrackerOf(d))
	return &Context{device: d, core: core, lifetime: object, borrowed: own.borrowed(), scope: d.newScope()}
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
	c.zeroer.close(c.lib)
	c.mu.Lock()
	for _, spares := range c.spares {
		for _, event := range spares {
			_ = c.lib.EventDestroy(event)
		}
	}
	stalls := len(c.unloads)+len(c.programs)+len(c.slabs) > 0
	c.mu.Unlock()
	if stalls {
		c.domain.StallAll(c.free)
	}
}

// free releases the modules and the pinned memory that gust keeps for itself.
func (c *core) free() {
	c.unloadDue()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, module := range c.programs {
		_ = c.lib.ModuleUnload(module)
	}
	for _, slab := range c.slabs {
		_ = c.lib.MemFreeHost(slab)
	}
}

// disown calls release for one owner of the handle. Only a primary context has several,
// and only the last one's release can destroy it, which waits for every context's work.
func (c *core) disown(release func()) {
	cores.mu.Lock()
	c.owners--
	last := c.owners == 0
	if !last {
		release() // under the lock, or the last could overtake it
	}
	cores.mu.Unlock()
	if last {
		c.domain.StallAll(release)
	}
}
