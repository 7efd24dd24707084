package kernel

import (
	"math"
	"unsafe"
)

// AtomicMin sets *p to min(*p, v) and returns the old value. As with Go's min, -0 is less than
// 0, and the result is NaN if either number is.
//
// There is one exception to its being atomic. If another function, such as [AtomicStore], puts
// a NaN there during the call, the NaN can be missing from *p until the call returns.
func AtomicMin[T Number](p *T, v T) (old T) {
	switch {
	case isFloat[T]():
		return atomicFloatExtreme(p, v, true)
	case isSigned[T]():
		return atomicMinSigned(p, v)
	}
	return atomicMinUnsigned(p, v)
}

// AtomicMax sets *p to max(*p, v) and returns the old value. It treats floats as [AtomicMin] does.
func AtomicMax[T Number](p *T, v T) (old T) {
	switch {
	case isFloat[T]():
		return atomicFloatExtreme(p, v, false)
	case isSigned[T]():
		return atomicMaxSigned(p, v)
	}
	return atomicMaxUnsigned(p, v)
}

// atomicFloatExtreme is the minimum of floats if least is true, and otherwise the maximum.
//
// It works on the bits as integers, where a loop of compare-and-swap would take quadratic time on
// sorted data. In that order a NaN lies beyond the infinity of its sign, so a NaN of one sign
// wins against every number, and one of the other sign loses and must be kept from being replaced.
func atomicFloatExtreme[T Number](p *T, v T, least bool) (old T) {
	old = AtomicLoad(p)
	if isNaN(old) || least && old < v || !least && old > v {
		return old
	}
	if isNaN(v) {
		v = nan[T](least)
	}
	old = atomicByBits(p, v, least)
	if isNaN(old) {
		atomicByBits(p, nan[T](least), least)
	}
	return old
}

// atomicByBits relies on the bits of a float growing with its magnitude.
func atomicByBits[T Number](p *T, v T, least bool) (old T) {
	negative := hasSignBit(v)
	switch {
	case least && negative:
		return atomicMaxUnsigned(p, v)
	case least:
		return atomicMinSigned(p, v)
	case negative:
		return atomicMinUnsigned(p, v)
	}
	return atomicMaxSigned(p, v)
}

// These four compare the bits of any number as an integer.
func atomicMinSigned[T Number](p *T, v T) T   { return onDevice[T]("AtomicMin", p, v) }
func atomicMinUnsigned[T Number](p *T, v T) T { return onDevice[T]("AtomicMin", p, v) }
func atomicMaxSigned[T Number](p *T, v T) T   { return onDevice[T]("AtomicMax", p, v) }
func atomicMaxUnsigned[T Number](p *T, v T) T { return onDevice[T]("AtomicMax", p, v) }

func isFloat[T Number]() bool { return T(1)/2 != 0 }

func isSigned[T Number]() bool { return T(0)-1 < 0 }

func isNaN[T Number](x T) bool { return x != x } //nolint:gocritic // only a NaN differs from itself

// hasSignBit is [math.Signbit] for a float of either size.
func hasSignBit[T Number](x T) bool {
	if unsafe.Sizeof(x) == 4 {
		return int32(math.Float32bits(float32(x))) < 0
	}
	return math.Signbit(float64(x))
}

// nan returns a NaN of either size and either sign.
func nan[T Number](negative bool) T {
	bits := uint64(math.MaxInt64)
	if negative {
		bits = math.MaxUint64
	}
	if unsafe.Sizeof(T(0)) == 4 {
		return T(math.Float32frombits(uint32(bits >> 32)))
	}
	return T(math.Float64frombits(bits))
}
