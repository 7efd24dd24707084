// Package stress_test uses every kind of object from many goroutines, while they are
// closed, cancelled, collected and failed at random, commands are refused and kernels fault.
// For a long run on a GPU:
//
//	GUST_DEVICE=cuda:0 go test ./internal/stress -run Stress -v -stress 5m -elements 1000000
package stress_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/backend/registry"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/native/seam"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/comparison"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/standin"
)

var (
	duration = flag.Duration("stress", time.Second, "how long each stress test runs")
	elements = flag.Int("elements", 300, "the most elements that package parallel is given")
	only     = flag.String("only", "", "the `name` of the only job that TestStress runs")
	without  = flag.String("without", "", "the `name` of a job that TestStress leaves out")
	seed     = flag.Uint64("seed", 1, "the seed of the goroutines' choices")
)

const (
	goroutines    = 64
	largestObject = 4 // MiB
)

// A job does some work from start to end, and checks the data if nothing failed.
type job struct {
	name string
	run  func(*turn) error
}

// turn is one run of a job. What it keeps is closed afterwards, or left to the collector.
type turn struct {
	ctx  context.Context
	rng  *rand.Rand
	kept []io.Closer
	err  error
}

// keep notes a new object. After a failure, stop before using any.
func keep[T io.Closer](object T, err error) func(*turn) T {
	return func(t *turn) T {
		if t.err = errors.Join(t.err, err); err == nil {
			t.kept = append(t.kept, object)
		}
		return object
	}
}

// try runs steps up to the first failure.
func (t *turn) try(steps ...func() error) error {
	for i := 0; i < len(steps) && t.err == nil; i++ {
		t.err = steps[i]()
	}
	return t.err
}

var errWrongData = errors.New("wrong data")

func allAre[T comparable](got []T, want T) error {
	if i := slices.IndexFunc(got, func(v T) bool { return v != want }); i >= 0 {
		return fmt.Errorf("%w: element %d of %d is %v, want %v", errWrongData, i, len(got), got[i], want)
	}
	return nil
}

// slots hold objects that all goroutines share, and that any may replace.
type slots[T io.Closer] struct {
	create func() (T, error)
	held   [4]atomic.Pointer[T]
}

func (s *slots[T]) get(t *turn) (object T) {
	slot := &s.held[t.rng.IntN(len(s.held))]
	if p := slot.Load(); p != nil && t.rng.IntN(200) > 0 {
		return *p
	}
	object, err := s.create()
	if t.err = errors.Join(t.err, err); err == nil {
		if old := slot.Swap(&object); old != nil {
			_ = (*old).Close() // under those who use it
		}
	}
	return object
}

// device returns the one that GUST_DEVICE names. A software device fails its calls as
// told, and must have nothing left when the test ends.
func device(t *testing.T, fails func() bool) *cuda.Device {
	if dev := gusttest.CUDADevice(t); dev.Lib().Path() != "" {
		// The same without gusttest's check for leaks, which remembers all that was collected.
		return cudatest.Must(cuda.WrapDevice(dev.Lib(), dev.Handle()))(t)
	}
	return flakyDevice(t, softgpu.Options{}, fails)
}

func flakyDevice(t *testing.T, opts softgpu.Options, fails func() bool) *cuda.Device {
	impl := softgpu.New(opts)
	t.Cleanup(func() {
		if live := impl.Live(); len(live) > 0 {
			t.Errorf("left in the driver: %v", live)
		}
	})
	lib := seam.NewLib(&flaky{impl, fails}).(*driver.Lib)
	if err := lib.Init(0); err != nil {
		t.Fatal(err)
	}
	return cudatest.Must(cuda.WrapDevice(lib, 0))(t)
}

// layers gives the jobs of each layer in a context, and what to close after them.
var layers = map[string]func(*cuda.Context) ([]job, io.Closer, error){"cuda": streamJobs, "gust": queueJobs}

func finish(t *testing.T, layer io.Closer, cu *cuda.Context) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if layer != nil {
		_ = layer.Close()
	}
	_ = cu.Close()
	if err := cu.Reclaim(ctx); ctx.Err() != nil { // it also returns the faults of jobs that gave up
		t.Fatal(err)
	}
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestStress(t *testing.T) {
	for name, layer := range layers {
		t.Run(name, func(t *testing.T) {
			var injecting atomic.Bool
			var calls atomic.Int64
			cu := cudatest.Must(device(t, func() bool { return injecting.Load() && calls.Add(1)%307 == 0 }).PrimaryContext())(t)
			jobs, closer, err := layer(cu)
			if err != nil {
				t.Fatal(err)
			}
			defer finish(t, closer, cu)
			jobs = slices.DeleteFunc(jobs, func(j job) bool { return j.name == *without || *only != "" && j.name != *only })
			if len(jobs) == 0 {
				t.Skipf("the layer has no job %q", *only)
			}
			injecting.Store(true)

			checked := make([]atomic.Int64, len(jobs))
			var heap [2]uint64
			var peak [2]int64
			var objects int64
			used := func() int64 {
				free, total, _ := cu.Memory() // an injected failure gives 0
				return (total - free) >> 20
			}
			before := used()
			// Other processes use the device's memory too, so count no more than gust has yet to release.
			piled := func() int64 { return min(used()-before, lifetime.Unreleased()*largestObject) }
			for half := range heap {
				end := time.Now().Add(*duration / 2)
				all := start(t, jobs, checked, half, end)
				for ; time.Now().Before(end) && !t.Failed(); time.Sleep(100 * time.Millisecond) {
					peak[half] = max(peak[half], piled())
					objects = max(objects, lifetime.Unreleased())
				}
				all.Wait()
				liveHeap() // queues the cleanups
				time.Sleep(10 * time.Millisecond)
				if err := cu.Reclaim(t.Context()); err != nil {
					t.Fatal(err)
				}
				heap[half] = liveHeap()
			}
			reportChecked(t, jobs, checked)
			// A short run is still filling caches.
			if t.Logf("live heap after each half: %d bytes", heap); *duration >= 10*time.Second && heap[1] > heap[0]+32<<20 {
				t.Error("the heap grew")
			}
			// The jobs close about 2 GiB a second on a GPU, which would pile up if releases fell behind.
			if t.Logf("closed memory in each half: at most %d MiB, and at most %d objects", peak, objects); max(peak[0], peak[1]) > 8<<10 {
				t.Error("closed memory piled up")
			}
		})
	}
}

