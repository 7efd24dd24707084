package hipnvrtc_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/hipnvrtc"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/launch"
)

func TestTheHIPTextRuns(t *testing.T) {
	testenv.SkipUnderRace(t)
	testenv.ToolkitPath(t, "lib/libnvrtc.so")
	if !testenv.InOwnProcess(t, "GUST_DEVICE="+hipnvrtc.Name) {
		return
	}
	dev := gusttest.Device(t)
	q, x := cudatest.Keep(dev.NewQueue(nil))(t), cudatest.Keep(gust.Alloc[float32](dev, 1000))(t)
	sum, block := x.Slice(999, 1000), launch.Grid(2).Block(checked.Threads)
	gust.Fill(q, x, 1)
	q.Launch(block, checked.ReduceCall(x.Slice(1, 999), sum))
	got := make([]float32, 1)
	if err := sum.Read(t.Context(), q, got); err != nil || !slices.Equal(got, []float32{999}) || dev.Info().Runtime != hipnvrtc.Name {
		t.Errorf("%v gave %v and the error %v", dev, got, err)
	}
	err := q.Launch(block, checked.SaxpyCall(1, x.Slice(0, 3), x.Slice(4, 8))).Wait(t.Context())
	if fault, ok := errors.AsType[*launch.FaultError](err); !ok || fault.Reason != "index out of range [3] with length 3" {
		t.Errorf("got %v, want a fault", err)
	}
}
