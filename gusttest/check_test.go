package gusttest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/cudatest"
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
