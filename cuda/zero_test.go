package cuda_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// Each round leaves ones in the memory that the driver is likely to give to the next.
func TestMemoryStartsZeroed(t *testing.T) {
	const n = 1000
	r := cudatest.New(t)
	pool := cudatest.Keep(r.Cu.NewPool(nil))(t)
	out := cudatest.Upload(r, make([]uint32, n)...) // which also keeps the driver's block
	type rect = cuda.Rect[uint32]
	linear := func(b interface {
		launch.Span[uint32]
		io.Closer
	}, err error,
	) (rect, io.Closer) {
		r.OK(err)
		return cuda.Reshape(b, 10, 100), b
	}
	for name, alloc := range map[string]func() (rect, io.Closer){
		"buffer":  func() (rect, io.Closer) { return linear(cuda.Alloc[uint32](r.Cu, n)) },
		"pooled":  func() (rect, io.Closer) { return linear(cuda.AllocFrom[uint32](pool, r.S, n)) },
		"managed": func() (rect, io.Closer) { return linear(cuda.AllocManaged[uint32](r.Cu, n)) },
		"pitched": func() (rect, io.Closer) { p := cudatest.Must(cuda.AllocPitched[uint32](r.Cu, 10, 100))(t); return p, p },
		"image": func() (rect, io.Closer) {
			a := cudatest.Must(cuda.AllocImage[uint32](r.Cu, nil, 10, 100))(t)
			return a, a
		},
		"grown": func() (rect, io.Closer) {
			g := cudatest.Must(cuda.NewGrowable[uint32](r.Cu, 1<<21))(t)
			r.OK(g.GrowToUninitialized(1), g.GrowTo(2), g.GrowTo(1<<19+n/2))
			return cuda.Reshape(g.Buffer().Slice(1<<19-n/2, 1<<19+n/2), 10, 100), g
		},
		"by its handle": func() (rect, io.Closer) {
			b := cudatest.Must(cuda.Alloc[uint32](r.Cu, n))(t)
			return cuda.Reshape(cudatest.Keep(cuda.WrapBuffer[uint32](r.Cu, b.Handle(), n, cuda.Borrowed()))(t), 10, 100), b
		},
	} {
		for round := range 3 {
			memory, closer := alloc()
			r.OK(cuda.CopyRect(r.S, cuda.Reshape(out, 10, 100), memory), cuda.FillRect(r.S, memory, ^uint32(0)))
			for i, got := range cudatest.Download(r, out) {
				if got != 0 {
					t.Fatalf("%s, round %d: element %d is %#x", name, round, i, got)
				}
			}
			r.OK(closer.Close(), r.Cu.Reclaim(r.Ctx))
		}
	}
}

func TestAGraphsMemoryStartsZeroedInEachLaunch(t *testing.T) {
	r := cudatest.New(t)
	pool, out := cudatest.Keep(r.Cu.NewPool(nil))(t), cudatest.Upload[uint32](r, 5, 5)
	count := r.Kernel("count")
	g := cudatest.Keep(r.Cu.Capture(func(s *cuda.Stream) error {
		b, err := cuda.AllocFrom[uint32](pool, s, 1)
		return errors.Join(err, s.Launch(cudatest.One, count.With(b)), cuda.Copy(s, out.Slice(0, 1), b))
	}))(t)
	b, node, err := cuda.AllocIn[uint32](g, 1)
	r.OK(err)
	for _, op := range []cuda.Op{cuda.KernelOp(cudatest.One, count.With(b)), cuda.CopyOp(out.Slice(1, 2), b), cuda.FreeOp(b)} {
		node = cudatest.Must(g.Add(op, node))(t)
	}
	x := cudatest.Keep(g.Instantiate())(t)
	r.OK(r.S.LaunchGraph(x), r.S.LaunchGraph(x))
	equal(t, cudatest.Download(r, out), 1, 1)
}

func TestZeroingWaitsForNoOtherStream(t *testing.T) {
	r := cudatest.New(t)
	held, first := r.Stream(), cudatest.Upload[uint32](r, 7)
	b := cudatest.Keep(cuda.Alloc[uint32](r.Cu, 1))(t)
	open := r.Gate(held)
	r.OK(cuda.Copy(held, first, b))
	equal(t, cudatest.Download(r, b), 0)
	r.Pending(held.Wait)
	open()
	r.OK(held.Wait(r.Ctx))
	equal(t, cudatest.Download(r, first), 0)
}

func TestAWriteThatDoesNotBeginLeavesZeros(t *testing.T) {
	const n = 3 << 20
	r := cudatest.New(t)
	b, data := cudatest.Keep(cuda.Alloc[byte](r.Cu, n))(t), noise(1, n)
	open := r.Gate(r.S)
	r.Pending(func(ctx context.Context) error { return b.Write(ctx, r.S, data) })
	open()
	r.OK(r.S.Launch(cudatest.One, r.Kernel("count").With(b)))
	equal(t, cudatest.Download(r, b.Slice(0, 8)), 1, 0, 0, 0, 0, 0, 0, 0)
}

func TestAWriteThatWaitsLeavesNewMemoryZeroed(t *testing.T) {
	r := cudatest.New(t)
	const n = 1 << 20
	x, other := cudatest.Keep(cuda.Alloc[uint32](r.Cu, n))(t), r.Stream()
	defer r.Gate(r.S)()
	ctx, cancel := context.WithTimeout(r.Ctx, 300*time.Millisecond)
	defer cancel()
	written := make(chan error)
	go func() { written <- x.Write(ctx, r.S, make([]uint32, n)) }()
	time.Sleep(50 * time.Millisecond)
	r.OK(cuda.Fill(other, x.Slice(0, 1), 7), other.Wait(r.Ctx))
	fails(t, <-written, context.DeadlineExceeded)
	got := make([]uint32, 2)
	r.OK(x.Slice(0, 2).Read(r.Ctx, other, got))
	if got[0] != 7 || got[1] != 0 {
		t.Errorf("got %v", got)
	}
}
