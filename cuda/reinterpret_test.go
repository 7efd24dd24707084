package cuda_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

func ExampleReinterpret() {
	ctx, cu, s := start()
	defer cu.Close()

	points := must(cuda.Alloc[[2]float32](cu, 2))
	coordinates := make([]float32, 4)
	check(cuda.Fill(s, points.Slice(0, 1), [2]float32{3, 4}), cuda.Reinterpret[float32](points).Read(ctx, s, coordinates))
	fmt.Println(coordinates)
	// Output: [3 4 0 0]
}

func TestReinterpretedViewsKeepFailures(t *testing.T) {
	r := cudatest.New(t)
	bytes := cudatest.Keep(cuda.Alloc[byte](r.Cu, 16))(t)
	floats := cuda.Reinterpret[float32](bytes)
	r.OK(r.S.Launch(launch.Over(2), checked.SaxpyCall(2, floats.Slice(0, 1), floats.Slice(2, 4))))
	err := r.S.Wait(r.Ctx)
	if _, ok := errors.AsType[*launch.FaultError](err); !ok {
		t.Fatalf("got %v, want a fault", err)
	}
	fails(t, bytes.Slice(15, 16).Read(r.Ctx, r.S, make([]byte, 1)), failure.ErrDependency, "index out of range")
	equal(t, cudatest.Download(r, bytes.Slice(0, 2)), 0, 0)
	fails(t, floats.Close(), cuda.ErrInvalid)
}

func TestBadReinterpretations(t *testing.T) {
	r := cudatest.New(t)
	bytes := cudatest.Keep(cuda.Alloc[byte](r.Cu, 16))(t)
	misaligned := cuda.Reinterpret[float32](bytes.Slice(2, 6))
	fails(t, r.S.Launch(one, checked.SaxpyCall(2, nil, misaligned)), cuda.ErrInvalid, "float32", "a multiple of 4")
	fails(t, cuda.Fill(r.S, cuda.Reinterpret[[3]byte](bytes), [3]byte{}), cuda.ErrInvalid, "16 bytes")
	fails(t, cuda.Fill(r.S, cuda.Reinterpret[*int](bytes), nil), cuda.ErrInvalid, "Go pointer")
	empty := cuda.Reinterpret[struct{}](bytes)
	fails(t, cuda.Fill(r.S, empty, struct{}{}), cuda.ErrInvalid, "no size")
	fails(t, cuda.Copy(r.S, empty, empty), cuda.ErrInvalid, "no size")
	fails(t, cuda.FillRect(r.S, cuda.Reshape(empty, 2, 2), struct{}{}), cuda.ErrInvalid, "no size")
	fails(t, cuda.Reinterpret[int32, byte](nil).Read(r.Ctx, r.S, nil), cuda.ErrInvalid, "nil")
}

func TestReinterpretedHostMemory(t *testing.T) {
	r := cudatest.New(t)
	pinned, managed := cudatest.Keep(cuda.AllocPinned[uint16](r.Cu, 4))(t), cudatest.Keep(cuda.AllocManaged[uint16](r.Cu, 4))(t)
	from, to := cuda.ReinterpretPinned[uint32](pinned.Slice(2, 4)), cuda.ReinterpretManaged[uint32](managed.Slice(0, 2))
	from.Data()[0] = 0x20001
	r.OK(cuda.Copy(r.S, to, from), r.S.Wait(r.Ctx))
	equal(t, pinned.Data(), 0, 0, 1, 2)
	equal(t, managed.UnsafeData(), 1, 2, 0, 0)
	equal(t, to.UnsafeData(), 0x20001)
}
