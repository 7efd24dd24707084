package conformance

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/launch"
)

func TestLimitsAreWhatTheDeviceTakes(t *testing.T) {
	r := newRig(t)
	limits, nothing := r.dev.Info().Limits, r.kernel("nothing")
	info := must(nothing.Info())(t)
	if info.MaxThreadsPerBlock < 1 || info.MaxThreadsPerBlock > limits.ThreadsPerBlock || info.StaticShared+info.MaxDynamicShared > limits.SharedPerBlock {
		t.Fatalf("the kernel's limits %+v are not within the device's, %+v", info, limits)
	}
	refused := func(config launch.Config) {
		t.Helper()
		fails(t, r.q.Launch(config, nothing.With()).Err(), gust.ErrInvalid)
	}
	for axis := range 3 {
		size := []int{1, 1, 1}
		size[axis] = min(limits.Block[axis], info.MaxThreadsPerBlock)
		r.complete(r.q.Launch(launch.Grid(1).Block(size...), nothing.With()))
		size[axis] = limits.Block[axis] + 1
		refused(launch.Grid(1).Block(size...))
		size[axis] = limits.Grid[axis] + 1
		refused(launch.Grid(size...).Block(1))
	}
	refused(launch.Grid(1).Block(info.MaxThreadsPerBlock + 1))
	r.complete(r.q.Launch(one.Shared(info.MaxDynamicShared), nothing.With()))
	refused(one.Shared(info.MaxDynamicShared + 1))

	if !r.has.Images {
		equal(r, [][3]int{limits.Image2D, limits.Image3D}, [3]int{}, [3]int{})
		return
	}
	keep(gust.AllocImage[uint8](r.dev, limits.Image2D[0], 1))(t)
	for _, size := range [][]int{{limits.Image2D[0] + 1, 1}, {1, limits.Image2D[1] + 1}, {1, 1, limits.Image3D[2] + 1}} {
		_, err := gust.AllocImage[uint8](r.dev, size...)
		fails(t, err, gust.ErrInvalid, "largest image")
	}
}

func TestKernelInfo(t *testing.T) {
	r := newRig(t)
	module := r.load()
	k := must(module.Kernel("blend"))(t)
	if info := must(k.Info())(t); info.MaxThreadsPerBlock < 1 || min(info.Registers, info.Local, info.StaticShared, info.MaxDynamicShared) < 0 {
		t.Errorf("the kernel is described as %+v", info)
	}
	r.ok(module.Close())
	_, err := k.Info()
	fails(t, err, gust.ErrClosed, "describe blend")

	t.Run("with shared memory", func(t *testing.T) {
		r := newRig(t)
		info := must(r.ptxKernel("sm70.ptx", "tile").Info())(t)
		if r.hasRegisters() && info.Registers < 1 || info.StaticShared < 1024 || info.StaticShared+info.MaxDynamicShared != r.dev.Info().Limits.SharedPerBlock {
			t.Errorf("a kernel with 1 KiB of shared memory is described as %+v", info)
		}
	})
}

func TestOccupancy(t *testing.T) {
	r := newRig(t)
	module := r.load()
	k := must(module.Kernel("blend"))(t)
	info := must(k.Info())(t)
	for _, bad := range [][2]int{{0, 0}, {-1, 0}, {info.MaxThreadsPerBlock + 1, 0}, {1 << 32, 0}, {1, -1}, {1, info.MaxDynamicShared + 1}} {
		_, err := k.Occupancy(bad[0], bad[1])
		fails(t, err, gust.ErrInvalid, "occupancy of blend")
	}
	smallest, err := k.Occupancy(1, 0)
	if runtime := r.dev.Info().Runtime; err != nil && runtime != "cuda" {
		fails(t, err, errors.ErrUnsupported)
	} else {
		r.ok(err)
		for _, block := range [][2]int{{info.MaxThreadsPerBlock, 0}, {1, info.MaxDynamicShared}} {
			if n := must(k.Occupancy(block[0], block[1]))(t); n < 1 || n > smallest {
				t.Errorf("%d blocks of %d threads and %d bytes fit, and %d of the smallest", n, block[0], block[1], smallest)
			}
		}
	}
	r.ok(module.Close())
	_, err = k.Occupancy(1, 0)
	fails(t, err, gust.ErrClosed)
}

func TestKernelOf(t *testing.T) {
	r := newRig(t)
	module := r.load()
	blend := must(module.Kernel("blend"))(t)
	found := must(r.dev.KernelOf(blend.With()))(t) // the arguments do not matter
	if found.Name() != "blend" || found.Handle() != blend.Handle() {
		t.Errorf("the kernel of a call of blend is %s, with the handle %#x", found.Name(), found.Handle())
	}
	x, y := upload(r, count(2)...), upload(r, count(2)...)
	r.q.Launch(launch.Over(2), found.With(x, y, 1, 2))
	holds(r, x, 5, 9)

	_, err := r.dev.KernelOf(launch.Call{})
	fails(t, err, gust.ErrInvalid, "no kernel")
	_, err = keep(gust.Open("soft"))(t).KernelOf(blend.With())
	fails(t, err, gust.ErrWrongContext)
	r.ok(module.Close())
	_, err = r.dev.KernelOf(blend.With())
	fails(t, err, gust.ErrClosed)
}

