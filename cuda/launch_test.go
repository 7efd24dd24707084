package cuda_test

import (
	"errors"
	"os"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// kernelIn loads one kernel of a file in testdata.
func kernelIn(r *cudatest.Rig, file, name string, opts *cuda.ModuleOptions) *cuda.Kernel {
	r.T.Helper()
	module, err := r.Cu.LoadModule(cudatest.Must(os.ReadFile("testdata/"+file))(r.T), opts)
	if capability := r.Cu.Device().Info().Capability; err != nil && capability.Major < 9 {
		r.T.Skipf("%s needs a newer device than %v: %v", file, capability, err)
	}
	return cudatest.Must(cudatest.Keep(module, err)(r.T).Kernel(name))(r.T)
}

func TestCooperativeLaunch(t *testing.T) {
	r := cudatest.New(t)
	meet, words := kernelIn(r, "together.ptx", "meet", nil), cudatest.Upload[uint32](r, 0, 0)
	blocks := cudatest.Must(meet.Occupancy(1, 0))(t) * r.Cu.Device().Info().Multiprocessors
	together := &cuda.LaunchOptions{Cooperative: true}
	r.OK(r.S.LaunchWith(launch.Grid(blocks).Block(1), meet.With(words), together))
	equal(t, cudatest.Download(r, words), uint32(blocks), uint32(blocks))
	fails(t, r.S.LaunchWith(launch.Grid(blocks+1).Block(1), meet.With(words), together), cuda.ErrInvalid, "Occupancy")
}

func TestClustersMustDivideTheGrid(t *testing.T) {
	r := cudatest.New(t)
	err := r.S.LaunchWith(launch.Grid(3).Block(1), r.Kernel("nothing").With(), &cuda.LaunchOptions{Cluster: [3]int{2}})
	fails(t, err, cuda.ErrInvalid, "do not divide")
}

func TestClusters(t *testing.T) {
	r := cudatest.New(t)
	pairs := &cuda.LaunchOptions{Cluster: [3]int{2}}
	nothing := r.Kernel("nothing").With()
	if cudatest.Must(r.Cu.Device().Attribute(driver.DeviceAttributeClusterLaunch))(t) == 0 {
		fails(t, r.S.LaunchWith(launch.Grid(2).Block(1), nothing, pairs), errors.ErrUnsupported, "clusters")
		t.Skipf("%v lacks clusters", r.Cu.Device())
	}
	rank, out := kernelIn(r, "cluster.ptx", "rank", nil), cudatest.Upload[uint32](r, 9, 9, 9, 9)
	r.OK(r.S.LaunchWith(launch.Grid(4).Block(1), rank.With(out), pairs))
	equal(t, cudatest.Download(r, out), 0, 1, 0, 1)
	if n := cudatest.Must(rank.MaxClusters(launch.Grid(4).Block(1), pairs.Cluster))(t); n < 1 {
		t.Errorf("%d clusters fit", n)
	}
	fails(t, r.S.LaunchWith(launch.Grid(64).Block(1), nothing, &cuda.LaunchOptions{Cluster: [3]int{64}}), cuda.ErrInvalid, "at most 8")
}

func TestDependentLaunches(t *testing.T) {
	r := cudatest.New(t)
	word := cudatest.Upload[uint32](r, 1)
	double := kernelIn(r, "together.ptx", "relay", nil).With(word)
	chain := func(s *cuda.Stream) (err error) {
		for range 4 {
			err = errors.Join(err, s.LaunchWith(one, double, &cuda.LaunchOptions{Overlap: true}))
		}
		return err
	}
	r.OK(chain(r.S), r.S.LaunchGraph(captured(r, chain)))
	equal(t, cudatest.Download(r, word), 256)
}

func TestEventsOfALaunch(t *testing.T) {
	r := cudatest.New(t)
	double := kernelIn(r, "together.ptx", "relay", nil).With(cudatest.Upload[uint32](r, 1))
	for _, config := range []launch.Config{one, launch.Over(0)} {
		opts := &cuda.LaunchOptions{Triggered: r.Event(), Started: r.Event()}
		first, second := r.Stream(), r.Stream()
		open := r.Gate(r.S)
		r.OK(r.S.LaunchWith(config, double, opts), first.After(opts.Triggered), second.After(opts.Started))
		r.Pending(first.Wait)
		r.Pending(second.Wait)
		open()
		r.OK(first.Wait(r.Ctx), second.Wait(r.Ctx), opts.Triggered.Wait(r.Ctx), opts.Started.Wait(r.Ctx))
	}
	timed, plain := cudatest.Keep(r.Cu.NewEvent(&cuda.EventOptions{Timed: true}))(t), r.Event()
	fails(t, r.S.LaunchWith(one, double, &cuda.LaunchOptions{Started: timed}), cuda.ErrInvalid, "Timed")
	fails(t, r.S.LaunchWith(one, double, &cuda.LaunchOptions{Started: plain, Triggered: plain}), cuda.ErrInvalid, "one event")
}

func TestLargeSharedMemory(t *testing.T) {
	r := cudatest.New(t)
	far, out := kernelIn(r, "together.ptx", "far", nil), cudatest.Upload[uint32](r, 0)
	most := cudatest.Must(far.Info())(t).MaxDynamicShared
	if info := r.Cu.Device().Info(); most != info.MaxSharedPerBlock || most <= info.SharedPerBlock {
		t.Fatalf("the kernel can have %d bytes, and the device has %d to %d", most, info.SharedPerBlock, info.MaxSharedPerBlock)
	}
	// The first launch readies the short path, which the second must not take.
	r.OK(r.S.Launch(one.Shared(4), far.With(out, 0)), r.S.Launch(one.Shared(most), far.With(out, most-4)))
	equal(t, cudatest.Download(r, out), uint32(most-4))
	fails(t, r.S.Launch(one.Shared(most+1), far.With(out, 0)), cuda.ErrInvalid, "shared memory")
}

func TestOccupancy(t *testing.T) {
	r := cudatest.New(t)
	k := r.Kernel("reverse")
	info := cudatest.Must(k.Info())(t)
	if info.Registers < 1 || info.MaxThreadsPerBlock != 1024 || info.Binary.Major < 7 {
		t.Errorf("got %+v", info)
	}
	if light, heavy := cudatest.Must(k.Occupancy(32, 0))(t), cudatest.Must(k.Occupancy(32, info.MaxDynamicShared))(t); heavy != 1 || light <= heavy {
		t.Errorf("%d blocks fit with no shared memory, and %d with all of it", light, heavy)
	}
	threads, blocks, err := k.SuggestBlock(0)
	r.OK(err, k.SetCachePreference(cuda.CacheShared), k.SetSharedCarveout(50), k.SetSharedCarveout(-1))
	if want := cudatest.Must(k.Occupancy(threads, 0))(t) * r.Cu.Device().Info().Multiprocessors; blocks != want {
		t.Errorf("%d blocks of %d threads fill the device, want %d", blocks, threads, want)
	}
	fails(t, errOf(k.Occupancy(2000, 0)), cuda.ErrInvalid, "2000 threads")
	fails(t, k.SetSharedCarveout(101), cuda.ErrInvalid, "percentage")
	fails(t, k.SetCachePreference(9), cuda.ErrInvalid, "CachePreference")
}

func TestStructLayouts(t *testing.T) {
	type quad struct {
		A, B int32
		C    [2]float32
	}
	r := cudatest.New(t)
	out := cudatest.Upload[int32](r, 0)
	plain := kernelIn(r, "together.ptx", "second", nil)
	fails(t, r.S.Launch(one, plain.With(out, struct{ A, B int }{})), cuda.ErrInvalid, "argument 2 (quad)", "a C int is an int32")
	fails(t, r.S.Launch(one, plain.With(out, [3]int32{})), cuda.ErrInvalid, "12 bytes", "16 bytes")

	declared := kernelIn(r, "together.ptx", "second", &cuda.ModuleOptions{
		Signatures: map[string][]launch.Param{"second": {launch.ParamOf[*int32](), launch.ParamOf[quad]()}},
	})
	fails(t, r.S.Launch(one, declared.With(out, [4]int32{})), cuda.ErrInvalid, "an integer of 32 bits at byte 8", "a float32 at byte 8")
	type alike struct {
		AB [2]uint32
		C  complex64
	}
	r.OK(r.S.Launch(one, declared.With(out, alike{AB: [2]uint32{1, 2}})))
	equal(t, cudatest.Download(r, out), 2)
}
