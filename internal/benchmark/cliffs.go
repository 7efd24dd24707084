//go:build linux

package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas"
	"github.com/gustgpu/gust/internal/benchmark/cliffs"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// climber measures the kernels of package cliffs.
type climber struct {
	*bench
	s      *cuda.Stream
	random *rand.Rand
}

// cliffs compares each kernel that a compiler can easily get wrong with the nearest thing that it cannot.
func (b *bench) cliffs() {
	c := &climber{b, must(b.cu.NewStream(nil)), rand.New(rand.NewPCG(1, 2))}
	defer c.s.Close()
	fmt.Println("| kernel | beside | its time | ratio of times | registers | local memory, bytes |\n|---|---|---|---|---|---|")
	c.products()
	c.tables()
	c.arrays()
	neighbours(c, "float32", 4, cliffs.DoubleFloatsCall, c.random.Float32, func(x float32) float32 { return x + x })
	half := func() kernel.Half { return kernel.HalfOf(c.random.Float32()) }
	neighbours(c, "Half", 8, cliffs.DoubleHalvesCall, half, kernel.HalfOf(2).Mul)
	neighbours(c, "int8", 16, cliffs.DoubleBytesCall, func() int8 { return int8(c.random.Uint32()) }, func(x int8) int8 { return x + x })
	module := b.compilePeers(cliffPeers)
	defer module.Close()
	repeated(c, "a Montgomery product", "C++ with carry chains", must(module.Kernel("Powers")), cliffs.PowersCall, func() cliffs.Element {
		return cliffs.Element{c.random.Uint64(), c.random.Uint64(), c.random.Uint64(), c.random.Uint64() >> 3}
	})
	repeated(c, "SHA-256 with loops", "C++ with `#pragma unroll`", must(module.Kernel("Hashes")), cliffs.HashesCall, func() [8]uint32 {
		return [8]uint32{c.random.Uint32(), 7: c.random.Uint32()}
	})
}

func (c *climber) launcher(config launch.Config, call launch.Call) func() {
	return func() { check(c.s.Launch(config, call)) }
}

// row prints the time of a Go kernel beside that of other work.
func (c *climber) row(name, beside string, config launch.Config, call launch.Call, other func()) {
	times := c.race(c.s, other, c.launcher(config, call))
	info := must(must(c.cu.KernelOf(call)).Info())
	fmt.Printf("| %s | %s | %s | %s | %d | %d |\n", name, beside, duration(times[1].median()), times[1].with(times[0], ratio).spread("%.2f"), info.Registers, info.Local)
}

// outputOf clears a buffer, submits some work, and returns what the buffer then holds.
func outputOf[T any](c *climber, buffer *cuda.Buffer[T], submit func()) []T {
	check(cuda.Fill(c.s, buffer, *new(T)))
	submit()
	return contents(c, buffer)
}

func contents[T any](c *climber, buffer *cuda.Buffer[T]) []T {
	data := make([]T, buffer.Len())
	check(buffer.Read(c.ctx, c.s, data))
	return data
}

func expect(name string, right bool) {
	if !right {
		log.Panicf("%s gives a wrong result", name)
	}
}

func (c *climber) products() {
	const n = 4096
	centred := func() float32 { return (c.random.Float32() - 0.5) / 2 }
	left, right, out := filled(c.bench, c.s, n*n, centred), filled(c.bench, c.s, n*n, centred), must(cuda.Alloc[float32](c.cu, n*n))
	handle := must(cublas.New(c.cu))
	defer handle.Close()
	square := func(data *cuda.Buffer[float32]) cublas.Matrix[float32] {
		return cublas.Matrix[float32]{Data: data, Rows: n, Cols: n}
	}
	library := func() { check(cublas.Gemm(handle, c.s, 1, square(left), square(right), 0, square(out))) }
	grid, plain, fused := launch.Grid(n/cliffs.Tile, n/cliffs.Tile), cliffs.ProductCall(n, left, right, out), cliffs.ProductGELUCall(n, left, right, out)

	want := outputOf(c, out, library)
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-3 }
	expect("Product", slices.EqualFunc(want, outputOf(c, out, c.launcher(grid, plain)), near))
	expect("ProductGELU", slices.EqualFunc(want, outputOf(c, out, c.launcher(grid, fused)), func(a, b float32) bool { return near(cliffs.GELU(a), b) }))
	c.row("a float32 product of 4096³, in tiles of 8 × 8", "cuBLAS", grid, plain, library)
	c.row("the same with a GELU after it", "without", grid, fused, c.launcher(grid, plain))
}

func (c *climber) tables() {
	const n = 1 << 22
	var table [cliffs.Entries]int64
	inSlice := filled(c.bench, c.s, len(table), c.random.Int64)
	copy(table[:], contents(c, inSlice))
	keys, values := filled(c.bench, c.s, n, func() uint32 { return c.random.Uint32N(cliffs.Entries) }), must(cuda.Alloc[int64](c.cu, n))
	call, other := cliffs.LookUpInArgumentCall(table, keys, values), c.launcher(launch.Over(n), cliffs.LookUpInSliceCall(inSlice, keys, values))
	expect("LookUpInArgument", slices.Equal(outputOf(c, values, c.launcher(launch.Over(n), call)), outputOf(c, values, other)))
	c.row("a `[500]int64` argument, at random indices", "a slice", launch.Over(n), call, other)
}

func (c *climber) arrays() {
	const n = 80 * 128 << 12
	in, out := filled(c.bench, c.s, n, c.random.Float32), must(cuda.Alloc[float32](c.cu, n))
	for _, way := range []struct {
		rows int
		call launch.Call
	}{{80, cliffs.Reverse80Call(in, out)}, {128, cliffs.Reverse128Call(in, out)}} {
		config := launch.Over(n / way.rows)
		reversed := slices.Collect(slices.Chunk(outputOf(c, out, c.launcher(config, way.call)), n/way.rows))
		slices.Reverse(reversed)
		expect("Reverse", slices.Equal(slices.Concat(reversed...), contents(c, in)))
		c.row(fmt.Sprintf("columns through a thread's `[%d]float32`", way.rows), "a copy", config, way.call, func() { check(cuda.Copy(c.s, out, in)) })
	}
}

// neighbours measures a kernel that gives each thread 16 bytes.
func neighbours[T comparable](c *climber, name string, each int, call func(in, out launch.Span[T]) launch.Call, next func() T, double func(T) T) {
	const threads = 1 << 23
	in, out := filled(c.bench, c.s, threads*each, next), must(cuda.Alloc[T](c.cu, threads*each))
	got := outputOf(c, out, c.launcher(launch.Over(threads), call(in, out)))
	expect(name, slices.EqualFunc(contents(c, in), got, func(x, doubled T) bool { return double(x) == doubled }))
	c.row(fmt.Sprintf("%d neighbouring elements of a `[]%s`", each, name), "a copy", launch.Over(threads), call(in, out), func() { check(cuda.Copy(c.s, out, in)) })
}

// repeated measures a kernel that works on each element many times, beside its peer in C++.
func repeated[T comparable](c *climber, name, beside string, peer *cuda.Kernel, call func(in, out launch.Span[T]) launch.Call, next func() T) {
	n := 2048 * c.cu.Device().Info().Multiprocessors
	in, out, config := filled(c.bench, c.s, n, next), must(cuda.Alloc[T](c.cu, n)), launch.Over(n).Block(128)
	other := c.launcher(config, peer.With(n, in, out))
	expect(name, slices.Equal(outputOf(c, out, c.launcher(config, call(in, out))), outputOf(c, out, other)))
	c.row(name, beside, config, call(in, out), other)
}
