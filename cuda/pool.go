package cuda

import (
	"math"
	"unsafe"
	"weak"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/poll"
)

// Pool hands out device memory in the order of a stream. That is far faster than
// [Alloc], and neither allocating nor freeing holds up other streams.
type Pool struct {
	_ [0]func()

	cu       *Context
	lifetime *lifetime.Object
	*poolState
}

// poolState is the part of a Pool that the releases of its buffers need.
type poolState struct {
	lib    *driver.Lib
	handle driver.MemoryPool
	idle   driver.Stream // frees memory whose work is complete
	home   lifetime.Home
}

// PoolOptions are the options of [Context.NewPool].
type PoolOptions struct {
	_ [0]func()

	// Limit bounds the pool, in bytes, unless it is 0. The driver rounds it up. It
	// needs CUDA 12.2.
	Limit int64
}

// NewPool creates a pool, which keeps freed memory until [Pool.Trim] or Close.
func (cu *Context) NewPool(opts *PoolOptions) (*Pool, error) {
	o, d, lib := valueOf(opts), cu.device, cu.core.Lib
	p, err := cu.newPool(Owned(), func() (driver.MemoryPool, error) {
		if o.Limit < 0 {
			return 0, failure.Invalidf("the Limit is %d; give bytes, or 0 for none", o.Limit)
		}
		if err := d.requireDriver(Version{12, 2}, "PoolOptions.Limit"); err != nil && o.Limit > 0 {
			return 0, err
		}
		handle, err := lib.MemPoolCreate(&driver.MemPoolProps{AllocType: driver.MemAllocationTypePinned, Location: d.place(), MaxSize: uint64(o.Limit)})
		if err != nil {
			return 0, err
		}
		if err = setThreshold(lib, handle, math.MaxUint64); err != nil {
			_ = lib.MemPoolDestroy(handle)
		}
		return handle, err
	})
	return p, fail("create a pool", cu, err)
}

// DefaultPool opens the pool that the device shares with the CUDA runtime. Each
// call returns a Pool of its own.
func (cu *Context) DefaultPool() (*Pool, error) {
	p, err := cu.newPool(Borrowed(), func() (driver.MemoryPool, error) { return cu.core.Lib.DeviceGetDefaultMemPool(cu.device.Handle()) })
	return p, fail("open the default pool", cu, err)
}

// WrapPool makes a Pool from a native pool of this context's device.
func (cu *Context) WrapPool(handle driver.MemoryPool, own Ownership) (*Pool, error) {
	p, err := cu.newPool(own, given(handle))
	return p, fail("wrap a pool", cu, err)
}

func (cu *Context) newPool(own Ownership, create func() (driver.MemoryPool, error)) (*Pool, error) {
	lib := cu.core.Lib
	p := &poolState{lib: lib}
	object, err := cu.lifetime.New(func() (spec lifetime.Spec, err error) {
		p.idle, err = reclaiming(func() (driver.Stream, error) { return lib.StreamCreate(driver.StreamNonBlocking) })
		if err != nil {
			return spec, err
		}
		endStream := func() { _ = lib.StreamDestroy(p.idle) }
		if err = cu.device.require(driver.DeviceAttributeMemoryPoolsSupported, "memory pools"); err == nil {
			p.handle, err = reclaiming(create)
		}
		if err != nil {
			endStream()
			return spec, err
		}
		return own.inner().Destroying("pool", lifetime.Stalling, func() error { return lib.MemPoolDestroy(p.handle) }).AndThen(endStream), nil
	})
	if err != nil {
		return nil, err
	}
	return &Pool{cu: cu, lifetime: object, poolState: p}, nil
}

func (d *Device) place() driver.MemLocation {
	return driver.MemLocation{Type: driver.MemLocationTypeDevice, ID: int32(d.Handle())}
}

func setThreshold(lib *driver.Lib, pool driver.MemoryPool, bytes uint64) error {
	return lib.MemPoolSetAttribute(pool, driver.MemPoolAttrReleaseThreshold, unsafe.Pointer(&bytes))
}

// AllocFrom allocates n zeroed elements from p. They exist
// for the later work of s: order any other stream after s before it uses them.
//
// Once the buffer is closed, s can reuse its memory at once, and other streams
// when its work is complete. In a capture the memory is the graph's, as with
// [AllocIn], and is freed where the capture ends.
func AllocFrom[T any](p *Pool, s *Stream, n int) (*Buffer[T], error) {
	return allocFrom[T](p, s, n, true)
}

// AllocFromUninitialized is [AllocFrom] without the zeros, which saves the stream a fill.
// The buffer may hold what a closed one did.
func AllocFromUninitialized[T any](p *Pool, s *Stream, n int) (*Buffer[T], error) {
	return allocFrom[T](p, s, n, false)
}

