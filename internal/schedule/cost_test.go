package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/launch"
)

// instant is an adapter whose work is over as soon as it is submitted, so that what is
// measured is the scheduler's. It has no graphs.
type instant struct {
	backend.Device
	next    uint64
	ops     int
	refusal error // of launches on the fast path
}

type (
	instantStream struct {
		backend.Stream
		*instant
	}
	instantEvent  struct{ backend.Event }
	instantModule struct{ backend.Module }
)

func (d *instant) Alloc(_ backend.MemoryKind, size int) (backend.Allocation, error) {
	d.next += 2 * uint64(size)
	return backend.Allocation{Address: d.next}, nil
}

func (d *instant) NewStream(backend.StreamOptions) (backend.Stream, error) {
	return instantStream{instant: d}, nil
}

func (*instant) LoadModule([]byte, backend.ModuleOptions) (backend.Module, error) {
	return instantModule{}, nil
}

func (*instant) Close() {}

func (l instantStream) Submit(op *backend.Op, _ []backend.Event, events backend.EventKind) (backend.Event, error) {
	if op.Kind != backend.Marker {
		l.ops++
	}
	if events == backend.NoEvent {
		return nil, nil
	}
	return theEvent, nil
}

func (l instantStream) LaunchDirectly(*kernelcall.Kernel, *kernelcall.Call, *kernelcall.Shape, *program.Report, backend.Event) error {
	l.ops++
	return l.refusal
}

var theEvent = new(instantEvent)

func (instantStream) Idle() (bool, error)      { return true, nil }
func (instantStream) Handle() uintptr          { return 1 }
func (instantStream) Mark(backend.Event) error { return nil }
func (instantStream) Close()                   {}
func (*instantEvent) Query() (bool, error)     { return true, nil }
func (*instantEvent) Err() error               { return nil }
func (*instantEvent) Release()                 {}
func (instantModule) Close()                   {}

func (instantModule) Kernel(name string) (*kernelcall.Kernel, error) {
	pointer, most := kernelcall.NewParam("", 8, kernelcall.Pointer), [3]int{1024, 1024, 1024}
	return &kernelcall.Kernel{
		Name: name, Params: []kernelcall.Param{pointer, pointer, kernelcall.NewParam("", 4, kernelcall.Integer)},
		Limits: kernelcall.Limits{Grid: most, Block: most, Threads: 1024, Preferred: 256},
	}, nil
}

type instantRig struct {
	adapter *instant
	q       *gust.Queue
	kernel  *gust.Kernel
	x, y    *gust.Buffer[byte]
}

func newInstantRig(t testing.TB, opts gust.QueueOptions) *instantRig {
	r := &instantRig{adapter: new(instant)}
	dev := (*gust.Device)(cudatest.Must(schedule.Open(&backend.Candidate{
		Info: backend.Info{Memory: 1 << 30, MaxPattern: 4, Features: backend.PinnedArguments},
		Open: func() (backend.Device, error) { return r.adapter, nil },
	}, nil, time.Now))(t))
	t.Cleanup(func() { _ = dev.Close() })
	r.q = cudatest.Must(dev.NewQueue(&opts))(t)
	r.kernel = cudatest.Must(cudatest.Must(dev.LoadModule([]byte{1}, nil))(t).Kernel("kernel"))(t)
	r.x, r.y = cudatest.Must(gust.Alloc[byte](dev, 1<<24))(t), cudatest.Must(gust.Alloc[byte](dev, 1<<24))(t)
	return r
}

var queueKinds = map[string]gust.QueueOptions{"in order": {InOrder: true}, "out of order": {}, "discarding": {DiscardEvents: true}}

func TestACommandAllocatesOnlyItsEvent(t *testing.T) {
	for kind, opts := range queueKinds {
		r, n := newInstantRig(t, opts), 1000
		for name, submit := range map[string]func(){
			"launch":   func() { r.q.Launch(launch.Over(n), r.kernel.With(r.x, r.y, n)) },
			"declared": func() { r.q.Launch(launch.Over(n), r.kernel.With(launch.Out(r.x), launch.In(r.y), n)) },
			"copy":     func() { gust.Copy(r.q, r.x, r.y) },
		} {
			if allocations := testing.AllocsPerRun(2000, func() { submit(); n++ }); allocations > 1 {
				t.Errorf("%s, %s: %v allocations", kind, name, allocations)
			}
		}
		if err := r.q.Wait(t.Context()); err != nil {
			t.Error(err)
		}
	}
}

