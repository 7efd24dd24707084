package cpu_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/compiler/opt"
	"github.com/gustgpu/gust/internal/compiler/target/cpu"
	"github.com/gustgpu/gust/internal/core/cpukernel"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/launch"
)

//go:generate go tool gust build

func init() {
	opt.Verifying = true
	Names[0] = "given"
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compiled(call launch.Call) *kernelcall.Compiled {
	return (*kernelcall.Call)(&call).Kernel().Compiled
}

var compared = []struct {
	call    func(in, out launch.Span[uint32], n int) launch.Call
	general bool
	loops   int
	kept    int64 // the bytes of each thread
}{
	{guardedCall, false, 1, 0},
	{guardedWithoutSignCall, false, 1, 0},
	{chosenCall, false, 1, 0},
	{dividesCall, false, 2, 0},
	{stridesCall, false, 1, 0},
	{stridesUnevenlyCall, false, 3, 4},
	{keepsItsCounterCall, false, 3, 16},
	{columnsCall, false, 5, 4},
	{halvesCall, false, 3, 0},
	{swapsCall, false, 6, 12},
	{votesCall, false, 3, 8},
	{scansCall, false, 3, 8},
	{sumsFloatsCall, false, 6, 36},
	{scansColumnsCall, false, 2, 0},
	{relaysCall, true, 1, 0},
	{looksUpCall, false, 1, 0},
	{roundsCall, false, 1, 0},
	{movesCall, false, 1, 0},
	{shufflesArraysCall, false, 7, 12},
	{sumsRowsCall, false, 2, 4},
}

func TestShapeOfTheCode(t *testing.T) {
	for _, c := range compared {
		k := compiled(c.call(nil, nil, 0)).Kernel
		code := must(cpu.Lower(k, false))
		if code.General != c.general || code.Loops != c.loops || code.ThreadBytes != c.kept {
			t.Errorf("%s: %s", k.Name, code.Remark())
		}
		if !must(cpu.Lower(k, true)).General {
			t.Errorf("%s does not get the general lowering on request", k.Name)
		}
	}
}

// rig is a device with the buffers of the compared kernels.
type rig struct {
	q       *gust.Queue
	in, out *gust.Buffer[uint32]
}

func newRig(t *testing.T, name string) *rig {
	const words = 1500
	dev := must(gust.Open(name))
	t.Cleanup(func() { _ = dev.Close() }) // it repeats the faults that the test has provoked
	r := &rig{must(dev.NewQueue(nil)), must(gust.Alloc[uint32](dev, words)), must(gust.Alloc[uint32](dev, words))}
	in, random := make([]uint32, words), rand.New(rand.NewPCG(1, 2))
	for i := range in {
		in[i] = random.Uint32N(1 << 20)
	}
	if err := r.in.Write(t.Context(), r.q, in); err != nil {
		t.Fatal(err)
	}
	return r
}

// run returns the output of a launch, and its fault.
func (r *rig) run(t *testing.T, config launch.Config, call launch.Call) ([]uint32, *launch.FaultError) {
	t.Helper()
	gust.Fill(r.q, r.out, 0)
	err := r.q.Launch(config, call).Wait(t.Context())
	fault, faulted := errors.AsType[*launch.FaultError](err)
	if faulted {
		err = gust.ClearFailure(r.out)
	}
	out := make([]uint32, r.out.Len())
	if err := errors.Join(err, r.out.Read(t.Context(), r.q, out)); err != nil {
		t.Fatal(err)
	}
	return out, fault
}

func TestAgreesWithTheSoftwareDevice(t *testing.T) {
	host, soft := newRig(t, "cpu"), newRig(t, "soft")
	for _, c := range compared {
		t.Run(compiled(c.call(nil, nil, 0)).Name, func(t *testing.T) {
			for _, block := range [][]int{{1}, {70}, {5, 3, 3}, {128}} {
				for _, n := range []int{math.MinInt, -1, 0, 3, 75, math.MaxInt} {
					config := launch.Grid(2).Block(block...)
					got, fault := host.run(t, config, c.call(host.in, host.out, n))
					want, wanted := soft.run(t, config, c.call(soft.in, soft.out, n))
					if !slices.Equal(got, want) || (fault == nil) != (wanted == nil) || fault != nil && fault.Line != wanted.Line {
						t.Fatalf("in blocks of %v, with n = %d: got %v and %v, want %v and %v", block, n, got[:150], fault, want[:150], wanted)
					}
				}
			}
		})
	}
}

func TestSpansDoNotShow(t *testing.T) {
	const grid, block, stride = 3, 10, 3 * 10
	if text := must(cpu.Lower(compiled(spansCall(nil, nil, 0)).Kernel, false)).Function("f", path.Base); !strings.Contains(text, " / ") {
		t.Errorf("the code does not divide the rounds among the blocks:\n%s", text)
	}
	host, soft := newRig(t, "cpu"), newRig(t, "soft")
	for name, buffers := range map[string]func(r *rig) (in, out launch.Span[uint32]){
		"apart":          func(r *rig) (_, _ launch.Span[uint32]) { return r.in, r.out },
		"the same":       func(r *rig) (_, _ launch.Span[uint32]) { return r.out, r.out },
		"a round behind": func(r *rig) (_, _ launch.Span[uint32]) { return r.out, r.out.Slice(stride, 500) },
		"a round ahead":  func(r *rig) (_, _ launch.Span[uint32]) { return r.out.Slice(stride, 500), r.out },
		"too short":      func(r *rig) (_, _ launch.Span[uint32]) { return r.in.Slice(0, 200), r.out },
	} {
		for _, call := range []func(in, out launch.Span[uint32], n int) launch.Call{spansCall, stridesByNameCall, stridesUntilCall, stridesOnwardCall} {
			for _, n := range []int{-1, 0, 7, stride, stride + 1, 201} {
				run := func(r *rig) ([]uint32, *launch.FaultError) {
					in, out := buffers(r)
					return r.run(t, launch.Grid(grid).Block(block), call(in, out, n))
				}
				got, fault := run(host)
				want, wanted := run(soft)
				if !slices.Equal(got, want) || !reflect.DeepEqual(fault, wanted) {
					t.Fatalf("%s, with buffers %s and n = %d: got %v and %v, want %v and %v", compiled(call(nil, nil, 0)).Name, name, n, got[:240], fault, want[:240], wanted)
				}
			}
		}
	}
}

func TestTheLoopOfAnOnlyThread(t *testing.T) {
	code := must(cpu.Lower(compiled(scansAloneCall(nil, nil, 0, 0)).Kernel, false))
	if text := code.Function("f", path.Base); code.Loops != 0 || strings.Contains(text, "b.Stop") {
		t.Errorf("the code loops over the threads, or looks for a stop:\n%s", text)
	}
	host, soft := newRig(t, "cpu"), newRig(t, "soft")
	for _, ends := range [][2]int{{0, 0}, {0, 3}, {1, 9}, {2, 21}, {2, 22}, {-1, 9}, {9, math.MinInt}, {7, math.MaxInt}} {
		for _, room := range []int{0, 2, 21, 30} {
			got, fault := host.run(t, launch.Grid(1), scansAloneCall(host.in.Slice(0, 24), host.out.Slice(0, room), ends[0], ends[1]))
			want, wanted := soft.run(t, launch.Grid(1), scansAloneCall(soft.in.Slice(0, 24), soft.out.Slice(0, room), ends[0], ends[1]))
			if !slices.Equal(got, want) || !reflect.DeepEqual(fault, wanted) {
				t.Fatalf("for %v, with room for %d: got %v and %v, want %v and %v", ends, room, got[:30], fault, want[:30], wanted)
			}
		}
	}
}

func TestArraysAreMovedWhole(t *testing.T) {
	text := must(cpu.Lower(compiled(movesCall(nil, nil, 0)).Kernel, false)).Function("f", path.Base)
	if !strings.Contains(text, "= *(*[16]byte)") || !strings.Contains(text, "= *(*[12]byte)") {
		t.Errorf("the code copies word by word:\n%s", text)
	}
}

// lineOf returns the line of the kernels' file that has a mark.
func lineOf(t *testing.T, mark string) int {
	t.Helper()
	source, err := os.ReadFile("kernels_test.go")
	if err != nil {
		t.Skip("needs the source:", err)
	}
	before, _, _ := strings.Cut(string(source), "// line: "+mark)
	return 1 + strings.Count(before, "\n")
}

func TestIndexChecksStayUnderNoBounds(t *testing.T) {
	r := newRig(t, "cpu")
	out, fault := r.run(t, launch.Grid(2).Block(2), uncheckedCall(r.out.Slice(0, 3)))
	want := launch.FaultError{
		Kernel: "unchecked", File: "kernels_test.go", Line: lineOf(t, "unchecked"),
		Block: [3]int{1, 0, 0}, Thread: [3]int{1, 0, 0}, Reason: "index out of range [3] with length 3",
	}
	if fault == nil || *fault != want || !slices.Equal(out[:4], []uint32{1, 1, 1, 0}) {
		t.Errorf("got %v and %v", out[:4], fault)
	}
}

func TestAKernelForGPUsHasNoGoButRuns(t *testing.T) {
	r := newRig(t, "cpu")
	for _, call := range []launch.Call{forGPUCall(r.out, 7), genericForGPUCall[uint32](r.out, 7)} {
		out, fault := r.run(t, launch.Grid(1).Block(2), call)
		if k := compiled(call); cpukernel.Has(k) || fault != nil || !slices.Equal(out[:3], []uint32{7, 7, 0}) {
			t.Errorf("%s has the code %v, and gives %v and %v", k.Name, k.CPU, out[:3], fault)
		}
	}
}

func TestABlockCanWaitForALaterOne(t *testing.T) {
	const blocks = 20
	r := newRig(t, "cpu")
	out, fault := r.run(t, launch.Grid(blocks).Block(8), waitsForBlockCall(r.out.Slice(0, blocks)))
	if fault != nil || slices.Min(out[:blocks]) != 1 {
		t.Errorf("got %v and %v", out[:blocks], fault)
	}
}

// word is the buffer of the kernels that run without a device. None of them uses its report.
var word uint32

func runAlone(call launch.Call, stop *atomic.Bool, more ...uint64) error {
	words := append([]uint64{0, uint64(uintptr(unsafe.Pointer(&word))), 1}, more...)
	l := &cpukernel.Launch{Shape: kernelcall.Shape{Grid: [3]uint32{2, 1, 1}, Block: [3]uint32{4, 1, 1}}, Words: words, Stop: stop}
	return must(cpukernel.Prepare(compiled(call))).Run(l, new(cpukernel.Workspace), 0, l.Blocks())
}

// A stack trace stops the world, so this also shows that the code can be preempted.
func TestEndlessKernelsShowTheirLinesAndCanBeStopped(t *testing.T) {
	for call, sign := range map[*launch.Call]string{
		new(endlessCall(nil)):            fmt.Sprintf("kernels_test.go:%d ", lineOf(t, "endless")),
		new(endlessWithBarrierCall(nil)): "_endlessWithBarrier(",
	} {
		stop, ended := new(atomic.Bool), make(chan error)
		go func() { ended <- runAlone(*call, stop) }()
		for stacks := make([]byte, 1<<20); !strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), sign); {
			runtime.Gosched()
		}
		stop.Store(true)
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}
}

func TestACrashIsAnErrorWithTheKernelsLine(t *testing.T) {
	const lowAddress = 8 // which no system maps
	err := runAlone(straysCall(nil, 0), new(atomic.Bool), lowAddress-uint64(uintptr(unsafe.Pointer(&word))))
	if line := fmt.Sprintf("kernels_test.go:%d ", lineOf(t, "strays")); err == nil || !strings.Contains(err.Error(), line) {
		t.Errorf("got %v, want a stack with %s", err, line)
	}
}
