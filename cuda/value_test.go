package cuda_test

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func TestWaitsOnValues(t *testing.T) {
	t.Run("32", func(t *testing.T) { testWaits(t, atomic.StoreUint32) })
	t.Run("64", func(t *testing.T) { testWaits(t, atomic.StoreUint64) })
}

func testWaits[T uint32 | uint64](t *testing.T, set func(*T, T)) {
	r := cudatest.New(t)
	word := cudatest.Keep(cuda.AllocPinned[T](r.Cu, 1))(t)
	all := ^T(0)
	top := all ^ all>>1
	for _, test := range []struct {
		comparison         cuda.Comparison
		value, held, opens T
	}{
		{cuda.AtLeast, 5, 4, 6},
		{cuda.AtLeast, all - 15, all - 16, 2}, // wraps around
		{cuda.Equal, top + 5, 5, top + 5},
		{cuda.AnyBitSet, top, top - 1, top},
		{cuda.AnyBitClear, all - 4, 4, 3},
	} {
		func() {
			defer set(&word.Data()[0], test.opens)
			set(&word.Data()[0], test.held)
			r.OK(r.S.Values(cuda.AwaitValue(word, test.comparison, test.value)))
			r.Pending(r.S.Wait)
		}()
		r.OK(r.S.Wait(r.Ctx))
	}
}

func TestWritesOfValues(t *testing.T) {
	r := cudatest.New(t)
	narrow, wide := cudatest.Upload[int32](r, 0, 1, 0), cudatest.Upload[int64](r, 0)
	r.OK(r.S.Values(cuda.WriteValue(narrow.Slice(0, 1), -1), cuda.WriteValue(wide, math.MinInt64+1),
		cuda.AwaitValue(narrow.Slice(0, 1), cuda.Equal, -1), cuda.WriteValue(narrow.Slice(2, 3), 2)), r.S.Values())
	equal(t, cudatest.Download(r, narrow), -1, 1, 2)
	equal(t, cudatest.Download(r, wide), math.MinInt64+1)

	write := cuda.WriteValue(wide, 3)
	r.OK(r.S.Values(slices.Repeat([]cuda.ValueStep{write}, 255)...))
	fails(t, r.S.Values(slices.Repeat([]cuda.ValueStep{write}, 256)...), cuda.ErrInvalid, "at most 255")
	fails(t, r.S.Values(write, cuda.WriteValue(narrow, 0)), cuda.ErrInvalid, "step 2", "3 elements")
	fails(t, r.S.Values(cuda.ValueStep{}), cuda.ErrInvalid, "AwaitValue")
	fails(t, r.S.Values(write.Flushed()), cuda.ErrInvalid, "for waits")
	fails(t, r.S.Values(cuda.AwaitValue(wide, 9, 0)), cuda.ErrInvalid, "Comparison")

	err := r.S.Values(cuda.AwaitValue(wide, cuda.Equal, 3).Flushed())
	if cudatest.Must(r.Cu.Device().Attribute(driver.DeviceAttributeCanFlushRemoteWrites))(t) == 0 {
		fails(t, err, errors.ErrUnsupported, "remote writes")
		err = nil
	}
	r.OK(err, r.S.Wait(r.Ctx))
}
