package kernel_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/testing/comparison"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

//gust:kernel
func poke(x []int32, at int) {
	if kernel.Global() == (kernel.Dim{X: 5, Y: 1}) {
		x[at]++
	}
}

var pokers = launch.Grid(2, 2).Block(4)

// faultAt reports whether err is from poke at that index, or nil if the index is 0.
func faultAt(err error, at int) bool {
	fault, _ := errors.AsType[*launch.FaultError](err)
	if at == 0 || fault == nil {
		return at == 0 && err == nil
	}
	return *fault == launch.FaultError{
		Kernel: "poke", File: "launch_test.go", Line: 22, Block: [3]int{1, 1}, Thread: [3]int{1},
		Reason: "index out of range [" + string(rune('0'+at)) + "] with length 1",
	}
}

func TestFaultGoesToItsStream(t *testing.T) {
	cu := newContext(t)
	var wg sync.WaitGroup
	for at := range 4 {
		s := newStream(t, cu)
		x := uploadByStream(t, s, int32(0))
		wg.Go(func() {
			for round := range 20 {
				err := errors.Join(s.Launch(pokers, pokeCall(x, at)), s.LaunchWith(pokers, pokeCall(x, 0), nil))
				if got := []int32{0}; err == nil && round%2 == 0 {
					err = x.Read(t.Context(), s, got)
				} else if err == nil {
					err = s.Wait(t.Context())
				}
				if again := s.Wait(t.Context()); !faultAt(err, at) || again != nil {
					t.Errorf("index %d: got %v, and then %v", at, err, again)
				}
			}
		})
	}
	wg.Wait()
}

func TestEveryThreadFaults(t *testing.T) {
	q := newQueue(t, nil)
	if err := run(t, q, launch.Over(1<<18), DoubleCall(nil)); !strings.Contains(reasonOf(err), "with length 0") {
		t.Errorf("got %v", err)
	}
	if err := run(t, q, launch.Over(1), CountCall(nil)); !strings.Contains(reasonOf(err), "nil pointer") {
		t.Errorf("got %v", err)
	}
}

func TestFaultInGraph(t *testing.T) {
	cu := newContext(t)
	first, second := newStream(t, cu), newStream(t, cu)
	x := uploadByStream(t, first, int32(0))
	g, err := cu.Capture(func(s *cuda.Stream) error {
		_, err := s.Add(cuda.KernelOp(pokers, pokeCall(x, 0)))
		return errors.Join(err, s.Launch(pokers, pokeCall(x, 3)))
	})
	check(t, err)
	executable, err := g.Instantiate()
	check(t, errors.Join(err, g.Close(), first.Wait(t.Context())))
	for i, s := range []*cuda.Stream{first, second, first} {
		check(t, s.LaunchGraph(executable))
		if i == 2 {
			check(t, errors.Join(executable.Close(), cu.Reclaim(t.Context())))
		}
		if err := s.Wait(t.Context()); !faultAt(err, 3) {
			t.Errorf("launch %d: got %v", i, err)
		}
		check(t, errors.Join(first.Wait(t.Context()), second.Wait(t.Context())))
	}
	check(t, cuda.ClearFailure(x))
	if got := downloadByStream(t, first, x); got[0] != 3 {
		t.Errorf("the good kernel ran %d times, want 3", got[0])
	}
}

func TestFaultGoesToItsEvent(t *testing.T) {
	for _, opts := range []gust.QueueOptions{{}, {InOrder: true, DiscardEvents: true}} {
		q := newQueue(t, &opts)
		var events []*gust.Event
		var buffers []*gust.Buffer[int32]
		for range 40 {
			buffers = append(buffers, upload(t, q, int32(0)))
		}
		for i, x := range buffers {
			events = append(events, q.Launch(pokers, pokeCall(x, i%4)))
		}
		for i, e := range slices.Backward(events) {
			if err := e.Wait(t.Context()); !faultAt(err, i%4) {
				t.Errorf("%+v: launch %d: got %v", opts, i, err)
			}
		}
	}
}

