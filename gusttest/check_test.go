package gusttest_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// fillTwice misses an event, and never waits for either stream.
func fillTwice(t testing.TB) {
	r := cudatest.New(t)
	x := cudatest.Upload[uint32](r, 0)
	_, _ = cuda.Fill(r.Stream(), x, 1), cuda.Fill(r.Stream(), x, 2)
}

func TestFindingsFailTheTest(t *testing.T) {
	t.Setenv("GUST_DEVICE", "soft")
	t.Setenv("GUST_CHECK", "")
	withWord := func(use func(*cudatest.Rig, *cuda.Buffer[uint32]) error) func(testing.TB) {
		return func(t testing.TB) {
			r := cudatest.New(t)
			r.OK(use(r, cudatest.Upload[uint32](r, 0)))
		}
	}
	for want, test := range map[string]func(testing.TB){
		"missing event": fillTwice,
		"deadlock": withWord(func(r *cudatest.Rig, x *cuda.Buffer[uint32]) error {
			return r.S.Values(cuda.AwaitValue(x, cuda.Equal, 1))
		}),
	} {
		if failures := failuresOf(test); len(failures) != 1 || !strings.Contains(failures[0], want) {
			t.Errorf("want one failure with %q, got %q", want, failures)
		}
	}
	t.Setenv("GUST_CHECK", "0")
	if failures := failuresOf(func(t testing.TB) {
		r := cudatest.New(t)
		r.OK(r.S.Launch(cudatest.One, r.Kernel("count").With(cudatest.Keep(cuda.Alloc[uint32](r.Cu, 1))(t))))
	}); len(failures) != 0 {
		t.Errorf("without checks: got %q", failures)
	}
}

func TestBadSettingsFailTheTest(t *testing.T) {
	for _, name := range []string{"GUST_SEED", "GUST_CHECK"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "maybe")
			if failures := failuresOf(leakABuffer); len(failures) != 1 || !strings.Contains(failures[0], name+` is "maybe"`) {
				t.Errorf("got %q", failures)
			}
		})
	}
}

func TestShuffle(t *testing.T) {
	t.Setenv("GUST_DEVICE", "soft")
	var firsts []int
	gusttest.Shuffle(t, 12, func(t *testing.T, cu *cuda.Context) {
		r, ran := cudatest.In(t, cu), make(chan int, 2)
		for i := range cap(ran) {
			r.OK(r.Stream().CallHost(func() error { ran <- i; return nil }))
		}
		r.OK(cu.Wait(r.Ctx))
		firsts = append(firsts, <-ran)
	})
	if len(firsts) != 12 || !slices.Contains(firsts, 0) || !slices.Contains(firsts, 1) {
		t.Errorf("the streams that ran first were %v", firsts)
	}
}

func TestShuffleAndControlTakeADevice(t *testing.T) {
	t.Setenv("GUST_DEVICE", "soft")
	var lasts []int32
	gusttest.Shuffle(t, 8, func(t *testing.T, dev *gust.Device) {
		q, x := cudatest.Keep(dev.NewQueue(nil))(t), cudatest.Keep(gust.Alloc[int32](dev, 1))(t)
		q.Launch(launch.Grid(4).Block(1), signCall(x))
		lasts = append(lasts, cudatest.Must(gust.Download(t.Context(), q, x))(t)...)

		gusttest.Control(t, dev).FailKernel("sign")
		if err := q.Launch(cudatest.One, signCall(x)).Wait(t.Context()); !errors.Is(err, soft.ErrInjected) {
			t.Errorf("got %v, want the injected fault", err)
		}
	})
	if len(lasts) != 8 || slices.Min(lasts) == slices.Max(lasts) {
		t.Errorf("the blocks that ran last were %v", lasts)
	}
}

// sign leaves the number of the block that ran last.
//
//gust:kernel
func sign(x []int32) { kernel.AtomicStore(&x[0], int32(kernel.Block().X)) }

//gust:kernel
func raceOnSums(values, sums []int32) { sums[0] += values[kernel.Thread().X] + 1 }

//gust:kernel
func raceOnTile(x []int32) {
	tile, i := kernel.Shared[[64]int32](), kernel.Thread().X
	tile[i] = 1
	x[i] = tile[63-i]
}

// reportOf returns the error of a launch on a device with the checks, which is given a buffer of 64 values.
func reportOf(t *testing.T, submit func(t testing.TB, q *gust.Queue, x *gust.Buffer[int32]) *gust.Event) (err error) {
	t.Setenv("GUST_DEVICE", "soft")
	t.Setenv("GUST_CHECK", "")
	failuresOf(func(inner testing.TB) {
		dev := gusttest.Device(inner)
		err = submit(inner, cudatest.Keep(dev.NewQueue(nil))(inner), cudatest.Keep(gust.Alloc[int32](dev, 64))(inner)).Wait(t.Context())
	})
	return err
}

