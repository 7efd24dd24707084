package cuda_test

import (
	"io"
	"sync/atomic"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

// sanitized counts the releases that compute-sanitizer makes dangerous. Like that, it
// waits for the context to unload a module, which breaks captures.
type sanitized struct {
	*softgpu.Driver
	unloads, graphs atomic.Int32
}

func (d *sanitized) GraphDestroy(scope driver.Context, graph driver.Graph) error {
	d.graphs.Add(1)
	return d.Driver.GraphDestroy(scope, graph)
}

func (d *sanitized) ModuleUnload(scope driver.Context, module driver.Module) error {
	d.unloads.Add(1)
	_ = d.CtxSynchronize(scope)
	return d.Driver.ModuleUnload(scope, module)
}

func TestModulesAreUnloadedBetweenCaptures(t *testing.T) {
	d := &sanitized{Driver: softgpu.New(softgpu.Options{})}
	r := rigOver(t, d)
	closeOne := func(*cuda.Stream) error {
		r.OK(cudatest.Must(r.Cu.LoadModule(cudatest.PTX, nil))(t).Close())
		return r.Cu.Reclaim(r.Ctx)
	}
	captured(r, func(s *cuda.Stream) error {
		captured(r, closeOne)
		return closeOne(s)
	})
	r.OK(r.Cu.Reclaim(r.Ctx))
	equal(t, []int32{d.unloads.Load()}, 2)

	cu := cudatest.Must(r.Cu.Device().NewContext(nil))(t)
	_, _ = cu.Capture(func(*cuda.Stream) error {
		r.OK(cudatest.Must(cu.LoadModule(cudatest.PTX, nil))(t).Close(), cu.Reclaim(r.Ctx))
		return cu.Close()
	})
	r.OK(cu.Reclaim(r.Ctx))
	equal(t, []int32{d.unloads.Load()}, 3)
}

func TestNativeGraphsOutliveTheirExecutables(t *testing.T) {
	d := &sanitized{Driver: softgpu.New(softgpu.Options{})}
	r := rigOver(t, d)
	b := cudatest.Must(cuda.Alloc[int32](r.Cu, 1))(t)
	defer b.Close()
	fill := func(s *cuda.Stream) error { return cuda.Fill(s, b, 1) }
	graph := func() *cuda.Graph { return cudatest.Must(r.Cu.Capture(fill))(t) }
	var destroyed []int32
	closing := func(c io.Closer) {
		r.OK(c.Close(), r.Cu.Reclaim(r.Ctx))
		destroyed = append(destroyed, d.graphs.Load())
	}

	first := graph()
	x, y := cudatest.Must(first.Instantiate())(t), cudatest.Must(first.Instantiate())(t)
	closing(first)
	for range 2 {
		g := graph()
		r.OK(x.Update(g), x.Update(g))
		closing(g)
	}
	closing(x)
	closing(y)
	equal(t, destroyed, 0, 0, 1, 2, 3)
}
