package gusttest_test

import (
	"context"
	"strings"
	"testing"

	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

//go:generate go tool gust build

//gust:kernel
func first(x []int32) { x[0] = 1 }

func TestAFaultThatTheTestNeverSawFailsIt(t *testing.T) {
	// Each returns the wait that would show the fault. What they make is closed as the test ends.
	for name, fault := range map[string]func(testing.TB) func(context.Context) error{
		"a queue": func(t testing.TB) func(context.Context) error {
			return cudatest.Keep(gusttest.Device(t).NewQueue(nil))(t).Launch(launch.Over(1), firstCall(nil)).Wait
		},
		"a stream": func(t testing.TB) func(context.Context) error {
			s := cudatest.Keep(gusttest.Context(t).NewStream(nil))(t)
			_ = s.Launch(launch.Over(1), firstCall(nil))
			return s.Wait
		},
		"a context of the test's own": func(t testing.TB) func(context.Context) error {
			s := cudatest.Must(cudatest.Keep(gusttest.CUDADevice(t).PrimaryContext())(t).NewStream(nil))(t)
			_ = s.Launch(launch.Over(1), firstCall(nil))
			return s.Wait
		},
		"a stream of a portable device": func(t testing.TB) func(context.Context) error {
			s := cudatest.Must(cudatest.Keep(gusttest.Device(t).CUDA())(t).NewStream(nil))(t)
			_ = s.Launch(launch.Over(1), firstCall(nil))
			return s.Wait
		},
	} {
		if failures := failuresOf(func(t testing.TB) { fault(t) }); len(failures) != 1 || !strings.Contains(failures[0], "kernel first stopped") {
			t.Errorf("%s: the failures are %q", name, failures)
		}
		if failures := failuresOf(func(inner testing.TB) { _ = fault(inner)(t.Context()) }); len(failures) != 0 {
			t.Errorf("%s: a fault that was seen gave %q", name, failures)
		}
	}
}
