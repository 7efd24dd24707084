package gust_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

func ExampleReinterpret() {
	dev := must(gust.Open("soft"))
	defer dev.Close()
	q, x := must(dev.NewQueue(nil)), must(gust.Alloc[float32](dev, 2))

	gust.Fill(q, x.Slice(1, 2), -2)
	bits := make([]uint32, 2)
	check(gust.Reinterpret[uint32](x).Read(ctx, q, bits)) // after the fill
	fmt.Printf("%#x\n", bits)
	// Output: [0x0 0xc0000000]
}

func TestReinterpretedViewsKeepOrderAndZeros(t *testing.T) {
	dev := gusttest.Device(t)
	first, second := cudatest.Keep(dev.NewQueue(nil))(t), cudatest.Keep(dev.NewQueue(nil))(t)
	for range 3 { // later rounds reuse the memory
		bytes := cudatest.Must(gust.Alloc[byte](dev, 32))(t)
		floats := gust.Reinterpret[float32](bytes.Slice(8, 24))
		gust.Fill(first, gust.Reinterpret[uint32](floats), math.Float32bits(1))
		second.Launch(launch.Over(2), checked.SaxpyCall(2, floats.Slice(0, 2), floats.Slice(2, 4)))
		got := make([][2]float32, 4)
		err := gust.Reinterpret[[2]float32](bytes).Read(t.Context(), first, got)
		if err != nil || !slices.Equal(got, [][2]float32{{}, {1, 1}, {3, 3}, {}}) {
			t.Errorf("got %v, %v", got, err)
		}
		if floats.Handle() != bytes.Slice(8, 24).Handle() {
			t.Errorf("the view's handle is %#x", floats.Handle())
		}
		cudatest.Fails(t, floats.Close(), gust.ErrInvalid)
		if err := errors.Join(gust.Fill(first, bytes, 0xff).Wait(t.Context()), bytes.Close()); err != nil {
			t.Fatal(err)
		}
		cudatest.Fails(t, gust.Fill(first, floats, 0).Wait(t.Context()), gust.ErrClosed)
	}
}

func TestReinterpretedViewsKeepFailures(t *testing.T) {
	dev := gusttest.Device(t)
	q, bytes := cudatest.Keep(dev.NewQueue(nil))(t), cudatest.Keep(gust.Alloc[byte](dev, 16))(t)
	floats := gust.Reinterpret[float32](bytes)
	err := q.Launch(launch.Over(2), checked.SaxpyCall(2, floats.Slice(0, 1), floats.Slice(2, 4))).Wait(t.Context())
	if _, ok := errors.AsType[*launch.FaultError](err); !ok {
		t.Fatalf("got %v, want a fault", err)
	}
	cudatest.Fails(t, bytes.Slice(15, 16).Read(t.Context(), q, make([]byte, 1)), gust.ErrDependency, "index out of range")
	if err := bytes.Slice(0, 8).Read(t.Context(), q, make([]byte, 8)); err != nil {
		t.Errorf("the part that the kernel only read: %v", err)
	}
}

// fillFails checks that a bad view is empty, and that a command which was to write it fails.
func fillFails[T any](t *testing.T, q *gust.Queue, bad *gust.Buffer[T], words ...string) {
	t.Helper()
	if bad.Len() != 0 {
		t.Errorf("the view has %d elements", bad.Len())
	}
	cudatest.Fails(t, gust.Fill(q, bad, *new(T)).Wait(t.Context()), gust.ErrInvalid, words...)
	cudatest.Fails(t, gust.Copy(q, bad.Slice(0, 0), bad).Wait(t.Context()), gust.ErrInvalid, words...)
	cudatest.Fails(t, bad.Read(t.Context(), q, nil), gust.ErrInvalid, words...)
}

func TestBadReinterpretations(t *testing.T) {
	dev := gusttest.Device(t)
	q, bytes := cudatest.Keep(dev.NewQueue(nil))(t), cudatest.Keep(gust.Alloc[byte](dev, 16))(t)
	fillFails(t, q, gust.Reinterpret[int32](bytes.Slice(0, 6)), "int32", "6 bytes", "slice it")
	cudatest.Fails(t, bytes.Slice(5, 6).Read(t.Context(), q, make([]byte, 1)), gust.ErrDependency, "6 bytes")
	if err := bytes.Slice(6, 16).Read(t.Context(), q, make([]byte, 10)); err != nil {
		t.Errorf("the part outside the view: %v", err)
	}
	fillFails(t, q, gust.Reinterpret[int32](bytes.Slice(2, 6)), "a multiple of 4")
	fillFails(t, q, gust.Reinterpret[*int](bytes), "Go pointer")
	fillFails(t, q, gust.Reinterpret[struct{}](bytes), "no size")
	fillFails(t, q, gust.Reinterpret[byte](gust.Reinterpret[string](bytes)), "Go pointer")
	fillFails(t, q, gust.Reinterpret[int32](bytes.Slice(0, 20)), "[0:20]")
	fillFails(t, q, gust.Reinterpret[int32, byte](nil), "nil")
}

func TestReinterpretedHostMemory(t *testing.T) {
	dev := gusttest.Device(t)
	q, pinned := cudatest.Keep(dev.NewQueue(nil))(t), cudatest.Keep(gust.AllocPinned[uint16](dev, 4))(t)
	words := gust.ReinterpretPinned[uint32](pinned.Slice(2, 4))
	err := gust.Fill(q, words, 0x20001).Wait(t.Context())
	if err != nil || !slices.Equal(pinned.Data(), []uint16{0, 0, 1, 2}) || !slices.Equal(words.Data(), []uint32{0x20001}) {
		t.Errorf("got %v and %v, %v", pinned.Data(), words.Data(), err)
	}
	pointers := gust.ReinterpretPinned[*int](pinned)
	if cudatest.Fails(t, pointers.Err(), gust.ErrInvalid, "Go pointer"); pointers.Data() != nil {
		t.Error("a bad view has data")
	}

	if !dev.Info().Features.Managed {
		t.Skip("the device has no managed memory")
	}
	managed := cudatest.Keep(gust.AllocManaged[uint16](dev, 4))(t)
	gust.ReinterpretManaged[uint32](managed.Slice(2, 4)).UnsafeData()[0] += 0x20001
	if got := managed.UnsafeData(); !slices.Equal(got, []uint16{0, 0, 1, 2}) {
		t.Errorf("got %v", got)
	}
	if gust.ReinterpretManaged[uint32](managed.Slice(1, 3)).UnsafeData() != nil || gust.ReinterpretManaged[byte, int](nil).UnsafeData() != nil {
		t.Error("a bad view has data")
	}
}
