package gusttest_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func TestDeviceHasTheChecks(t *testing.T) {
	t.Setenv("GUST_DEVICE", "soft")
	t.Setenv("GUST_CHECK", "")
	for _, written := range []bool{true, false} {
		failures := failuresOf(func(t testing.TB) {
			dev := gusttest.Device(t)
			q, x := cudatest.Keep(dev.NewQueue(nil))(t), cudatest.Keep(gust.AllocUninitialized[float32](dev, 1))(t)
			saxpy := cudatest.Must(cudatest.Keep(dev.LoadModule(cudatest.PTX, nil))(t).Kernel("saxpy"))(t)
			if written {
				gust.Fill(q, x, 1)
			}
			// Nobody waits for the launch, which reaches the device only after the test.
			q.CallHost(func(context.Context) error { time.Sleep(20 * time.Millisecond); return nil }, x)
			q.Launch(cudatest.One, saxpy.With(float32(2), x, x, 1))
		})
		if written && len(failures) != 0 || !written && (len(failures) != 1 || !strings.Contains(failures[0], "saxpy")) {
			t.Errorf("written is %v, and the failures are %q", written, failures)
		}
	}
}

func TestDeviceIsTheCPUOnlyByName(t *testing.T) {
	t.Setenv("GUST_DEVICE", "any")
	if info := gusttest.Device(t).Info(); !info.GPU && info.ID != "soft" {
		t.Errorf("any gives %s", info.ID)
	}
	t.Setenv("GUST_DEVICE", "cpu")
	failures := strings.Join(failuresOf(func(t testing.TB) {
		dev := gusttest.Device(t)
		cudatest.Must(dev.NewQueue(nil))(t).Launch(cudatest.One, firstCall(nil))
		t.Errorf("on %v", dev)
	}), "\n")
	for _, want := range []string{"on cpu", "queue", "kernel first stopped"} {
		if !strings.Contains(failures, want) {
			t.Errorf("the failures lack %q: %s", want, failures)
		}
	}
}

func TestDeviceFailsTheTestIfAbsent(t *testing.T) {
	t.Setenv("GUST_DEVICE", "opencl:99")
	failures := failuresOf(func(t testing.TB) { gusttest.Device(t) })
	if len(failures) != 1 || !strings.Contains(failures[0], `"opencl:99"`) {
		t.Errorf("got %q", failures)
	}
}
