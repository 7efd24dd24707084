package cuda_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func TestGrowKeepsAddressesAndContents(t *testing.T) {
	r := cudatest.New(t)
	g := cudatest.Keep(cuda.NewGrowable[[3]uint32](r.Cu, 1<<30))(t)
	start := g.Handle()
	var want [][3]uint32
	for i, n := range []int{0, 1, 10, 200_000, 500_001} {
		r.OK(g.GrowTo(n), g.GrowTo(n/2))
		more := noiseOf[[3]uint32](byte(i), n-len(want))
		r.OK(g.Buffer().Slice(len(want), n).Write(r.Ctx, r.S, more))
		want = append(want, more...)
		equal(t, cudatest.Download(r, g.Buffer()), want...)
	}
	if g.Buffer().Handle() != start || g.Len() != len(want) || g.Cap() != 1<<30 {
		t.Errorf("it has %d of %d elements at %#x, and began at %#x", g.Len(), g.Cap(), g.Buffer().Handle(), start)
	}
	fails(t, g.GrowTo(1<<30+1), cuda.ErrInvalid, "capacity")
	fails(t, g.Buffer().Close(), cuda.ErrInvalid, "view")
	r.OK(g.Close())
	fails(t, g.GrowTo(1), cuda.ErrClosed, g.String())
	fails(t, cuda.Fill(r.S, g.Buffer(), [3]uint32{}), cuda.ErrClosed)
	fails(t, (*cuda.Growable[int])(nil).GrowTo(1), cuda.ErrInvalid, "nil")
}

func TestGrowBesidePendingWork(t *testing.T) {
	r := cudatest.New(t)
	g := cudatest.Keep(cuda.NewGrowable[byte](r.Cu, 64<<20))(t)
	r.OK(g.GrowTo(3))
	early, result := g.Buffer(), cudatest.Keep(cuda.AllocPinned[byte](r.Cu, 3))(t)
	open := r.Gate(r.S)
	r.OK(cuda.Fill(r.S, early, 7))
	var wg sync.WaitGroup
	errs := make([]error, 4)
	for i := range errs {
		wg.Go(func() { errs[i] = g.GrowTo((i + 1) * 3 << 20) })
	}
	wg.Wait()
	r.OK(errs...)
	r.OK(cuda.Copy(r.S, g.Buffer().Slice(12<<20-3, 12<<20), early), cuda.Copy(r.S, result, g.Buffer().Slice(12<<20-3, 12<<20)), g.Close())
	r.Pending(r.S.Wait)
	open()
	r.OK(r.S.Wait(r.Ctx))
	equal(t, result.Data(), slices.Repeat([]byte{7}, 3)...)
}

func TestGrowableGivesItsMemoryBack(t *testing.T) {
	cu := cudatest.Keep(cudatest.Must(soft.New(&soft.Options{Memory: 32 << 20}))(t).PrimaryContext())(t)
	r := cudatest.In(t, cu)
	for range 3 {
		g := cudatest.Must(cuda.NewGrowable[byte](cu, 1<<30))(t)
		r.OK(g.GrowTo(10<<20), g.GrowTo(20<<20))
		fails(t, g.GrowTo(40<<20), cuda.ErrOutOfMemory)
		if g.Len() != 20<<20 {
			t.Errorf("a failure left it %d long", g.Len())
		}
		r.OK(g.Close())
	}
}
