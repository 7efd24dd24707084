package gust_test

import (
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/cudatest"
)

func TestOpen(t *testing.T) {
	devices := gust.Devices()
	listed := devices[len(devices)-1]
	t.Setenv("GUST_DEVICE", "soft")
	for _, name := range []string{"", "any", listed.ID} {
		if info := cudatest.Keep(gust.Open(name))(t).Info(); info != listed || info.GPU || info.Runtime != "cuda" {
			t.Errorf("%q opens %+v, and the last device is %+v", name, info, listed)
		}
	}
	_, err := gust.Open("abacus:0")
	cudatest.Fails(t, err, gust.ErrNoDevice, `"abacus:0"`, "soft")
}
