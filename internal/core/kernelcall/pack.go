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
	length  uint16 // the word for the size of its buffer, or 0 if it is a value
	shift   uint8  // the logarithm of the unit of that size
	isSlice bool
}

// slotsOf returns nil unless each value takes one word, and the size of each slice's elements is a
// power of two. Such a kernel, which is the usual one, is packed by a short cut, into that many words.
func slotsOf(params []program.Param) (slots []slot, words int) {
	words = program.Words(params)
	for i, p := range params {
		s := slot{word: uint16(program.Words(params[:i])), isSlice: p.Kind == program.Slice}
		switch {
		case s.isSlice && p.Size&(p.Size-1) != 0, !s.isSlice && p.Words() != 1:
			return nil, 0
		case s.isSlice:
			s.length, s.shift = s.word+1, uint8(bits.TrailingZeros(uint(p.Size)))
		case p.Kind == program.Pointer:
			s.length = uint16(words)
			words++
		}
		slots = append(slots, s)
	}
	return slots, words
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
		if s.length != 0 {
			block[s.length] = size >> s.shift
		}
	}
	return &f.start
}

func (f *Frame) packAny(c *Call, report uint64) *unsafe.Pointer {
	params := c.kernel.Compiled.Params
	slow := c.extra != nil && c.extra.pointers != nil
	f.block = append(f.block[:0], report)
	block, buffers, tail := f.block, 0, len(params)
	pointedTo := make([]uint64, 0, inlineWords)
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
		} else {
			pointedTo = append(pointedTo, uint64(size))
		}
	}
	block = append(block, pointedTo...)
	f.block, f.start = block, unsafe.Pointer(&block[0])
	return &f.start
}
