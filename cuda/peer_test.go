package cuda_test

import (
	"context"
	"errors"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

// twoDevices returns rigs on two GPUs if the tests run on a machine that has two
// with peer access, and else on two software devices.
func twoDevices(t *testing.T) (r, peer *cudatest.Rig) {
	devices := cudatest.Must(soft.NewDevices(2, nil))(t)
	if !isSoftware(cudatest.New(t).Cu) {
		if gpus := cudatest.Must(cuda.Devices())(t); len(gpus) > 1 && cudatest.Must(gpus[0].CanAccess(gpus[1]))(t) {
			devices = gpus
		}
	}
	rig := func(d *cuda.Device) *cudatest.Rig { return cudatest.In(t, cudatest.Keep(d.NewContext(nil))(t)) }
	return rig(devices[0]), rig(devices[1])
}

func twoContexts(t *testing.T) (r, other *cudatest.Rig) {
	r = cudatest.New(t)
	return r, cudatest.In(t, cudatest.Keep(r.Cu.Device().NewContext(nil))(t))
}

func TestCopiesBetweenContexts(t *testing.T) {
	for name, pair := range map[string]func(*testing.T) (a, b *cudatest.Rig){
		"contexts": twoContexts, "devices": twoDevices,
		"peers": func(t *testing.T) (a, b *cudatest.Rig) {
			a, b = twoDevices(t)
			a.OK(a.Cu.EnablePeerAccess(b.Cu))
			return a, b
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, o := pair(t)
			mine, theirs := cudatest.Upload(r, 1, 2), cudatest.Upload(o, 3, 4, 5, 6)
			pinned := cudatest.Keep(cuda.AllocPinned[int](o.Cu, 1))(t)
			r.OK(cuda.Copy(r.S, theirs.Slice(0, 1), mine.Slice(0, 1)), cuda.Copy(r.S, mine, theirs.Slice(1, 3)),
				cuda.Copy(r.S, theirs.Slice(1, 2), theirs.Slice(3, 4)), cuda.Copy(r.S, pinned, mine.Slice(1, 2)))
			equal(t, cudatest.Download(r, mine), 4, 5)
			equal(t, cudatest.Download(o, theirs), 1, 6, 5, 6)
			equal(t, pinned.Data(), 5)

			near, far := allSolids[uint16](r), allSolids[uint16](o)
			copyAll(t, r, near, far)
			copyAll(t, r, far, near)
		})
	}
}

func TestCopyKeepsAnotherContextsMemory(t *testing.T) {
	r, o := twoContexts(t)
	mine, released := cudatest.Upload(r, 0), make(chan struct{})
	theirs := cudatest.Must(cuda.WrapBuffer[int](o.Cu, cudatest.Upload(o, 5).Handle(), 1, cuda.ReleasedBy(func() { close(released) })))(t)
	open := r.Gate(r.S)
	r.OK(cuda.Copy(r.S, mine, theirs))
	fails(t, r.S.Launch(one, r.Kernel("nothing").With().Using(theirs)), cuda.ErrWrongContext)
	r.OK(theirs.Close())
	fails(t, cuda.Copy(r.S, mine, theirs), cuda.ErrClosed)
	r.Pending(cudatest.Channel(released))
	open()
	equal(t, cudatest.Download(r, mine), 5)
	r.OK(cudatest.Channel(released)(r.Ctx))
}

func TestKernelsTakeAPeersMemoryOnlyWithAccess(t *testing.T) {
	r, o := twoDevices(t)
	if !cudatest.Must(r.Cu.Device().CanAccess(o.Cu.Device()))(t) {
		t.Fatal("the devices are no peers")
	}
	mine, theirs := cudatest.Upload[uint32](r, 0), cudatest.Upload[uint32](o, 0)
	count := r.Kernel("count").With(theirs)
	r.OK(cuda.Copy(r.S, mine, theirs))
	fails(t, r.S.Launch(one, count), cuda.ErrWrongContext)

	r.OK(r.Cu.EnablePeerAccess(o.Cu), r.Cu.EnablePeerAccess(o.Cu))
	fails(t, o.S.Launch(one, o.Kernel("count").With(mine)), cuda.ErrWrongContext)
	texture := cudatest.Keep(cuda.NewTexture(cuda.Reshape(theirs, 1), nil))(t)
	growable := cudatest.Keep(cuda.NewGrowable[uint32](o.Cu, 1))(t)
	for _, foreign := range []any{texture, growable.Buffer()} {
		fails(t, r.S.Launch(one, r.Kernel("count").With(foreign)), cuda.ErrWrongContext)
	}
	fails(t, r.S.Launch(one, o.Kernel("nothing").With()), cuda.ErrWrongContext)

	open := r.Gate(r.S)
	r.OK(r.S.Launch(one, count))
	r.Pending(func(ctx context.Context) error { return r.Cu.DisablePeerAccess(ctx, o.Cu) })
	r.OK(r.S.Launch(one, count), r.S.Launch(one, count))
	open()
	r.OK(r.Cu.DisablePeerAccess(r.Ctx, o.Cu))
	fails(t, r.S.Launch(one, count), cuda.ErrWrongContext)
	equal(t, cudatest.Download(o, theirs), 3)
	fails(t, r.Cu.DisablePeerAccess(r.Ctx, o.Cu), cuda.ErrInvalid, "not enabled")
}

func TestStrangersAreNoPeers(t *testing.T) {
	r := cudatest.New(t)
	stranger := cudatest.In(t, cudatest.Keep(cudatest.Must(soft.NewDevices(2, nil))(t)[1].PrimaryContext())(t))
	for _, d := range []*cuda.Device{r.Cu.Device(), stranger.Cu.Device()} {
		if cudatest.Must(r.Cu.Device().CanAccess(d))(t) {
			t.Errorf("%v is said to be a peer", d)
		}
	}
	fails(t, r.Cu.EnablePeerAccess(stranger.Cu), errors.ErrUnsupported, "another driver")
	fails(t, r.Cu.EnablePeerAccess(r.Cu), cuda.ErrInvalid, "same")
	fails(t, r.Cu.EnablePeerAccess(nil), cuda.ErrInvalid, "nil")
	fails(t, cuda.Copy(r.S, cudatest.Upload(r, 1), cudatest.Upload(stranger, 2)), cuda.ErrWrongContext)
}

func TestPeerAccessOnOneDevice(t *testing.T) {
	r, o := twoContexts(t)
	fails(t, r.Cu.EnablePeerAccess(o.Cu), errors.ErrUnsupported, "Copy")
}
