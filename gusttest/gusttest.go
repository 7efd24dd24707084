// Package gusttest gives a test a device, and fails it if it leaks, if a Go kernel faults and
// the test never sees that, or if the software device's checks find a fault, such as a race.
//
// The environment chooses the device, so one suite runs on a laptop and on a GPU:
//
//	GUST_DEVICE  "soft", which is the default, a name such as "cuda:0" or "cpu", or "any" for a GPU if there is one
//	GUST_CHECK   0 turns the software device's checks off
//	GUST_SEED    a number, or "random", shuffles its streams, blocks and warps
//
// [Device] is for package gust, and takes any vendor's device. [Context] and [CUDADevice] are
// for package cuda. A device that is asked for and absent fails the test. The page docs/testing.md
// is a guide.
package gusttest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	cudabackend "github.com/gustgpu/gust/internal/backend/cuda"
	"github.com/gustgpu/gust/internal/backend/registry"
	"github.com/gustgpu/gust/internal/core/hosttime"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/schedule"
)

// Device opens a device of package gust for t, and closes it when t ends. The test
// fails for each object that it has not closed by then, and says where the object
// was made. Each call gives a software device of its own.
func Device(t testing.TB) *gust.Device {
	t.Helper()
	return device(t, seed(t))
}

func device(t testing.TB, seed uint64) *gust.Device {
	t.Helper()
	candidate, err := registry.Find(name())
	if err == nil && registry.Vague(name()) && !candidate.Info.GPU { // the CPU has no checks
		candidate, err = registry.Find("soft")
	}
	if err != nil {
		t.Fatalf("gusttest: %v", err)
	}
	native := registry.CUDADevice(candidate)
	if native != nil {
		native = prepare(t, native, seed)
		candidate.Open = cudabackend.Candidate((*cudacore.Device)(native)).Open
	}
	leaks := lifetime.Track(candidate)
	tracker := lifetime.TrackerOf(candidate)
	var contexts *lifetime.Tracker // those of Device.CUDA
	if native != nil {
		stop := lifetime.Track(native)
		t.Cleanup(func() { stop() })
		contexts = lifetime.TrackerOf(native)
	}
	inner, err := schedule.Open(candidate, tracker, hosttime.Now)
	if err != nil {
		leaks()
		t.Fatalf("gusttest: %v", err)
	}
	dev := (*gust.Device)(inner)
	t.Cleanup(func() {
		clean := settle(t, native)
		report(t, leaks(inner.Lifetime().String()))
		_ = dev.Close() // the test may have closed it
		reclaim(t, dev.Reclaim)
		if clean {
			settle(t, native) // for the commands that were still held on the host
		}
		reportFaults(t, tracker)
		reportFaults(t, contexts)
	})
	return dev
}

// CUDADevice returns a device of package cuda for t. When t ends, it fails for each
// object made from that device that was not closed, by itself or with its context,
// and says where the object was made. Each call gives a software device of its own.
func CUDADevice(t testing.TB) *cuda.Device {
	t.Helper()
	dev := open(t, seed(t))
	leaks := lifetime.Track(dev)
	tracker := lifetime.TrackerOf(dev)
	t.Cleanup(func() {
		settle(t, dev)
		report(t, leaks())
		reportFaults(t, tracker)
	})
	return dev
}

// releaseTime bounds the wait for a test's unfinished work.
const releaseTime = time.Minute

// Context returns the primary context of a device for t, and closes it when t
// ends. The test fails for each object that it has not closed by then. On a GPU,
// the native context lasts for the process, and so do its limits and settings.
func Context(t testing.TB) *cuda.Context {
	t.Helper()
	return primaryContext(t, open(t, seed(t)))
}

// Shuffle runs test n times, as subtests named "seed=1" and so on. Each gets a device like
// that of [Device], or a context like that of [Context], on a software device that runs streams,
// blocks and warps in the order of that seed. On any other device they are plain repetitions.
func Shuffle[D *gust.Device | *cuda.Context](t *testing.T, n int, test func(t *testing.T, dev D)) {
	t.Helper()
	for i := 1; i <= n; i++ {
		t.Run(fmt.Sprint("seed=", i), func(t *testing.T) {
			var dev D
			switch dev := any(&dev).(type) {
			case **gust.Device:
				*dev = device(t, uint64(i))
			case **cuda.Context:
				*dev = primaryContext(t, open(t, uint64(i)))
			}
			test(t, dev)
		})
	}
}

// Control returns what injects failures into a device, or into the device of a context.
// It skips the test unless that is a software device.
func Control[D *gust.Device | *cuda.Context](t testing.TB, dev D) *soft.Control {
	t.Helper()
	var native *cuda.Device
	switch dev := any(dev).(type) {
	case *gust.Device:
		inner, _, _ := cudabackend.Unwrap((*schedule.Device)(dev).Adapter()) // nil for another vendor's
		native = (*cuda.Device)(inner)
	case *cuda.Context:
		native = dev.Device()
	}
	control, ok := soft.ControlOf(native)
	if !ok {
		t.Skip("gusttest: needs the software device")
	}
	return control
}

