//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/core/stage"
	"github.com/gustgpu/gust/internal/native/ffi"
)

// slices has the rows of the table for copies of ordinary memory.
func (b *bench) slices() {
	source, result := b.ordinary()
	s, device := must(b.cu.NewStream(nil)), must(cuda.Alloc[byte](b.cu, largest))
	defer s.Close()
	defer device.Close()
	for _, size := range []int{4 << 10, 1 << 20, largest / 4, largest} {
		part, source, result := device.Slice(0, size), source[:size], result[:size]
		up := row{n: copiesInBatch(size), long: size >= largest/4, want: b.digest(source), settle: func() { check(b.cu.Wait(b.ctx)) }}
		down := up

		up.name, up.task = "ordinary memory up, "+sizeName(size), task{name: "upload", size: size}
		up.c, up.gust = b.plainCopies("uploads", s, part, source), b.writes(s, part, source)
		up.take = func() uint64 {
			check(errors.Join(part.Read(b.ctx, s, result), cuda.Fill(s, part, 0), s.Wait(b.ctx)))
			return b.take(result)
		}
		b.table.measure(up)

		b.writes(s, part, source)(1)
		down.name, down.task = "ordinary memory down, "+sizeName(size), task{name: "download", size: size}
		down.c, down.gust = b.plainCopies("downloads", s, part, result), b.reads(s, part, result)
		down.take = func() uint64 { return b.take(result) }
		b.table.measure(down)
	}
}

func copiesInBatch(size int) int { return max(1, min(100, (16<<20)/size)) }

// plainCopies returns a C loop of copies of all of device.
func (b *bench) plainCopies(loop string, s *cuda.Stream, device *cuda.Buffer[byte], host []byte) func(n int) {
	return b.c(loop, ffi.Int(device.Handle()), ffi.Ptr(&host[0]), ffi.Int(device.Len()), ffi.Int(s.Handle()))
}

func (b *bench) writes(s *cuda.Stream, device *cuda.Buffer[byte], host []byte) func(n int) {
	return func(n int) {
		for range n {
			check(device.Write(b.ctx, s, host))
		}
		check(s.Wait(b.ctx))
	}
}

func (b *bench) reads(s *cuda.Stream, device *cuda.Buffer[byte], host []byte) func(n int) {
	return repeat(func() { check(device.Read(b.ctx, s, host)) })
}

// copies compares gust on a Go slice with the driver's plain copy of the same
// slice, and of pinned memory.
func (b *bench) copies() {
	s := must(b.cu.NewStream(nil))
	device, pinned := must(cuda.Alloc[byte](b.cu, largest)), must(cuda.AllocPinned[byte](b.cu, largest))
	defer pinned.Close()
	source, back := b.ordinary()
	clear(back)
	copy(pinned.Data(), source)
	check(device.Write(b.ctx, s, source))
	check(device.Read(b.ctx, s, back))
	if !bytes.Equal(source, back) {
		check(errors.New("the data came back changed"))
	}

	fmt.Printf("Staging pins at most %d MiB.\n\n", stage.MaxPinned>>20)
	fmt.Println("| size | `Write`, GB/s | time ÷ plain | of pinned | with `Wait`, time ÷ plain | `Read`, GB/s | time ÷ plain | of pinned |\n|---|---|---|---|---|---|---|---|")
	for size := 256; size <= largest; size *= 4 {
		part := device.Slice(0, size)
		c := func(loop string, host []byte) func(int) { return b.plainCopies(loop, s, part, host) }
		rounds, n := max(5, min(31, largest/size)), copiesInBatch(size)
		measure := func(contenders ...func(int)) []sample {
			return interleave(rounds, n, func() { check(b.cu.Wait(b.ctx)) }, contenders...)
		}
		cells := func(t []sample) string {
			return fmt.Sprintf("%.3g | %.2f | %.0f%%", float64(size)/t[0].median(), t[0].with(t[1], ratio).median(), 100*t[2].with(t[0], ratio).median())
		}
		writes := b.writes(s, part, source[:size])
		up := measure(writes, c("uploads", source), c("uploads", pinned.Data()))
		awaited := measure(repeat(func() { writes(1) }), c("awaited_uploads", source))
		down := measure(b.reads(s, part, back[:size]), c("downloads", back), c("downloads", pinned.Data()))
		fmt.Printf("| %s | %s | %.2f | %s |\n", sizeName(size), cells(up), awaited[0].with(awaited[1], ratio).median(), cells(down))
	}
}

func repeat(operation func()) func(n int) {
	return func(n int) {
		for range n {
			operation()
		}
	}
}

func sizeName(size int) string {
	units := []string{"B", "KiB", "MiB", "GiB"}
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprint(size, " ", units[0])
}