// Nobody waits, one buffer is only ever read, and each command writes another range.
func TestMemoryStaysFlat(t *testing.T) {
	for kind, opts := range queueKinds {
		r := newInstantRig(t, opts)
		heapAfter := func(from, to int) int64 {
			for i := from; i < to; i++ {
				r.q.Launch(launch.Over(1), r.kernel.With(r.x.Slice(2*i, 2*i+1), launch.In(r.y), i))
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		const first, n = 10_000, 200_000
		before := heapAfter(0, first)
		if grown := heapAfter(first, n) - before; grown > n {
			t.Errorf("%s: the heap grew by %d bytes over %d commands", kind, grown, n)
		}
		if stats := r.q.Stats(); stats.Complete != n {
			t.Errorf("%s: %+v", kind, stats)
		}
	}
}

func TestReplayWithoutNativeGraphs(t *testing.T) {
	r := newInstantRig(t, gust.QueueOptions{})
	const n = 2 * backend.StreamDepth
	g := cudatest.Must(r.q.Capture(func(q *gust.Queue) error {
		for i := range n {
			q.Launch(launch.Over(1), r.kernel.With(r.x, r.y, i))
		}
		return nil
	}))(t)
	r.q.LaunchGraph(g)
	if err := r.q.LaunchGraph(g).Wait(t.Context()); err != nil || r.adapter.ops != 2*n+2 { // and the zeroing of two buffers
		t.Errorf("two replays of %d kernels made %d operations: %v", n, r.adapter.ops, err)
	}
}

func BenchmarkLaunch(b *testing.B) {
	for kind, opts := range queueKinds {
		b.Run(kind, func(b *testing.B) {
			r := newInstantRig(b, opts)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				r.q.Launch(launch.Grid(1).Block(32), r.kernel.With(r.x, r.y, i&0xffff))
			}
		})
	}
}

// composed submits a command of that many launches, and with that many bytes of zeroed scratch memory.
func (r *instantRig) composed(launches, scratch int) {
	r.q.Compose("composed", func(q *gust.Queue) (err error) {
		y := r.y
		if scratch > 0 {
			y, err = gust.Scratch[byte](q, scratch)
		}
		for i := range launches {
			q.Launch(launch.Grid(1).Block(32), r.kernel.With(r.x, y, i))
		}
		return err
	}, launch.Out(r.x), launch.In(r.y))
}

func TestStepsAllocateNothing(t *testing.T) {
	testenv.SkipUnderRace(t) // which empties pools at random
	for kind, opts := range queueKinds {
		r := newInstantRig(t, opts)
		if allocations := testing.AllocsPerRun(2000, func() { r.composed(4, 0) }); allocations > 1 {
			t.Errorf("%s: %v allocations", kind, allocations)
		}
	}
}

func BenchmarkCompose(b *testing.B) {
	for _, size := range [][2]int{{1, 0}, {4, 0}, {1, 64}} {
		b.Run(fmt.Sprintf("%d launches, %d bytes", size[0], size[1]), func(b *testing.B) {
			r := newInstantRig(b, gust.QueueOptions{})
			b.ReportAllocs()
			for b.Loop() {
				r.composed(size[0], size[1])
			}
		})
	}
}

// idleLibrary is a library's call that submits nothing.
type idleLibrary struct{}

func (idleLibrary) Submit(context.Context, uintptr, []memory.Use) error { return nil }

// libraryCall returns a function that makes a call like a transform's, with an object of the library among its uses.
func (r *instantRig) libraryCall() func() {
	q, uses := (*schedule.Queue)(r.q), []memory.Use{
		memory.UseOf(launch.Out(r.x)), memory.UseOf(launch.In(r.y)),
		{Region: memory.Region{Lifetime: (*schedule.Kernel)(r.kernel).Common().Lifetime}},
	}
	return func() {
		var turn schedule.Turn
		if q.TryCall(&turn, "library", uses) {
			turn.End(false, nil)
		} else {
			q.Call(&schedule.LibraryCall{Name: "library", Native: idleLibrary{}, Uses: uses}, nil)
		}
	}
}

// The long way allocates each event by itself.
func TestCommonCommandsTakeTheFastPath(t *testing.T) {
	for kind, opts := range queueKinds {
		r := newInstantRig(t, opts)
		weights := launch.In(cudatest.Must(gust.Alloc[byte](r.q.Device(), 8))(t))
		call, view := r.libraryCall(), r.q.Named("named").WithContext(t.Context())
		for name, submit := range map[string]func(){
			"library": call,
			"reader":  func() { r.q.Launch(launch.Over(1), r.kernel.With(r.x, weights, 1)) },
			"view":    func() { view.Launch(launch.Over(1), r.kernel.With(r.x, r.y, 1)) },
		} {
			if allocations := testing.AllocsPerRun(2000, submit); allocations > 0 {
				t.Errorf("%s, %s: %v allocations", kind, name, allocations)
			}
		}
	}
}

// Such a kernel has told package outcome nothing by the time it is refused.
func TestAKernelThatTheDriverRefusesFailsItsMemory(t *testing.T) {
	for kind, opts := range queueKinds {
		r, refusal := newInstantRig(t, opts), errors.New("refused")
		run := func(out, in *gust.Buffer[byte]) error {
			return r.q.Launch(launch.Over(1), r.kernel.With(launch.Out(out), launch.In(in), 1)).Wait(t.Context())
		}
		before := errors.Join(run(r.x, r.y), run(r.x, r.y))
		r.adapter.refusal = refusal
		refused := run(r.x, r.y)
		r.adapter.refusal = nil
		if reader := run(r.y, r.x); before != nil || !errors.Is(refused, refusal) || !errors.Is(reader, gust.ErrDependency) {
			t.Errorf("%s: got %v before it, %v from it, and %v from its reader", kind, before, refused, reader)
		}
	}
}

func BenchmarkLibraryCall(b *testing.B) {
	r := newInstantRig(b, gust.QueueOptions{})
	call := r.libraryCall()
	b.ReportAllocs()
	for b.Loop() {
		call()
	}
}
