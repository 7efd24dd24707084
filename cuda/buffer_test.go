package cuda_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func TestWriteAndReadEverySizeClass(t *testing.T) {
	r := cudatest.New(t)
	const guard = 3
	whole := cudatest.Keep(cuda.Alloc[byte](r.Cu, 24<<20))(t)
	for i, n := range []int{0, 1, 64 << 10, 64<<10 + 1, 300_001, 1 << 20, 1<<20 + 1, 5<<20 - 7, 23<<20 + 11} {
		data := noise(byte(i), n)
		window := whole.Slice(0, n+2*guard)
		r.OK(cuda.Fill(r.S, window, 0xee), whole.Slice(guard, guard+n).Write(r.Ctx, r.S, data))
		want := slices.Concat([]byte{0xee, 0xee, 0xee}, data, []byte{0xee, 0xee, 0xee})
		clear(data)
		equal(t, cudatest.Download(r, window), want...)
	}
}

func TestTransfersFollowEarlierWork(t *testing.T) {
	for _, n := range []int{100, 3 << 20} {
		r := cudatest.New(t)
		b := cudatest.Keep(cuda.Alloc[byte](r.Cu, n))(t)
		got, data := make([]byte, n), noise(1, n)

		// The gate opens only when the transfer has had time to jump the queue.
		for _, transfer := range []func() error{
			func() error { return b.Read(r.Ctx, r.S, got) },
			func() error { return b.Write(r.Ctx, r.S, data) },
		} {
			open := r.Gate(r.S)
			r.OK(cuda.Fill(r.S, b, 9))
			done := make(chan error)
			go func() { done <- transfer() }()
			r.Pending(r.S.Wait)
			open()
			r.OK(<-done)
		}
		equal(t, got, slices.Repeat([]byte{9}, n)...)
		equal(t, cudatest.Download(r, b), data...)
	}
}

func TestCancelledTransfersLeaveTheSliceAlone(t *testing.T) {
	for _, n := range []int{100, 600 << 10, 3 << 20} {
		r := cudatest.New(t)
		data := noise(2, n)
		b := cudatest.Upload(r, data...)
		open := r.Gate(r.S)
		got := make([]byte, n)
		r.Pending(func(ctx context.Context) error { return b.Read(ctx, r.S, got) })
		if n > 1<<20 {
			r.Pending(func(ctx context.Context) error { return b.Write(ctx, r.S, got) })
		}
		open()
		equal(t, cudatest.Download(r, b), data...)
		equal(t, got, make([]byte, n)...)
	}
}

func TestSmallWriteDoesNotWaitForTheStream(t *testing.T) {
	r := cudatest.New(t)
	b := cudatest.Upload(r, 0, 0)
	open := r.Gate(r.S)
	values := []int{1, 2}
	r.OK(b.Write(r.Ctx, r.S, values))
	clear(values)
	open()
	equal(t, cudatest.Download(r, b), 1, 2)
}

func TestHeldStreamCannotStarveOthers(t *testing.T) {
	r := cudatest.New(t)
	held, b := r.Stream(), cudatest.Upload(r, 0)
	r.Gate(held)
	r.Pending(func(ctx context.Context) (err error) {
		for err == nil {
			err = b.Write(ctx, held, []int{1})
		}
		return err
	})
	equal(t, cudatest.Download(r, cudatest.Upload(r, 2)), 2)
}

func TestConcurrentTransfers(t *testing.T) {
	r := cudatest.New(t)
	var wg sync.WaitGroup
	for g := range byte(30) {
		s := r.S
		if g%2 == 0 {
			s = r.Stream()
		}
		data := noise(g, 1+int(g)*90_000)
		b := cudatest.Keep(cuda.Alloc[byte](r.Cu, len(data)))(t)
		wg.Go(func() {
			got := make([]byte, len(data))
			if err := errors.Join(b.Write(r.Ctx, s, data), b.Read(r.Ctx, s, got)); err != nil || !slices.Equal(got, data) {
				t.Errorf("goroutine %d got other bytes: %v", g, err)
			}
		})
	}
	wg.Wait()
}

