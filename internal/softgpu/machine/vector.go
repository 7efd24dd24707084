package machine

import (
	"iter"
	"math/bits"

	"github.com/gustgpu/gust/internal/format/ptx"
)

const warpSize = 32

// A mask is a set of lanes, or of anything else that there are at most 32 of.
type mask uint32

const allLanes = ^mask(0)

func (m mask) count() int { return bits.OnesCount32(uint32(m)) }

func (m mask) has(i int) bool { return m>>i&1 != 0 }

// first returns the lowest member of m, which must not be empty.
func (m mask) first() int { return bits.TrailingZeros32(uint32(m)) % warpSize }

// rest returns m without its first member.
func (m mask) rest() mask { return m & (m - 1) }

func (m mask) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for m != 0 && yield(m.first()) {
			m = m.rest()
		}
	}
}

// A vector holds one register of every lane. A value narrower than 64 bits is
// in the low bits, and the bits above it are arbitrary: steps that care extend
// their inputs, and the rest serve every width alike. A predicate is one bit wide.
//
// Only one goroutine ever sees a vector. The loops over them are hidden from
// the race detector, which would only slow them down.
type vector [warpSize]uint64

//go:norace
func (v *vector) fill(x uint64) {
	for i := 0; i < warpSize; i += 4 {
		v[i], v[i+1], v[i+2], v[i+3] = x, x, x, x
	}
}

func (v *vector) set(x uint64, lanes mask) {
	for lane := range lanes.all() {
		v[lane] = x
	}
}

//go:norace
func (v *vector) merge(from *vector, lanes mask) {
	for ; lanes != 0; lanes = lanes.rest() {
		v[lanes.first()] = from[lanes.first()]
	}
}

// truth returns the lanes in which the predicate v holds.
//
//go:norace
func (v *vector) truth() mask {
	var m uint64
	for i := warpSize - 4; i >= 0; i -= 4 {
		m = m<<4 | v[i+3]&1<<3 | v[i+2]&1<<2 | v[i+1]&1<<1 | v[i]&1
	}
	return mask(m)
}

// matching returns the subset of lanes in which v equals x.
//
//go:norace
func (v *vector) matching(x uint64, lanes mask) mask {
	var m mask
	for i := range v {
		m |= mask(bit(v[i] == x)) << i
	}
	return m & lanes
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// A vectorOp computes all lanes of d, which may be one of its inputs. It must
// accept any bits, since some lanes are idle.
type vectorOp func(d, a, b, c *vector)

// A scalarOp computes one lane. It is simpler to write than a vectorOp, and
// costs a call for each lane.
type scalarOp func(a, b, c, d uint64) uint64

//go:norace
func (op scalarOp) apply(out, a, b, c, d *vector, lanes mask) {
	for ; lanes != 0; lanes = lanes.rest() {
		i := lanes.first()
		out[i] = op(a[i], b[i], c[i], d[i])
	}
}

// A reader fills d from the state of a warp.
type reader func(w *warp, d *vector)

// each returns op for values of type t: if that is a pair of 16-bit values,
// op works on each half by itself.
func (op scalarOp) each(t ptx.Type) scalarOp {
	if !(halfPairTypes | shortPairTypes).has(t) {
		return op
	}
	return func(a, b, c, d uint64) uint64 { return op(a>>16, b>>16, c>>16, d>>16)<<16 | op(a, b, c, d)&0xFFFF }
}
