package cpucode

import (
	"math"
	"sync/atomic"
	"unsafe"
)

// Atomic32 does an atomic operation, and returns the old value. Only "cas" uses y, which it stores
// if the old value is x. The kinds are those of the stored IR, and "fadd", which adds the bits of floats.
//
//go:nocheckptr
func Atomic32(kind string, address uint64, x, y uint32) uint32 {
	p := (*uint32)(unsafe.Add(nil, address))
	switch kind {
	case "add":
		return atomic.AddUint32(p, x) - x
	case "swap", "store":
		return atomic.SwapUint32(p, x)
	}
	for {
		old := atomic.LoadUint32(p)
		next := combine[uint32, int32](kind, old, x, y)
		if kind == "fadd" {
			next = math.Float32bits(math.Float32frombits(old) + math.Float32frombits(x))
		}
		if next == old || atomic.CompareAndSwapUint32(p, old, next) {
			return old
		}
	}
}

// Atomic64 is like [Atomic32].
//
//go:nocheckptr
func Atomic64(kind string, address, x, y uint64) uint64 {
	p := (*uint64)(unsafe.Add(nil, address))
	switch kind {
	case "add":
		return atomic.AddUint64(p, x) - x
	case "swap", "store":
		return atomic.SwapUint64(p, x)
	}
	for {
		old := atomic.LoadUint64(p)
		next := combine[uint64, int64](kind, old, x, y)
		if kind == "fadd" {
			next = math.Float64bits(math.Float64frombits(old) + math.Float64frombits(x))
		}
		if next == old || atomic.CompareAndSwapUint64(p, old, next) {
			return old
		}
	}
}

// combine returns what an operation on integers leaves in memory.
func combine[U uint32 | uint64, S int32 | int64](kind string, old, x, y U) U {
	switch kind {
	case "mins":
		return U(min(S(old), S(x)))
	case "maxs":
		return U(max(S(old), S(x)))
	case "minu":
		return min(old, x)
	case "maxu":
		return max(old, x)
	case "and":
		return old & x
	case "or":
		return old | x
	case "xor":
		return old ^ x
	case "cas":
		return Choose(old == x, y, old)
	}
	return old
}
