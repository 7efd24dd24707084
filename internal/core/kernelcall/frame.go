package kernelcall

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/native/ffi"
)

// Frame holds the arguments of one launch at a time, as an array of pointers
// to their values. It must not be copied.
type Frame struct {
	words    [inlineWords]uint64
	pointers [inlineWords]unsafe.Pointer

	block []uint64 // a Go kernel's one parameter, and then the sizes of its pointers' buffers
	start unsafe.Pointer
}

// Pack returns the arguments of c, which [Call.Use] has accepted. They are valid
// until the next Pack.
func (f *Frame) Pack(c *Call) *unsafe.Pointer {
	if e := c.extra; e != nil && e.pointers != nil {
		return &e.pointers[0]
	}
	f.words = c.words
	if f.pointers[0] == nil {
		for i := range f.words {
			f.pointers[i] = unsafe.Pointer(&f.words[i])
		}
	}
	return &f.pointers[0]
}

// Words returns the arguments of the Go kernel that was packed last, as an assumption is tested on them.
func (f *Frame) Words() []uint64 { return f.block }

// Objects returns the allocations of the buffers that [Call.Buffer] describes.
func (c *Call) Objects() []*lifetime.Object { return c.objects[:bits.OnesCount64(c.buffers)] }

// Reuse is a short cut to [Call.Use] for a launch of k, as the submission seq of timeline. It reports
// whether the call is right, and [lifetime.ReuseAll] sufficed for the kernel and the buffers.
func (c *Call) Reuse(k *Kernel, timeline *poll.Timeline, seq uint64) bool {
	return c.extra == nil && lifetime.ReuseAll(k.Lifetime, c.Objects(), timeline, seq)
}

// Borrowed returns c for a method of an interface that does not keep it. So c can stay on the stack.
func (c *Call) Borrowed() *Call { return ffi.Borrow(c) }

// Use returns what is wrong with c, or else calls use for each allocation that
// c uses, up to the first error.
func (c *Call) Use(use func(*lifetime.Object) error) error {
	var further []*lifetime.Object
	if e := c.extra; e != nil {
		if e.err != nil {
			return e.err
		}
		further = e.objects
	}
	for n, left := 0, c.buffers; left != 0; n, left = n+1, left&(left-1) {
		if err := use(c.objects[n]); err != nil {
			return c.blame(bits.TrailingZeros64(left), err)
		}
	}
	for _, object := range further {
		if err := use(object); err != nil {
			return err
		}
	}
	return nil
}

// Moved returns the arguments of c, with each buffer at the address that move gives.
// The result is fit only for a [Frame], as it keeps the buffers' sizes but not their lifetimes.
func (c *Call) Moved(move func(memory.Region) uint64) Call {
	moved := Call{kernel: c.kernel, words: c.words, buffers: c.buffers, extents: c.extents}
	if e := c.extra; e != nil && e.pointers != nil {
		moved.extra = &extra{pointers: slices.Clone(e.pointers), uses: e.uses, places: e.places}
		for n, i := range e.places {
			moved.extra.pointers[i] = unsafe.Pointer(new(move(e.uses[n].Region)))
		}
		return moved
	}
	for n, left := 0, c.buffers; left != 0; n, left = n+1, left&(left-1) {
		word := &moved.words[bits.TrailingZeros64(left)]
		*word = move(memory.Region{Lifetime: c.objects[n], Address: *word, Size: int(c.extents[n] >> 3)})
	}
	return moved
}
