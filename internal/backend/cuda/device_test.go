package cuda_test

import (
	"errors"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

// onWindows is a driver whose GPU owns all managed memory while a kernel runs.
type onWindows struct{ *softgpu.Driver }

func (d onWindows) DeviceGetAttribute(c driver.Context, attribute driver.DeviceAttribute, h driver.Device) (int32, error) {
	if attribute == driver.DeviceAttributeConcurrentManagedAccess {
		return 0, nil
	}
	return d.Driver.DeviceGetAttribute(c, attribute, h)
}

func TestQueuesHaveManagedMemoryOnlyWithConcurrentAccess(t *testing.T) {
	lib := softgpu.Lib(onWindows{softgpu.New(softgpu.Options{Devices: 1})})
	if err := lib.Init(0); err != nil {
		t.Fatal(err)
	}
	cu := cudatest.Keep(cudatest.Must(cuda.WrapDevice(lib, 0))(t).PrimaryContext())(t)
	cudatest.Keep(cuda.AllocManaged[int32](cu, 1))(t) // a stream's user can attach it

	dev := cudatest.Keep(gust.FromCUDA(cu))(t)
	if dev.Info().Features.Managed {
		t.Error("the device offers managed memory")
	}
	_, err := gust.AllocManaged[int32](dev, 1)
	cudatest.Fails(t, err, errors.ErrUnsupported, "managed memory")
}
