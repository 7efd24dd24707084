package machine

import (
	"unsafe"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// lowerAsyncCopy lowers cp.async. A copy ends at once, so there is never one to
// wait for.
func lowerAsyncCopy(d *decoder) {
	d.require(".async")
	bulk := d.flag(".bulk")
	if bulk {
		d.flag(".read")
	}
	switch d.option(".commit_group", ".wait_group", ".wait_all", ".mbarrier") {
	case "":
		if bulk {
			d.emitBulkCopy()
		} else {
			d.emitAsyncCopy()
		}
	case ".wait_group":
		d.input(ptx.U32)
	case ".mbarrier":
		d.require(".arrive")
		arrivals := bit(d.flag(".noinc")) // without .noinc, the instruction also adds one pending arrival, so the two cancel
		d.emitMbarrier(d.mbarrierSpace(), sink, 0, func(m *mbarrier, _ uint64) uint64 { return m.arrive(arrivals) })
	}
}

func (d *decoder) emitAsyncCopy() {
	d.cacheHints()
	d.require(".shared", ".shared::cta")
	d.require(".global")
	var size ptx.Constant
	if len(d.rest) > 2 {
		size, _ = d.rest[2].(ptx.Constant)
	}
	if size.Bits != 4 && size.Bits != 8 && size.Bits != 16 {
		d.invalid("%s needs a size of 4, 8 or 16", d)
		return
	}
	to, from := d.reference(ptx.Shared, int(size.Bits), true), d.reference(ptx.Global, int(size.Bits), false)
	words := make([]operand, size.Bits/4)
	for i := range words {
		words[i] = d.emitVector(d.temporary(), copyLanes, d.immediate(0))
	}
	d.next()
	if len(d.rest) > int(bit(d.has(".L2::cache_hint"))) {
		d.emitPartialLoad(from, words, d.sourceSize(size.Bits))
	} else {
		d.emitTransfer(from, words, ptx.U32, false)
	}
	d.emitTransfer(to, words, ptx.U32, false)
	d.cachePolicy()
}

// sourceSize consumes the number of bytes to read, or a predicate that makes it zero.
func (d *decoder) sourceSize(whole uint64) operand {
	name, _ := d.peek().(ptx.Name)
	if r, ok := d.scope.find(name.Text).(register); ok && r.Type == ptx.Pred {
		return d.emitVector(d.temporary(), selectLanes, d.immediate(0), d.immediate(whole), d.input(ptx.Pred))
	}
	return d.input(ptx.U32)
}

// emitPartialLoad loads only the first size bytes of words. The rest may lie
// beyond the allocation, so the load goes byte by byte.
func (d *decoder) emitPartialLoad(from *reference, words []operand, size operand) {
	value := d.temporary()
	loads := make([]*transferStep, from.size)
	for i := range loads {
		ref := *from
		ref.offset, ref.size = ref.offset+uint64(i), 1
		loads[i] = &transferStep{ref: &ref, move: loopsFor(ptx.U8).load, values: []operand{value}, elementSize: 1}
	}
	d.emit(func(w *warp, lanes mask) {
		for i, load := range loads {
			for lane := range lanes.all() {
				if uint32(w.operand(size)[lane]) <= uint32(i) {
					lanes &^= 1 << lane
				}
			}
			load.execute(w, lanes)
			if w.active == 0 {
				return
			}
			for lane := range lanes.all() {
				w.operand(words[i/4])[lane] |= w.operand(value)[lane] << (i % 4 * 8)
			}
		}
	})
}

// emitBulkCopy emits a copy of a row of bytes to or from shared memory, which is
// what cuda::memcpy_async becomes on sm_90.
func (d *decoder) emitBulkCopy() {
	const piece = 16
	if d.has(".tensor") || d.has(".prefetch") {
		d.lacks("the instruction %s", d)
		d.modifiers = nil
		return
	}
	to, from := mustChoose(d, spaces, "a space to copy to"), mustChoose(d, spaces, "a space to copy from")
	words := []operand{d.temporary(), d.temporary()}
	mover := func(ref *reference, move transfer) *transferStep {
		ref.base = d.emitVector(d.temporary(), copyLanes, ref.base)
		return &transferStep{ref: ref, move: move, values: words, elementSize: piece / 2}
	}
	store := mover(d.reference(to, piece, true), loopsFor(ptx.U64).store)
	load := mover(d.reference(from, piece, false), loopsFor(ptx.U64).load)
	size := d.input(ptx.U32)
	d.emit(func(w *warp, lanes mask) {
		for lane := range lanes.all() {
			for range uint32(w.operand(size)[lane]) / piece {
				for _, s := range []*transferStep{load, store} {
					s.execute(w, 1<<lane)
					if w.active == 0 {
						return
					}
					w.operand(s.ref.base)[lane] += piece
				}
			}
		}
	})
	if d.require(".bulk_group", ".mbarrier::complete_tx::bytes") != ".bulk_group" {
		d.emitRelease(toBlock)
		d.emitAtomic(d.reference(ptx.Shared, 8, true), false, func(w *warp, p unsafe.Pointer, lane int, _ bool) {
			m := unpackMbarrier(*(*uint64)(p))
			m.transactions -= w.operand(size)[lane]
			m.arrive(0)
			*(*uint64)(p) = m.pack()
		})
	}
	d.cachePolicy()
}