func TestViews(t *testing.T) {
	r := cudatest.New(t)
	b := cudatest.Upload[int16](r, 0, 1, 2, 3, 4, 5)
	inner := b.Slice(1, 5).Slice(1, 3)
	if inner.Len() != 2 || inner.Handle() != b.Handle()+4 {
		t.Errorf("the view has %d elements at offset %d", inner.Len(), inner.Handle()-b.Handle())
	}
	r.OK(cuda.Copy(r.S, b.Slice(4, 6), inner), cuda.Copy(r.S, b.Slice(6, 6), b.Slice(0, 0)))
	equal(t, cudatest.Download(r, b), 0, 1, 2, 3, 2, 3)
	fails(t, inner.Close(), cuda.ErrInvalid, "view")

	for _, bad := range []*cuda.Buffer[int16]{b.Slice(-1, 2), b.Slice(3, 2), b.Slice(0, 7), inner.Slice(0, 3), b.Slice(0, 7).Slice(0, 0)} {
		for _, err := range []error{
			bad.Write(r.Ctx, r.S, nil), bad.Read(r.Ctx, r.S, nil), cuda.Fill(r.S, bad, 0), cuda.Copy(r.S, bad, bad),
			r.S.Launch(one, r.Kernel("count").With(bad)), r.S.Launch(one, r.Kernel("nothing").With().Using(bad)),
		} {
			fails(t, err, cuda.ErrInvalid, "out of range")
		}
	}
	fails(t, b.Write(r.Ctx, r.S, make([]int16, 5)), cuda.ErrInvalid, "5", "6")
	fails(t, b.Read(r.Ctx, r.S, make([]int16, 7)), cuda.ErrInvalid, "7", "6")
	fails(t, cuda.Copy(r.S, b, inner), cuda.ErrInvalid, "6", "2")
	fails(t, cuda.Copy(r.S, b.Slice(0, 3), b.Slice(2, 5)), cuda.ErrInvalid, "overlap")
}

func TestImpossibleAllocations(t *testing.T) {
	cu := cudatest.New(t).Cu
	type nested struct {
		_ float32
		_ [2]struct{ _ []int }
	}
	for _, err := range []error{
		errOf(cuda.Alloc[*int](cu, 1)), errOf(cuda.Alloc[string](cu, 1)), errOf(cuda.Alloc[nested](cu, 1)),
		errOf(cuda.AllocPinned[any](cu, 1)), errOf(cuda.WrapBuffer[map[int]int](cu, 256, 1, cuda.Borrowed())),
	} {
		fails(t, err, cuda.ErrInvalid, "Go pointer")
	}
	for _, err := range []error{
		errOf(cuda.Alloc[struct{}](cu, 1)), errOf(cuda.Alloc[byte](cu, -1)), errOf(cuda.Alloc[int64](cu, 1<<61)), errOf(cuda.Alloc[byte](nil, 1)),
	} {
		fails(t, err, cuda.ErrInvalid)
	}
	fails(t, errOf(cuda.Alloc[byte](cu, 1<<50)), cuda.ErrOutOfMemory, "1125899906842624", "close")
	fails(t, errOf(cuda.AllocPinned[byte](cu, 1<<50)), cuda.ErrOutOfMemory, "host")
}

func testFill[T comparable](r *cudatest.Rig, value T) {
	r.T.Helper()
	var zero T
	for _, n := range []int{1, 2, 1000} {
		b := cudatest.Upload(r, make([]T, n+2)...)
		r.OK(cuda.Fill(r.S, b.Slice(1, n+1), value))
		equal(r.T, cudatest.Download(r, b), slices.Concat([]T{zero}, slices.Repeat([]T{value}, n), []T{zero})...)
	}
}

func TestFillAnyElement(t *testing.T) {
	r := cudatest.New(t)
	testFill(r, byte(7))
	testFill(r, int16(-300))
	testFill(r, float32(1.5))
	testFill(r, int64(-1))
	testFill(r, 3.25)
	testFill(r, complex(1, 2))
	testFill(r, [3]byte{1, 2, 3})
	testFill(r, [3]uint16{1, 2, 1})
	testFill(r, [3]float32{1, 1, 2})
}

func TestPinned(t *testing.T) {
	r := cudatest.New(t)
	pinned := func() *cuda.Pinned[uint32] { return cudatest.Keep(cuda.AllocPinned[uint32](r.Cu, 3))(t) }
	a, b, c := pinned(), pinned(), pinned()
	if uintptr(unsafe.Pointer(&a.Data()[0]))%uintptr(os.Getpagesize()) != 0 || a.Len() != 3 {
		t.Error("the memory does not start a page, or has the wrong length")
	}
	copy(a.Data(), []uint32{1, 2, 3})
	device := cudatest.Upload[uint32](r, 0, 0, 0)

	// None of these may block the host.
	open := r.Gate(r.S)
	r.OK(cuda.Copy(r.S, device, a), cuda.Copy(r.S, b, device), cuda.Fill(r.S, b.Slice(0, 1), 9),
		r.S.Launch(one, r.Kernel("count").With(b.Slice(2, 3))), cuda.Copy(r.S, c, b))
	r.Pending(r.S.Wait)
	open()
	r.OK(r.S.Wait(r.Ctx))

	data := c.Slice(1, 3).Data()
	r.OK(c.Close(), r.Cu.Reclaim(r.Ctx))
	equal(t, data, 2, 4)
	equal(t, c.Data(), 9, 2, 4)
	equal(t, c.Slice(2, 9).Data())
	equal(t, cudatest.Keep(cuda.AllocPinned[int](r.Cu, 0))(t).Data())
}
