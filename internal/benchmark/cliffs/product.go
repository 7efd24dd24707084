// Package cliffs has the benchmark's kernels for which a compiler can easily be many times too slow.
// They are written as a user would, with plain loops and index checks.
package cliffs

import "github.com/gustgpu/gust/kernel"

// A block of Threads computes a square of Tile × Tile elements, and each thread 8 × 8 of them.
const (
	Threads = 256
	Tile    = 128
	depth   = 8
)

// Product multiplies square matrices whose side is a multiple of Tile.
//
//gust:kernel
//gust:block Threads
func Product(n int, a, b, c []float32) { product(n, a, b, c, func(x float32) float32 { return x }) }

// ProductGELU is Product with a GELU after it.
//
//gust:kernel
//gust:block Threads
func ProductGELU(n int, a, b, c []float32) { product(n, a, b, c, GELU) }

// GELU is the activation of GPT-2.
func GELU(x float32) float32 { return 0.5 * x * (1 + kernel.Tanh(0.7978846*(x+0.044715*x*x*x))) }

func product(n int, a, b, c []float32, after func(float32) float32) {
	// While one half of each is read, the other is filled. The padding keeps the transposed stores in different banks.
	as, bs := kernel.SharedUninitialized[[2][depth][Tile + 4]float32](), kernel.SharedUninitialized[[2][depth][Tile]float32]()
	t, row, col := kernel.Thread().X, kernel.Block().Y*Tile, kernel.Block().X*Tile
	// A thread's elements are four squares of 4 × 4, half a tile apart. A warp has 4 × 8 threads.
	y, x := (t/64*4+t%32/8)*4, (t/32%2*8+t%8)*4
	fetch := func(k int) (fromA, fromB [4]float32) {
		return [4]float32(a[(row+t/2)*n+k+t%2*4:]), [4]float32(b[(k+t/32)*n+col+t%32*4:])
	}
	var sums [8][8]float32
	fromA, fromB := fetch(0)
	for k := 0; k < n; k += depth {
		half := k / depth % 2
		for i := range 4 {
			as[half][t%2*4+i][t/2], bs[half][t/32][t%32*4+i] = fromA[i], fromB[i]
		}
		kernel.Sync()
		fromA, fromB = fetch(min(k+depth, n-depth))
		for d := range depth {
			var left, right [8]float32
			for i := range 8 {
				left[i], right[i] = as[half][d][y+i/4*Tile/2+i%4], bs[half][d][x+i/4*Tile/2+i%4]
			}
			for i := range 8 {
				for j := range 8 {
					sums[i][j] += left[i] * right[j]
				}
			}
		}
	}
	for i := range 8 {
		for j := range 8 {
			c[(row+y+i/4*Tile/2+i%4)*n+col+x+j/4*Tile/2+j%4] = after(sums[i][j])
		}
	}
}
