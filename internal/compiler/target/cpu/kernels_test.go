package cpu_test

import (
	"math"
	"unsafe"

	"github.com/gustgpu/gust/kernel"
)

// The kernels that are compared with the software device all take an input, an output and a number.
// What they write does not depend on the order of their threads.

func rank() int {
	t, size := kernel.Thread(), kernel.BlockSize()
	return (t.Z*size.Y+t.Y)*size.X + t.X
}

func threads() int {
	size := kernel.BlockSize()
	return size.X * size.Y * size.Z
}

// own is the index of the thread in the grid.
func own() int { return kernel.Block().X*threads() + rank() }

//gust:kernel
func guarded(in, out []uint32, n int) {
	if g := kernel.Global(); g.X < n && g.X > n-40 && g.Y != 1 {
		out[own()] = in[g.X] + 1
	}
}

//gust:kernel
func guardedWithoutSign(in, out []uint32, n int) {
	if t := kernel.Thread().X; uint(t) <= uint(n) && t >= 2 {
		out[own()] = in[t] + 1
	}
}

//gust:kernel
func chosen(_, out []uint32, n int) {
	if kernel.Global().X == n {
		out[own()] = 1
	}
}

// The quotient is the same for all threads, but none may compute it if n is 0.
//
//gust:kernel
func divides(in, out []uint32, n int) {
	if n != 0 {
		out[own()] = uint32(len(in) / n)
	}
	kernel.Sync()
	if n != 0 {
		out[own()] += uint32(len(in) % n)
	}
}

// Some threads fault in the middle of the loop.
//
//gust:kernel
func strides(in, out []uint32, n int) {
	for i := kernel.Global().X; i < min(n, len(out)); i += kernel.GridSize().X * kernel.BlockSize().X {
		kernel.AtomicAdd(&out[i], 1000/(in[i]%64))
	}
}

// Threads leave the loop in different rounds, some for good, and the others go on to a barrier.
//
//gust:kernel
func stridesUnevenly(in, out []uint32, n int) {
	total, sum := kernel.Shared[uint32](), uint32(0)
	for i := kernel.Global().X; i < len(in); i += kernel.BlockSize().X {
		if in[i]%23 == 0 {
			break
		}
		if in[i]%29 == uint32(n) {
			return
		}
		sum += in[i]
	}
	kernel.AtomicAdd(total, sum)
	kernel.Sync()
	out[own()] = *total + sum
}

// The counter is needed after the loop, where it differs among the threads.
//
//gust:kernel
func keepsItsCounter(in, out []uint32, _ int) {
	i, rounds := kernel.Global().X, 0
	for ; i < len(in) && in[i]%5 != 0; i += kernel.BlockSize().X {
		rounds++
	}
	kernel.Sync()
	out[own()] = uint32(i<<8 + rounds)
}

//gust:kernel
func columns(in, out []uint32, n int) {
	if x := kernel.Global().X; x < 70 {
		var sum uint32
		for k := range min(n, 20) {
			sum = sum*3 + in[k*70+x]
		}
		out[own()] = sum
	}
}

//gust:kernel
func halves(in, out []uint32, n int) {
	parts, t := kernel.Shared[[256]uint32](), rank()
	if t%7 == n {
		return
	}
	parts[t] = in[own()]
	for half := 128; half > 0; half /= 2 {
		kernel.Sync()
		if t < half {
			parts[t] += parts[t+half]
		}
	}
	out[own()] = parts[t]
}

// Two values of each thread change places in every round, and so do two of the block's.
//
//gust:kernel
func swaps(in, out []uint32, n int) {
	a, b, p, q := in[own()], uint32(rank()), 1, n
	for range min(n, 5) {
		kernel.Sync()
		a, b, p, q = b, a+uint32(p), q, p
	}
	out[own()] = a - 2*b + uint32(p-3*q)
}

//gust:kernel
func votes(in, out []uint32, n int) {
	v := in[own()]
	if v%11 == uint32(n) {
		return
	}
	out[own()] = kernel.Ballot(v%2 == 0) ^ kernel.Match(v%4)<<1
}

//gust:kernel
func scans(in, out []uint32, n int) {
	if rank()%13 != n {
		out[own()] = kernel.BlockInclusiveSum(in[own()])
	}
}

// The bits of a sum of floats depend on the order of its terms.
//
//gust:kernel
func sumsFloats(in, out []uint32, n int) {
	if rank()%37 == n {
		return
	}
	x := 1 / float32(in[own()]+1)
	prefix, total := kernel.BlockExclusiveSum(x)
	out[own()] = math.Float32bits(prefix) + 3*math.Float32bits(total) + 5*math.Float32bits(kernel.WarpSum(x))
}

// The operation has a loop that threads would otherwise go round together.
//
//gust:kernel
func scansColumns(in, out []uint32, n int) {
	out[own()] = uint32(kernel.WarpInclusiveScan(rank(), func(a, b int) int {
		var sum uint32
		for k := range min(n, 10) {
			sum += in[k*128+rank()]
		}
		return a*3 + b + int(sum)
	}))
}

