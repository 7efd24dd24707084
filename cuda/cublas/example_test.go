package cublas_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas"
	"github.com/gustgpu/gust/cuda/soft"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// On a GPU, begin with cuda.DeviceAt(0) instead.
func Example() {
	cu := must(must(soft.New(nil)).PrimaryContext())
	defer cu.Close()
	blas, s := must(cublas.New(cu)), must(cu.NewStream(nil))

	in, out := must(cuda.AllocPinned[float32](cu, 6)), must(cuda.AllocPinned[float32](cu, 5))
	copy(in.Data(), []float32{1, 2, 3, 4, 5, 6})
	a := cublas.Matrix[float32]{Data: in, Rows: 2, Cols: 3}
	c := cublas.Matrix[float32]{Data: out, Rows: 2, Cols: 2}
	column := cublas.Vector[float32]{Data: in, Stride: 3}

	err := errors.Join(
		cublas.Gemm(blas, s, 1, a, a.T(), 0, c),
		cublas.Dot(blas, s, out.Slice(4, 5), column, column),
		s.Wait(context.Background()))
	fmt.Println(out.Data(), err)
	// Output: [14 32 32 77 17] <nil>
}
