package softgpu

import (
	"maps"
	"slices"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

const (
	// contextAPIVersion is what the driver reports for every context made
	// through the entry points of CUDA 3.2 or later.
	contextAPIVersion = 3020

	// Lower numbers are higher priorities.
	leastPriority, greatestPriority = 0, -5
)

// A gpuContext is a CUDA context. A primary context persists while it is inactive.
type gpuContext struct {
	owned  // by itself
	d      *Driver
	device *device
	flags  uint32
	active bool
	settings
	// heap is what kernels have taken with malloc.
	heap budget

	legacy, perThread *stream
	// ended is the history of all the context's finished work, and endedBlocking is the
	// history of the finished work of its blocking streams.
	ended, endedBlocking *shadow.History

	// peers holds the contexts whose memory this one's kernels may use. It is
	// guarded like the address space.
	peers map[*gpuContext]bool

	// stalls counts the calls that hold up new work until the old has ended.
	stalls  int
	resumed sync.Cond
}

func (d *Driver) newContext(dev *device, flags uint32) *gpuContext {
	c := &gpuContext{d: d, device: dev, flags: flags, settings: defaultSettings(), peers: map[*gpuContext]bool{}}
	c.owned = c.newOwned("context")
	c.resumed.L, c.heap.unit = &d.mu, heapUnit
	c.ended, c.endedBlocking = d.newHistory(), d.newHistory()
	c.legacy, c.perThread = c.newStream(0), c.newStream(0)
	return c
}

func (c *gpuContext) activate() {
	c.active = true
	c.d.objects[c.handle] = c
}

// usable returns the error of a call that needs c. Destruction comes before a
// fault, as on hardware.
func (c *gpuContext) usable() error {
	if !c.active {
		return driver.ErrContextIsDestroyed
	}
	return c.d.fault()
}

// wait returns when the work submitted to c so far has ended.
func (c *gpuContext) wait() error {
	tails := c.d.tails(func(s *stream) bool { return s.ctx == c })
	return c.d.await(append(tails, syncPoint{history: c.ended})...)
}

// stall is like wait, but also blocks whoever submits work to c meanwhile. On hardware,
// the calls that take memory away from a context do so, and thereby deadlock a program
// whose pending work needs a later submission.
func (c *gpuContext) stall() error {
	c.stalls++
	err := c.wait()
	c.stalls--
	c.resumed.Broadcast()
	return err
}

// waitForDevice waits for the work of every context on c's device, and holds up their
// allocations meanwhile.
func (c *gpuContext) waitForDevice() {
	d := c.d
	tails := d.tails(func(s *stream) bool { return s.ctx.device == c.device })
	c.device.destructions++
	d.want(tails...)
	// The checks learn no ordering from this wait, since CUDA does not promise it.
	_ = d.reach(d.newHistory(), tails...)
	c.device.destructions--
	d.destroyed.Broadcast()
}

// destroy waits for the device's work, and frees all that c owns.
func (c *gpuContext) destroy() {
	d := c.d
	c.active, c.settings = false, defaultSettings()
	for _, capture := range c.captures() {
		capture.abandon()
	}
	maps.DeleteFunc(d.objects, func(_ handle, obj object) bool { return obj.owner() == c })
	// A primary context may be retained and used again during the wait.
	regions := slices.DeleteFunc(slices.Clone(d.memory.regions), func(r *region) bool { return r.ctx != c })
	_ = c.wait() // destroying a context is the one thing that works after a fault
	c.waitForDevice()
	c.isolate()
	for _, r := range regions {
		d.memory.unmap(r)
	}
}

// isolate ends all peer access to c and from it.
func (c *gpuContext) isolate() {
	c.d.memory.mu.Lock()
	defer c.d.memory.mu.Unlock()
	for _, obj := range c.d.objects {
		if other, ok := obj.(*gpuContext); ok {
			delete(other.peers, c)
		}
	}
	clear(c.peers)
}

// context returns the context that h names, which may be an inactive primary.
func (d *Driver) context(h driver.Context) (*gpuContext, error) {
	if !d.initialized {
		return nil, driver.ErrNotInitialized
	}
	if c, ok := d.objects[handle(h)].(*gpuContext); ok {
		return c, nil
	}
	for _, dev := range d.devices {
		if dev.primary.handle == handle(h) {
			return dev.primary, nil
		}
	}
	return nil, driver.ErrInvalidContext
}

// inContext runs f, under the lock, on the context that a call acts in.
func inContext[V any](d *Driver, scope driver.Context, f func(*gpuContext) (V, error)) (V, error) {
	return underLock(d, func() (*gpuContext, error) { return d.current(scope) }, f)
}

// withContext is [inContext] for a call without a result.
func (d *Driver) withContext(scope driver.Context, f func(*gpuContext) error) error {
	_, err := inContext(d, scope, withoutResult(f))
	return err
}

// withNamedContext runs f, under the lock, on the context that h names, whatever its state.
func (d *Driver) withNamedContext(h driver.Context, f func(*gpuContext) error) error {
	_, err := underLock(d, func() (*gpuContext, error) { return d.context(h) }, withoutResult(f))
	return err
}

// DevicePrimaryCtxRetain implements cuDevicePrimaryCtxRetain.
func (d *Driver) DevicePrimaryCtxRetain(_ driver.Context, h driver.Device) (driver.Context, error) {
	return onDevice(d, h, func(dev *device) (driver.Context, error) {
		if err := d.fault(); err != nil {
			return 0, err
		}
		dev.retains++
		dev.primary.activate()
		return driver.Context(dev.primary.handle), nil
	})
}

// DevicePrimaryCtxRelease implements cuDevicePrimaryCtxRelease.
func (d *Driver) DevicePrimaryCtxRelease(_ driver.Context, h driver.Device) error {
	return d.withDevice(h, func(dev *device) error {
		if dev.retains == 0 {
			return driver.ErrInvalidContext
		}
		dev.retains--
		if dev.retains == 0 {
			dev.primary.destroy()
		}
		return nil
	})
}

// DevicePrimaryCtxGetState implements cuDevicePrimaryCtxGetState.
func (d *Driver) DevicePrimaryCtxGetState(_ driver.Context, h driver.Device) (flags uint32, active int32, err error) {
	err = d.withDevice(h, func(dev *device) error {
		flags, active = dev.primary.flags, int32(min(dev.retains, 1))
		return nil
	})
	return flags, active, err
}

// CtxCreate implements cuCtxCreate, without execution affinity or graphics.
func (d *Driver) CtxCreate(scope driver.Context, params *driver.CtxCreateParams, flags uint32, h driver.Device) (driver.Context, error) {
	if params != nil && *params != (driver.CtxCreateParams{}) {
		return 0, lacking("contexts with execution affinity or graphics")
	}
	return d.CtxCreateV2(scope, flags, h)
}

// CtxCreateV2 implements cuCtxCreate_v2. The flags are kept but have no effect.
func (d *Driver) CtxCreateV2(_ driver.Context, flags uint32, h driver.Device) (driver.Context, error) {
	return onDevice(d, h, func(dev *device) (driver.Context, error) {
		if flags&^driver.CtxFlagsMask != 0 {
			return 0, driver.ErrInvalidValue
		}
		if err := d.fault(); err != nil {
			return 0, err
		}
		c := d.newContext(dev, flags)
		c.activate()
		d.push(thisGoroutine(), c)
		return driver.Context(c.handle), nil
	})
}

// CtxDestroy implements cuCtxDestroy.
func (d *Driver) CtxDestroy(_, h driver.Context) error {
	return d.withNamedContext(h, func(c *gpuContext) error {
		if c == c.device.primary {
			return driver.ErrInvalidContext
		}
		if d.top(thisGoroutine()) == c {
			d.pop(thisGoroutine())
		}
		c.destroy()
		return nil
	})
}

// CtxGetDevice implements cuCtxGetDevice.
func (d *Driver) CtxGetDevice(scope driver.Context) (driver.Device, error) {
	return inContext(d, scope, func(c *gpuContext) (driver.Device, error) { return c.device.ordinal, nil })
}

// CtxGetFlags implements cuCtxGetFlags.
func (d *Driver) CtxGetFlags(scope driver.Context) (uint32, error) {
	return inContext(d, scope, func(c *gpuContext) (uint32, error) { return c.flags, nil })
}

// CtxGetApiVersion implements cuCtxGetApiVersion.
func (d *Driver) CtxGetApiVersion(scope, h driver.Context) (uint32, error) { //nolint:revive // the seam goes by the binding's name
	if h != 0 {
		scope = h
	}
	return inContext(d, scope, func(*gpuContext) (uint32, error) { return contextAPIVersion, nil })
}

// CtxGetStreamPriorityRange implements cuCtxGetStreamPriorityRange.
func (d *Driver) CtxGetStreamPriorityRange(scope driver.Context) (least, greatest int32, err error) {
	greatest, err = inContext(d, scope, func(*gpuContext) (int32, error) { return greatestPriority, nil })
	return leastPriority, greatest, err
}

// CtxSynchronize implements cuCtxSynchronize.
func (d *Driver) CtxSynchronize(scope driver.Context) error {
	return d.withContext(scope, func(c *gpuContext) error {
		if err := invalidate(driver.ErrStreamCaptureUnsupported, "a wait for the whole context", c.captures()...); err != nil {
			return err
		}
		defer d.shrinkPools()
		return c.wait()
	})
}
