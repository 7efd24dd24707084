package machine

import (
	"math"
	"unsafe"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// This file holds the vectorOps: the instructions that kernels spend their time in.
// Go's compiler unrolls no loops, so the commonest are written out.

type fixedInteger interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// integerLoops holds the loops that depend on an integer's width and sign.
type integerLoops struct {
	extend, multiply, multiplyAdd, shiftRight, minimum, maximum, less, equal vectorOp

	load, store transfer
}

func loopsOf[T fixedInteger]() *integerLoops {
	return &integerLoops{
		extend: extendLanes[T], multiply: multiplyLanes[T], multiplyAdd: multiplyAddLanes[T], shiftRight: shiftRightLanes[T],
		minimum: minLanes[T], maximum: maxLanes[T], less: lessLanes[T], equal: equalLanes[T],
		load: loadLanes[T], store: storeLanes[T],
	}
}

var (
	signedLoops   = [...]*integerLoops{1: loopsOf[int8](), 2: loopsOf[int16](), 4: loopsOf[int32](), 8: loopsOf[int64]()}
	unsignedLoops = [...]*integerLoops{1: loopsOf[uint8](), 2: loopsOf[uint16](), 4: loopsOf[uint32](), 8: loopsOf[uint64]()}
)

// loopsFor treats every type that is not signed as unsigned.
func loopsFor(t ptx.Type) *integerLoops {
	if t.Class() == ptx.Signed {
		return signedLoops[t.Size()]
	}
	return unsignedLoops[t.Size()]
}

//go:norace
func copyLanes(d, a, _, _ *vector) { *d = *a }

//go:norace
func addLanes(d, a, b, _ *vector) {
	for i := 0; i < warpSize-3; i += 4 {
		d[i] = a[i] + b[i]
		d[i+1] = a[i+1] + b[i+1]
		d[i+2] = a[i+2] + b[i+2]
		d[i+3] = a[i+3] + b[i+3]
	}
}

//go:norace
func subtractLanes(d, a, b, _ *vector) {
	for i := 0; i < warpSize-3; i += 4 {
		d[i] = a[i] - b[i]
		d[i+1] = a[i+1] - b[i+1]
		d[i+2] = a[i+2] - b[i+2]
		d[i+3] = a[i+3] - b[i+3]
	}
}

//go:norace
func andLanes(d, a, b, _ *vector) {
	for i := 0; i < warpSize-3; i += 4 {
		d[i] = a[i] & b[i]
		d[i+1] = a[i+1] & b[i+1]
		d[i+2] = a[i+2] & b[i+2]
		d[i+3] = a[i+3] & b[i+3]
	}
}

//go:norace
func orLanes(d, a, b, _ *vector) {
	for i := range d {
		d[i] = a[i] | b[i]
	}
}

//go:norace
func xorLanes(d, a, b, _ *vector) {
	for i := range d {
		d[i] = a[i] ^ b[i]
	}
}

//go:norace
func shiftLeftLanes(d, a, b, _ *vector) {
	for i := 0; i < warpSize-3; i += 4 {
		d[i] = a[i] << uint32(b[i])
		d[i+1] = a[i+1] << uint32(b[i+1])
		d[i+2] = a[i+2] << uint32(b[i+2])
		d[i+3] = a[i+3] << uint32(b[i+3])
	}
}

//go:norace
func selectLanes(d, a, b, predicate *vector) {
	for i := range d {
		d[i] = b[i] ^ (a[i]^b[i])&-(predicate[i]&1)
	}
}

//go:norace
func extendLanes[T fixedInteger](d, a, _, _ *vector) {
	for i := 0; i < warpSize-3; i += 4 {
		d[i] = uint64(T(a[i]))
		d[i+1] = uint64(T(a[i+1]))
		d[i+2] = uint64(T(a[i+2]))
		d[i+3] = uint64(T(a[i+3]))
	}
}

//go:norace
func multiplyAddLanes[T fixedInteger](d, a, b, c *vector) {
	for i := 0; i < warpSize-3; i += 4 {
		d[i] = uint64(T(a[i]))*uint64(T(b[i])) + c[i]
		d[i+1] = uint64(T(a[i+1]))*uint64(T(b[i+1])) + c[i+1]
		d[i+2] = uint64(T(a[i+2]))*uint64(T(b[i+2])) + c[i+2]
		d[i+3] = uint64(T(a[i+3]))*uint64(T(b[i+3])) + c[i+3]
	}
}

//go:norace
func multiplyLanes[T fixedInteger](d, a, b, _ *vector) {
	for i := 0; i < warpSize-3; i += 4 {
		d[i] = uint64(T(a[i])) * uint64(T(b[i]))
		d[i+1] = uint64(T(a[i+1])) * uint64(T(b[i+1]))
		d[i+2] = uint64(T(a[i+2])) * uint64(T(b[i+2]))
		d[i+3] = uint64(T(a[i+3])) * uint64(T(b[i+3]))
	}
}

//go:norace
func shiftRightLanes[T fixedInteger](d, a, b, _ *vector) {
	for i := range d {
		d[i] = uint64(T(a[i]) >> uint32(b[i]))
	}
}

//go:norace
func minLanes[T fixedInteger](d, a, b, _ *vector) {
	for i := range d {
		d[i] = uint64(min(T(a[i]), T(b[i])))
	}
}

//go:norace
func maxLanes[T fixedInteger](d, a, b, _ *vector) {
	for i := range d {
		d[i] = uint64(max(T(a[i]), T(b[i])))
	}
}

//go:norace
func lessLanes[T fixedInteger](d, a, b, invert *vector) {
	for i := 0; i < warpSize-3; i += 4 {
		d[i] = bit(T(a[i]) < T(b[i])) ^ invert[i]
		d[i+1] = bit(T(a[i+1]) < T(b[i+1])) ^ invert[i+1]
		d[i+2] = bit(T(a[i+2]) < T(b[i+2])) ^ invert[i+2]
		d[i+3] = bit(T(a[i+3]) < T(b[i+3])) ^ invert[i+3]
	}
}

//go:norace
func equalLanes[T fixedInteger](d, a, b, invert *vector) {
	for i := 0; i < warpSize-3; i += 4 {
		d[i] = bit(T(a[i]) == T(b[i])) ^ invert[i]
		d[i+1] = bit(T(a[i+1]) == T(b[i+1])) ^ invert[i+1]
		d[i+2] = bit(T(a[i+2]) == T(b[i+2])) ^ invert[i+2]
		d[i+3] = bit(T(a[i+3]) == T(b[i+3])) ^ invert[i+3]
	}
}

type hardwareFloat interface{ float32 | float64 }

// floatLoops holds a type's loops for rounding to nearest.
type floatLoops struct{ add, subtract, multiply, divide, fma, compare vectorOp }

var floatLoopsFor = map[ptx.Type]floatLoops{
	ptx.F32: {addFloatLanes[float32], subtractFloatLanes[float32], multiplyFloatLanes[float32], divideFloatLanes[float32], fma32Lanes, compareFloatLanes[float32]},
	ptx.F64: {addFloatLanes[float64], subtractFloatLanes[float64], multiplyFloatLanes[float64], divideFloatLanes[float64], fma64Lanes, compareFloatLanes[float64]},
}

func floatOf[T hardwareFloat](x uint64) T {
	if unsafe.Sizeof(T(0)) == 4 {
		return T(math.Float32frombits(uint32(x)))
	}
	return T(math.Float64frombits(x))
}

// bitsOf encodes a result. GPUs have one NaN in single precision, but carry
// payloads in double precision as CPUs do.
func bitsOf[T hardwareFloat](x T) uint64 {
	if unsafe.Sizeof(x) == 8 {
		return math.Float64bits(float64(x))
	}
	const infinity, nan = 0x7F800000, 0x7FFFFFFF
	bits := math.Float32bits(float32(x))
	if bits&nan > infinity {
		return nan
	}
	return uint64(bits)
}

// floatAt reads a lane straight into a floating-point register.
//
//go:norace
func floatAt[T hardwareFloat](v *vector, lane int) T { return *(*T)(unsafe.Pointer(&v[lane])) }

// setFloat is the reverse of floatAt. Like bitsOf, it gives every float32 NaN one encoding.
//
//go:norace
func setFloat[T hardwareFloat](v *vector, lane int, x T) {
	*(*T)(unsafe.Pointer(&v[lane])) = x
	if unsafe.Sizeof(x) == 4 && x != x { //nolint:gocritic // the test for NaN
		v[lane] = math.MaxInt32
	}
}

//go:norace
func addFloatLanes[T hardwareFloat](d, a, b, _ *vector) {
	for i := 0; i < warpSize-1; i += 2 {
		setFloat(d, i, floatAt[T](a, i)+floatAt[T](b, i))
		setFloat(d, i+1, floatAt[T](a, i+1)+floatAt[T](b, i+1))
	}
}

//go:norace
func subtractFloatLanes[T hardwareFloat](d, a, b, _ *vector) {
	for i := 0; i < warpSize-1; i += 2 {
		setFloat(d, i, floatAt[T](a, i)-floatAt[T](b, i))
		setFloat(d, i+1, floatAt[T](a, i+1)-floatAt[T](b, i+1))
	}
}

//go:norace
func multiplyFloatLanes[T hardwareFloat](d, a, b, _ *vector) {
	for i := 0; i < warpSize-1; i += 2 {
		setFloat(d, i, floatAt[T](a, i)*floatAt[T](b, i))
		setFloat(d, i+1, floatAt[T](a, i+1)*floatAt[T](b, i+1))
	}
}

//go:norace
func divideFloatLanes[T hardwareFloat](d, a, b, _ *vector) {
	for i := range d {
		d[i] = bitsOf(floatOf[T](a[i]) / floatOf[T](b[i]))
	}
}

//go:norace
func compareFloatLanes[T hardwareFloat](d, a, b, accepted *vector) {
	for i := range d {
		x, y := floatOf[T](a[i]), floatOf[T](b[i])
		outcome := bit(x <= y) | bit(x >= y)<<1 // the bit's number in a comparison
		d[i] = accepted[i] >> outcome
	}
}

//go:norace
func fma32Lanes(d, a, b, c *vector) {
	// The product is exact in double precision, but the sum is rounded twice.
	// That can only go wrong if the first rounding lands midway between two
	// singles, and then its low bits are zero.
	const belowMidpoint = 1<<28 - 1
	for i := range d {
		product := float64(floatAt[float32](a, i)) * float64(floatAt[float32](b, i))
		addend := float64(floatAt[float32](c, i))
		sum := product + addend
		if math.Float64bits(sum)&belowMidpoint == 0 && (sum-product != addend || sum-addend != product) {
			sum = addToOdd(product, addend)
		}
		setFloat(d, i, float32(sum))
	}
}

//go:norace
func fma64Lanes(d, a, b, c *vector) {
	for i := range d {
		d[i] = bitsOf(math.FMA(floatOf[float64](a[i]), floatOf[float64](b[i]), floatOf[float64](c[i])))
	}
}

//go:norace
func flush32Lanes(d, a, _, _ *vector) {
	for i := range d {
		d[i] = binary32.flush(a[i])
	}
}
