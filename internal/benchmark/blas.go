//go:build linux

package main

import (
	"math/rand/v2"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/kernel"
)

func (b *bench) blas() {
	library, err := cublas.Library()
	if err != nil {
		b.table.note("%v", err)
		return
	}
	const widest = 8192
	withBLAS := *b
	withBLAS.loops = compile(b.folder, library.Path, "blas.c")
	s, ours, theirs := must(b.cu.NewStream(nil)), must(cublas.New(b.cu)), must(cublas.New(b.cu))
	defer theirs.Close()
	values := make([]kernel.BFloat16, widest*widest)
	for i := range values { // zeros would draw less power, and so run faster
		values[i] = kernel.BFloat16Of(rand.Float32() - 0.5)
	}
	in, out := must(cuda.Alloc[kernel.BFloat16](b.cu, len(values))), must(cuda.Alloc[kernel.BFloat16](b.cu, len(values)))
	defer in.Close()
	defer out.Close()
	check(in.Write(b.ctx, s, values))
	settle := func() { check(s.Wait(b.ctx)) }

	b.table.note("gust's cuBLAS is %v.", library.Version)
	for _, way := range []struct {
		name             string
		size, n, awaited int
	}{{"a bfloat16 GEMM of 64³, submitted", 64, 200, 0}, {"one of 8192³, complete", widest, 2, 1}} {
		a := cublas.Matrix[kernel.BFloat16]{Data: in, Rows: way.size, Cols: way.size}
		c := cublas.Matrix[kernel.BFloat16]{Data: out, Rows: way.size, Cols: way.size}
		awaiting := func(submit func(n int)) func(n int) {
			return func(n int) {
				submit(n)
				if way.awaited != 0 {
					settle()
				}
			}
		}
		b.table.measure(row{
			name: way.name, task: task{"gemm", way.size, way.awaited}, n: way.n, settle: settle,
			c:    awaiting(withBLAS.c("products", ffi.Int(theirs.Handle()), ffi.Int(s.Handle()), ffi.Int(in.Handle()), ffi.Int(out.Handle()), ffi.Int(way.size))),
			gust: awaiting(repeat(func() { check(cublas.Gemm(ours, s, 1, a, a, 0, c)) })),
		})
	}
}
