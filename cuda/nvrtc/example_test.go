package nvrtc_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/nvrtc"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/launch"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleCompile() {
	const source = `
		template <class T> __global__ void squares(T *out, int n) {
			int i = blockIdx.x * blockDim.x + threadIdx.x;
			if (i < n) out[i] = T(i) * i;
		}`
	ctx := context.Background()
	dev, err := soft.Fallback()
	check(err)
	program, err := nvrtc.Compile(ctx, dev, source, &nvrtc.Options{Names: []string{"squares<float>"}})
	check(err)

	cu, err := dev.PrimaryContext()
	check(err)
	defer cu.Close()
	module, err := program.Load(cu)
	check(err)
	defer module.Close()
	squares, err := module.Kernel("squares<float>")
	check(err)

	s, err := cu.NewStream(nil)
	check(err)
	defer s.Close()
	result := make([]float32, 5)
	out, err := cuda.Alloc[float32](cu, len(result))
	check(err)
	defer out.Close()
	check(s.Launch(launch.Over(len(result)), squares.With(out, len(result))))
	check(out.Read(ctx, s, result))
	fmt.Println(result)
	// Output: [0 1 4 9 16]
}

func ExampleCompile_error() {
	dev, err := soft.Fallback()
	check(err)
	_, err = nvrtc.Compile(context.Background(), dev, "__global__ void k() {\n  missing = 1;\n}", &nvrtc.Options{Filename: "k.cu"})
	if failure, ok := errors.AsType[*cuda.CompileError](err); ok {
		fmt.Println(failure.Summary) // failure.Log has every diagnostic.
	}
	// Output: k.cu(2): error: identifier "missing" is undefined
}

func ExampleCompileFor() {
	program, err := nvrtc.CompileFor(context.Background(), "sm_80", `extern "C" __global__ void k() {}`, nil)
	check(err)
	fmt.Printf("%s %s\n", program.Target, program.Cubin[1:4])
	// Output: sm_80 ELF
}

func ExampleOptions() {
	const source = `
		#include "tile.h"
		template <int N> __global__ void k() {}`
	program, err := nvrtc.CompileFor(context.Background(), "compute_80", source, &nvrtc.Options{
		Headers: map[string]string{"tile.h": "constexpr int tile = SIDE * SIDE;"},
		Defines: []string{"SIDE=16"},
		Names:   []string{"k<tile>"},
		Flags:   []string{"--use_fast_math"},
		NoCache: true,
	})
	check(err)
	fmt.Println(program.Names["k<tile>"])
	// Output: _Z1kILi256EEvv
}

func ExampleLibrary() {
	info, err := nvrtc.Library()
	if errors.Is(err, nvrtc.ErrNoLibrary) {
		fmt.Println("use the embedded PTX instead")
		return
	}
	fmt.Println(info.Version.Major >= 12)
	// Output: true
}

func ExampleLink() {
	ctx := context.Background()
	dev, err := soft.Fallback()
	check(err)
	solver, err := nvrtc.Compile(ctx, dev, `
		__device__ float f(float x);
		extern "C" __global__ void solve(float *x) { *x = f(*x); }`, &nvrtc.Options{LTO: true})
	check(err)
	formula, err := nvrtc.Compile(ctx, dev, `__device__ float f(float x) { return x * x; }`, &nvrtc.Options{LTO: true})
	check(err)
	program, err := nvrtc.Link(ctx, dev, []nvrtc.Input{solver.Input("solver"), formula.Input("formula")}, nil)
	check(err)

	cu, err := dev.PrimaryContext()
	check(err)
	defer cu.Close()
	module, err := program.Load(cu)
	check(err)
	fmt.Println(module.Kernels())
	// Output: [solve]
}
