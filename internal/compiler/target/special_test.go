package target_test

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/compiler/target/nvptx"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/launch"
)

// layout has two int32s in one word of the arguments, and an int in the next.
type layout struct {
	first, stride int32
	count         int
}

// The kernels here are one thread's work, so that Go can run them as they are. Each has special code.

//gust:kernel
func Interleave(x, y []int32, _ []uint8, _ *int32, n int, _ layout) {
	from, to := x[n:][:4], y[n:][:4]
	for i := range 4 {
		to[i] = from[i] + 1
	}
}

//gust:kernel
func Strided(x, y []int32, _ []uint8, _ *int32, _ int, l layout) {
	for row := range int32(2) {
		at := int(l.first + row*l.stride)
		a, b, c, d := x[at], x[at+1], x[at+2], x[at+3]
		y[at], y[at+1], y[at+2], y[at+3] = d, c, b, a
	}
}

//gust:kernel
func Widen(x, _ []int32, b []uint8, p *int32, n int, l layout) {
	from, to := b[n:][:8], x[l.count:][:8]
	for i := range 8 {
		to[i] += int32(int8(from[i])) * *p
	}
}

//gust:kernel
func Backward(x, y []int32, _ []uint8, _ *int32, n int, l layout) {
	for i := range min(l.count, 40) {
		y[n+i] += x[len(x)-1-i]
	}
}

//gust:kernel
func BeyondPointer(x, _ []int32, _ []uint8, p *int32, _ int, _ layout) {
	from, to := unsafe.Slice(p, pointedTo), x[:4]
	for i := range 4 {
		to[3-i] = from[4+i] + 1
	}
}

//gust:kernel
func Arithmetic(x, y []int32, _ []uint8, _ *int32, n int, l layout) {
	x[0], x[1], x[2], x[3] = int32((n+l.count)>>31), int32(n*l.count>>32), int32((n-l.count)/3), int32(n%7)
	sum, carry := bits.Add64(uint64(n), uint64(l.count), 0)
	quotient := sum / uint64(l.stride|1)
	rest, borrow := bits.Sub64(quotient, uint64(n), carry)
	last, out := bits.Add32(uint32(rest), uint32(l.first), uint32(borrow))
	y[0], y[1], y[2], y[3] = int32(last), int32(out), int32(borrow), int32(rest>>32)
}

// The elements of the one allocation that all the arguments are views of, and the least that a pointer gets.
const arena, pointedTo = 256, 8

type subject struct {
	inGo func(x, y []int32, b []uint8, p *int32, n int, l layout)
	call func(x, y launch.Span[int32], b launch.Span[uint8], p launch.Span[int32], n int, l layout) launch.Call
}

// trial is the arguments of one launch. A view is a start and an end, in bytes for b.
type trial struct {
	x, y, b, p [2]int
	n          int
	l          layout
}

// randomTrial starts from a launch that suits any special code, and spoils a few of its arguments.
func randomTrial(r *rand.Rand) trial {
	number := func() int {
		switch r.IntN(12) {
		case 0:
			return []int{-1, -16, 1<<30 - 16, 1 << 30, math.MaxInt32, 1 << 32, 1<<32 + 16, math.MaxInt64, math.MinInt64}[r.IntN(9)]
		case 1:
			return r.IntN(70)
		}
		return 16 * r.IntN(3)
	}
	crowded := r.IntN(4) == 0
	view := func(quarter, least int) [2]int {
		start, length := quarter*arena/4, arena/4
		if crowded && r.IntN(4) > 0 {
			start = 4 * r.IntN(3)
		}
		switch r.IntN(12) {
		case 0:
			start = r.IntN(arena - length)
		case 1:
			length = least + r.IntN(2)*r.IntN(length-least)
		}
		return [2]int{start, start + length}
	}
	c := trial{view(0, 0), view(1, 0), view(2, 0), view(3, pointedTo), number(), layout{int32(number()), int32(number()), number()}}
	c.b = [2]int{min(4*c.b[0]+r.IntN(8)/7*r.IntN(16), 4*c.b[1]), 4 * c.b[1]}
	return c
}

