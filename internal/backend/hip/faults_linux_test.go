package hip_test

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/backend/hip"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/standin"
	"github.com/gustgpu/gust/launch"
)

// The stand-in has these faults of ROCm 6, which its documentation does not mention.
func TestTheFaultsOfROCm(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	for name, test := range map[string]func(*testing.T, *gust.Device){
		"a prefetch waits":         testPrefetch,
		"updates take memory":      testUpdates,
		"it reads beyond a bundle": testShortBundle,
	} {
		t.Run(name, func(t *testing.T) { test(t, cudatest.Keep(gust.Open("hip:1"))(t)) })
	}
}

const runtime = "libamdhip64.so.7"

// That it holds up nothing behind a running kernel is for the conformance suite to check.
func testPrefetch(t *testing.T, dev *gust.Device) {
	prefetches := standin.Counter(t, runtime, "standin_prefetches")
	q, m := cudatest.Keep(dev.NewQueue(nil))(t), cudatest.Keep(gust.AllocManaged[int32](dev, 1))(t)
	gust.Fill(q, m, 1)
	m.Prefetch(q, gust.OnDevice)
	m.Prefetch(q, gust.OnHost)
	if err := q.Wait(t.Context()); err != nil || prefetches.Load() != 2 {
		t.Errorf("the runtime got %d prefetches: %v", prefetches.Load(), err)
	}
}

func testUpdates(t *testing.T, dev *gust.Device) {
	module := cudatest.Keep(dev.LoadModule([]byte(`extern "C" __global__ void set(int *x, int v) { *x = v; }`), nil))(t)
	set, one := cudatest.Must(module.Kernel("set"))(t), launch.Grid(1).Block(1)
	q, x := cudatest.Keep(dev.NewQueue(nil))(t), cudatest.Keep(gust.Alloc[int32](dev, 1))(t)
	var step *gust.Event
	graph := cudatest.Keep(q.Capture(func(q *gust.Queue) error {
		step = q.Launch(one, set.With(x, 0))
		return nil
	}))(t)
	const steps = hip.MaxUpdates + 10
	for i := range steps {
		if err := graph.SetCall(step, set.With(x, i+1)); err != nil {
			t.Fatal(err)
		}
		e := q.LaunchGraph(graph)
		if i == hip.MaxUpdates { // it is refused its update only once it is on a stream
			cudatest.Must(0, e.Wait(t.Context()))(t)
		}
	}
	got := []int32{0}
	if err := errors.Join(x.Read(t.Context(), q, got), dev.Reclaim(t.Context())); err != nil || got[0] != steps {
		t.Errorf("got %v, %v", got, err)
	}
	if held := standin.Counter(t, runtime, "standin_updates").Load(); held == 0 || held > 10 {
		t.Errorf("the runtime holds the memory of %d updates", held)
	}

	// The stand-in ends the process if the stream goes while the runtime points to it.
	if err := errors.Join(q.LaunchGraph(graph).Wait(t.Context()), q.Close(), dev.Reclaim(t.Context())); err != nil {
		t.Error(err)
	}
}

func testShortBundle(t *testing.T, dev *gust.Device) {
	const empty = "__CLANG_OFFLOAD_BUNDLE__\x00\x00\x00\x00\x00\x00\x00\x00"
	page := os.Getpagesize()
	pages := cudatest.Must(syscall.Mmap(-1, 0, 2*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE))(t)
	if err := syscall.Mprotect(pages[page:], syscall.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	code := pages[page-len(empty) : page]
	copy(code, empty)
	_, err := dev.LoadModule(code, nil)
	cudatest.Fails(t, err, errors.ErrUnsupported, "--offload-arch")
}
