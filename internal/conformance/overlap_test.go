package conformance

import (
	"cmp"
	"slices"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/native/seam"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
	"github.com/gustgpu/gust/launch/testdata/version1"
)

// Each kernel reads what other blocks of the one before it wrote, and overwrites what that one read.
func TestChainOfGoKernels(t *testing.T) {
	eachKind(t, func(r *rig) {
		const steps, by, n = 8, 300, 3000
		start := make([]uint16, n)
		for i := range start {
			start[i] = uint16(7 * i)
		}
		x, y, source := upload(r, start...), upload(r, start...), upload(r, start...)
		chain := func(q *gust.Queue) error {
			gust.Copy(q, x, source)
			for i := 1; i <= steps; i += 2 {
				r.shift(q, y.Slice(0, n-i*by), x, by)
				r.shift(q, x.Slice(0, n-i*by-by), y, by)
			}
			return nil
		}
		g := keep(r.q.Capture(chain))(r)
		want := start[steps*by:]
		for i := range want {
			want[i] += steps
		}
		for range 3 {
			r.q.LaunchGraph(g)
			holds(r, x.Slice(0, len(want)), want...)
			r.ok(chain(r.q))
			holds(r, x.Slice(0, len(want)), want...)
		}
	})
}

// Each kernel follows one that has read the same memory, which the host or a copy has changed since.
func TestAChainOfGoKernelsSeesWritesBetweenThem(t *testing.T) {
	eachKind(t, func(r *rig) {
		in, out, x, other := pinned(r, uint16(0)), pinned(r, uint16(0)), upload(r, uint16(0)), r.queue(gust.QueueOptions{})
		for i := range uint16(20) {
			in.Data()[0] = i
			r.ok(r.shift(r.q, out, in, 0).Wait(r.ctx))
			equal(r, out.Data(), i+1)
			r.ok(x.Write(r.ctx, other, []uint16{3 * i}), r.shift(r.q, out, x, 0).Wait(r.ctx))
			equal(r, out.Data(), 3*i+1)
		}
	})
}

// chainRig returns a rig of package cuda on a device that has programmatic launches. Only a subtest may
// call it, since no whole test of the suite may be skipped.
func chainRig(t *testing.T) *cudatest.Rig {
	r := newRig(t)
	r.need(r.dev.Info().Runtime == "cuda", "a CUDA context")
	cu := keep(r.dev.CUDA())(r)
	r.need(cu.Device().Info().Capability.Major >= 9, "programmatic launches")
	return cudatest.In(t, cu)
}

func TestOnlyChainsOfWaitingKernelsOverlap(t *testing.T) { t.Run("cuda", checkEdges) }

func checkEdges(t *testing.T) {
	r := chainRig(t)
	x, floats, counts, g := cudatest.Upload(r, uint16(0)), cudatest.Upload(r, 0.0), cudatest.Upload(r, int32(0)), keep(r.Cu.NewGraph())(t)
	waiting := cuda.KernelOp(one, shiftCall(x, x, 0))
	add := func(op cuda.Op, after ...*cuda.Node) *cuda.Node { return must(g.Add(op, after...))(t) }
	first := add(waiting)
	second := add(waiting, first)
	joined := add(waiting, add(waiting, second), add(waiting, second))
	last := joined
	for _, other := range []cuda.Op{
		cuda.KernelOp(one, r.Kernel("nothing").With()), cuda.KernelOp(one, version1.ApplyCall(version1.Line{}, floats, 0, counts)), cuda.FillOp(x, 0),
	} {
		last = add(waiting, add(other, last))
	}
	end := add(waiting, last)

	core := cudacore.ContextOf(cudacore.Inside(r.Cu).Lifetime())
	if !must(core.Overlap(g.Handle()))(t) {
		t.Fatal("nothing overlaps")
	}
	n := uint64(20)
	from, to, data := make([]driver.GraphNode, n), make([]driver.GraphNode, n), make([]driver.GraphEdgeData, n)
	r.OK(r.Cu.Lib().GraphGetEdges(g.Handle(), &from[0], &to[0], &data[0], &n))
	if n != 12 {
		t.Errorf("%d edges are left of 12", n)
	}
	for i := range n {
		want := slices.Contains([]driver.GraphNode{second.Handle(), end.Handle()}, to[i])
		if got := data[i].Type == uint8(driver.GraphDependencyTypeProgrammatic); got != want {
			t.Errorf("edge %d is programmatic: %v, want %v", i, got, want)
		}
	}
}

