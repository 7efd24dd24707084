package cudatest

import (
	"errors"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// GPU returns the device that GUST_DEVICE names, and skips or fails the test if that
// is the software device.
func GPU(t testing.TB) *cuda.Device {
	t.Helper()
	dev := gusttest.CUDADevice(t)
	if dev.Lib().Path() == "" {
		testenv.Missing(t, testenv.CUDA, errors.New("GUST_DEVICE names no GPU"))
	}
	return dev
}