func TestKernelOfAGoKernel(t *testing.T) {
	r := newRig(t)
	call := checked.SaxpyCall(0, nil, nil)
	saxpy, err := r.dev.KernelOf(call)
	r.ok(err)
	if info := must(saxpy.Info())(t); saxpy.Name() != "Saxpy" || info.MaxThreadsPerBlock < 32 || info.Registers < 1 && r.takesPTX() && r.hasRegisters() {
		t.Errorf("the kernel %s is described as %+v", saxpy.Name(), info)
	}
	if blocks, err := saxpy.Occupancy(32, 0); blocks < 1 && !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("its occupancy is %d, with the error %v", blocks, err)
	}

	// The kernel is loaded, so its first launch does not wait for the device.
	x, y := upload[float32](r, 1, 2), upload[float32](r, 10, 20)
	_, open := r.gate(r.q, x)
	first := r.q.Launch(launch.Over(2), checked.SaxpyCall(2, x, y))
	r.pending(first)
	open()
	r.complete(first)
	r.q.Launch(launch.Over(2), saxpy.With(float32(1), x, y))
	r.q.LaunchGraph(r.capture(func(q *gust.Queue) {
		q.LaunchWith(launch.Over(2), saxpy.With(float32(1), x, y), &gust.LaunchOptions{Cooperative: r.has.Cooperative})
	}))
	holds(r, y, 14, 28)

	err = r.q.LaunchWith(launch.Over(2), saxpy.With(float32(1), x.Slice(0, 1), y), &gust.LaunchOptions{Cooperative: r.has.Cooperative}).Wait(r.ctx)
	if _, ok := errors.AsType[*launch.FaultError](err); !ok {
		t.Errorf("an index out of range gave %v", err)
	}

	closed := must(gust.Open(deviceName()))(t)
	saxpy = must(closed.KernelOf(call))(t)
	r.ok(closed.Close())
	_, err = closed.KernelOf(call)
	fails(t, err, gust.ErrClosed)
	r.ok(closed.Reclaim(r.ctx))
	_, err = saxpy.Info()
	fails(t, err, gust.ErrClosed)
}

func TestErrorsHaveOneType(t *testing.T) {
	r := newRig(t)
	x, y, closed := upload(r, count(4)...), upload(r, count(4)...), upload(r, count(4)...)
	r.ok(closed.Close())
	ended, cancel := context.WithCancel(r.ctx)
	cancel()
	never, _ := r.userEvent()
	errOf := func(_ any, err error) error { return err }
	queue, device := r.q.String(), r.dev.String()
	unseen := r.queue(gust.QueueOptions{})
	r.failing(unseen)

	for _, c := range []struct {
		err        error
		op, object string
		cause      error
	}{
		{r.q.Launch(one, r.kernel("blend").With(x)).Err(), "launch blend", queue, gust.ErrInvalid},
		{gust.Copy(r.q.Named("results"), y, x).Wait(r.ctx), "copy results", queue, gust.ErrDependency},
		{x.Read(r.ctx, r.q, count(4)), "read", queue, gust.ErrDependency},
		{gust.FillRect(nil, gust.Reshape(y, 2, 2), 1).Err(), "fill", "", gust.ErrInvalid},
		{r.failing(r.q).Wait(r.ctx), "host task", queue, errTest},
		{unseen.Wait(r.ctx), "host task", unseen.String(), errTest},
		{never.Wait(ended), "wait for " + never.String(), "", context.Canceled},
		{errOf(gust.Alloc[byte](r.dev, -1)), "allocate -1 elements of uint8", device, gust.ErrInvalid},
		{errOf(r.module.Kernel("missing")), `find kernel "missing"`, r.module.String(), gust.ErrNotFound},
		{errOf(gust.Open("abacus:0")), "open a device", "", gust.ErrNoDevice},
		{closed.Close(), "close", "", gust.ErrClosed},
	} {
		e, ok := errors.AsType[*gust.Error](c.err)
		if !ok || e.Op != c.op || e.Object != c.object || !errors.Is(e.Err, c.cause) || !strings.HasPrefix(e.Error(), "gust: "+c.op) {
			t.Errorf("got %#v from %q, want the operation %q on %q, and the cause %q", e, c.err, c.op, c.object, c.cause)
		}
	}

	t.Run("with a remedy", func(t *testing.T) {
		r := newRig(t)
		r.need(r.has.Cooperative, "cooperative launches")
		err := r.q.LaunchWith(launch.Grid(1<<20).Block(1), r.kernel("nothing").With(), &gust.LaunchOptions{Cooperative: true}).Wait(r.ctx)
		e, ok := errors.AsType[*gust.Error](err)
		if !ok || !strings.Contains(e.Remedy, "Occupancy") || strings.Count(err.Error(), e.Remedy) != 1 {
			t.Errorf("got %#v from %q, want a remedy that the text has once", e, err)
		}
	})
}