// An executable with a chain of Go kernels has two native ones, and must behave as one.
func TestChangingAChainOfGoKernels(t *testing.T) {
	type parts struct {
		*cudatest.Rig
		x       *cuda.Executable
		last    *cuda.Node
		nothing cuda.Op
	}
	for name, change := range map[string]func(parts) error{
		"Set":        func(p parts) error { return p.x.Set(p.last, p.nothing) },
		"SetEnabled": func(p parts) error { return p.x.SetEnabled(p.last, false) },
		"Handle":     func(p parts) error { return p.Cu.Lib().GraphNodeSetEnabled(p.x.Handle(), p.last.Handle(), 0) },
		"Update": func(p parts) error {
			g := keep(p.Cu.NewGraph())(p.T)
			must(g.Add(p.nothing, must(g.Add(p.nothing))(p.T)))(p.T)
			return p.x.Update(g)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := chainRig(t)
			first, second, g, other := cudatest.Upload(r, uint16(0)), cudatest.Upload(r, uint16(0)), keep(r.Cu.NewGraph())(t), r.Stream()
			p := parts{Rig: r, nothing: cuda.KernelOp(one, r.Kernel("nothing").With())}
			p.last = must(g.Add(cuda.KernelOp(one, shiftCall(second, second, 0)), must(g.Add(cuda.KernelOp(one, shiftCall(first, first, 0))))(t)))(t)
			p.x = keep(g.Instantiate())(t)
			r.OK(r.S.LaunchGraph(p.x), r.S.Wait(r.Ctx))

			open := r.Gate(r.S)
			r.OK(r.S.LaunchGraph(p.x), change(p), other.LaunchGraph(p.x))
			r.Pending(other.Wait)
			open()
			r.OK(other.Wait(r.Ctx))
			if got := cudatest.Download(r, second); got[0] != 2 {
				t.Errorf("the second kernel ran %d times, and there were 2 launches before the change", got[0])
			}
		})
	}
}

// launchSpy is a software driver that notes whether its last launch was programmatic.
type launchSpy struct {
	*softgpu.Driver
	programmatic bool
}

func (d *launchSpy) LaunchKernelEx(cu driver.Context, config *driver.LaunchConfig, f driver.Function, args *unsafe.Pointer, extra *uintptr) error {
	d.programmatic = config.NumAttrs > 0 && config.Attrs.ID == driver.LaunchAttributeProgrammaticStreamSerialization
	return d.Driver.LaunchKernelEx(cu, config, f, args, extra)
}

func TestOnlyAGoKernelAfterAnotherIsLaunchedProgrammatically(t *testing.T) {
	spy := &launchSpy{Driver: softgpu.New(softgpu.Options{})}
	lib := seam.NewLib(spy).(*driver.Lib)
	if err := lib.Init(0); err != nil {
		t.Fatal(err)
	}
	r := cudatest.In(t, keep(must(cuda.WrapDevice(lib, 0))(t).PrimaryContext())(t))
	q := keep(keep(gust.FromCUDA(r.Cu))(t).NewQueue(&gust.QueueOptions{InOrder: true}))(t)
	x := cudatest.Upload(r, uint16(0))
	r.OK(r.S.Wait(r.Ctx))
	inGo, inPTX, older := shiftCall(x, x, 0), r.Kernel("nothing").With(), version1.ApplyCall(version1.Line{}, cudatest.Upload(r, 0.0), 0, cudatest.Upload(r, int32(0)))

	for name, way := range map[string]struct {
		launch  func(launch.Call) error
		foreign func() error
	}{
		"stream": {
			func(call launch.Call) error { return cmp.Or(r.S.Launch(one, call), r.S.Wait(r.Ctx)) },
			func() error { return r.S.Do(func(driver.Stream) error { return nil }) },
		},
		"queue": {
			func(call launch.Call) error { return q.Launch(one, call).Wait(r.Ctx) },
			func() error { return q.Do(func(uintptr) error { return nil }).Wait(r.Ctx) },
		},
	} {
		expect := func(want bool, calls ...launch.Call) {
			t.Helper()
			for _, call := range calls {
				r.OK(way.launch(call))
			}
			if spy.programmatic != want {
				t.Errorf("on a %s, the last launch is programmatic: %v, want %v", name, spy.programmatic, want)
			}
		}
		expect(true, inGo, inGo)
		expect(false, inPTX)
		expect(false, inGo)
		expect(false, older, older)
		expect(true, inGo, inGo)
		r.OK(way.foreign())
		expect(false, inGo)
	}

	keep(r.Cu.Capture(func(s *cuda.Stream) error { return cmp.Or(s.Launch(one, inGo), s.Launch(one, inGo)) }))(t)
	if spy.programmatic {
		t.Error("a captured launch is programmatic")
	}
}
