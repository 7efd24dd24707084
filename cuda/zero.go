package cuda

import (
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/zeroing"
)

// zeroer is the stream on which a context zeroes new memory.
type zeroer struct {
	mu     sync.Mutex
	stream driver.Stream // 0 until it is needed
}

func (z *zeroer) close(lib *driver.Lib) {
	if z.stream != 0 {
		_ = lib.StreamDestroy(z.stream)
	}
}

// zeroFence is an event of that stream.
type zeroFence struct {
	*marker
	scratch driver.DevicePtr // the zeros that an image was copied from, or 0
}

func (f *zeroFence) Handle() (uintptr, error) { return uintptr(f.event), nil }

func (f *zeroFence) Release() {
	f.marker.Release()
	if f.scratch != 0 {
		_ = f.core.lib.MemFree(f.scratch)
	}
}

// zero has enqueue submit to the context's stream for zeroing.
func (c *core) zero(enqueue func(*Stream) error) (*zeroFence, error) {
	if hostThreads.has() {
		return nil, errInHostFunction
	}
	z := &c.zeroer
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.stream == 0 {
		stream, err := c.lib.StreamCreate(driver.StreamNonBlocking)
		if err != nil {
			return nil, err
		}
		z.stream = stream
	}
	if err := enqueue(&Stream{core: c, handle: z.stream}); err != nil {
		return nil, err
	}
	m, err := c.mark(z.stream, driver.EventDisableTiming)
	return &zeroFence{marker: m}, err
}

func (s *Stream) setZero(address uint64, size int) error {
	return s.core.lib.MemsetD8Async(driver.DevicePtr(address), 0, uint64(size), s.handle)
}

// deferZeroing has an allocation zeroed before its first use. It may be the zero Region.
func deferZeroing(r memory.Region) {
	if r.Lifetime == nil {
		return
	}
	c, address, size := coreOf(r.Lifetime), r.Address, r.Size // the function must not refer to the lifetime
	r.Lifetime.Zeroing().Defer(address, address+uint64(size), func() (zeroing.Fence, error) {
		return c.zero(func(s *Stream) error { return s.setZero(address, size) })
	})
}

// deferImageZeroing is [deferZeroing] for the whole of an image.
func deferImageZeroing(r rect) {
	c, state := coreOf(r.Lifetime), r.Lifetime.Zeroing()
	r.Lifetime = nil
	state.Defer(0, uint64(r.Bytes()), func() (zeroing.Fence, error) {
		size := zeroing.ScratchSize(r.Bytes())
		scratch, err := c.lib.MemAlloc(uint64(size))
		if err != nil {
			return nil, err
		}
		fence, err := c.zero(func(s *Stream) error {
			if err := s.setZero(uint64(scratch), size); err != nil {
				return err
			}
			zeros := memory.Region{Address: uint64(scratch), Size: size}
			return inParts(r.Box, zeros, func(part memory.Box, from rect) error { return s.copyRect(r.part(part), from) })
		})
		if err != nil {
			_ = c.lib.MemFree(scratch)
			return nil, err
		}
		fence.scratch = scratch
		return fence, nil
	})
}

// awaitZeros orders the later work of s after the zeroing of new memory, which the caller
// keeps from being released.
func (s *Stream) awaitZeros(object *lifetime.Object) error {
	if !object.Zeroing().Pending() {
		return nil
	}
	fence, err := object.Zeroing().Await()
	if fence == nil {
		return err
	}
	event, err := fence.Handle()
	if err != nil {
		return err
	}
	return s.core.lib.StreamWaitEvent(s.handle, driver.Event(event), 0)
}

// skipZeroing gives up the zeroing of new memory that the first of uses overwrites and
// the others leave alone. If it reports true and the work fails, restore that.
func (s *Stream) skipZeroing(uses ...memory.Use) bool {
	if s.capture != nil || len(uses) == 0 {
		return false
	}
	for _, other := range uses[1:] {
		if other.Lifetime == uses[0].Lifetime {
			return false
		}
	}
	return uses[0].SkipZeroing()
}

// skipZeroingOf is [Stream.skipZeroing] for each argument of a call. It returns what to
// call with the launch's error.
func (s *Stream) skipZeroingOf(c *kernelcall.Call) (end func(error)) {
	var skipped []*lifetime.Object
	uses := c.AppendUses(nil)
	for i := range uses {
		uses[0], uses[i] = uses[i], uses[0]
		if s.skipZeroing(uses...) {
			skipped = append(skipped, uses[0].Lifetime)
		}
	}
	return func(err error) {
		for _, object := range skipped {
			if err != nil {
				object.Zeroing().Restore(nil)
			}
		}
	}
}
