package kernel

import (
	"math"
	"unsafe"
)

// AtomicMin sets *p to min(*p, v) and returns the old value. As with Go's min, -0 is less than
// 0, and the result is NaN if either number is.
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
// It takes compare-and-swap, since no order of the bits as integers lets the NaNs of both signs win.
// If all the threads that lose a swap tried again at once, the least improvement could win each
// round, and sorted data would take quadratic time. So they go in the order of their gains: a thread
// tries again once its gain reaches a bar, which it lowers each time that it looks.
func atomicFloatExtreme[T Number](p *T, v T, least bool) (old T) {
	bar := uint64(0)
	for old = AtomicLoad(p); ; {
		from, to := standing(old, least), standing(v, least)
		if to <= from {
			return old
		}
		if to-from < bar {
			old, bar = AtomicLoad(p), bar/4
			continue
		}
		seen := AtomicCompareAndSwap(p, old, v)
		if bitsOf(seen) == bitsOf(old) {
			return old
		}
		old = seen
		if bar == 0 {
			bar = 1 << 62
		}
	}
}

// standing orders floats by how they fare in a minimum or a maximum. All NaNs stand highest.
func standing[T Number](x T, least bool) uint64 {
	const sign = 1 << 63
	bits := bitsOf(x)
	if least {
		bits ^= sign
	}
	switch {
	case isNaN(x):
		return math.MaxUint64
	case bits&sign != 0:
		return ^bits
	}
	return bits | sign
}

// bitsOf returns the bits of a float of either size, with its sign in the highest.
func bitsOf[T Number](x T) uint64 {
	if unsafe.Sizeof(x) == 4 {
		return uint64(math.Float32bits(float32(x))) << 32
	}
	return math.Float64bits(float64(x))
}

// These four are called only for integers.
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
