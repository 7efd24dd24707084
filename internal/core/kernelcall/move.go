package kernelcall

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/memory"
)

// Moved returns the arguments of c, with each buffer at the address that move gives.
// The result is only for a [Frame]: of the memory that it uses, only the sizes are right.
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