func TestReportsUseGosNames(t *testing.T) {
	for want, call := range map[string]func(x *gust.Buffer[int32]) launch.Call{
		`in kernel raceOnSums, .*\(parameter sums\)`:    func(x *gust.Buffer[int32]) launch.Call { return raceOnSumsCall(x, x.Slice(63, 64)) },
		`in kernel raceOnTile, .*shared variable tile:`: func(x *gust.Buffer[int32]) launch.Call { return raceOnTileCall(x) },
	} {
		err := reportOf(t, func(_ testing.TB, q *gust.Queue, x *gust.Buffer[int32]) *gust.Event {
			return q.Launch(launch.Grid(1).Block(64), call(x))
		})
		if !errors.Is(err, soft.ErrRace) || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("got %v, want a race that matches %s", err, want)
		}
	}
}

func TestARaceIsReportedOnce(t *testing.T) {
	t.Setenv("GUST_DEVICE", "soft")
	t.Setenv("GUST_CHECK", "")
	for _, prints := range []bool{false, true} {
		failures := failuresOf(func(inner testing.TB) {
			dev := gusttest.Device(inner)
			q, x := cudatest.Keep(dev.NewQueue(nil))(inner), cudatest.Keep(gust.Alloc[int32](dev, 64))(inner)
			if err := q.Launch(launch.Grid(1).Block(64), raceOnTileCall(x)).Wait(t.Context()); prints {
				inner.Fatal(err)
			}
		})
		if strings.Count(strings.Join(failures, "\n"), "race in kernel") != 1 || !strings.Contains(failures[len(failures)-1], "race") {
			t.Errorf("a test that prints its error (%t) got %q", prints, failures)
		}
	}
}

// poke returns a kernel that clears the word at an offset from its first argument.
func poke(t testing.TB, q *gust.Queue) *gust.Kernel {
	const code = `.version 7.0
		.target sm_70
		.address_size 64
		.entry poke(.param .u64 x, .param .s64 offset, .param .u64 other) {
			.reg .b64 p, n; ld.param.u64 p, [x]; ld.param.u64 n, [offset]; add.u64 p, p, n; st.u32 [p], 0;
		}`
	return cudatest.Must(cudatest.Keep(q.Device().LoadModule([]byte(code), nil))(t).Kernel("poke"))(t)
}

func TestAKernelKeepsToItsViews(t *testing.T) {
	type buffer = *gust.Buffer[int32]
	none := func(buffer) any { return nil }
	for _, c := range []struct {
		offset int
		other  func(x buffer) any
		faults bool
	}{
		{0, none, false}, {28, none, false}, {32, none, true}, {-4, none, true},
		{32, func(x buffer) any { return x.Slice(16, 17) }, false},
		{36, func(x buffer) any { return x.Slice(16, 17) }, true},
		{32, func(x buffer) any { return x }, false},
		{32, func(x buffer) any { return uint64(x.Handle()) }, false},
	} {
		for _, captured := range []bool{false, true} {
			err := reportOf(t, func(t testing.TB, q *gust.Queue, x buffer) *gust.Event {
				call := poke(t, q).With(x.Slice(8, 16), c.offset, c.other(x))
				if !captured {
					return q.Launch(cudatest.One, call)
				}
				return q.LaunchGraph(cudatest.Keep(q.Capture(func(q *gust.Queue) error { q.Launch(cudatest.One, call); return nil }))(t))
			})
			if c.faults != (err != nil) || c.faults && !strings.Contains(err.Error(), "only a view") {
				t.Errorf("offset %d, captured %t: got %v, want a fault: %t", c.offset, captured, err, c.faults)
			}
		}
	}
}

func TestClosedBuffersCountAsFreed(t *testing.T) {
	err := reportOf(t, func(t testing.TB, q *gust.Queue, x *gust.Buffer[int32]) *gust.Event {
		stale := uint64(x.Handle())
		_ = x.Close()
		for q.Device().Stats().Cached == 0 {
			time.Sleep(time.Millisecond)
		}
		successor := cudatest.Keep(gust.Alloc[int32](q.Device(), 64))(t)
		return q.Launch(cudatest.One, poke(t, q).With(stale, 0, successor))
	})
	if err == nil || !strings.Contains(err.Error(), "which were freed") {
		t.Errorf("got %v, want a use of freed memory", err)
	}
}

type hurried struct {
	testing.TB
	deadline time.Time
}

func (h hurried) Deadline() (time.Time, bool) { return h.deadline, true }

func TestAHangEndsBeforeTheDeadline(t *testing.T) {
	t.Setenv("GUST_DEVICE", "soft")
	cu := gusttest.Context(hurried{t, time.Now().Add(200 * time.Millisecond)})
	for {
		err := cu.Wait(context.Background())
		if errors.Is(err, soft.ErrStopped) {
			return
		}
		if time.Sleep(10 * time.Millisecond); err != nil {
			t.Fatal(err)
		}
	}
}