// inGo runs a kernel on the host, and returns its panic or nil.
func (c trial) inGo(s subject, memory []int32) (panicked any) {
	defer func() { panicked = recover() }()
	bytes := unsafe.Slice((*uint8)(unsafe.Pointer(&memory[0])), 4*arena)
	s.inGo(slices.Clip(memory[c.x[0]:c.x[1]]), slices.Clip(memory[c.y[0]:c.y[1]]), slices.Clip(bytes[c.b[0]:c.b[1]]), &memory[c.p[0]], c.n, c.l)
	return nil
}

func (c trial) call(s subject, memory *cuda.Buffer[int32]) launch.Call {
	view := func(v [2]int) launch.Span[int32] {
		if v == [2]int{} {
			return nil
		}
		return memory.Slice(v[0], v[1])
	}
	return s.call(view(c.x), view(c.y), cuda.Reinterpret[uint8](memory).Slice(c.b[0], c.b[1]), view(c.p), c.n, c.l)
}

// compareWithGo runs a kernel in many trials, and returns how many of them suit its special code.
func compareWithGo(t *testing.T, s subject, trials int) (special int) {
	t.Helper()
	cu, r := gusttest.Context(t), rand.New(rand.NewPCG(1, 2))
	stream, err := cu.NewStream(nil)
	check(t, err)
	defer stream.Close()
	memory, err := cuda.Alloc[int32](cu, arena)
	check(t, err)
	defer memory.Close()
	call := randomTrial(r).call(s, memory)
	k := (*kernelcall.Call)(&call).Kernel().Compiled.Kernel
	lowered, err := nvptx.For(9, 0).Lower(k, nil)
	check(t, err)
	one := launch.Grid(1).Block(1)
	graph, err := cu.NewGraph()
	check(t, err)
	defer graph.Close()
	node, err := graph.Add(cuda.KernelOp(one, call))
	check(t, err)
	executable, err := graph.Instantiate()
	check(t, err)
	defer executable.Close()

	var frame kernelcall.Frame
	got, want := make([]int32, arena), make([]int32, arena)
	for n := range trials {
		for i := range want {
			want[i] = int32(r.Uint32()) >> r.IntN(32)
		}
		check(t, memory.Write(t.Context(), stream, want))
		c := randomTrial(r)
		call = c.call(s, memory)
		if n%2 == 0 {
			check(t, stream.Launch(one, call))
		} else { // the node must change its code with its arguments
			check(t, executable.Set(node, cuda.KernelOp(one, call)))
			check(t, stream.LaunchGraph(executable))
		}
		// The stream tells of a fault even if the buffers that the kernel writes are empty.
		err := errors.Join(memory.Read(t.Context(), stream, got), stream.Wait(t.Context()))
		_, faulted := errors.AsType[*launch.FaultError](err)
		if panicked := c.inGo(s, want); faulted != (panicked != nil) || !faulted && err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s with %+v: got the error %v, and in Go %v; %s", k.Name, c, err, panicked, firstDifference(got, want))
		}
		frame.PackCompiled((*kernelcall.Call)(&call), 0)
		if lowered.Special != nil && lowered.Special.Func.Assumed.Holds(k.Params, frame.Words()) {
			special++
		}
	}
	return special
}

func firstDifference(got, want []int32) string {
	for i := range got {
		if got[i] != want[i] {
			return fmt.Sprintf("element %d is %d, and in Go %d", i, got[i], want[i])
		}
	}
	return "the memory is the same"
}

func TestGeneralAndSpecialCodeAgreeWithGo(t *testing.T) {
	const trials = 400
	for name, s := range map[string]subject{
		"Interleave": {Interleave, InterleaveCall}, "Strided": {Strided, StridedCall}, "Widen": {Widen, WidenCall},
		"Backward": {Backward, BackwardCall}, "BeyondPointer": {BeyondPointer, BeyondPointerCall}, "Arithmetic": {Arithmetic, ArithmeticCall},
	} {
		t.Run(name, func(t *testing.T) {
			if special := compareWithGo(t, s, trials); special < trials/20 || special > trials-trials/20 {
				t.Errorf("%d of %d trials suit the special code, so one version is hardly tested", special, trials)
			}
		})
	}
}
