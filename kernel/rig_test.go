package kernel_test

import (
	"cmp"
	"errors"
	"os"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/backend/registry"
	"github.com/gustgpu/gust/internal/testing/comparison"
	"github.com/gustgpu/gust/launch"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newQueue returns a queue of the device that GUST_DEVICE names.
func newQueue(t *testing.T, opts *gust.QueueOptions) *gust.Queue {
	t.Helper()
	q, err := gusttest.Device(t).NewQueue(opts)
	check(t, err)
	t.Cleanup(func() { _ = q.Close() }) // gusttest reports the faults that the test has not seen
	return q
}

func upload[T any](t *testing.T, q *gust.Queue, data ...T) *gust.Buffer[T] {
	t.Helper()
	b, err := gust.Alloc[T](q.Device(), len(data))
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	check(t, b.Write(t.Context(), q, data))
	return b
}

func download[T any](t *testing.T, q *gust.Queue, b *gust.Buffer[T]) []T {
	t.Helper()
	data := make([]T, b.Len())
	check(t, b.Read(t.Context(), q, data))
	return data
}

// run launches a kernel and waits for it. It skips the test if the device lacks what the kernel needs.
func run(t *testing.T, q *gust.Queue, config launch.Config, call launch.Call) error {
	t.Helper()
	comparison.SkipIfRefused(t, q.Device(), call, 1)
	return q.Launch(config, call).Wait(t.Context())
}

// largestBlock returns the most threads, up to 1,024, that a block of a call's kernel can have.
func largestBlock(t *testing.T, q *gust.Queue, call launch.Call) int {
	t.Helper()
	comparison.SkipIfRefused(t, q.Device(), call, 1)
	k, err := q.Device().KernelOf(call)
	check(t, err)
	info, err := k.Info()
	check(t, err)
	return min(1024, info.MaxThreadsPerBlock)
}

func reasonOf(err error) string {
	fault, ok := errors.AsType[*launch.FaultError](err)
	if !ok {
		return ""
	}
	return fault.Reason
}

// needStreams skips a test of package cuda on another runtime's device.
func needStreams(t *testing.T) {
	t.Helper()
	candidate, err := registry.Find(cmp.Or(os.Getenv(registry.Variable), "soft"))
	check(t, err)
	if registry.CUDADevice(candidate) == nil {
		t.Skip("needs a device of package cuda")
	}
}

func newContext(t *testing.T) *cuda.Context {
	t.Helper()
	needStreams(t)
	return gusttest.Context(t)
}

func newStream(t *testing.T, cu *cuda.Context) *cuda.Stream {
	t.Helper()
	s, err := cu.NewStream(nil)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() }) // the test may have
	return s
}

func uploadByStream[T any](t *testing.T, s *cuda.Stream, data ...T) *cuda.Buffer[T] {
	t.Helper()
	b, err := cuda.Alloc[T](s.Context(), len(data))
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	check(t, b.Write(t.Context(), s, data))
	return b
}

func downloadByStream[T any](t *testing.T, s *cuda.Stream, b *cuda.Buffer[T]) []T {
	t.Helper()
	data := make([]T, b.Len())
	check(t, b.Read(t.Context(), s, data))
	return data
}