func allocFrom[T any](p *Pool, s *Stream, n int, zeroed bool) (*Buffer[T], error) {
	const op = "allocate from a pool"
	switch {
	case p == nil:
		return nil, fail(op, nil, failure.Nil("pool"))
	case s == nil:
		return nil, fail(op, p, failure.Nil("stream"))
	case s.core != p.cu.core:
		return nil, fail(op, p, errForeign(s.lifetime))
	}
	size, err := memory.Size[T](n)
	r := memory.Region{Size: size}
	if err == nil {
		// Reclaiming waits for releases, so it must not hold the stream.
		_, err = reclaiming(func() (struct{}, error) {
			return struct{}{}, s.submit(func(seq uint64) error {
				if err := p.allocate(s, &r, seq); err != nil || !zeroed || size == 0 {
					return err
				}
				err := s.native.Zero(r.Address, size)
				if err != nil {
					r.Lifetime.Close()
				}
				return err
			})
		})
	}
	if err != nil {
		return nil, fail(op, s, failure.Newf(err, "%d elements from %v: %w", n, p, err))
	}
	return newBuffer[T](r, true, nil)
}

func (p *Pool) allocate(s *Stream, r *memory.Region, seq uint64) (err error) {
	if s.capture != nil {
		return holding(p.lifetime, func() error {
			return s.capture.graph.allocate(r, func() (driver.DevicePtr, error) {
				return p.lib.MemAllocFromPoolAsync(uint64(r.Size), p.handle, s.handle)
			})
		})
	}
	r.Lifetime, err = p.lifetime.New(func() (lifetime.Spec, error) {
		if r.Size == 0 {
			return lifetime.Spec{Kind: "buffer"}, nil
		}
		b, err := s.spares.take(p.poolState, r.Size, s.handle)
		if err != nil {
			return lifetime.Spec{}, err
		}
		r.Address = uint64(b.address)
		return lifetime.Spec{Kind: "buffer", Release: b.release, Recycler: b, Home: &p.home, Origin: lifetime.Submission{Timeline: s.timeline, Seq: seq}}, nil
	})
	return err
}

// PoolUsage counts a pool's bytes.
type PoolUsage struct {
	Used, PeakUsed         int64 // in buffers; [Context.Reclaim] first, to leave out the closed ones
	Reserved, PeakReserved int64 // taken from the device
}

// Usage returns how much memory the pool has.
func (p *Pool) Usage() (PoolUsage, error) {
	return asking("read the usage", p.lifetime, func() (PoolUsage, error) {
		var u PoolUsage
		for attribute, field := range map[driver.MemPoolAttribute]*int64{
			driver.MemPoolAttrUsedMemCurrent: &u.Used, driver.MemPoolAttrUsedMemHigh: &u.PeakUsed,
			driver.MemPoolAttrReservedMemCurrent: &u.Reserved, driver.MemPoolAttrReservedMemHigh: &u.PeakReserved,
		} {
			if err := p.lib.MemPoolGetAttribute(p.handle, attribute, unsafe.Pointer(field)); err != nil {
				return u, err
			}
		}
		return u, nil
	})
}

// Trim gives unused memory back to the device, until the pool is down to keep bytes.
// What a stream freed last may stay until that stream is idle.
func (p *Pool) Trim(keep int64) error {
	return fail("trim", p, holding(p.lifetime, func() error {
		if keep < 0 {
			return failure.Invalidf("%d bytes is negative", keep)
		}
		// The driver counts memory as unused only once a wait has seen it freed, and
		// polling is no such wait.
		for _, timeline := range p.cu.core.Domain.Timelines() {
			timeline.IfIdle(func(q poll.Stream) {
				if stream, ok := q.(polledStream); ok {
					_ = p.lib.StreamSynchronize(stream.Native) // a fault shows in the next call too
				}
			})
		}
		if err := p.lib.StreamSynchronize(p.idle); err != nil {
			return err
		}
		return p.lib.MemPoolTrimTo(p.handle, uint64(keep))
	}))
}

// SetThreshold makes the driver trim the pool to that many bytes whenever a thread
// waits inside it, as [Context.Wait] and foreign code do. The default pool starts at 0.
func (p *Pool) SetThreshold(bytes int64) error {
	return fail("set the threshold", p, holding(p.lifetime, func() error {
		if bytes < 0 {
			return failure.Invalidf("%d bytes is negative", bytes)
		}
		return setThreshold(p.lib, p.handle, uint64(bytes))
	}))
}

// SetPeerAccess says whether the work of a context on another device may use the
// pool's memory, which [Context.EnablePeerAccess] does not cover. Wait for that
// work before you take the access away.
func (p *Pool) SetPeerAccess(peer *Context, allowed bool) error {
	return fail("set a peer's access", p, holding(p.lifetime, func() error {
		switch {
		case peer == nil:
			return failure.Nil("context")
		case peer.lifetime.Closed() || !sameDriver(peer.core.Bare, p.cu.core.Bare):
			return errForeign(peer.lifetime)
		}
		access, key := driver.MemAccessDesc{Location: peer.device.place()}, weak.Make(&peer.core.Domain)
		if allowed {
			access.Flags = driver.MemAccessFlagsProtReadWrite
		} else {
			p.home.Peers.Delete(key)
		}
		err := p.lib.MemPoolSetAccess(p.handle, &access, 1)
		if err == nil && allowed {
			p.home.Peers.Store(key, nil)
		}
		return err
	}))
}

// Context returns the context that made the pool.
func (p *Pool) Context() *Context { return p.cu }

// Handle returns the native pool, which is valid until Close.
func (p *Pool) Handle() driver.MemoryPool { return p.handle }

// String names the pool as errors do.
func (p *Pool) String() string { return p.lifetime.String() }

// Close closes the pool and its buffers. Their memory outlives pending work.
func (p *Pool) Close() error { return closeObject(p.lifetime) }