// Each thread waits for the one after it.
//
//gust:kernel
func relays(in, out []uint32, _ int) {
	done, sum := kernel.Shared[uint32](), kernel.Shared[uint32]()
	for kernel.AtomicLoad(done) != uint32(threads()-1-rank()) {
		kernel.Fence()
	}
	kernel.Fence()
	*sum = *sum*3 + in[own()]
	out[own()] = *sum
	kernel.Fence()
	kernel.AtomicAdd(done, 1)
}

var (
	primes = [...]uint32{2, 3, 5, 7}
	Names  = []string{"set", "by", "the test"}
)

//gust:kernel
func looksUp(in, out []uint32, _ int) {
	v := in[own()]
	name := Names[v%3]
	out[own()] = primes[v%4]<<8 + uint32(name[v%uint32(len(name))])
}

//gust:kernel
func rounds(in, out []uint32, _ int) {
	x, y := float32(in[own()])/3, float32(in[own()+1])/7
	out[own()] = math.Float32bits(float32(x*y)-x) ^ math.Float32bits(kernel.FMA(x, y, -float32(x*y)))
}

// The other kernels have tests of their own.

//gust:kernel
//gust:block 1
func scansAlone(in, out []uint32, first, end int) {
	var sum uint32
	for i := first; i < end; i++ {
		sum += in[i]
		out[i] = sum
	}
}

//gust:kernel
//gust:nobounds
func unchecked(out []uint32) {
	out[kernel.Global().X] = 1 // line: unchecked
}

//gust:kernel
func endless(out []uint32) {
	for out[0] != 1 { // line: endless
		continue
	}
}

//gust:kernel
func endlessWithBarrier(out []uint32) {
	for out[0] != 1 {
		kernel.Sync()
	}
}

// Each block waits for the one after it, with a barrier in the loop.
//
//gust:kernel
func waitsForBlock(done []uint32) {
	seen, block := kernel.Shared[uint32](), kernel.Block().X
	for block+1 < len(done) {
		if kernel.Thread().X == 0 {
			*seen = kernel.AtomicLoad(&done[block+1])
		}
		kernel.Sync()
		if *seen != 0 {
			break
		}
		kernel.Sync()
	}
	kernel.AtomicStore(&done[block], 1)
}

//gust:kernel
func strays(out []uint32, bytes int) {
	*(*uint32)(unsafe.Add(unsafe.Pointer(&out[0]), bytes)) = 1 // line: strays
}

//gust:kernel
//gust:gpu
func forGPU(out []uint32, v uint32) { out[kernel.Global().X] = v }

//gust:kernel
//gust:gpu
func genericForGPU[T any](out []T, v T) { out[kernel.Global().X] = v }

// moves copies arrays, between ranges that overlap in either direction too.
//
//gust:kernel
func moves(in, out []uint32, n int) {
	at := 16 * own()
	if at+16 > min(len(in), len(out)) {
		return
	}
	from, to := (*[16]uint32)(in[at:]), (*[16]uint32)(out[at:])
	*(*[7]uint32)(to[:]) = *(*[7]uint32)(from[n&3:])
	*(*[5]uint32)(to[n&3:]) = *(*[5]uint32)(to[1:])
	*(*[3]uint32)(to[n&7:]) = *(*[3]uint32)(to[2:])
	// A store between the loads and their stores must not change what is copied.
	saved := *(*[3]uint32)(to[n&1:])
	to[n&3] = 7
	*(*[3]uint32)(to[12:]) = saved
}

func gridThreads() int { return kernel.GridSize().X * kernel.BlockSize().X }

// A block can take a span of these rounds.
//
//gust:kernel
func spans(in, out []uint32, n int) {
	for i := kernel.Global().X; i < n; i += gridThreads() {
		out[i] += 3*in[i] + uint32(i)
	}
}

// The results of these three show which thread runs a round.
//
//gust:kernel
func stridesByName(in, out []uint32, n int) {
	for i := kernel.Global().X; i < n; i += gridThreads() {
		out[i] = in[i] + uint32(kernel.Block().X)
	}
}

//gust:kernel
func stridesUntil(in, out []uint32, n int) {
	for i := kernel.Global().X; i < n; i += gridThreads() {
		if in[i]%3 == 0 {
			break
		}
		out[i] = 1
	}
}

//gust:kernel
func stridesOnward(in, out []uint32, n int) {
	for i := kernel.Global().X; i < n; i += gridThreads() {
		out[i+gridThreads()] = out[i] + in[i]
	}
}

// The words of an array are shuffled together. The last shuffle needs one of them, and so cannot join.
//
//gust:kernel
func shufflesArrays(in, out []uint32, n int) {
	v := [3]uint32{in[own()], uint32(rank()), 1}
	for delta := range min(n, 4) {
		w := kernel.ShuffleUp(v, delta+1)
		v = [3]uint32{v[0] + w[1], v[1] ^ w[2], v[2] + kernel.ShuffleUp(w[0], 1)}
	}
	out[own()] = v[0] + 3*v[1] + 5*v[2]
}

// Each warp has a row.
//
//gust:kernel
func sumsRows(in, out []uint32, _ int) {
	t, sum := kernel.Thread().X, uint32(0)
	for k := t % kernel.WarpSize; k < len(in)/8; k += kernel.WarpSize {
		sum += in[t/kernel.WarpSize*300+2*k]
	}
	out[own()] = sum
}
