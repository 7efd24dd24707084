package main

import (
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/kernel/tile"
)

//go:generate go tool gust build

// A block computes a part of the product with these rows, in steps of this depth.
const rows, depth = 128, 64

// A partSize gives the columns of a block's part. The sides of a tile are powers of two, so a part may be two tiles side by side.
type partSize interface{ cols() (left, right int) }

type (
	wide   struct{}
	narrow struct{}
)

func (wide) cols() (left, right int)   { return 256, 0 }
func (narrow) cols() (left, right int) { return 128, 16 }

// Matmul sets c to the product of a and b. It takes a block for each part of c.
//
//gust:kernel
func Matmul[S partSize, E tile.Element](c, a, b tile.Matrix[E]) {
	product[S](a, b, func(row, col, _ int, sum tile.Of[float32]) { c.Store(row, col, tile.Convert[E](sum)) })
}

// product computes the block's part of the product of a and b, and passes each of its tiles to finish.
func product[S partSize, E tile.Element](a, b tile.Matrix[E], finish func(row, col, cols int, sum tile.Of[float32])) {
	// The blocks go down bands of 16 parts, so those that run at once find much of a and b in the cache.
	const band = 16
	var size S
	left, right := size.cols()
	down, across := (a.Rows+rows-1)/rows, (b.Cols+left+right-1)/(left+right)
	first, within := kernel.Block().X/(band*across)*band, kernel.Block().X%(band*across)
	height := min(band, down-first)
	row, col := (first+within%height)*rows, within/height*(left+right)

	var leftSum, rightSum tile.Of[float32]
	for k := 0; k < a.Cols; k += depth {
		x := a.Load(row, k, rows, depth)
		leftSum = tile.Dot(x, b.Load(k, col, depth, left), leftSum)
		if right > 0 {
			rightSum = tile.Dot(x, b.Load(k, col+left, depth, right), rightSum)
		}
	}
	finish(row, col, left, leftSum)
	if right > 0 {
		finish(row, col+left, right, rightSum)
	}
}

// Layer is Matmul with wide parts, but it adds the one row of bias to each row of the product, and applies GELU.
//
//gust:kernel
func Layer(c, a, b tile.Matrix[kernel.BFloat16], bias tile.Matrix[float32]) {
	product[wide](a, b, func(row, col, cols int, sum tile.Of[float32]) {
		sum = tile.Add(sum, bias.Load(0, col, 1, cols))
		c.Store(row, col, tile.Convert[kernel.BFloat16](tile.Map(sum, gelu)))
	})
}

// gelu is the usual approximation with a hyperbolic tangent, written as x / (1 + 2ᵖ). The square of
// Rsqrt is much faster than a division, and far more exact than a bfloat16.
func gelu(x float32) float32 {
	root := kernel.Rsqrt(1 + kernel.Exp2(x*(-2.3022082-0.10294324*x*x)))
	return x * root * root
}
