// Package cudacore is the one implementation of CUDA under package cuda and the queues'
// adapter. It owns the state that all users of a native context share: the poller, the staging
// memory, the events, the reports of Go kernels and their loaded programs. It also encodes
// launches, copies and fills for the driver.
//
// It checks little and keeps no object open: the layers above do that. Its errors name the
// driver's call that failed.
package cudacore

import (
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/stage"
	"github.com/gustgpu/gust/internal/native/seam"
)

// Context is gust's state for one native context. Every user of that handle shares it, so
// two packages that each open the primary context can exchange objects. It refers to none of
// their objects, which could then never be collected.
type Context struct {
	backend.Shared
	Device *Device
	Native driver.Context
	Lib    *driver.Lib // bound to the context
	// Bare is bound to no context. Launches, records and queries take their context from
	// their stream or event, and checking the thread's is a third of what gust adds to them.
	// So they try Bare first, and Lib if that fails.
	Bare     *driver.Lib
	Captures CaptureGate
	checker  seam.Checker // nil but for a software device with its checks on

	users, owners int // guarded by contexts.mu
	events        [timedPair + 1]backend.FreeList[Event]

	goModules sync.Map // from a goCode to its *goModules
	waiting   sync.Map // has as keys the driver.Function of each Go kernel that begins by waiting for the launch before it

	mu       sync.Mutex
	slabs    []unsafe.Pointer // the memory of the staging pool and of the reports
	deferred []func()         // the releases that a capture has put off
}

type contextKey struct {
	driver string // software drivers have no path, but never share a handle
	handle driver.Context
}

var contexts = struct {
	mu   sync.Mutex
	open map[contextKey]*Context
}{open: make(map[contextKey]*Context)}

// OpenPrimary is [Device.Open] for the device's primary context.
func (d *Device) OpenPrimary(tracker *lifetime.Tracker) (*Context, *lifetime.Object, error) {
	handle, err := Reclaiming(func() (driver.Context, error) { return d.lib.DevicePrimaryCtxRetain(d.handle) })
	if err != nil {
		return nil, nil, Failed("cuDevicePrimaryCtxRetain", err)
	}
	c, root := d.Open(handle, lifetime.Owned(), func() error { return d.lib.DevicePrimaryCtxRelease(d.handle) }, tracker)
	return c, root, nil
}

// Open returns the state of a native context, and the root of one user's objects in it.
// If the handle is owned, the release of the root calls destroy. The tracker may be nil.
func (d *Device) Open(handle driver.Context, own lifetime.Ownership, destroy func() error, tracker *lifetime.Tracker) (*Context, *lifetime.Object) {
	c := d.share(handle, own.IsOwned())
	leave := c.Domain.Join(*d.lib)
	release := own.Destroying("", lifetime.Unknown, destroy).Release
	return c, c.Domain.NewRoot(lifetime.Spec{Kind: "context", Cost: lifetime.Unknown, Release: func() {
		defer leave()
		c.close()
		if own.IsOwned() {
			c.disown(release)
		} else {
			release()
		}
	}}, tracker)
}

func (d *Device) share(handle driver.Context, owned bool) *Context {
	contexts.mu.Lock()
	defer contexts.mu.Unlock()
	key := contextKey{d.lib.Path(), handle}
	c := contexts.open[key]
	if c == nil {
		c = &Context{Device: d, Native: handle, Lib: d.lib.In(handle), Bare: d.lib, checker: seam.CheckerOf(d.lib)}
		c.Domain.Owner = c
		c.Staging = stage.NewPool(c.pin)
		c.Zeroer.Info, c.Zeroer.Device = &d.info, c
		c.Reports.Map = c.mapReports
		contexts.open[key] = c
	}
	c.users++
	if owned {
		c.owners++
	}
	return c
}

// ContextOf returns the context that made an object, or nil if that is not CUDA's.
func ContextOf(object *lifetime.Object) *Context {
	c, _ := object.Domain().Owner.(*Context)
	return c
}

// Handle returns the native context.
func (c *Context) Handle() uintptr { return uintptr(c.Native) }

// close ends one user's share of c. When the last user closes it, every stream has drained.
func (c *Context) close() {
	contexts.mu.Lock()
	c.users--
	last := c.users == 0
	if last {
		delete(contexts.open, contextKey{c.Bare.Path(), c.Native})
	}
	contexts.mu.Unlock()
	if !last {
		return
	}
	c.Poller.Drain()
	c.Zeroer.Close()
	for i := range c.events {
		c.events[i].Drain((*Event).destroy)
	}
	modules := c.loadedGoModules()
	if c.hasDeferred() || len(modules)+len(c.slabs) > 0 {
		c.Domain.StallAll(c.free)
	}
}

// free releases the modules and the pinned memory that gust keeps for itself.
func (c *Context) free() {
	c.runDeferred()
	for _, module := range c.loadedGoModules() {
		_ = c.Lib.ModuleUnload(module)
	}
	for _, slab := range c.slabs {
		_ = c.Lib.MemFreeHost(slab)
	}
}

// disown calls release for one owner of the handle. Only a primary context has several,
// and only the last one's release can destroy it, which waits for every context's work.
func (c *Context) disown(release func()) {
	contexts.mu.Lock()
	c.owners--
	last := c.owners == 0
	if !last {
		release() // under the lock, so that it precedes the last owner's release
	}
	contexts.mu.Unlock()
	if last {
		c.Domain.StallAll(release)
	}
}
