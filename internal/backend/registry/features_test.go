package registry_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/standin"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// The tests in this file compare what package gust reports with the numbers that the
// stand-ins make up. The conformance suite cannot, since it runs on real devices too.

const (
	hipSource    = `extern "C" __global__ void reverse(unsigned *x) { if (threadIdx.x == 0) { unsigned t = x[0]; x[0] = x[1], x[1] = t; } }`
	openCLSource = `kernel void reverse(local uint *dynamic, global uint *x) {
		local volatile uint fixed[100];
		size_t i = get_local_id(0);
		dynamic[i] = fixed[i] = x[i];
		barrier(CLK_LOCAL_MEM_FENCE);
		x[i] = fixed[1 - i] & dynamic[1 - i];
	}`
)

// rig is a device with a kernel, which reverses two words when it runs as one block of two threads.
type rig struct {
	dev     *gust.Device
	q       *gust.Queue
	module  *gust.Module
	reverse *gust.Kernel
	x       *gust.Buffer[uint32]
}

func newRig(t *testing.T, name string) *rig {
	t.Helper()
	code := []byte(openCLSource)
	switch {
	case strings.HasPrefix(name, "hip"):
		code = []byte(hipSource)
	case strings.HasPrefix(name, "levelzero"):
		var err error
		code, err = os.ReadFile("../../conformance/testdata/parameters.spv")
		if err != nil {
			t.Skip("needs the repository:", err)
		}
	}
	r := &rig{dev: cudatest.Keep(gust.Open(name))(t)}
	r.q = cudatest.Keep(r.dev.NewQueue(nil))(t)
	r.module = cudatest.Keep(r.dev.LoadModule(code, nil))(t)
	r.reverse = cudatest.Must(r.module.Kernel("reverse"))(t)
	r.x = cudatest.Keep(gust.Alloc[uint32](r.dev, 512))(t)
	return r
}

// wantReversal fails unless run reverses the first two words of x.
func (r *rig) wantReversal(t *testing.T, run func() *gust.Event) {
	t.Helper()
	words, pair := []uint32{1, 2}, r.x.Slice(0, 2)
	err := errors.Join(pair.Write(t.Context(), r.q, words), run().Wait(t.Context()), pair.Read(t.Context(), r.q, words))
	if err != nil || !slices.Equal(words, []uint32{2, 1}) {
		t.Errorf("%v: got %v, %v", r.dev, words, err)
	}
}

var onePair = launch.Grid(1).Block(2).Shared(8)

func TestLimits(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	const most32, mostUnsigned = 1<<31 - 1, 1<<32 - 1
	for name, want := range map[string]gust.Limits{
		"hip:0":       {Grid: [3]int{most32, 65536, 65536}, WarpSize: 64, Pitch: most32},
		"levelzero:0": {Grid: [3]int{mostUnsigned, mostUnsigned, mostUnsigned}, WarpSize: 16},
		"levelzero:1": {Grid: [3]int{mostUnsigned, mostUnsigned, mostUnsigned}},
	} {
		got := cudatest.Keep(gust.Open(name))(t).Info().Limits
		if got.Grid != want.Grid || got.WarpSize != want.WarpSize || got.Pitch != want.Pitch ||
			got.Block != [3]int{1024, 1024, 1024} || got.ThreadsPerBlock != 1024 || got.SharedPerBlock != 65536 ||
			got.Image2D != [3]int{2048, 2048, 1} || got.Image3D != [3]int{2048, 2048, 2048} {
			t.Errorf("the limits of %s are %+v", name, got)
		}
	}
	// PoCL's depend on the host.
	r := newRig(t, "opencl:0")
	got, k := r.dev.Info().Limits, cudatest.Must(r.reverse.Info())(t)
	if got.Grid != [3]int{most32, most32, most32} || slices.Contains(got.Block[:], 0) || got.WarpSize != 0 ||
		got.ThreadsPerBlock < k.MaxThreadsPerBlock || got.SharedPerBlock != k.StaticShared+k.MaxDynamicShared || got.SharedPerBlock < 32<<10 {
		t.Errorf("PoCL's limits are %+v, and those of its kernel %+v", got, k)
	}
}

func TestKernelInfo(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	for name, want := range map[string][2]int{"hip:1": {1024, 24}, "levelzero:0": {512, 0}} {
		got := cudatest.Must(newRig(t, name).reverse.Info())(t)
		if [2]int{got.MaxThreadsPerBlock, got.Registers} != want || got.Local != 48 || got.StaticShared != 256 || got.MaxDynamicShared != 65536-256 {
			t.Errorf("%s: %+v", name, got)
		}
	}
	// After a launch, OpenCL counts that launch's dynamic memory too.
	r := newRig(t, "opencl:0")
	r.wantReversal(t, func() *gust.Event { return r.q.Launch(onePair.Shared(4096), r.reverse.With(r.x)) })
	got := cudatest.Must(r.reverse.Info())(t)
	if got.StaticShared != 400 || got.MaxThreadsPerBlock == 0 || got.Registers != 0 {
		t.Errorf("PoCL: %+v", got)
	}
}

