//go:build linux

// Benchmark compares gust with C on the first GPU, and prints Markdown tables.
//
//	benchmark [GROUP...]
//	benchmark opencl:N
//
// It compiles its C loops with cc and calls them in the same process, turn about
// with gust, because a machine's launch times drift by more than the differences.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/ffi"
)

var (
	//go:embed native/loops.c
	loops string
	//go:embed native/kernels.ptx
	kernels []byte
)

// Waiters come first, while the process has made few threads.
var groups = []struct {
	name string
	run  func(*bench)
}{
	{"waiters", (*bench).waiters},
	{"calls", (*bench).calls},
	{"graphs", (*bench).graphs},
	{"copies", (*bench).copies},
	{"kernels", (*bench).kernels},
	{"blas", (*bench).blas},
	{"queues", (*bench).queues},
	{"pipeline", (*bench).pipeline},
	{"clock", (*bench).clock},
	{"endurance", (*bench).endurance},
}

type bench struct {
	ctx    context.Context
	cu     *cuda.Context
	module *cuda.Module
	loops  *ffi.Library
}

func main() {
	log.SetFlags(0)
	if len(os.Args) == 2 && strings.HasPrefix(os.Args[1], "opencl") {
		openCL(os.Args[1])
		return
	}
	dev := must(cuda.DeviceAt(0))
	cu := must(dev.PrimaryContext())
	b := &bench{context.Background(), cu, must(cu.LoadModule(kernels, nil)), compile(loops, dev.Lib().Path())}
	fmt.Printf("%v, CUDA %v, %d cores, %s, trampoline %v\n", dev, dev.Info().Driver, runtime.GOMAXPROCS(0), runtime.Version(), ffi.Trampoline)
	for _, group := range groups {
		if len(os.Args) == 1 || slices.Contains(os.Args[1:], group.name) {
			fmt.Println()
			group.run(b)
		}
	}
}

// compile builds C source against a library, and loads it.
func compile(source, library string) *ffi.Library {
	folder := must(os.MkdirTemp("", "gust-benchmark"))
	defer func() { check(os.RemoveAll(folder)) }()
	out := filepath.Join(folder, "loops.so")
	cc := exec.Command("cc", "-O2", "-shared", "-fPIC", "-o", out, "-x", "c", "-", "-x", "none", library)
	cc.Stdin, cc.Stderr = strings.NewReader(source), os.Stderr
	check(cc.Run())
	return must(ffi.Open(out, ""))
}

// c returns a function that runs the C loop of that name n times.
func (b *bench) c(name string, args ...ffi.Arg) func(n int) {
	fn := b.loops.Lookup(name)
	return func(n int) {
		check(b.cu.Do(func() error {
			if status := driver.Error(ffi.Call(nil, fn, append([]ffi.Arg{ffi.Int(n)}, args...)...)); status != 0 {
				return fmt.Errorf("%s: %w", name, status)
			}
			return nil
		}))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
