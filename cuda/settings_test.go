package cuda_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

func TestContextSettings(t *testing.T) {
	r := cudatest.New(t)
	opts := cuda.ContextOptions{Scheduling: cuda.ScheduleYield, KeepLocalMemory: true}
	cu := cudatest.Keep(r.Cu.Device().NewContext(&opts))(t)
	if info := cudatest.Must(cu.Info())(t); !cmp.Equal(info.ContextOptions, opts) || info.Primary || info.Borrowed || info.API.Major < 3 || info.HighestPriority >= 0 {
		t.Errorf("a created context: %+v", info)
	}
	borrowed := cudatest.Keep(r.Cu.Device().WrapContext(r.Cu.Handle(), cuda.Borrowed()))(t)
	if info := cudatest.Must(borrowed.Info())(t); !info.Primary || !info.Borrowed {
		t.Errorf("the borrowed primary context: %+v", info)
	}
	fails(t, errOf(r.Cu.Device().WrapContext(r.Cu.Handle(), cuda.Owned())), cuda.ErrInvalid, "PrimaryContext")

	for limit, want := range map[cuda.Limit]int{cuda.LimitStack: 2048, cuda.LimitPrintf: 16 << 20, cuda.LimitHeap: 16 << 20, cuda.LimitPendingLaunches: 4096} {
		r.OK(cu.SetLimit(limit, want))
		if got := cudatest.Must(cu.Limit(limit))(t); got != want {
			t.Errorf("limit %d is %d, want %d", limit, got, want)
		}
	}
	fails(t, cu.SetLimit(cuda.LimitStack, -1), cuda.ErrInvalid, "negative")
	fails(t, errOf(cu.Limit(99)), cuda.ErrInvalid, "cuda.Limit")

	r.OK(cu.SetCachePreference(cuda.CacheL1), cu.SetBankSize(cuda.BankFourBytes), cu.ResetPersistingL2())
	equal(t, []cuda.CachePreference{cudatest.Must(cu.CachePreference())(t)}, cuda.CacheL1)
	equal(t, []cuda.BankSize{cudatest.Must(cu.BankSize())(t)}, cuda.BankFourBytes)
	equal(t, []int{cudatest.Must(cu.Device().Attribute(driver.DeviceAttributeWarpSize))(t)}, 32)

	r.OK(cu.Do(func() error {
		equal(t, []bool{cudatest.Must(cu.IsCurrent())(t), cudatest.Must(r.Cu.IsCurrent())(t)}, true, false)
		return nil
	}))
}

func TestStreamSettings(t *testing.T) {
	r := cudatest.New(t)
	b := cudatest.Upload(r, make([]float32, 1024)...)
	want := cuda.StreamInfo{
		StreamOptions: cuda.StreamOptions{Blocking: true, Priority: cudatest.Must(r.Cu.Info())(t).HighestPriority},
		Scheduling:    cuda.ScheduleYield, WindowAddress: b.Handle(), WindowSize: 4096, HitRatio: 0.5,
	}
	s := cudatest.Keep(r.Cu.NewStream(&cuda.StreamOptions{Blocking: true, Priority: -1000}))(t)
	r.OK(s.SetScheduling(cuda.ScheduleYield), s.SetAccessWindow(&cuda.AccessWindow{Memory: b, HitRatio: 0.5}))
	if diff := cmp.Diff(want, cudatest.Must(s.Info())(t)); diff != "" {
		t.Errorf("Info (-want +got):\n%s", diff)
	}

	r.OK(r.S.CopyAttributes(s), s.SetAccessWindow(nil))
	if got := cudatest.Must(r.S.Info())(t); got.WindowSize != 4096 || got.Scheduling != want.Scheduling || got.Blocking {
		t.Errorf("after CopyAttributes: %+v", got)
	}
	equal(t, []int{cudatest.Must(s.Info())(t).WindowSize}, 0)
	fails(t, s.SetAccessWindow(&cuda.AccessWindow{Memory: b, HitRatio: 2}), cuda.ErrInvalid, "HitRatio")
	image := cudatest.Keep(cuda.AllocImage[float32](r.Cu, &cuda.ImageOptions{Surface: true}, 2, 2))(t)
	texture, surface := cudatest.Must(cuda.NewTexture(image, nil))(t), cudatest.Must(cuda.NewSurface(image))(t)
	for _, m := range []launch.Memory{texture, surface, launch.In(texture)} {
		fails(t, s.SetAccessWindow(&cuda.AccessWindow{Memory: m}), cuda.ErrInvalid, "no address")
	}
}

// The last constant of each type shows that none before it lacks a name.
func TestConstantsHaveNames(t *testing.T) {
	for c, want := range map[fmt.Stringer]string{
		cuda.ScheduleBlock: "block", cuda.LimitPersistingL2: "persisting L2", cuda.CacheEqual: "equal",
		cuda.BankEightBytes: "eight bytes", cuda.AttachHost: "host", cuda.GLWriteDiscard: "write-discard",
		cuda.EdgeMirror: "mirror", cuda.AnyBitClear: "any bit clear", cuda.Edge(4): "cuda.Edge(4)",
	} {
		equal(t, []string{c.String()}, want)
	}
}