func TestOccupancy(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	for _, name := range []string{"hip:1", "levelzero:0"} {
		k := newRig(t, name).reverse
		for _, c := range []struct{ threads, shared, want int }{{64, 40000, 1}, {64, 0, 3}, {512, 8, 2}} {
			got, err := k.Occupancy(c.threads, c.shared)
			if got != c.want || err != nil {
				t.Errorf("%s: %+v: got %d, %v", name, c, got, err)
			}
		}
	}
	for _, name := range []string{"levelzero:1", "opencl:0"} {
		_, err := newRig(t, name).reverse.Occupancy(64, 0)
		cudatest.Fails(t, err, errors.ErrUnsupported)
	}
	eight := cudatest.Must(newRig(t, "levelzero:0").module.Kernel("eight"))(t)
	got, err := eight.Occupancy(8, 0)
	if got != 3 || err != nil {
		t.Errorf("a kernel's required block gives %d, %v", got, err)
	}
	_, err = eight.Occupancy(16, 0)
	cudatest.Fails(t, err, failure.ErrInvalid, "requires")
}

func TestCooperativeLaunches(t *testing.T) {
	if !standin.InOwnProcess(t, "GUST_TEST_ONLY_COOPERATIVE=1") {
		return
	}
	cooperative := &gust.LaunchOptions{Cooperative: true}
	for _, name := range []string{"hip:1", "levelzero:0"} {
		r := newRig(t, name)
		run := func(q *gust.Queue, config launch.Config) *gust.Event {
			return q.LaunchWith(config, r.reverse.With(r.x), cooperative)
		}
		r.wantReversal(t, func() *gust.Event { return run(r.q, onePair) })
		graph := cudatest.Keep(r.q.Capture(func(q *gust.Queue) error {
			run(q, onePair)
			return nil
		}))(t)
		r.wantReversal(t, func() *gust.Event { return r.q.LaunchGraph(graph) })

		// The stand-ins hold 6 small blocks, 4 of 512 threads, or 2 with much shared memory.
		for _, c := range []struct {
			config launch.Config
			fits   bool
		}{
			{launch.Grid(3, 2).Block(2).Shared(8), true},
			{launch.Grid(1, 1, 7).Block(2).Shared(8), false},
			{launch.Grid(4).Block(512).Shared(2048), true},
			{launch.Grid(5).Block(256, 2).Shared(2048), false},
			{launch.Grid(3).Block(2).Shared(40000), false},
			{launch.Grid(65536, 65536).Block(1).Shared(8), false},
		} {
			x := cudatest.Keep(gust.Alloc[uint32](r.dev, 512))(t)
			err := r.q.LaunchWith(c.config, r.reverse.With(x), cooperative).Wait(t.Context())
			if !c.fits {
				cudatest.Fails(t, err, failure.ErrInvalid, "cooperative")
			} else if err != nil {
				t.Errorf("%s: %v: %v", name, c.config, err)
			}
		}
		r.wantReversal(t, func() *gust.Event { return run(r.q, onePair) })
	}
}

func TestLaunchOptionsThatADeviceLacks(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	for _, name := range []string{"hip:0", "levelzero:1", "opencl:0"} {
		r := newRig(t, name)
		r.wantReversal(t, func() *gust.Event {
			return r.q.LaunchWith(onePair, r.reverse.With(r.x), &gust.LaunchOptions{Overlap: true})
		})
		for _, opts := range []*gust.LaunchOptions{{Cooperative: true}, {Cluster: [3]int{1}}} {
			err := r.q.LaunchWith(onePair, r.reverse.With(nil), opts).Wait(t.Context())
			cudatest.Fails(t, err, errors.ErrUnsupported, "lacks")
		}
	}
}

func TestHalfImages(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	want := [][4]kernel.Half{{kernel.HalfOf(0.5), kernel.HalfOf(-2)}, {3: kernel.HalfOf(65504)}}
	for _, name := range []string{"hip:0", "levelzero:0", "opencl:0"} {
		dev := cudatest.Keep(gust.Open(name))(t)
		q := cudatest.Keep(dev.NewQueue(nil))(t)
		image := cudatest.Keep(gust.AllocImage[[4]kernel.Half](dev, 1, 2))(t)
		got := make([][4]kernel.Half, 2)
		err := errors.Join(image.Write(t.Context(), q, want), image.Read(t.Context(), q, got))
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}
