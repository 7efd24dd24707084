package cublas

import "github.com/gustgpu/gust/cuda/cublas/internal/blas"

// loadedCalls has the digests of recent calls that have succeeded. cuBLAS loads the kernels for a call when it first
// meets one like it, which may take long, and waits for the device. A digest that matches by chance costs only that wait.
type loadedCalls [1 << loadedBits]uint64

const loadedBits = 8

func (l *loadedCalls) has(call *blas.Call) bool {
	d := digest(call)
	return l[d>>(64-loadedBits)] == d
}

func (l *loadedCalls) add(call *blas.Call) {
	d := digest(call)
	l[d>>(64-loadedBits)] = d
}

// digest mixes all that cuBLAS may choose its kernels by.
func digest(call *blas.Call) uint64 {
	const (
		odd       = 0x9e3779b97f4a7c15 // so that a product carries every bit to the top
		alignment = 256                // the most that any kernel asks for
	)
	d := (uint64(call.Count)<<16 | uint64(call.Routine)<<8 | bit(call.TF32)<<2 | bit(call.Beta == 0)<<1 | 1) * odd
	for _, o := range [...]*blas.Operand{&call.A, &call.B, &call.C} {
		aligned := o.Address | uint64(o.Step*o.Element) | alignment
		d = (d ^ uint64(o.Rows)<<32 ^ uint64(o.Cols)) * odd
		d = (d ^ uint64(o.Stride)<<20 ^ uint64(o.Type)<<10 ^ (aligned&-aligned)<<1 ^ bit(o.Transposed)) * odd
	}
	return d
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
