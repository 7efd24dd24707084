package machine_test

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"
)

func integerRows() [][4]uint64 {
	rng := rand.New(rand.NewPCG(1, 2))
	edges := []uint64{0, 1, 2, 8, 31, 32, 33, 64, 0x7FFF, 0x8000, 0xFFFF, math.MaxInt32, 1 << 31, math.MaxUint32, math.MaxInt64, 1 << 63, math.MaxUint64}
	return rowsOf(edges, func() uint64 { return rng.Uint64() >> (rng.IntN(3) * 29) })
}

var registerOfWidth = map[int]string{16: "%h", 32: "%r", 64: "%d"}

// exactInteger returns the value in the low bits of x.
func exactInteger(x uint64, width int, signed bool) *big.Int {
	x <<= 64 - width
	if signed {
		return big.NewInt(int64(x) >> (64 - width))
	}
	return new(big.Int).SetUint64(x >> (64 - width))
}

func low64(x *big.Int) uint64 { return x.And(x, new(big.Int).SetUint64(math.MaxUint64)).Uint64() }

func clamped(x *big.Int, width int, signed bool) uint64 {
	lowest := exactInteger(pick(signed, uint64(1)<<(width-1), 0), width, signed)
	highest := exactInteger(^low64(new(big.Int).Set(lowest)), width, signed)
	return low64(pick(x.Cmp(lowest) < 0, lowest, pick(x.Cmp(highest) > 0, highest, x)))
}

func TestIntegerArithmetic(t *testing.T) {
	type n = *big.Int
	rows := integerRows()
	for width, register := range registerOfWidth {
		truth := func(b bool) n { return big.NewInt(pick[int64](b, 1, 0)) }
		divide := func(op func(z, x, y n) n) func(a, b, _ n) n {
			return func(a, b, _ n) n {
				if b.Sign() == 0 {
					return big.NewInt(-1)
				}
				return op(a, a, b)
			}
		}
		for code, want := range map[string]func(a, b, c n) n{
			"add.T @0, @1, @2":        func(a, b, _ n) n { return a.Add(a, b) },
			"sub.T @0, @1, @2":        func(a, b, _ n) n { return a.Sub(a, b) },
			"mul.lo.T @0, @1, @2":     func(a, b, _ n) n { return a.Mul(a, b) },
			"mul.hi.T @0, @1, @2":     func(a, b, _ n) n { return a.Rsh(a.Mul(a, b), uint(width)) },
			"mad.lo.T @0, @1, @2, @3": func(a, b, c n) n { return a.Add(a.Mul(a, b), c) },
			"mad.hi.T @0, @1, @2, @3": func(a, b, c n) n { return a.Add(a.Rsh(a.Mul(a, b), uint(width)), c) },
			"div.T @0, @1, @2":        divide(n.Quo),
			"rem.T @0, @1, @2":        divide(n.Rem),
			"min.T @0, @1, @2":        func(a, b, _ n) n { return pick(a.Cmp(b) < 0, a, b) },
			"max.T @0, @1, @2":        func(a, b, _ n) n { return pick(a.Cmp(b) > 0, a, b) },
			"sad.T @0, @1, @2, @3":    func(a, b, c n) n { return a.Add(a.Abs(a.Sub(a, b)), c) },
			"shr.T @0, @1, 9":         func(a, _, _ n) n { return a.Rsh(a, 9) },
			"shr.T @0, @1, 200":       func(a, _, _ n) n { return a.Rsh(a, 200) },

			"setp.lt.T %p0, @1, @2; selp.T @0, 1, 0, %p0":     func(a, b, _ n) n { return truth(a.Cmp(b) < 0) },
			"setp.le.T %p0, @1, @2; selp.T @0, 1, 0, %p0":     func(a, b, _ n) n { return truth(a.Cmp(b) <= 0) },
			"setp.gt.T %p0, @1, @2; selp.T @0, 1, 0, %p0":     func(a, b, _ n) n { return truth(a.Cmp(b) > 0) },
			"setp.ge.T %p0, @1, @2; selp.T @0, 1, 0, %p0":     func(a, b, _ n) n { return truth(a.Cmp(b) >= 0) },
			"setp.ne.T %p0|%p1, @1, @2; selp.T @0, 1, 0, %p1": func(a, b, _ n) n { return truth(a.Cmp(b) == 0) },
		} {
			for _, signed := range []bool{false, true} {
				spell := strings.NewReplacer("T", fmt.Sprint(pick(signed, "s", "u"), width), "@", register)
				operation{spell.Replace(code), width, func(a, b, c, _ uint64) uint64 {
					return low64(want(exactInteger(a, width, signed), exactInteger(b, width, signed), exactInteger(c, width, signed)))
				}}.check(t, rows)
			}
		}
	}
}

