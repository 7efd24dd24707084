//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/benchmark/textbook"
	"github.com/gustgpu/gust/launch"
)

// problem is the input of the kernels that are compared with plain Go, in the host's memory.
type problem struct {
	side    int // of a square of x
	product int // the side of the matrices that are multiplied
	x       []float32
	data    []uint8
	bodies  [][4]float32
}

// newProblem takes a power of two from 128. The times of the kernels grow with about its square.
func newProblem(side int) *problem {
	random := rand.New(rand.NewPCG(1, 2))
	p := &problem{side: side, product: max(side/8, checked.Tile), x: make([]float32, side*side), data: make([]uint8, side*side), bodies: make([][4]float32, max(side, checked.Threads))}
	for i := range p.x {
		p.x[i], p.data[i] = random.Float32(), uint8(random.Uint32())
	}
	for i := range p.bodies {
		p.bodies[i] = [4]float32{random.Float32(), random.Float32(), random.Float32(), 1}
	}
	return p
}

// loaded is a problem in the memory of a device.
type loaded struct {
	*problem
	q           *gust.Queue
	x, y        *gust.Buffer[float32]
	data        *gust.Buffer[uint8]
	counts      *gust.Buffer[uint32] // the memory of y
	bodies, out *gust.Buffer[[4]float32]
}

func upload[T any](q *gust.Queue, values []T) *gust.Buffer[T] {
	buffer := must(gust.Alloc[T](q.Device(), len(values)))
	check(buffer.Write(context.Background(), q, values))
	return buffer
}

func (p *problem) load(dev *gust.Device) *loaded {
	q := must(dev.NewQueue(nil))
	y := must(gust.Alloc[float32](dev, len(p.x)))
	return &loaded{p, q, upload(q, p.x), y, upload(q, p.data), gust.Reinterpret[uint32](y), upload(q, p.bodies), gust.Reinterpret[[4]float32](y)}
}

// rivals are a kernel, and plain Go for the same result.
type rivals struct {
	name   string
	limit  float64 // the target for the ratio of their times on device cpu
	launch func(*loaded) (launch.Config, launch.Call)
	plain  func(p *problem, y []float32)
}

// The targets for kernels without barriers and operations of the warp, and with them.
const (
	aloneLimit    = 1.2
	togetherLimit = 3
)

// resident is the grid of a kernel that loops with the grid's stride.
func (l *loaded) resident() launch.Config {
	return launch.Grid(8 * l.q.Device().Info().Multiprocessors).Block(checked.Threads)
}

func (l *loaded) matrices() (n int, a, b, c *gust.Buffer[float32]) {
	size := l.product * l.product
	return l.product, l.x.Slice(0, size), l.x.Slice(size, 2*size), l.y
}

var bodyRivals = rivals{"n-body", togetherLimit, func(l *loaded) (launch.Config, launch.Call) {
	return launch.Over(l.bodies.Len()).Block(checked.Threads), checked.BodiesCall(l.bodies, l.out)
}, plainBodies}

var allRivals = []rivals{
	{"saxpy", aloneLimit, func(l *loaded) (launch.Config, launch.Call) {
		return launch.Over(l.x.Len()), checked.SaxpyCall(2, l.x, l.y)
	}, plainSaxpy},
	{"2D stencil", aloneLimit, func(l *loaded) (launch.Config, launch.Call) {
		return launch.Over2(l.side, l.side), checked.StencilCall(l.side, l.x, l.y)
	}, plainStencil},
	{"Mandelbrot", aloneLimit, func(l *loaded) (launch.Config, launch.Call) {
		return launch.Over2(l.side/4, l.side/4), textbook.MandelbrotCall(l.side/4, l.y)
	}, plainMandelbrot},
	{"scaling, with the grid's stride", aloneLimit, func(l *loaded) (launch.Config, launch.Call) {
		return l.resident(), textbook.ScaleCall(2, l.x, l.y)
	}, plainScale},
	{"matrix product without tiles", aloneLimit, func(l *loaded) (launch.Config, launch.Call) {
		n, a, b, c := l.matrices()
		return launch.Over2(n, n), textbook.MultiplyCall(n, a, b, c)
	}, plainDotProducts},
	{"tiled matrix product", togetherLimit, func(l *loaded) (launch.Config, launch.Call) {
		n, a, b, c := l.matrices()
		return launch.Over2(n, n).Block(checked.Tile, checked.Tile), checked.MultiplyCall(n, a, b, c)
	}, plainProduct},
	{"reduction with shuffles", togetherLimit, func(l *loaded) (launch.Config, launch.Call) {
		return l.resident(), checked.ReduceCall(l.x, l.y)
	}, plainSum},
	{"reduction by halving", togetherLimit, func(l *loaded) (launch.Config, launch.Call) {
		return launch.Over(l.x.Len()).Block(textbook.Threads), textbook.TreeSumsCall(l.x, l.y)
	}, plainBlockSums},
	{"scan", togetherLimit, func(l *loaded) (launch.Config, launch.Call) {
		return launch.Over(l.x.Len() / textbook.Each), textbook.ScanCall(l.x, l.y)
	}, plainScan},
	{"histogram", togetherLimit, func(l *loaded) (launch.Config, launch.Call) {
		return l.resident(), checked.HistogramCall(l.data, l.counts)
	}, plainHistogram},
	{"transpose", togetherLimit, func(l *loaded) (launch.Config, launch.Call) {
		tiles := l.side / checked.Tile
		return launch.Grid(tiles, tiles).Block(checked.Tile, checked.Threads/checked.Tile), checked.TransposeCall(l.side, l.x, l.y)
	}, plainTranspose},
	{"softmax", togetherLimit, func(l *loaded) (launch.Config, launch.Call) {
		return launch.Grid(l.side / 8).Block(checked.Threads), checked.SoftmaxCall(l.side, l.x, l.y)
	}, plainSoftmax},
	bodyRivals,
}

