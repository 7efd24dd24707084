package cuda_test

import (
	"slices"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/native/seam"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

var (
	one   = cudatest.One
	fails = cudatest.Fails
)

func equal[T comparable](t testing.TB, got []T, want ...T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d elements, want %d", len(got), len(want))
	}
	if slices.Equal(got, want) {
		return
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("element %d of %d is %v, want %v", i, len(got), got[i], want[i])
		}
	}
}

// errOf drops a result.
func errOf[T any](_ T, err error) error { return err }

// deviceOver returns the device of a driver in Go, which is usually the software
// driver with some of its functions replaced.
func deviceOver(t testing.TB, impl any) *cuda.Device {
	lib := seam.NewLib(impl).(*driver.Lib)
	if err := lib.Init(0); err != nil {
		t.Fatal(err)
	}
	return cudatest.Must(cuda.WrapDevice(lib, 0))(t)
}

func rigOver(t testing.TB, impl any) *cudatest.Rig {
	return cudatest.In(t, cudatest.Keep(deviceOver(t, impl).PrimaryContext())(t))
}

func isSoftware(cu *cuda.Context) bool { return cu.Lib().Path() == "" }