// Launches on one buffer take the scheduler's short cut.
func TestFaultAmongRepeatedLaunches(t *testing.T) {
	for _, opts := range []gust.QueueOptions{{}, {InOrder: true, DiscardEvents: true}} {
		q := newQueue(t, &opts)
		x := upload(t, q, int32(0))
		var events []*gust.Event
		for _, index := range []int{0, 0, 2, 0} {
			events = append(events, q.Launch(pokers, pokeCall(x, index)))
		}
		if err := events[3].Wait(t.Context()); !errors.Is(err, gust.ErrDependency) {
			t.Errorf("%+v: the launch after the fault: got %v", opts, err)
		}
		if err := events[2].Wait(t.Context()); !faultAt(err, 2) {
			t.Errorf("%+v: the faulty launch: got %v", opts, err)
		}
		check(t, events[1].Wait(t.Context()))
	}
}

func TestFaultFailsWhatDependsOnIt(t *testing.T) {
	q := newQueue(t, nil)
	x := upload(t, q, int32(0))
	gust.Fill(q, x, int32(7))
	q.Launch(pokers, pokeCall(x, 2))
	got := []int32{0}
	if err := x.Read(t.Context(), q, got); !errors.Is(err, gust.ErrDependency) || !faultAt(err, 2) {
		t.Errorf("reading the kernel's output gave %v", err)
	}
	gust.Fill(q, x, int32(7))
	q.Launch(pokers, pokeCall(x, 0))
	if err := x.Read(t.Context(), q, got); err != nil || got[0] != 8 {
		t.Errorf("afterwards got %v, %v", got, err)
	}
}

func TestFaultGoesToItsReplay(t *testing.T) {
	q := newQueue(t, nil)
	var buffers []*gust.Buffer[int32]
	for range 13 {
		buffers = append(buffers, upload(t, q, int32(0)))
	}
	var node *gust.Event
	g, err := q.Capture(func(q *gust.Queue) error {
		node = q.Launch(pokers, pokeCall(buffers[0], 0))
		return nil
	})
	check(t, err)
	defer g.Close()
	var events []*gust.Event
	for i, x := range buffers[1:] {
		check(t, g.SetCall(node, pokeCall(x, i%3)))
		events = append(events, q.LaunchGraph(g))
	}
	for i, e := range slices.Backward(events) {
		if err := e.Wait(t.Context()); !faultAt(err, i%3) {
			t.Errorf("replay %d: got %v", i, err)
		}
	}
}

func TestBoundBuffersKeepTheirLengths(t *testing.T) {
	q := newQueue(t, nil)
	captured, actual := upload[int64](t, q, 0, 0, 0), upload[int64](t, q, 1, 2, 0)
	g, err := q.Capture(func(q *gust.Queue) error {
		x := captured.Slice(0, 2)
		q.Launch(launch.Grid(1).Block(2).Shared(16), RotateCall(x))
		q.Launch(launch.Grid(1).Block(1), manyCall(x, x, x, x, x, x, x, x, x, [20]int64{2: 100}, captured.Slice(2, 3)))
		return nil
	})
	check(t, err)
	defer g.Close()
	check(t, errors.Join(gust.Bind(g, captured, actual), q.LaunchGraph(g).Wait(t.Context())))
	if got := download(t, q, actual); !slices.Equal(got, []int64{2, 1, 118}) {
		t.Errorf("got %v", got)
	}
}

type (
	celsius  float32
	settings struct {
		on    bool
		gains [3]float32
		small int8
	}
)

//gust:kernel
func gather(out *[8]float32, in []uint8, heat celsius, s settings, z complex64, n int16, flag bool, none []int) {
	*out = [8]float32{float32(in[len(in)-1]), float32(heat), s.gains[n], float32(s.small), imag(z), float32(cap(in))}
	if flag && s.on && none == nil {
		out[7] = 1
	}
}

