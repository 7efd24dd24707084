// Package tiled has the benchmark's kernels with tiles. Those of the examples are copies, since no package can import a program.
package tiled

import (
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/kernel/tile"
	"github.com/gustgpu/gust/launch"
)

//go:generate go tool gust build

// Matrix is a matrix of the benchmark's, as an argument.
type Matrix = MatrixArg[kernel.BFloat16]

// Product returns a launch of [Matmul], as [Multiply] chooses it.
func Product(multiprocessors int, c, a, b Matrix) (launch.Config, launch.Call) {
	return Multiply(multiprocessors, c, a, b)
}

// WideGrid returns the launch of [HeldMatmul] and [Layer].
func WideGrid(c Matrix) launch.Config { return launch.Grid(parts[wide](c)) }

// AttentionGrid returns the launch of [Attention].
func AttentionGrid(heads, length int) launch.Config { return launch.Grid((length+step-1)/step, heads) }

// HeldMatmul is [Matmul] with wide parts, as a kernel of its own, which can be lowered for another target.
//
//gust:kernel
//gust:gpu
func HeldMatmul(c, a, b tile.Matrix[kernel.BFloat16]) { Matmul[wide](c, a, b) }

// Neighbours is the number of elements that a thread of [Activate] takes.
const Neighbours = 8

// Activate does to a product what [Layer] does. The threads are along the rows.
//
//gust:kernel
//gust:gpu
func Activate(c []kernel.BFloat16, bias []float32, height int) {
	row, col := kernel.Global().Y, kernel.Global().X*Neighbours
	if row >= height || col >= len(bias) {
		return
	}
	run := (*[Neighbours]kernel.BFloat16)(c[row*len(bias)+col:])
	xs, biases := *run, [Neighbours]float32(bias[col:])
	for i, x := range xs {
		xs[i] = kernel.BFloat16Of(gelu(x.Float32() + biases[i]))
	}
	*run = xs
}
