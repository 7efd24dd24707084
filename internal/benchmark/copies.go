//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/ffi"
	"github.com/gustgpu/gust/internal/stage"
)

// copies compares gust on a Go slice with the driver's plain copy of the same
// slice, and of pinned memory.
func (b *bench) copies() {
	const largest = 1 << 30
	s := must(b.cu.NewStream(nil))
	device, pinned := must(cuda.Alloc[byte](b.cu, largest)), must(cuda.AllocPinned[byte](b.cu, largest))
	defer pinned.Close()
	source, back := make([]byte, largest), make([]byte, largest)
	must(rand.NewChaCha8([32]byte{}).Read(source))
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
		c := func(loop string, host []byte) func(int) {
			return b.c(loop, ffi.Int(part.Handle()), ffi.Ptr(&host[0]), ffi.Int(size), ffi.Int(s.Handle()))
		}
		rounds, n := max(5, min(31, largest/size)), max(1, min(100, (16<<20)/size))
		measure := func(contenders ...func(int)) []sample {
			return interleave(rounds, n, func() { check(b.cu.Wait(b.ctx)) }, contenders...)
		}
		cells := func(t []sample) string {
			return fmt.Sprintf("%.3g | %.2f | %.0f%%", float64(size)/t[0].median(), t[0].with(t[1], ratio).median(), 100*t[2].with(t[0], ratio).median())
		}
		writes := func(n int) {
			for range n {
				check(part.Write(b.ctx, s, source[:size]))
			}
			check(s.Wait(b.ctx))
		}
		up := measure(writes, c("uploads", source), c("uploads", pinned.Data()))
		awaited := measure(repeat(func() { writes(1) }), c("awaited_uploads", source))
		down := measure(repeat(func() { check(part.Read(b.ctx, s, back[:size])) }), c("downloads", back), c("downloads", pinned.Data()))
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
