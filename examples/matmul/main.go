// Matmul multiplies matrices with kernels that work on tiles. docs/tiles.md explains them.
package main

import (
	"context"
	"fmt"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

func main() {
	ctx := context.Background()
	dev := must(gust.Open("any"))
	defer dev.Close()
	q := must(dev.NewQueue(nil))
	matrix := func(rows, cols int, values ...float32) MatrixArg[kernel.BFloat16] {
		short := make([]kernel.BFloat16, rows*cols)
		for i, value := range values {
			short[i] = kernel.BFloat16Of(value)
		}
		return MatrixArg[kernel.BFloat16]{Data: must(gust.Upload(ctx, q, short)), Rows: rows, Cols: cols}
	}
	a, b, c := matrix(2, 3, 1, 2, 3, 4, 5, 6), matrix(3, 2, 1, 0, 0, 1, 1, -1), matrix(2, 2)

	q.Launch(Multiply(dev.Info().Multiprocessors, c, a, b))
	fmt.Println(must(gust.Download(ctx, q, c.Data))) // [4 -1 10 -1]

	bias := MatrixArg[float32]{Data: must(gust.Upload(ctx, q, []float32{1, 1})), Rows: 1, Cols: 2}
	q.Launch(launch.Grid(parts[wide](c)), LayerCall(c, a, b, bias))
	fmt.Println(must(gust.Download(ctx, q, c.Data))) // [5 0 11 0]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