func TestIntegerForms(t *testing.T) {
	type u = uint64
	s32 := func(x u) int64 { return int64(int32(x)) }
	u32 := func(x u) u { return u(uint32(x)) }
	saturate := func(x int64) u { return clamped(big.NewInt(x), 32, true) }
	rows := integerRows()
	for _, op := range []operation{
		{"mul.wide.s32 %d0, %r1, %r2", 64, func(a, b, _, _ u) u { return u(s32(a) * s32(b)) }},
		{"mad.wide.u16 %r0, %h1, %h2, %r3", 32, func(a, b, c, _ u) u { return u(uint16(a))*u(uint16(b)) + c }},
		{"add.sat.s32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return saturate(s32(a) + s32(b)) }},
		{"sub.sat.s32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return saturate(s32(a) - s32(b)) }},
		{"mad.hi.sat.s32 %r0, %r1, %r2, %r3", 32, func(a, b, c, _ u) u { return saturate(s32(a)*s32(b)>>32 + s32(c)) }},
		{"mul24.hi.s32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return u(s32(a<<8) * s32(b<<8) >> 32) }},
		{"mad24.lo.u32 %r0, %r1, %r2, %r3", 32, func(a, b, c, _ u) u { return (a&0xFFFFFF)*(b&0xFFFFFF) + c }},
		{"abs.s32 %r0, %r1", 32, func(a, _, _, _ u) u { return u(max(s32(a), -s32(a))) }},
		{"neg.s64 %d0, %d1", 64, func(a, _, _, _ u) u { return -a }},
		{"min.relu.s32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return u(max(0, min(s32(a), s32(b)))) }},
		{"add.cc.u32 %r1, %r1, %r2; addc.u32 %r2, %r3, %r4; mov.b64 %d0, {%r1, %r2}", 64, func(a, b, c, d u) u { return (c<<32 | u32(a)) + (d<<32 | u32(b)) }},
		{"sub.cc.u32 %r1, %r1, %r2; subc.u32 %r2, %r3, %r4; mov.b64 %d0, {%r1, %r2}", 64, func(a, b, c, d u) u { return (c<<32 | u32(a)) - (d<<32 | u32(b)) }},
		{"mad.lo.cc.u32 %r3, %r1, %r2, %r3; madc.hi.u32 %r4, %r1, %r2, %r4; mov.b64 %d0, {%r3, %r4}", 64, func(a, b, c, d u) u { return u32(a)*u32(b) + (d<<32 | u32(c)) }},
		{"add.cc.u64 %d0, %d1, %d2; addc.cc.u64 %d0, %d3, %d4; addc.u64 %d0, 0, 0", 64, func(a, b, c, d u) u {
			_, carry := bits.Add64(a, b, 0)
			_, carry = bits.Add64(c, d, carry)
			return carry
		}},
		{"dp4a.s32.u32 %r0, %r1, %r2, %r3", 32, func(a, b, c, _ u) u {
			for i := 0; i < 32; i += 8 {
				c += u(int8(a>>i)) * u(uint8(b>>i))
			}
			return c
		}},
		{"dp2a.hi.u32.s32 %r0, %r1, %r2, %r3", 32, func(a, b, c, _ u) u { return c + u(uint16(a))*u(int8(b>>16)) + u(uint16(a>>16))*u(int8(b>>24)) }},
		{"and.b64 %d0, %d1, %d2; or.b64 %d0, %d0, %d3; xor.b64 %d0, %d0, %d4; not.b64 %d0, %d0", 64, func(a, b, c, d u) u { return ^((a&b | c) ^ d) }},
		{"cnot.b16 %h0, %h1", 16, func(a, _, _, _ u) u { return pick[u](uint16(a) == 0, 1, 0) }},
		{"lop3.b32 %r0, %r1, %r2, %r3, (0xF0 & 0xCC | ~0xAA) & 0xFF", 32, func(a, b, c, _ u) u { return a&b | ^c }},
		{"shl.b32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return a << u32(b) }},
		{"shf.l.wrap.b32 %r0, %r1, %r1, %r2", 32, func(a, b, _, _ u) u { return u(bits.RotateLeft32(uint32(a), int(b%32))) }},
		{"shf.r.clamp.b32 %r0, %r1, %r2, %r3", 32, func(a, b, c, _ u) u { return pick(u32(c) >= 32, b, b<<(32-u32(c))|u32(a)>>u32(c)) }},
		{"popc.b32 %r0, %r1", 32, func(a, _, _, _ u) u { return u(bits.OnesCount32(uint32(a))) }},
		{"clz.b32 %r0, %r1", 32, func(a, _, _, _ u) u { return u(bits.LeadingZeros32(uint32(a))) }},
		{"clz.b64 %r0, %d1", 32, func(a, _, _, _ u) u { return u(bits.LeadingZeros64(a)) }},
		{"brev.b32 %r0, %r1", 32, func(a, _, _, _ u) u { return u(bits.Reverse32(uint32(a))) }},
		{"bfind.s32 %r0, %r1", 32, func(a, _, _, _ u) u { return u(bits.Len64(u(max(s32(a), ^s32(a)))) - 1) }},
		{"bfind.shiftamt.u64 %r0, %d1", 32, func(a, _, _, _ u) u { return u(pick(a == 0, -1, bits.LeadingZeros64(a))) }},
		{"bfe.s32 %r0, %r1, %r2, %r3", 32, func(a, start, length, _ u) (x u) {
			start, length = start&0xFF, length&0xFF
			for i := range pick[u](length == 0, 0, 32) {
				x |= a >> min(start+min(i, length-1), 31) & 1 << i
			}
			return x
		}},
		{"and.b32 %r2, %r2, 255; and.b32 %r3, %r3, 255; bfe.u64 %d0, %d1, %r2, %r3", 64, func(a, start, length, _ u) u { return a >> uint8(start) &^ (math.MaxUint64 << uint8(length)) }},
		{"bfi.b32 %r0, %r1, %r2, %r3, %r4", 32, func(field, x, start, length u) u {
			for i := range length & 0xFF {
				x = x&^(1<<(start&0xFF+i)) | field>>i&1<<(start&0xFF+i)
			}
			return x
		}},
		{"bmsk.wrap.b32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return 1<<(a%32+b%32) - 1<<(a%32) }},
		{"szext.clamp.s32 %r0, %r1, 8", 32, func(a, _, _, _ u) u { return u(int8(a)) }},
		{"fns.b32 %r0, %r1, 0, 2", 32, func(a, _, _, _ u) u { return u(pick(u32(a&(a-1)) == 0, -1, bits.TrailingZeros64(a&(a-1)))) }},
		{"fns.b32 %r0, %r1, 31, -1", 32, func(a, _, _, _ u) u { return u(bits.Len32(uint32(a)) - 1) }},
		{"prmt.b32 %r0, %r1, %r2, 0x9047", 32, func(a, b, _, _ u) u { return u(int16(a)>>15)<<24 | a&0xFF<<16 | b&0xFF<<8 | b>>24&0xFF }},
		{"prmt.b32.f4e %r0, %r1, %r2, %r3", 32, func(a, b, c, _ u) u { return (b<<32 | u32(a)) >> (c % 4 * 8) }},
		{"mov.b64 {%h1, _, %h3, %h4}, %d1; mov.b64 %d0, {%h4, %h3, %h2, %h1}", 64, func(a, b, _, _ u) u { return a<<48 | b&0xFFFF<<32 | a>>32&0xFFFF<<16 | a>>48 }},
		{"setp.eq.u32 %p0, %r3, 0; setp.lo.or.u32 %p0|%p1, %r1, %r2, !%p0; xor.pred %p0, %p0, %p1", 1, func(_, _, c, _ u) u { return pick[u](u32(c) == 0, 1, 0) }},
		{"set.lt.f32.s32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return pick[u](s32(a) < s32(b), 0x3F800000, 0) }},
		{"slct.b64.s32 %d0, %d1, %d2, %r3", 64, func(a, b, c, _ u) u { return pick(s32(c) >= 0, a, b) }},
	} {
		op.check(t, rows)
	}
}

func TestIntegerConversions(t *testing.T) {
	rows := integerRows()
	for i := range 64 {
		to, from, toSigned, fromSigned := 8<<(i&3), 8<<(i>>2&3), i&16 != 0, i&32 != 0
		types := fmt.Sprint(pick(toSigned, ".s", ".u"), to, pick(fromSigned, ".s", ".u"), from)
		operation{"cvt" + types + " %d0, %d1", 64, func(a, _, _, _ uint64) uint64 {
			return low64(exactInteger(low64(exactInteger(a, from, fromSigned)), to, toSigned))
		}}.check(t, rows)
		if to < from {
			operation{"cvt.sat" + types + " %d0, %d1", 64, func(a, _, _, _ uint64) uint64 {
				return clamped(exactInteger(a, from, fromSigned), to, toSigned)
			}}.check(t, rows)
		}
	}
}