//gust:kernel
func many(a, b, c, d, e, f, g, h, i []int64, table [20]int64, last *int64) {
	*last = a[0] + b[0] + c[0] + d[0] + e[0] + f[0] + g[0] + h[0] + int64(len(i)) + table[len(i)]
}

func TestArguments(t *testing.T) {
	q := newQueue(t, nil)
	out, in := upload(t, q, [8]float32{}), upload[uint8](t, q, 1, 2, 3, 4)
	call := gatherCall(out, in.Slice(1, 3), 21.5, settings{true, [3]float32{1, 2, 3}, -4}, 5i, 2, true, nil)
	check(t, run(t, q, launch.Grid(1).Block(1), call))
	if got, want := download(t, q, out)[0], [8]float32{3, 21.5, 3, -4, 5, 2, 0, 1}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	x := upload[int64](t, q, 1, 2, 0)
	check(t, run(t, q, launch.Grid(1).Block(1), manyCall(x, x, x, x, x, x, x, x.Slice(1, 2), x.Slice(0, 2), [20]int64{2: 100}, x.Slice(2, 3))))
	if got := download(t, q, x)[2]; got != 111 {
		t.Errorf("got %d, want 111", got)
	}
	if err := q.Launch(launch.Over(1), gatherCall(out.Slice(0, 0), in, 0, settings{}, 0, 0, false, nil)).Wait(t.Context()); !errors.Is(err, gust.ErrInvalid) || !strings.Contains(err.Error(), "(out)") {
		t.Errorf("an empty buffer for a pointer gave %v", err)
	}

	var accesses []memory.Access
	for _, use := range (*kernelcall.Call)(&call).AppendUses(nil) {
		accesses = append(accesses, use.Access)
	}
	if !slices.Equal(accesses, []memory.Access{memory.ReadWrite, memory.Read}) {
		t.Errorf("a queue would see the accesses %v", accesses)
	}
}

func TestLaunchDoesNotAllocate(t *testing.T) {
	s := newStream(t, newContext(t))
	out, in := uploadByStream(t, s, [8]float32{}), uploadByStream[uint8](t, s, 1)
	config, n := launch.Over(0), 0 // the software device allocates to run a kernel
	if s.Context().Lib().Path() != "" {
		config = launch.Over(1)
	}
	var frame kernelcall.Frame
	if got := testing.AllocsPerRun(100, func() {
		n++
		call := gatherCall(out, in, celsius(n), settings{small: int8(n)}, complex(float32(n), 1), int16(n%3), n > 5, nil)
		frame.PackCompiled((*kernelcall.Call)(&call), 0)
		check(t, s.Launch(config, call))
	}); got != 0 {
		t.Errorf("a launch makes %v allocations", got)
	}
}

func TestLoadedOnce(t *testing.T) {
	cu := newContext(t)
	other, err := cu.Device().PrimaryContext()
	check(t, err)
	defer other.Close()
	first, err := cu.KernelOf(ReverseCall(nil))
	check(t, err)
	second, err := other.KernelOf(ReverseCall(nil))
	check(t, err)
	if info, err := first.Info(); err != nil || first.Handle() != second.Handle() || info.StaticShared != 1024 {
		t.Errorf("the handles are %v and %v, with %+v, %v", first.Handle(), second.Handle(), info, err)
	}
}

//gust:kernel
func chatter() { println("thread", kernel.Global().X) }

func TestPrintingTooMuch(t *testing.T) {
	q := newQueue(t, nil)
	text := comparison.Printed(t, func() {
		for _, blocks := range []int{2700, 1} {
			check(t, run(t, q, launch.Grid(blocks).Block(100), chatterCall()))
		}
	})
	before, after, _ := strings.Cut(text, "the rest is lost\n")
	if n, m := strings.Count(before, "thread "), strings.Count(after, "thread "); n < 260_000 || n >= 270_000 || m != 100 {
		t.Errorf("%d lines came before the warning, and %d after", n, m)
	}
}
