//go:build linux

// Benchmark compares gust with C and with other bindings on the first GPU, and prints Markdown tables.
//
//	benchmark [-peers all|NAME,...] [-chart FILE] [-cub LIBRARY] [-upto POWER] [-cpuprofile FILE] [GROUP...]
//	benchmark opencl:N [kernels]
//	benchmark plain DEVICE...
//
// The last form needs no GPU. It compares Go kernels on some devices, such as cpu, with plain Go.
//
// It compiles its C loops with cc and calls them in the same process, interleaved
// with gust, because a machine's launch times drift by more than the differences.
// The times differ as much between processes, so each peer, which has a process of its
// own, is compared with the same loops loaded there.
//
// The group "table" stands for the groups that share the table with the peers. The peers
// are cuda.core and cupy, which need python3, and gorgonia and gorgonia-ctx, which need
// the program benchmark-gorgonia on PATH: scripts/pack builds it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/native/ffi"
)

type group struct {
	name   string
	run    func(*bench)
	shared bool // its rows go into the one table
}

// Waiters come first, while the process has made few threads.
var groups = []group{
	{"waiters", (*bench).waiters, false},
	{"calls", (*bench).calls, true},
	{"graphs", (*bench).graphs, true},
	{"threads", (*bench).threads, true},
	{"slices", (*bench).slices, true},
	{"pipeline", (*bench).pipeline, true},
	{"blas", (*bench).blas, true},
	{"job", (*bench).job, true},
	{"layers", (*bench).layers, false},
	{"zeroing", (*bench).zeroing, false},
	{"growth", (*bench).growth, false},
	{"copies", (*bench).copies, false},
	{"kernels", (*bench).kernels, false},
	{"cliffs", (*bench).cliffs, false},
	{"cub", (*bench).cub, false},
	{"tiles", (*bench).tiles, false},
	{"lowering", (*bench).lowering, false},
	{"queues", (*bench).queues, false},
	{"chains", (*bench).chains, false},
	{"libraries", (*bench).libraries, false},
	{"clock", (*bench).clock, false},
	{"endurance", (*bench).endurance, false},
}

type bench struct {
	ctx    context.Context
	cu     *cuda.Context
	module *cuda.Module
	folder string // of the C and Python sources, and what is built from them
	loops  *ffi.Library
	table  *table
	memory *ordinary // once a group has needed it
}

var (
	cubPath = flag.String("cub", "", "a `library` that nvcc has built from native/cub.cu, for the group cub")
	cubUpTo = flag.Int("upto", 29, "the group cub leaves out the sizes beyond this `power` of two")
)

func main() {
	log.SetFlags(0)
	names := flag.String("peers", "", "the peers' `names`, with commas between, or all")
	chart := flag.String("chart", "", "an SVG `file` for a chart of the table")
	profile := flag.String("cpuprofile", "", "a `file` for a profile of the CPU's time")
	flag.Parse()
	attempt("benchmark", func() {
		if *profile != "" {
			file := must(os.Create(*profile))
			defer file.Close()
			check(pprof.StartCPUProfile(file))
			defer pprof.StopCPUProfile()
		}
		if flag.NArg() > 1 && flag.Arg(0) == "plain" {
			againstPlainGo(flag.Args()[1:])
			return
		}
		folder := unpack()
		defer func() { check(os.RemoveAll(folder)) }()
		if flag.NArg() == 1 && strings.HasPrefix(flag.Arg(0), "opencl") {
			openCL(folder, flag.Arg(0))
			return
		}
		if flag.NArg() == 2 && strings.HasPrefix(flag.Arg(0), "opencl") && flag.Arg(1) == "kernels" {
			openCLKernels(flag.Arg(0))
			return
		}
		run(folder, must(groupsNamed(flag.Args())), must(peersNamed(*names)), *chart)
	})
	if failed {
		os.Exit(1)
	}
}

func groupsNamed(names []string) ([]group, error) {
	for _, name := range names {
		if name != "table" && !slices.ContainsFunc(groups, func(g group) bool { return g.name == name }) {
			return nil, fmt.Errorf("there is no group %q, and flags come before the groups", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(groups), func(g group) bool {
		return len(names) > 0 && !slices.Contains(names, g.name) && (!g.shared || !slices.Contains(names, "table"))
	}), nil
}

func run(folder string, groups []group, peers []*peer, chart string) {
	dev := must(cuda.DeviceAt(0))
	cu := must(dev.PrimaryContext())
	b := &bench{ctx: context.Background(), cu: cu, module: must(cu.LoadModule(kernels, nil)), folder: folder}
	b.loops = compile(folder, dev.Lib().Path(), loopSources...)
	title := fmt.Sprintf("%v, CUDA %v, %d cores, %s", dev, dev.Info().Driver, runtime.GOMAXPROCS(0), runtime.Version())
	fmt.Printf("%s, trampoline %v\n", title, ffi.Trampoline)
	for i, g := range groups {
		if !g.shared {
			fmt.Println()
			attempt(g.name, func() { g.run(b) })
			continue
		}
		if b.table == nil {
			fmt.Println()
			b.openTable(peers)
		}
		attempt(g.name, func() { g.run(b) })
		if i == len(groups)-1 || !groups[i+1].shared {
			b.table.close()
			if chart != "" {
				attempt("chart", func() { check(os.WriteFile(chart, b.table.chart(title), 0o666)) })
			}
		}
	}
}

func (b *bench) openTable(peers []*peer) {
	s, out := must(b.cu.NewStream(nil)), must(cuda.Alloc[float32](b.cu, 1))
	hundreds := b.c("awaited_hundreds", ffi.Int(s.Handle()), ffi.Int(must(b.module.Kernel("touch")).Handle()), ffi.Int(out.Handle()))
	startAll(peers, b.folder)
	b.table = newTable(os.Stdout, peers...)
	b.table.wake = func() {
		hundreds(1)
		runtime.KeepAlive(s)
		runtime.KeepAlive(out)
	}
}

// failed says that some part of the run is missing.
var failed bool

func report(what string, err error) {
	log.Printf("%s: %v", what, err)
	failed = true
}

// attempt reports a failure of f and goes on, so that one mistake does not lose a whole run.
func attempt(what string, f func()) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			report(what, cause.error)
		default:
			report(what, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	f()
}

type failure struct{ error }

// check ends the current attempt if there is an error.
func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
