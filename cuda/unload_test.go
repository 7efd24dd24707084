package cuda_test

import (
	"sync/atomic"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/cudatest"
	"github.com/gustgpu/gust/internal/softgpu"
)

// sanitized waits for the context to unload a module, which breaks captures as
// compute-sanitizer does.
type sanitized struct {
	*softgpu.Driver
	unloads atomic.Int32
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
