//go:build linux

package main

import (
	_ "embed"
	"fmt"
	"math/rand/v2"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas"
	"github.com/gustgpu/gust/internal/ffi"
	"github.com/gustgpu/gust/kernel"
)

//go:embed native/blas.c
var blasLoops string

func (b *bench) blas() {
	library, err := cublas.Library()
	if err != nil {
		fmt.Println(err)
		return
	}
	const largest = 8192
	withBLAS := *b
	withBLAS.loops = compile(blasLoops, library.Path)
	s, ours, theirs := must(b.cu.NewStream(nil)), must(cublas.New(b.cu)), must(cublas.New(b.cu))
	defer theirs.Close()
	values := make([]kernel.BFloat16, largest*largest)
	for i := range values { // zeros would draw less power, and so run faster
		values[i] = kernel.BFloat16Of(rand.Float32() - 0.5)
	}
	in, out := must(cuda.Alloc[kernel.BFloat16](b.cu, len(values))), must(cuda.Alloc[kernel.BFloat16](b.cu, len(values)))
	check(in.Write(b.ctx, s, values))
	settle := func() { check(s.Wait(b.ctx)) }

	fmt.Printf("cuBLAS %v\n\n%s\n", library.Version, callsHeader)
	for _, row := range []struct {
		name    string
		size, n int
		await   func()
	}{{"a bfloat16 GEMM of 64³, submitted", 64, 200, func() {}}, {"one of 8192³, complete", largest, 2, settle}} {
		a := cublas.Matrix[kernel.BFloat16]{Data: in, Rows: row.size, Cols: row.size}
		c := cublas.Matrix[kernel.BFloat16]{Data: out, Rows: row.size, Cols: row.size}
		products := withBLAS.c("products", ffi.Int(theirs.Handle()), ffi.Int(s.Handle()), ffi.Int(in.Handle()), ffi.Int(out.Handle()), ffi.Int(row.size))
		compare(row.name, row.n, settle, func(n int) {
			products(n)
			row.await()
		}, func(n int) {
			for range n {
				check(cublas.Gemm(ours, s, 1, a, a, 0, c))
			}
			row.await()
		})
	}
}
