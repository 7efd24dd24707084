package machine

import (
	"math"
	"math/bits"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// lowBits returns a mask of the n low bits, for any n.
func lowBits(n uint64) uint64 { return 1<<n - 1 }

func lowerLogic(op vectorOp) lowering {
	return func(d *decoder) {
		t := d.takeType(bitTypes | only(ptx.Pred))
		d.emitVector(d.destination(t), op, d.inputs(2, t)...)
	}
}

func lowerNot(d *decoder) {
	t := d.takeType(bitTypes | only(ptx.Pred))
	d.emitNot(d.destination(t), d.input(t))
}

func lowerCnot(d *decoder) {
	t := d.takeType(bitTypes)
	d.emitVector(d.destination(t), loopsFor(t).equal, d.input(t), d.immediate(0), d.immediate(0))
}

func lowerLop3(d *decoder) {
	t := d.takeType(only(ptx.B32))
	d.emitScalar(d.destination(t), func(a, b, c, table uint64) (x uint64) {
		for row := range uint64(8) {
			// Each factor is the input where the row wants it set, and else its complement.
			x |= -(table >> row & 1) & (a ^ (row>>2&1 - 1)) & (b ^ (row>>1&1 - 1)) & (c ^ (row&1 - 1))
		}
		return x
	}, d.inputs(4, t)...)
}

func lowerShiftLeft(d *decoder) {
	t := d.takeType(bitTypes)
	d.emitVector(d.destination(t), shiftLeftLanes, d.input(t), d.input(ptx.U32))
}

func lowerShiftRight(d *decoder) {
	t := d.takeType(bitTypes | integerTypes)
	d.emitVector(d.destination(t), loopsFor(t).shiftRight, d.input(t), d.input(ptx.U32))
}

// bitCount consumes .clamp or .wrap, and returns how it limits a count of bits.
func (d *decoder) bitCount() func(uint64) uint64 {
	if d.require(".clamp", ".wrap") == ".clamp" {
		return func(n uint64) uint64 { return uint64(min(uint32(n), 32)) }
	}
	return func(n uint64) uint64 { return n % 32 }
}

func lowerFunnelShift(d *decoder) {
	t := d.takeType(only(ptx.B32))
	left, count := d.require(".l", ".r") == ".l", d.bitCount()
	d.emitScalar(d.destination(t), func(low, high, n, _ uint64) uint64 {
		both := high<<32 | uint64(uint32(low))
		if left {
			return both << count(n) >> 32
		}
		return both >> count(n)
	}, d.inputs(3, t)...)
}

func lowerBmsk(d *decoder) {
	t, count := d.takeType(only(ptx.B32)), d.bitCount()
	d.emitScalar(d.destination(t), func(start, length, _, _ uint64) uint64 {
		return lowBits(count(length)) << count(start)
	}, d.inputs(2, t)...)
}

func lowerSzext(d *decoder) {
	t, count := d.takeType(int32Types), d.bitCount()
	d.emitScalar(d.destination(t), func(a, n, _, _ uint64) uint64 {
		return integer{uint(count(n)), t == ptx.S32}.extend(a)
	}, d.inputs(2, t)...)
}

// emitCount emits an instruction that counts something in a value of type t.
func (d *decoder) emitCount(t ptx.Type, count func(x uint64, n integer) int) {
	n := integerOf(t)
	d.emitScalar(d.destination(ptx.U32), func(a, _, _, _ uint64) uint64 {
		return uint64(count(n.extend(a), n))
	}, d.input(t))
}

func lowerPopc(d *decoder) {
	d.emitCount(d.takeType(wordBits), func(x uint64, _ integer) int { return bits.OnesCount64(x) })
}

func lowerClz(d *decoder) {
	d.emitCount(d.takeType(wordBits), func(x uint64, n integer) int { return int(n.bits) - bits.Len64(x) })
}

func lowerBfind(d *decoder) {
	asShift := d.flag(".shiftamt")
	d.emitCount(d.takeType(wordIntegers), func(x uint64, n integer) int {
		if n.negative(x) {
			x = ^x
		}
		if asShift && x != 0 {
			return int(n.bits) - bits.Len64(x)
		}
		return bits.Len64(x) - 1
	})
}

func lowerBrev(d *decoder) {
	t := d.takeType(wordBits)
	unused := 64 - integerOf(t).bits
	d.emitScalar(d.destination(t), func(a, _, _, _ uint64) uint64 { return bits.Reverse64(a) >> unused }, d.input(t))
}

// fieldMask returns the significant bits of a bit field's start and length. PTX says that
// eight bits count, but for 64-bit values a GPU uses all 32.
func fieldMask(t ptx.Type) uint64 {
	if t.Size() == 8 {
		return math.MaxUint32
	}
	return math.MaxUint8
}

func lowerBfe(d *decoder) {
	t := d.takeType(wordIntegers)
	n, m := integerOf(t), fieldMask(t)
	d.emitScalar(d.destination(t), func(a, start, length, _ uint64) uint64 {
		field := integer{uint(min(length&m, 64)), n.signed}
		if n.signed {
			return field.extend(uint64(int64(n.extend(a)) >> (start & m)))
		}
		return field.extend(n.extend(a) >> (start & m))
	}, d.input(t), d.input(ptx.U32), d.input(ptx.U32))
}

func lowerBfi(d *decoder) {
	t := d.takeType(wordBits)
	m := fieldMask(t)
	d.emitScalar(d.destination(t), func(field, into, start, length uint64) uint64 {
		replaced := lowBits(length&m) << (start & m)
		return into&^replaced | field<<(start&m)&replaced
	}, d.input(t), d.input(t), d.input(ptx.U32), d.input(ptx.U32))
}

// lowerFns finds the n-th set bit from a base position, downward if n is negative.
func lowerFns(d *decoder) {
	t := d.takeType(only(ptx.B32))
	d.emitScalar(d.destination(t), func(set, base, offset, _ uint64) uint64 {
		n, direction := int64(int32(offset)), int64(1)
		switch {
		case n == 0:
			n, set = 1, set&(1<<uint32(base))
		case n < 0:
			n, direction = -n, -1
		}
		for i := int64(uint32(base)); 0 <= i && i < 32; i += direction {
			n -= int64(set >> i & 1)
			if n == 0 {
				return uint64(i)
			}
		}
		return math.MaxUint32
	}, d.inputs(3, t)...)
}

// permutations gives, for each mode of prmt, the selector of the general form that each of
// the mode's four selectors is equivalent to.
var permutations = map[string][4]uint64{
	".f4e":  {0x3210, 0x4321, 0x5432, 0x6543},
	".b4e":  {0x5670, 0x6701, 0x7012, 0x0123},
	".rc8":  {0x0000, 0x1111, 0x2222, 0x3333},
	".ecl":  {0x3210, 0x3211, 0x3222, 0x3333},
	".ecr":  {0x0000, 0x1110, 0x2210, 0x3210},
	".rc16": {0x1010, 0x3232, 0x1010, 0x3232},
}

func lowerPrmt(d *decoder) {
	t := d.takeType(only(ptx.B32))
	selectors, hasMode := choose(d, permutations)
	d.emitScalar(d.destination(t), func(low, high, selector, _ uint64) (x uint64) {
		if hasMode {
			selector = selectors[selector%4]
		}
		both := high<<32 | uint64(uint32(low))
		for i := range 4 {
			nibble := selector >> (4 * i)
			picked := uint8(both >> (nibble & 7 * 8))
			if nibble&8 != 0 {
				picked = uint8(int8(picked) >> 7)
			}
			x |= uint64(picked) << (8 * i)
		}
		return x
	}, d.inputs(3, t)...)
}
