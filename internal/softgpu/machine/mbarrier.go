package machine

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// An mbarrier is a barrier in eight bytes of shared memory. Its layout is the
// machine's own, and the token of an arrival is a copy of it.
type mbarrier struct {
	phase, expected, pending, transactions uint64
}

const mbarrierField = 21 // bits of each count

func unpackMbarrier(x uint64) mbarrier {
	n := integer{bits: mbarrierField}
	return mbarrier{x >> 63, n.truncate(x >> (2 * mbarrierField)), n.truncate(x >> mbarrierField), n.truncate(x)}
}

func (m *mbarrier) pack() uint64 {
	n := integer{bits: mbarrierField}
	return m.phase<<63 | n.truncate(m.expected)<<(2*mbarrierField) | n.truncate(m.pending)<<mbarrierField | n.truncate(m.transactions)
}

// arrive counts arrivals, ends the phase if nothing is pending, and returns a token.
func (m *mbarrier) arrive(count uint64) uint64 {
	token := m.pack()
	m.pending -= count
	if m.pack()&lowBits(2*mbarrierField) == 0 {
		m.phase, m.pending = m.phase^1, m.expected
	}
	return token
}

// mbarrierSpace consumes the modifiers that all operations on an mbarrier have.
func (d *decoder) mbarrierSpace() ptx.Space {
	d.option(".relaxed", ".acquire", ".release")
	d.memoryScope()
	d.takeType(only(ptx.B64))
	space, _ := choose(d, spaces)
	if space != ptx.Generic && space != ptx.Shared {
		d.invalid("%s cannot work on %v", d, space)
	}
	return space
}

// emitMbarrier consumes an address and, unless t is zero, an input of type t. It emits
// dst = op(input), where a missing input is 1.
func (d *decoder) emitMbarrier(space ptx.Space, dst operand, t ptx.Type, op func(m *mbarrier, input uint64) uint64) {
	ref, input := d.reference(space, 8, true), d.immediate(1)
	if t != 0 && len(d.rest) > 0 {
		input = d.extended(t)
	}
	waits := slices.ContainsFunc(d.in.Modifiers, func(m string) bool { return strings.HasSuffix(m, "_wait") })
	if !waits {
		d.emitRelease(toBlock)
	}
	d.emitAtomic(ref, waits, func(w *warp, p unsafe.Pointer, lane int, _ bool) {
		m := unpackMbarrier(*(*uint64)(p))
		w.operand(dst)[lane] = op(&m, w.operand(input)[lane])
		*(*uint64)(p) = m.pack()
	})
}

func lowerMbarrier(d *decoder) {
	kind := d.require(".init", ".inval", ".arrive", ".arrive_drop", ".expect_tx", ".complete_tx", ".test_wait", ".try_wait", ".pending_count")
	space := d.mbarrierSpace()
	switch kind {
	case ".init":
		d.emitMbarrier(space, sink, ptx.U32, func(m *mbarrier, count uint64) uint64 {
			*m = mbarrier{expected: count, pending: count}
			return 0
		})
	case ".inval":
		d.reference(space, 8, true)
	case ".arrive", ".arrive_drop":
		d.flag(".noComplete")
		drops, expects := kind == ".arrive_drop", d.flag(".expect_tx")
		d.emitMbarrier(space, d.destination(ptx.B64), ptx.U32, func(m *mbarrier, count uint64) uint64 {
			if expects {
				m.transactions, count = m.transactions+count, 1
			}
			m.expected -= count * bit(drops)
			return m.arrive(count)
		})
	case ".expect_tx", ".complete_tx":
		sign := 1 - 2*bit(kind == ".complete_tx")
		d.emitMbarrier(space, sink, ptx.U32, func(m *mbarrier, count uint64) uint64 {
			m.transactions += sign * count
			return m.arrive(0)
		})
	case ".pending_count":
		d.emitScalar(d.destination(ptx.U32), func(token, _, _, _ uint64) uint64 { return unpackMbarrier(token).pending }, d.input(ptx.B64))
	default:
		t, shift := ptx.B64, 63
		if d.flag(".parity") {
			t, shift = ptx.U32, 0
		}
		d.emitMbarrier(space, d.destination(ptx.Pred), t, func(m *mbarrier, phase uint64) uint64 { return m.phase ^ phase>>shift })
		if kind == ".try_wait" && len(d.rest) > 0 {
			d.input(ptx.U32) // how long it may take
		}
	}
}
