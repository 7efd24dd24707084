package gust_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func TestOpen(t *testing.T) {
	devices := gust.Devices()
	listed := devices[len(devices)-1]
	t.Setenv("GUST_DEVICE", "soft")
	for _, name := range []string{"", "any", listed.ID} {
		if info := cudatest.Keep(gust.Open(name))(t).Info(); !reflect.DeepEqual(info, listed) || info.GPU || info.Runtime != "cuda" {
			t.Errorf("%q opens %+v, and the last device is %+v", name, info, listed)
		}
	}
	_, err := gust.Open("abacus:0")
	cudatest.Fails(t, err, gust.ErrNoDevice, `"abacus:0"`, "soft")
}

func TestALostDeviceBlamesNoEarlierCommand(t *testing.T) {
	cu := cudatest.Keep(cudatest.Must(soft.New(nil))(t).PrimaryContext())(t)
	dev := cudatest.Keep(gust.FromCUDA(cu))(t)
	q, x := cudatest.Must(dev.NewQueue(nil))(t), cudatest.Must(gust.Alloc[float32](dev, 1))(t)
	saxpy := cudatest.Must(cudatest.Must(dev.LoadModule(cudatest.PTX, nil))(t).Kernel("saxpy"))(t)
	gust.Fill(q, x, 1)
	err := q.Launch(cudatest.One, saxpy.With(float32(1), nil, x, 1)).Wait(t.Context())
	if cudatest.Fails(t, err, gust.ErrDeviceLost, "launch saxpy"); strings.Contains(err.Error(), "fill") {
		t.Errorf("the fill is blamed: %v", err)
	}
}
