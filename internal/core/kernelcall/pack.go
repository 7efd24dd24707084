package kernelcall

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/program"
)

// slot is where a parameter goes among the words of a Go kernel's arguments.
type slot struct {
	word    uint16
	shift   uint8 // the logarithm of the size of an element
	isSlice bool
}

// slotsOf returns nil unless each value takes one word, and the size of each slice's elements is a
// power of two. Such a kernel, which is the usual one, is packed by a short cut.
func slotsOf(params []program.Param) (slots []slot) {
	for i, p := range params {
		isSlice := p.Kind == program.Slice
		if isSlice && p.Size&(p.Size-1) != 0 || !isSlice && p.Words() != 1 {
			return nil
		}
		slots = append(slots, slot{uint16(program.Words(params[:i])), uint8(bits.TrailingZeros(uint(p.Size))), isSlice})
	}
	return slots
}

// PackCompiled is [Frame.Pack] for a Go kernel, which is to use the report at an address.
func (f *Frame) PackCompiled(c *Call, report uint64) *unsafe.Pointer {
	k := c.kernel.Compiled
	if k.slots == nil || c.extra != nil || cap(f.block) < k.words {
		return f.packAny(c, report)
	}
	block, buffers := f.block[:k.words], 0
	f.block = f.block[:k.words]
	block[0] = report
	for i, s := range k.slots {
		block[s.word] = c.words[i]
		var size uint64
		if c.buffers>>i&1 != 0 {
			size, buffers = uint64(c.extents[buffers]>>3), buffers+1
		}
		if s.isSlice {
			block[s.word+1] = size >> s.shift
		}
	}
	return &f.start
}

func (f *Frame) packAny(c *Call, report uint64) *unsafe.Pointer {
	params := c.kernel.Compiled.Params
	slow := c.extra != nil && c.extra.pointers != nil
	f.block = append(f.block[:0], report)
	block, buffers, tail := f.block, 0, len(params)
	for i := range params {
		p, at := &params[i], len(block)
		var source unsafe.Pointer
		switch {
		case slow:
			source = c.extra.pointers[i]
		case p.Kind == program.Value && p.Size > 8:
			source, tail = unsafe.Pointer(&c.words[tail]), tail+p.Words()
		default:
			source = unsafe.Pointer(&c.words[i])
		}
		if p.Kind == program.Value {
			block = slices.Grow(block, p.Words())[:at+p.Words()]
			copy(memory.Bytes(block[at:]), unsafe.Slice((*byte)(source), p.Size))
			continue
		}
		size := 0
		if slow && buffers < len(c.extra.places) && c.extra.places[buffers] == i {
			size, buffers = c.extra.uses[buffers].Size, buffers+1
		} else if !slow && c.buffers>>i&1 != 0 {
			size, buffers = int(c.extents[buffers]>>3), buffers+1
		}
		block = append(block, *(*uint64)(source))
		if p.Kind == program.Slice {
			block = append(block, uint64(size/p.Size))
		}
	}
	f.block, f.start = block, unsafe.Pointer(&block[0])
	return &f.start
}
