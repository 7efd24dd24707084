package machine

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/internal/ptx"
)

// An update computes the new value in memory from the old one, the
// instruction's inputs, and 1 if the memory is global.
type update = scalarOp

// A reduction is an operation of atom and red.
type reduction struct {
	types typeSet
	of    func(t ptx.Type) update
}

func untyped(u update) func(ptx.Type) update { return func(ptx.Type) update { return u } }

var reductions = map[string]reduction{
	".and":  {wordBits, untyped(func(old, b, _, _ uint64) uint64 { return old & b })},
	".or":   {wordBits, untyped(func(old, b, _, _ uint64) uint64 { return old | b })},
	".xor":  {wordBits, untyped(func(old, b, _, _ uint64) uint64 { return old ^ b })},
	".exch": {wordBits, untyped(func(_, b, _, _ uint64) uint64 { return b })},
	".min":  {wordIntegers, func(t ptx.Type) update { return integerOf(t).minimum }},
	".max":  {wordIntegers, func(t ptx.Type) update { return integerOf(t).maximum }},
	".add":  {wordIntegers | floatTypes, atomicAdd},
	".cas":  {bitTypes, compareAndSwap},
	".inc":  {only(ptx.U32), untyped(increment)},
	".dec":  {only(ptx.U32), untyped(decrement)},
}

func atomicAdd(t ptx.Type) update {
	switch t {
	case ptx.F32:
		return func(old, b, _, global uint64) uint64 {
			// PTX documents that this flushes subnormals in global memory alone.
			if global == 0 {
				return bitsOf(floatOf[float32](old) + floatOf[float32](b))
			}
			return binary32.flush(bitsOf(floatOf[float32](binary32.flush(old)) + floatOf[float32](binary32.flush(b))))
		}
	case ptx.F64:
		return func(old, b, _, _ uint64) uint64 { return bitsOf(floatOf[float64](old) + floatOf[float64](b)) }
	default:
		return func(old, b, _, _ uint64) uint64 { return old + b }
	}
}

func compareAndSwap(t ptx.Type) update {
	n := integerOf(t)
	return func(old, expected, replacement, _ uint64) uint64 {
		if n.truncate(old^expected) == 0 {
			return replacement
		}
		return old
	}
}

func increment(old, limit, _, _ uint64) uint64 {
	if uint32(old) >= uint32(limit) {
		return 0
	}
	return old + 1
}

func decrement(old, limit, _, _ uint64) uint64 {
	if uint32(old) == 0 || uint32(old) > uint32(limit) {
		return limit
	}
	return old - 1
}

// lowerAtomic lowers atom and red. Go's atomics are sequentially consistent,
// which satisfies every ordering and scope.
func lowerAtomic(d *decoder) {
	d.option(".relaxed", ".acquire", ".release", ".acq_rel")
	d.memoryScope()
	space, _ := choose(d, spaces)
	if space != ptx.Generic && space != ptx.Global && space != ptx.Shared {
		d.invalid("%s cannot work on %v", d, space)
	}
	swaps := slices.Contains(d.modifiers, ".cas")
	op, ok := choose(d, reductions)
	if !ok {
		d.invalid("%s needs an operation", d)
		op = reductions[".add"]
	}
	t := d.takeType(op.types)
	dst, c := sink, sink
	if d.in.Opcode == "atom" {
		dst = d.destination(t)
	}
	ref, b := d.reference(space, t.Size(), true), d.input(t)
	if swaps {
		c = d.input(t)
	}
	u, size := op.of(t), t.Size()
	d.emit(func(w *warp, lanes mask) {
		w.polled = w.polled || dst != sink
		olds, bs, cs := w.operand(dst), w.operand(b), w.operand(c)
		for lanes != 0 {
			s := w.locate(ref, lanes)
			if s.lanes == 0 {
				return
			}
			for lane := range s.lanes.all() {
				olds[lane] = modify(s.pointer(lane), size, func(old uint64) uint64 { return u(old, bs[lane], cs[lane], bit(s.global)) })
			}
			lanes &^= s.lanes
		}
	})
}

// modify atomically replaces the size bytes at p, and returns what they were.
//
//go:nocheckptr
func modify(p unsafe.Pointer, size int, replace func(old uint64) uint64) uint64 {
	if size == 8 {
		for word := (*uint64)(p); ; {
			if old := atomic.LoadUint64(word); atomic.CompareAndSwapUint64(word, old, replace(old)) {
				return old
			}
		}
	}
	// A 2-byte value is changed through the word around it.
	skew := int(uintptr(p) % 4)
	word, shift := (*uint32)(unsafe.Add(p, -skew)), 8*skew
	field := uint32(lowBits(uint64(8*size))) << shift
	for {
		whole := atomic.LoadUint32(word)
		old := uint64(whole & field >> shift)
		if atomic.CompareAndSwapUint32(word, whole, whole&^field|uint32(replace(old))<<shift&field) {
			return old
		}
	}
}
