// Package gusttest gives a test a device, and fails it if it leaks.
//
// The environment variable GUST_DEVICE chooses the device: "soft", which is the
// default, "cuda:N", or "any" for a GPU if there is one. So one suite runs on a
// laptop and on a GPU. A device that is asked for and absent fails the test.
package gusttest

import (
	"cmp"
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/devicename"
	"github.com/gustgpu/gust/internal/lifetime"
)

// Device returns a device for t. When t ends, it fails for each object made from
// that device that was not closed, by itself or with its context, and says where
// the object was made. Each call gives a software device of its own.
func Device(t testing.TB) *cuda.Device {
	t.Helper()
	dev, leaks := open(t)
	t.Cleanup(func() { report(t, leaks()) })
	return dev
}

// releaseTime bounds the wait for a test's unfinished work.
const releaseTime = time.Minute

// Context returns the primary context of a device for t, and closes it when t
// ends. The test fails for each object that it has not closed by then. On a GPU,
// the native context lasts for the process, and so do its limits and settings.
func Context(t testing.TB) *cuda.Context {
	t.Helper()
	dev, leaks := open(t)
	cu, err := dev.PrimaryContext()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		report(t, leaks(cu.String()))
		_ = cu.Close() // the test may have closed it
		ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
		defer cancel()
		if err := cu.Reclaim(ctx); err != nil {
			t.Errorf("gusttest: work was still running %v after the test: %v", releaseTime, err)
		}
	})
	return cu
}

func open(t testing.TB) (*cuda.Device, func(except ...string) []string) {
	t.Helper()
	dev, err := devicename.Open(cmp.Or(os.Getenv(devicename.Variable), "soft"))
	if err != nil {
		t.Fatalf("gusttest: %v", err)
	}
	if dev.Lib().Path() != "" {
		// Creating a GPU's primary context takes longer than most tests, so it stays.
		if _, held := retained.LoadOrStore(dev.Handle(), nil); !held {
			_, _ = dev.Lib().DevicePrimaryCtxRetain(dev.Handle()) // the test's own call reports a failure
		}
	}
	return dev, lifetime.Track(dev)
}

// retained has the handles of the GPUs whose primary context the process keeps.
var retained sync.Map

func report(t testing.TB, leaks []string) {
	for _, leak := range leaks {
		t.Errorf("gusttest: %s", leak)
	}
}
