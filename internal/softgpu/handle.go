package softgpu

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/gustgpu/gust/cuda/driver"
)

// A handle names a context, a stream, an event, a module or a function.
type handle uintptr

// handleTag makes a handle an address that no process can map.
const handleTag = 0x50f7 << 48

// handleCount spans all Drivers, so that none takes another's handle for its own.
var handleCount atomic.Uintptr

func newHandle() handle { return handle(handleTag + handleCount.Add(1)) }

// An object is what a handle names.
type object interface {
	kind() string
	owner() *gpuContext
}

// owned is the part of an object that ties it to its context, and its handle.
type owned struct {
	handle handle
	ctx    *gpuContext
}

func (c *gpuContext) newOwned() owned { return owned{newHandle(), c} }

func (o *owned) owner() *gpuContext { return o.ctx }

// find returns the object of type T that h names, if the driver is usable.
func find[T object, H ~uintptr](d *Driver, h H) (T, error) {
	obj, ok := d.objects[handle(h)].(T)
	switch {
	case !d.initialized:
		return obj, driver.ErrNotInitialized
	case !ok:
		return obj, driver.ErrInvalidHandle
	}
	return obj, d.fault()
}

// inspect returns what get reads from the object that h names.
func inspect[T object, H ~uintptr, V any](d *Driver, h H, get func(T) V) (v V, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	obj, err := find[T](d, h)
	if err != nil {
		return v, err
	}
	return get(obj), nil
}

// forget invalidates h. Operations hold objects, not handles, so those that
// are pending go on.
func forget[T object, H ~uintptr](d *Driver, h H) error {
	_, err := inspect(d, h, func(obj T) T {
		delete(d.objects, handle(h))
		return obj
	})
	return err
}

// A Resource is something that a caller has acquired and not yet released.
type Resource struct {
	// Kind is "context", "stream", "event", "module", "device memory",
	// "pinned memory" or "registered memory".
	Kind string
	// ID is the handle or the address.
	ID uint64
	// Bytes is the size of memory, and otherwise zero.
	Bytes int
}

func (r Resource) String() string {
	if r.Bytes == 0 {
		return fmt.Sprintf("%s %#x", r.Kind, r.ID)
	}
	return fmt.Sprintf("%s %#x (%d bytes)", r.Kind, r.ID, r.Bytes)
}

// Live lists the resources that are alive, for tests that look for leaks.
// Functions and variables count as part of their modules.
func (d *Driver) Live() []Resource {
	d.mu.Lock()
	defer d.mu.Unlock()
	var live []Resource
	for h, obj := range d.objects {
		if _, inModule := obj.(*function); !inModule {
			live = append(live, Resource{Kind: obj.kind(), ID: uint64(h)})
		}
	}
	for _, r := range d.memory.regions {
		if r.kind != moduleMemory {
			live = append(live, Resource{Kind: string(r.kind), ID: r.base, Bytes: len(r.data)})
		}
	}
	slices.SortFunc(live, func(a, b Resource) int { return cmp.Compare(a.ID, b.ID) })
	return live
}
