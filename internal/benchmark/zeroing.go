//go:build linux

package main

import (
	"fmt"
	"os"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/native/ffi"
)

// zeroing measures what it costs that memory starts zeroed.
func (b *bench) zeroing() {
	dev, _ := b.portable()
	defer dev.Close()
	q, s, pool := must(dev.NewQueue(nil)), must(b.cu.NewStream(nil)), must(b.cu.NewPool(nil))
	defer s.Close()
	defer pool.Close()
	settle := func() {
		check(s.Wait(b.ctx))
		check(q.Wait(b.ctx))
	}
	compare := newTable(os.Stdout).compare
	for _, size := range []int{4 << 10, 1 << 20} {
		compare(fmt.Sprintf("a zeroed pooled buffer of %s; C's allocation, memset and free", sizeName(size)), 500, settle,
			b.c("zeroed_pairs", ffi.Int(s.Handle()), ffi.Int(pool.Handle()), ffi.Int(size)),
			repeat(func() { check(must(cuda.AllocFrom[byte](pool, s, size)).Close()) }))
	}
	for _, size := range []int{4 << 10, 1 << 20, 64 << 20} {
		host, n := make([]byte, size), min(20, copiesInBatch(size))
		onQueue := func(alloc func(*gust.Device, int) (*gust.Buffer[byte], error)) func(int) {
			return repeat(func() {
				buffer := must(alloc(dev, size))
				check(buffer.Write(b.ctx, q, host))
				check(q.Wait(b.ctx))
				check(buffer.Close())
			})
		}
		onStream := func(alloc func(*cuda.Context, int) (*cuda.Buffer[byte], error)) func(int) {
			return repeat(func() {
				buffer := must(alloc(b.cu, size))
				check(buffer.Write(b.ctx, s, host))
				check(s.Wait(b.ctx))
				check(buffer.Close())
			})
		}
		const name = "`%s.Alloc` and `Write` of %s; the same, uninitialized"
		compare(fmt.Sprintf(name, "gust", sizeName(size)), n, settle, onQueue(gust.AllocUninitialized[byte]), onQueue(gust.Alloc[byte]))
		compare(fmt.Sprintf(name, "cuda", sizeName(size)), n, func() { check(b.cu.Reclaim(b.ctx)) }, onStream(cuda.AllocUninitialized[byte]), onStream(cuda.Alloc[byte]))
	}
}
