package softgpu

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// A handle names an object of a driver.
type handle uintptr

// handleTag makes a handle an address that no process can map.
const handleTag = 0x50f7 << 48

// handleCount spans all Drivers, so that none takes another's handle for its own.
var handleCount atomic.Uintptr

func newHandle() handle { return handle(handleTag + handleCount.Add(1)) }

// id returns a small number that is as unique as h.
func (h handle) id() uint64 { return uint64(h - handleTag) }

// An object is what a handle names.
type object interface {
	// kind is the object's name in [Driver.Live], or "" if it is part of another.
	kind() string
	// owner is nil for an object that outlives every context.
	owner() *gpuContext
}

// owned is the part of an object that ties it to its context, and its handle.
type owned struct {
	handle handle
	ctx    *gpuContext
	noun   string // what kind returns
}

func (c *gpuContext) newOwned(noun string) owned { return owned{newHandle(), c, noun} }

func (o *owned) kind() string       { return o.noun }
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

// findValue is [find] for graphs, pools and the other objects whose bad handles
// the driver calls invalid values.
func findValue[T object, H ~uintptr | ~uint64](d *Driver, h H) (T, error) {
	obj, err := find[T](d, handle(h))
	if errors.Is(err, driver.ErrInvalidHandle) {
		err = driver.ErrInvalidValue
	}
	return obj, err
}

// underLock runs f, under the driver's lock, on whatever lookup returns without an error.
func underLock[T, V any](d *Driver, lookup func() (T, error), f func(T) (V, error)) (v V, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	found, err := lookup()
	if err != nil {
		return v, err
	}
	return f(found)
}

// withoutResult adapts f to the helpers that expect a result as well as an error.
func withoutResult[T any](f func(T) error) func(T) (struct{}, error) {
	return func(found T) (struct{}, error) { return struct{}{}, f(found) }
}

// query runs f, under the lock, on the object that [findValue] finds.
func query[T object, H ~uintptr | ~uint64, V any](d *Driver, h H, f func(T) (V, error)) (V, error) {
	return underLock(d, func() (T, error) { return findValue[T](d, h) }, f)
}

// change is [query] for a call without a result.
func change[T object, H ~uintptr | ~uint64](d *Driver, h H, f func(T) error) error {
	_, err := query(d, h, withoutResult(f))
	return err
}

// locked runs f under the lock, if the driver is usable.
func locked[V any](d *Driver, f func() (V, error)) (V, error) {
	return onDevice(d, 0, func(*device) (v V, _ error) {
		if err := d.fault(); err != nil {
			return v, err
		}
		return f()
	})
}

// whileHealthy is [locked] for a call without a result.
func (d *Driver) whileHealthy(f func() error) error {
	_, err := locked(d, func() (struct{}, error) { return struct{}{}, f() })
	return err
}

// exists reports whether h still names an object.
func (d *Driver) exists(h handle) bool { return d.objects[h] != nil }

// elements returns the C array of count elements at p.
func elements[T any, N uint32 | uint64](p *T, count N) ([]T, error) {
	const limit = 1 << 24 // more than any caller means, and safe for unsafe.Slice
	if count > limit || p == nil && count > 0 {
		return nil, driver.ErrInvalidValue
	}
	return unsafe.Slice(p, count), nil
}

// inspect returns what get reads from the object that h names.
func inspect[T object, H ~uintptr, V any](d *Driver, h H, get func(T) V) (V, error) {
	return underLock(d, func() (T, error) { return find[T](d, h) }, func(obj T) (V, error) { return get(obj), nil })
}

// useObject runs f, under the lock, on the object that [find] finds.
func useObject[T object, H ~uintptr](d *Driver, h H, f func(T) error) error {
	_, err := underLock(d, func() (T, error) { return find[T](d, h) }, withoutResult(f))
	return err
}

// forget invalidates a handle that [findValue] finds. Pending operations go on, since
// they hold objects and not handles.
func forget[T object, H ~uintptr | ~uint64](d *Driver, h H) error {
	return change(d, h, func(T) error {
		delete(d.objects, handle(h))
		return nil
	})
}

// A Resource is something that a caller has acquired and not yet released.
type Resource struct {
	// Kind is a noun, such as "context", "stream", "graph", "device memory" or
	// "pool memory".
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
// Functions and variables count as part of their modules, and nodes as part of
// their graphs. Memory that a stream has yet to free counts as released.
func (d *Driver) Live() []Resource {
	d.mu.Lock()
	defer d.mu.Unlock()
	var live []Resource
	for h, obj := range d.objects {
		if obj.kind() != "" {
			live = append(live, Resource{Kind: obj.kind(), ID: uint64(h)})
		}
	}
	list := func(r *region) { live = append(live, Resource{Kind: string(r.kind), ID: r.base, Bytes: int(r.size)}) }
	for _, r := range d.memory.regions {
		if r.kind != moduleMemory && r.kind != arrayMemory && r.kind != graphMemory && r.kind != heapMemory && !r.freed {
			list(r)
		}
	}
	for _, a := range d.graphAllocations {
		if a.outstanding {
			list(&a.region)
		}
	}
	for _, v := range d.reservations {
		live = append(live, Resource{Kind: "reserved addresses", ID: v.base, Bytes: int(v.size)})
	}
	slices.SortFunc(live, func(a, b Resource) int { return cmp.Compare(a.ID, b.ID) })
	return live
}
