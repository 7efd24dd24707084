package driver_test

import (
	"errors"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/seam"
)

type inGo struct{ depth int }

func (inGo) EventCreate(cu driver.Context, flags uint32) (driver.Event, error) {
	return driver.Event(cu)<<8 | driver.Event(flags), nil
}

func (g inGo) LaunchKernel(_ driver.Context, _ driver.Function, _, _, _, _, _, _, _ uint32, stream driver.Stream, params *unsafe.Pointer, _ *uintptr) error {
	depth := recurse(g.depth)
	*(*uint64)(*params) = uint64(depth) + uint64(stream)
	return nil
}

type outOfEvents struct{ inGo }

func (outOfEvents) EventCreate(driver.Context, uint32) (driver.Event, error) {
	return 0, driver.ErrOutOfMemory
}

func libOf(impl any) *driver.Lib { return seam.NewLib(impl).(*driver.Lib) }

func TestSeam(t *testing.T) {
	lib := libOf(inGo{})
	result(lib.Path(), nil).is(t, "")
	result(lib.EventCreate(2)).is(t, 0x002)
	result(lib.In(7).EventCreate(2)).is(t, 0x702)
	result(lib.In(7).In(0).EventCreate(2)).is(t, 0x002)

	_, err := lib.In(7).MemAlloc(1)
	fails(t, err, errors.ErrUnsupported)
	says(t, err, "does not implement cuMemAlloc_v2")
}

func TestSeamEmbedding(t *testing.T) {
	lib := libOf(outOfEvents{})
	_, err := lib.EventCreate(0)
	fails(t, err, driver.ErrOutOfMemory)
	succeeds(t, launch(lib, new(uint64)))
}

func TestSeamBorrowsLaunchParameters(t *testing.T) {
	// The implementation moves the stack that the parameters are on.
	lib := libOf(inGo{depth: 10000})
	var answer uint64
	succeeds(t, launch(lib, &answer))
	result(answer, nil).is(t, 10009)

	t.Run("without allocating", func(t *testing.T) {
		if !ffi.Trampoline {
			t.Skip("the portable call path makes every pointer escape")
		}
		result(testing.AllocsPerRun(100, func() { succeeds(t, launch(lib, &answer)) }), nil).is(t, 0)
	})
}
