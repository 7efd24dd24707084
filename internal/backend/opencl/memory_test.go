package opencl

import (
	"errors"
	"slices"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
	"github.com/gustgpu/gust/internal/testing/standin"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAnAllocationOutOfResourcesIsOutOfMemory(t *testing.T) {
	for status, want := range map[error]bool{cl.ErrOutOfResources: true, cl.ErrInvalidValue: false, nil: false} {
		if err := allocationError(status); errors.Is(err, failure.ErrOutOfMemory) != want || !errors.Is(err, status) {
			t.Errorf("%v becomes %v", status, err)
		}
	}
}

func TestAKernelTakesAViewOfAWrappedSubBuffer(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	d := must(must(Runtime.Devices())[0].Open()).(*device)
	step := d.alignment
	whole := must(d.lib.CreateBuffer(d.context, cl.MemReadWrite, 4*step, 0))
	part := must(d.lib.CreateSubBuffer(whole, 0, cl.BufferCreateTypeRegion, unsafe.Pointer(&cl.BufferRegion{Origin: 2 * step, Size: 2 * step})))
	all, x := must(d.WrapMemory(uintptr(whole), int(4*step), false)), must(d.WrapMemory(uintptr(part), int(2*step), false))
	k := must(must(d.LoadModule([]byte("kernel void set(global char *x) { *x = 1; }"), backend.ModuleOptions{})).Kernel("set"))
	s, host := must(d.NewStream(backend.StreamOptions{})).(*stream), must(d.Alloc(backend.Staging, int(4*step)))

	launch := backend.Op{Kind: backend.Launch, Kernel: k, Shape: kernelcall.Shape{Grid: [3]uint32{1, 1, 1}, Block: [3]uint32{1, 1, 1}}}
	launch.Call.Init(k, []any{x.Address + step})
	for _, op := range []*backend.Op{
		{Kind: backend.Fill, Dst: backend.Place{Address: all.Address}, Size: int(4 * step), Pattern: []byte{0}},
		&launch,
		{Kind: backend.Copy, Dst: backend.Place{Host: host.Host}, Src: backend.Place{Address: all.Address}, Size: int(4 * step)},
	} {
		must(s.Submit(op, nil, backend.NoEvent))
	}
	must(0, d.lib.Finish(s.queue))
	if at := slices.Index(unsafe.Slice((*byte)(host.Host), 4*step), 1); at != int(3*step) {
		t.Errorf("the kernel wrote byte %d, not %d", at, 3*step)
	}
}

var nowhere *int

func TestGoKeepsItsSignalsThroughAnAllocation(t *testing.T) {
	// The layer replaces the handler of SIGSEGV whenever it allocates shared virtual memory.
	if !standin.InOwnProcess(t, standin.Layer(t, "handler.c")) {
		return
	}
	must(must(must(Runtime.Devices())[0].Open()).Alloc(backend.OnDevice, 1))
	defer func() {
		if recover() == nil {
			t.Error("a nil dereference did not panic")
		}
	}()
	*nowhere = 1
}
