//go:build linux

package main

import (
	"math"
	"runtime"
	"sync"

	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/benchmark/textbook"
	"github.com/gustgpu/gust/kernel"
)

// These are the loops that a Go programmer would write in place of each kernel.

// onAllCores gives each core an equal part of the numbers below n.
func onAllCores(n int, part func(first, end int)) {
	var all sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	for core := range cores {
		all.Go(func() { part(n*core/cores, n*(core+1)/cores) })
	}
	all.Wait()
}

func plainSaxpy(p *problem, y []float32) {
	onAllCores(len(y), func(first, end int) { saxpyLoop(2, p.x[first:end], y[first:end]) })
}

//go:noinline
func saxpyLoop(a float32, x, y []float32) {
	for i := range y {
		y[i] += a * x[i]
	}
}

func plainScale(p *problem, y []float32) {
	onAllCores(len(y), func(first, end int) { scaleLoop(2, p.x[first:end], y[first:end]) })
}

//go:noinline
func scaleLoop(a float32, x, y []float32) {
	for i := range y {
		y[i] = a * x[i]
	}
}

func plainStencil(p *problem, out []float32) {
	n, in := p.side, p.x
	onAllCores(n-2, func(first, end int) {
		for y := first + 1; y <= end; y++ {
			for i := y*n + 1; i < y*n+n-1; i++ {
				out[i] = 0.2 * (in[i] + in[i-1] + in[i+1] + in[i-n] + in[i+n])
			}
		}
	})
}

func plainMandelbrot(p *problem, out []float32) {
	n, cores := p.side/4, runtime.GOMAXPROCS(0)
	onAllCores(cores, func(core, _ int) {
		for y := core; y < n; y += cores { // the rows in the middle take longest
			for x := range n {
				out[y*n+x] = textbook.Escape(x, y, n)
			}
		}
	})
}

func plainDotProducts(p *problem, c []float32) {
	n := p.product
	a, b := p.x[:n*n], p.x[n*n:][:n*n]
	onAllCores(n, func(first, end int) {
		for y := first; y < end; y++ {
			for x := range n {
				var sum float32
				for k := range n {
					sum += a[y*n+k] * b[k*n+x]
				}
				c[y*n+x] = sum
			}
		}
	})
}

// plainProduct adds multiples of rows, which is the fastest of the plain orders.
func plainProduct(p *problem, c []float32) {
	n := p.product
	a, b := p.x[:n*n], p.x[n*n:][:n*n]
	onAllCores(n, func(first, end int) {
		clear(c[first*n : end*n])
		for y := first; y < end; y++ {
			for k := range n {
				saxpyLoop(a[y*n+k], b[k*n:][:n], c[y*n:][:n])
			}
		}
	})
}

func sumOf(x []float32) (sum float32) {
	for _, v := range x {
		sum += v
	}
	return sum
}

func plainSum(p *problem, y []float32) {
	const chunk = 1 << 14 // a longer sum of float32s would lose too much
	var mu sync.Mutex
	onAllCores(len(p.x)/chunk, func(first, end int) {
		var sum float32
		for i := first; i < end; i++ {
			sum += sumOf(p.x[i*chunk:][:chunk])
		}
		mu.Lock()
		defer mu.Unlock()
		y[0] += sum
	})
}

func plainBlockSums(p *problem, y []float32) {
	onAllCores(len(p.x)/textbook.Threads, func(first, end int) {
		for i := first; i < end; i++ {
			y[i] = sumOf(p.x[i*textbook.Threads:][:textbook.Threads])
		}
	})
}

func plainScan(p *problem, y []float32) {
	const size = textbook.Threads * textbook.Each
	onAllCores(len(p.x)/size, func(first, end int) {
		for block := first; block < end; block++ {
			var sum float32
			out := y[block*size:][:size]
			for i, v := range p.x[block*size:][:size] {
				sum += v
				out[i] = sum
			}
		}
	})
}

// plainHistogram leaves each count as the bits of an element of y.
func plainHistogram(p *problem, y []float32) {
	var mu sync.Mutex
	onAllCores(len(p.data), func(first, end int) {
		var counts [checked.Threads]uint32
		for _, v := range p.data[first:end] {
			counts[v]++
		}
		mu.Lock()
		defer mu.Unlock()
		for i, n := range counts {
			y[i] = math.Float32frombits(math.Float32bits(y[i]) + n)
		}
	})
}

// plainTranspose goes tile by tile too, as it would otherwise miss the cache at every element.
func plainTranspose(p *problem, out []float32) {
	const tile = 8
	n, in := p.side, p.x
	onAllCores(n/tile, func(first, end int) {
		for top := first * tile; top < end*tile; top += tile {
			for x := range n {
				for y := top; y < top+tile; y++ {
					out[x*n+y] = in[y*n+x]
				}
			}
		}
	})
}

func plainSoftmax(p *problem, y []float32) {
	n := p.side
	onAllCores(n/8, func(first, end int) {
		for row := first; row < end; row++ {
			in, out := p.x[row*n:][:n], y[row*n:][:n]
			var most, sum float32 = -math.MaxFloat32, 0
			for _, v := range in {
				most = max(most, v)
			}
			for i, v := range in {
				out[i] = float32(math.Exp(float64(v - most)))
				sum += out[i]
			}
			scaleLoop(1/sum, out, out)
		}
	})
}

func plainBodies(p *problem, y []float32) {
	onAllCores(len(p.bodies), func(first, end int) {
		for i := first; i < end; i++ {
			own := p.bodies[i]
			var ax, ay, az float32
			for j := range p.bodies {
				other := &p.bodies[j]
				dx, dy, dz := other[0]-own[0], other[1]-own[1], other[2]-own[2]
				r := 1 / kernel.Sqrt(0.01+dx*dx+dy*dy+dz*dz)
				pull := other[3] * r * r * r
				ax, ay, az = ax+dx*pull, ay+dy*pull, az+dz*pull
			}
			y[4*i], y[4*i+1], y[4*i+2] = ax, ay, az
		}
	})
}
