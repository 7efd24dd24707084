package main

import (
	"github.com/gustgpu/gust/kernel/tile"
	"github.com/gustgpu/gust/launch"
)

// Multiply returns a launch of [Matmul] for a device with that many multiprocessors. Wide parts load the least in all,
// but a small product has too few of them to go around.
func Multiply[E tile.Element](multiprocessors int, c, a, b MatrixArg[E]) (launch.Config, launch.Call) {
	if load[narrow](multiprocessors, c) < load[wide](multiprocessors, c) {
		return launch.Grid(parts[narrow](c)), MatmulCall[narrow](c, a, b)
	}
	return launch.Grid(parts[wide](c)), MatmulCall[wide](c, a, b)
}

// parts returns the number of blocks for the product c.
func parts[S partSize, E tile.Element](c MatrixArg[E]) int {
	var size S
	left, right := size.cols()
	return divideUp(c.Rows, rows) * divideUp(c.Cols, left+right)
}

// load returns how many rows of a and columns of b the busiest multiprocessor loads.
func load[S partSize, E tile.Element](multiprocessors int, c MatrixArg[E]) int {
	var size S
	left, right := size.cols()
	return divideUp(parts[S](c), max(1, multiprocessors)) * (rows + left + right)
}

func divideUp(a, b int) int { return (a + b - 1) / b }