func primaryContext(t testing.TB, dev *cuda.Device) *cuda.Context {
	t.Helper()
	leaks := lifetime.Track(dev)
	tracker := lifetime.TrackerOf(dev)
	cu, err := dev.PrimaryContext()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		settle(t, dev)
		leaked := leaks(cu.String())
		report(t, leaked)
		defer reportFaults(t, tracker)
		_ = cu.Close() // the test may have closed it
		if len(leaked) > 0 {
			return // a portable device that is still open would keep the context for good
		}
		reclaim(t, cu.Reclaim)
	})
	return cu
}

func reclaim(t testing.TB, wait func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	// What else it returns are failures that nobody saw, which must stay so for reportFaults.
	if err := wait(ctx); err != nil && ctx.Err() != nil {
		t.Errorf("gusttest: work was still running %v after the test, or a trace was left open: %v", releaseTime, err)
	}
}

// reportFaults fails t for the faults of Go kernels that it has not seen.
func reportFaults(t testing.TB, tracker *lifetime.Tracker) {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	if err := tracker.Faults(ctx); err != nil {
		t.Errorf("gusttest: the test never saw this fault: %v", err)
	}
}

func name() string { return cmp.Or(os.Getenv(registry.Variable), "soft") }

func seed(t testing.TB) uint64 {
	t.Helper()
	text := strings.TrimSpace(os.Getenv("GUST_SEED"))
	if strings.EqualFold(text, "random") {
		n := rand.Uint64N(1e9) + 1
		t.Logf("gusttest: GUST_SEED=%d", n)
		return n
	}
	n, err := strconv.ParseUint(cmp.Or(text, "0"), 10, 64)
	if err != nil {
		t.Fatalf(`gusttest: GUST_SEED is %q; want a number or "random"`, text)
	}
	return n
}

func open(t testing.TB, seed uint64) *cuda.Device {
	t.Helper()
	dev, err := registry.Open(name())
	if err != nil {
		t.Fatalf("gusttest: %v", err)
	}
	return prepare(t, dev, seed)
}

// prepare returns dev or, for a software device, one with the checks and the seed.
func prepare(t testing.TB, dev *cuda.Device, seed uint64) *cuda.Device {
	t.Helper()
	text := strings.TrimSpace(os.Getenv("GUST_CHECK"))
	check, err := strconv.ParseBool(cmp.Or(text, "1"))
	if err != nil {
		t.Fatalf("gusttest: GUST_CHECK is %q; want 0 or 1", text)
	}
	if _, software := soft.ControlOf(dev); software {
		_, measures := t.(*testing.B)
		dev, err = soft.New(&soft.Options{Check: check && !measures, Seed: seed})
	}
	if err != nil {
		t.Fatalf("gusttest: %v", err)
	}
	if dev.Lib().Path() != "" {
		// Creating a GPU's primary context takes longer than most tests, so it stays.
		if _, held := retained.LoadOrStore(dev.Handle(), nil); !held {
			_, _ = dev.Lib().DevicePrimaryCtxRetain(dev.Handle()) // the test's own call reports a failure
		}
	}
	stopBeforeDeadline(t, dev)
	return dev
}

// retained has the handles of the GPUs whose primary context the process keeps.
var retained sync.Map

// stopBeforeDeadline turns a hang into a failure that says where the device
// was, shortly before go test would give up with the stacks of goroutines.
func stopBeforeDeadline(t testing.TB, dev *cuda.Device) {
	control, software := soft.ControlOf(dev)
	timed, ok := t.(interface{ Deadline() (time.Time, bool) })
	if !software || !ok {
		return
	}
	if deadline, ok := timed.Deadline(); ok {
		left := time.Until(deadline)
		timer := time.AfterFunc(left-min(left/10, 5*time.Second), func() { _ = control.Stop() }) // the test's wait returns it
		t.Cleanup(func() { timer.Stop() })
	}
}

// settle waits for a software device's work, and reports what its checks found,
// which the test may never have asked about. Other faults may be the test's purpose.
// It returns whether the device has no fault of any kind.
func settle(t testing.TB, dev *cuda.Device) bool {
	control, ok := soft.ControlOf(dev)
	if !ok {
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	err := control.Settle(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("gusttest: work was still running %v after the test: %v", releaseTime, control.Stop())
	}
	for _, finding := range []error{soft.ErrRace, soft.ErrMissingEvent, soft.ErrUninitialized, soft.ErrBarrier, soft.ErrLanes, soft.ErrDeadlock} {
		switch {
		case !errors.Is(err, finding):
		case t.Failed(): // most likely with this very report, which is long
			t.Errorf("gusttest: the software device was lost (%v); the error of any later wait or read has the full report", finding)
		default:
			t.Errorf("gusttest: %v", err)
		}
	}
	return err == nil
}

func report(t testing.TB, leaks []string) {
	for _, leak := range leaks {
		t.Errorf("gusttest: %s", leak)
	}
}