func TestStressOnTheCPU(t *testing.T) { stress(t, "cpu") }

// The device that GUST_DEVICE names, if package cuda cannot open it.
func TestStressOnAnotherVendor(t *testing.T) {
	name := os.Getenv(registry.Variable)
	if !slices.Contains([]string{"opencl", "hip", "levelzero"}, strings.Split(name, ":")[0]) {
		t.Skipf("%s names no device of OpenCL, HIP or Level Zero", registry.Variable)
	}
	stress(t, name)
}

// Oclgrind cannot run two kernels at once.
func TestOtherRuntimes(t *testing.T) {
	comparison.NeedDefaults(t)
	for _, r := range []standin.Runtime{standin.PoCL, standin.Intel, standin.Rusticl, standin.HIP, standin.LevelZero} {
		t.Run(r.Name, func(t *testing.T) {
			log, err := comparison.Configuration{Runtime: r}.Rerun(t, "-test.run=AnotherVendor", "-stress="+duration.String())
			comparison.Judge(t, log, err)
		})
	}
}

// stress is for a device with no driver that a test could fail, and no context of package cuda.
func stress(t *testing.T, device string) {
	dev := cudatest.Must(gust.Open(device))(t)
	jobs := jobsOn(dev)
	checked := make([]atomic.Int64, len(jobs))
	start(t, jobs, checked, 0, time.Now().Add(*duration)).Wait()
	reportChecked(t, jobs, checked)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_ = dev.Close() // it returns the faults of jobs that gave up, and so does Reclaim
	if err := dev.Reclaim(ctx); ctx.Err() != nil {
		t.Fatal(err)
	}
	if stats := dev.Stats(); stats != (gust.DeviceStats{}) {
		t.Errorf("the closed device holds %+v", stats)
	}
}

// start has goroutines run jobs until the end of a round, and count those that ran to their end.
func start(t *testing.T, jobs []job, checked []atomic.Int64, round int, end time.Time) *sync.WaitGroup {
	all := new(sync.WaitGroup)
	for g := range goroutines {
		all.Go(func() {
			rng := rand.New(rand.NewPCG(*seed, uint64(round*goroutines+g)))
			for turns := 0; (turns < 3 || time.Now().Before(end)) && !t.Failed(); turns++ {
				if i := rng.IntN(len(jobs)); takeTurn(t, jobs[i], rng) {
					checked[i].Add(1)
				}
			}
		})
	}
	return all
}

// reportChecked fails for a job that never runs to its end. A short run may have left one out by
// chance, so that job gets some turns by itself.
func reportChecked(t *testing.T, jobs []job, checked []atomic.Int64) {
	rng := rand.New(rand.NewPCG(*seed, 0))
	for i, job := range jobs {
		for turns := 0; turns < 100 && checked[i].Load() == 0 && !t.Failed(); turns++ {
			if takeTurn(t, job, rng) {
				checked[i].Add(1)
			}
		}
		if t.Logf("%s: checked %d times", job.name, checked[i].Load()); checked[i].Load() == 0 && !t.Failed() {
			t.Errorf("%s never ran to its end", job.name)
		}
	}
}

// takeTurn reports whether the job ran to its end.
func takeTurn(t *testing.T, j job, rng *rand.Rand) bool {
	patience := time.Minute
	if rng.IntN(8) == 0 {
		patience = time.Duration(rng.IntN(2000)) * time.Microsecond
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	turn := &turn{ctx: ctx, rng: rng}
	err := j.run(turn)
	impatient := patience < time.Minute && errors.Is(err, context.DeadlineExceeded)
	if errors.Is(err, errWrongData) || err != nil && !impatient && !errors.Is(err, cuda.ErrClosed) && !errors.Is(err, errInjected) {
		t.Errorf("%s: %v", j.name, err)
	}
	for _, i := range rng.Perm(len(turn.kept)) {
		if rng.IntN(16) > 0 {
			_ = turn.kept[i].Close()
		}
	}
	if rng.IntN(100) == 0 {
		runtime.GC()
	}
	return err == nil
}
