package cuda

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// unload unloads a module, or leaves that until the captures have ended. Under
// compute-sanitizer it breaks them, and users do not choose the moment of a release.
// It cannot wait for them, as a capture may be waiting for the releases behind it.
func (c *core) unload(module driver.Module) error {
	c.mu.Lock()
	c.unloads = append(c.unloads, module)
	c.mu.Unlock()
	c.unloadDue()
	return nil
}

func (c *core) unloadDue() {
	c.captures.unlessCapturing(func() {
		c.mu.Lock()
		due := c.unloads
		c.unloads = nil
		c.mu.Unlock()
		for _, module := range due {
			_ = c.lib.ModuleUnload(module)
		}
	})
}

// resumeUnloads follows a capture. If cu is closed, the core's next unload or its end does the work.
func (cu *Context) resumeUnloads() {
	c := cu.core
	c.mu.Lock()
	due := len(c.unloads) > 0
	c.mu.Unlock()
	if !due {
		return
	}
	spec := lifetime.Spec{Kind: "module", Cost: lifetime.Stalling, Release: c.unloadDue}
	if object, err := cu.lifetime.New(func() (lifetime.Spec, error) { return spec, nil }); err == nil {
		object.Close()
	}
}