// on returns a function that launches the kernel some times, and waits.
func (r *rivals) on(l *loaded) func(n int) {
	config, call := r.launch(l)
	return func(n int) {
		for range n {
			l.q.Launch(config, call)
		}
		check(l.q.Wait(context.Background()))
	}
}

// verify returns an error unless the kernel computes what plain Go does.
func (r *rivals) verify(l *loaded) error {
	got, want := make([]float32, l.y.Len()), make([]float32, l.y.Len())
	gust.Fill(l.q, l.y, 0)
	r.on(l)(1)
	check(l.y.Read(context.Background(), l.q, got))
	r.plain(l.problem, want)
	var largest float64
	for _, v := range want {
		largest = max(largest, math.Abs(float64(v)))
	}
	for i := range got {
		if largest == 0 || !(math.Abs(float64(got[i])-float64(want[i])) <= 1e-3*largest) {
			return fmt.Errorf("%s: element %d is %v, and in plain Go %v", r.name, i, got[i], want[i])
		}
	}
	return nil
}

// againstPlainGo compares Go kernels on some devices with plain Go on all cores.
func againstPlainGo(names []string) {
	const side, rounds = 4096, 11
	p, y := newProblem(side), make([]float32, side*side)
	var devices []*loaded
	for _, name := range names {
		dev := must(gust.Open(name))
		defer dev.Close()
		devices = append(devices, p.load(dev))
		fmt.Printf("%s is %s.\n", name, dev.Info().Name)
	}
	fmt.Printf("%d cores, %s\n\n", runtime.GOMAXPROCS(0), runtime.Version())
	fmt.Printf("| kernel | plain Go | target for cpu | %s ÷ plain Go |\n", strings.Join(names, " ÷ plain Go | "))
	fmt.Printf("|---|---|---|%s\n", strings.Repeat("---|", len(names)))
	for _, r := range allRivals {
		attempt(r.name, func() {
			contenders := []func(int){repeat(func() { r.plain(p, y) })}
			for _, l := range devices {
				check(r.verify(l))
				contenders = append(contenders, r.on(l))
			}
			clear(y)
			times := interleave(rounds, 1, func() {}, contenders...)
			fmt.Printf("| %s | %s | %v |", r.name, duration(times[0].median()), r.limit)
			for _, t := range times[1:] {
				fmt.Printf(" %s |", t.with(times[0], ratio).spread("%.2f"))
			}
			fmt.Println()
		})
	}
	attempt("cores", func() { gainFromCores(rounds) })
}

// gainFromCores compares n-body on all cores with itself on one, on device cpu and in plain Go.
func gainFromCores(rounds int) {
	cores := runtime.GOMAXPROCS(0)
	dev := must(gust.Open("cpu"))
	defer dev.Close()
	p := newProblem(512)
	for len(p.bodies) < 4*cores*checked.Threads { // a core needs several blocks
		p.bodies = append(p.bodies, p.bodies[:checked.Threads]...)
	}
	y := make([]float32, len(p.x))
	with := func(n int, run func(int)) func(int) {
		return func(times int) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(n))
			run(times)
		}
	}
	plain, kernel := repeat(func() { plainBodies(p, y) }), bodyRivals.on(p.load(dev))
	times := interleave(rounds, 1, func() {}, with(1, plain), with(cores, plain), with(1, kernel), with(cores, kernel))
	goGain, gain := times[0].with(times[1], ratio), times[2].with(times[3], ratio)
	fmt.Printf("\n| n-body, %d cores ÷ one | plain Go | cpu | cpu's gain ÷ plain Go's |\n|---|---|---|---|\n", cores)
	fmt.Printf("| %d bodies | %s | %s | %s |\n", len(p.bodies), goGain.spread("%.2f"), gain.spread("%.2f"), gain.with(goGain, ratio).spread("%.2f"))
}
