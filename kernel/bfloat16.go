package kernel

import "math"

// BFloat16 is the upper 16 bits of a float32, laid out as CUDA's __nv_bfloat16. Its
// arithmetic is correctly rounded, but keeps only 8 bits, so add up long sums in float32.
// Go's == compares its bits, and the bits of a NaN can differ between the host and a device.
type BFloat16 struct{ bits uint16 }

// BFloat16Of returns the BFloat16 that is nearest to x. A tie goes to the even one.
func BFloat16Of(x float32) BFloat16 {
	bits := math.Float32bits(x)
	if bits&^(1<<31) > 0x7f800000 { // rounding a NaN could make it infinite
		return BFloat16{uint16(bits>>16) | 0x40}
	}
	return BFloat16{uint16((bits + 0x7fff + bits>>16&1) >> 16)}
}

// BFloat16FromBits returns the BFloat16 with the given bits.
func BFloat16FromBits(bits uint16) BFloat16 { return BFloat16{bits} }

// Bits returns the bits of b.
func (b BFloat16) Bits() uint16 { return b.bits }

// Float32 returns b, exactly.
func (b BFloat16) Float32() float32 { return math.Float32frombits(uint32(b.bits) << 16) }

// Add returns b + other.
func (b BFloat16) Add(other BFloat16) BFloat16 { return BFloat16Of(b.Float32() + other.Float32()) }

// Sub returns b - other.
func (b BFloat16) Sub(other BFloat16) BFloat16 { return BFloat16Of(b.Float32() - other.Float32()) }

// Mul returns b * other.
func (b BFloat16) Mul(other BFloat16) BFloat16 { return BFloat16Of(b.Float32() * other.Float32()) }

// Div returns b / other.
func (b BFloat16) Div(other BFloat16) BFloat16 { return BFloat16Of(b.Float32() / other.Float32()) }

// FMA returns b*factor + addend, rounded once.
func (b BFloat16) FMA(factor, addend BFloat16) BFloat16 {
	return BFloat16Of(narrowToOdd(fmaToOdd(b.Float32(), factor.Float32(), addend.Float32())))
}
