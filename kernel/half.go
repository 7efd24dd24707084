package kernel

import "github.com/x448/float16"

// Half is an IEEE 754 float of 16 bits, laid out as CUDA's __half and NumPy's float16.
// Its arithmetic is correctly rounded. Go's == compares its bits, and the bits of a NaN can
// differ between the host and a device.
type Half struct{ bits uint16 }

// HalfOf returns the Half that is nearest to x.
func HalfOf(x float32) Half { return Half{float16.Fromfloat32(x).Bits()} }

// HalfFromBits returns the Half with the given bits.
func HalfFromBits(bits uint16) Half { return Half{bits} }

// Bits returns the bits of h.
func (h Half) Bits() uint16 { return h.bits }

// Float32 returns h, exactly.
func (h Half) Float32() float32 { return float16.Frombits(h.bits).Float32() }

// Add returns h + other.
func (h Half) Add(other Half) Half { return HalfOf(h.Float32() + other.Float32()) }

// Sub returns h - other.
func (h Half) Sub(other Half) Half { return HalfOf(h.Float32() - other.Float32()) }

// Mul returns h * other.
func (h Half) Mul(other Half) Half { return HalfOf(h.Float32() * other.Float32()) }

// Div returns h / other.
func (h Half) Div(other Half) Half { return HalfOf(h.Float32() / other.Float32()) }

// FMA returns h*factor + addend, rounded once.
func (h Half) FMA(factor, addend Half) Half {
	return HalfOf(narrowToOdd(fmaToOdd(h.Float32(), factor.Float32(), addend.Float32())))
}
