package gusttest_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/gusttest"
)

// recorder is a test that notes its failures.
type recorder struct {
	testing.TB
	cleanups []func()
	failures []string
}

func (*recorder) Helper()            {}
func (r *recorder) Cleanup(f func()) { r.cleanups = append(r.cleanups, f) }

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func (r *recorder) Fatal(args ...any) { r.Fatalf("%s", fmt.Sprint(args...)) }

func (r *recorder) Failed() bool { return len(r.failures) > 0 }

func (*recorder) Context() context.Context { return context.Background() }

func (*recorder) Skip(...any) { runtime.Goexit() }

func (*recorder) Logf(string, ...any) {}

// failuresOf runs a test, and returns what it reports.
func failuresOf(test func(testing.TB)) []string {
	r, done := new(recorder), make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	return r.failures
}

func leakABuffer(t testing.TB) {
	if _, err := cuda.Alloc[byte](gusttest.Context(t), 1); err != nil {
		t.Fatal(err)
	}
}

func TestLeaksAreReportedWithTheirStacks(t *testing.T) {
	for name, test := range map[string]func(testing.TB){
		"left open": leakABuffer,
		"collected": func(t testing.TB) {
			leakABuffer(t)
			runtime.GC()
			runtime.GC()
		},
	} {
		failures := failuresOf(test)
		for _, word := range []string{"buffer #", "never closed", "gusttest_test.leakABuffer", "gusttest_test.go:"} {
			if len(failures) != 1 || !strings.Contains(failures[0], word) {
				t.Errorf("%s: want one failure with %q, got %q", name, word, failures)
			}
		}
	}
}

func TestALeakedPortableDeviceIsTheOnlyFailure(t *testing.T) {
	var dev *gust.Device
	failures := failuresOf(func(t testing.TB) {
		var err error
		if dev, err = gust.FromCUDA(gusttest.Context(t)); err != nil {
			t.Fatal(err)
		}
	})
	if len(failures) != 1 || !strings.Contains(failures[0], "never closed") {
		t.Fatalf("got %q", failures)
	}
	_ = dev.Close()
}

func TestClosingAContextCoversItsObjects(t *testing.T) {
	for closes, want := range map[bool]int{true: 0, false: 2} {
		var cu *cuda.Context
		failures := failuresOf(func(t testing.TB) {
			var err error
			if cu, err = gusttest.CUDADevice(t).PrimaryContext(); err == nil {
				_, err = cu.NewStream(nil)
			}
			if err == nil && closes {
				err = cu.Close()
			}
			if err != nil {
				t.Fatal(err)
			}
		})
		if len(failures) != want {
			t.Fatalf("want %d failures, got %q", want, failures)
		}
		_ = cu.Close()
	}
}

func TestAnAbsentDeviceFailsTheTest(t *testing.T) {
	t.Setenv("GUST_DEVICE", "cuda:99")
	if failures := failuresOf(leakABuffer); len(failures) != 1 || !strings.Contains(failures[0], `"cuda:99"`) {
		t.Errorf("got %q", failures)
	}
}
