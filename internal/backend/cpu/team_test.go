package cpu

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type jobFunc func(w *worker, first, end uint64) error

func (f jobFunc) run(w *worker, first, end uint64) error { return f(w, first, end) }

func withCores(t *testing.T, n int) {
	before := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

// waiting is a job whose parts each spin until ready reports true, as a kernel's blocks do.
func waiting(arrive func(part uint64), ready func(part uint64) bool, done func(part uint64)) jobFunc {
	return func(w *worker, first, end uint64) error {
		for part := first; part < end; part++ {
			for arrive(part); !ready(part); runtime.Gosched() {
				w.team.spin(w, chunk{part + 1, end})
				end = part + 1
			}
			done(part)
		}
		return nil
	}
}

func TestEachPartRunsOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	var team team // late helpers of one job meet the next
	for _, cores := range []int{1, 2, 7} {
		withCores(t, cores)
		for range 300 {
			runs := make([]atomic.Int32, 1+rng.IntN(1<<rng.IntN(12)))
			estimate := []float64{0, 1, 1e3, 1e9}[rng.IntN(4)]
			_, err := team.do(jobFunc(func(_ *worker, first, end uint64) error {
				for part := first; part < end; part++ {
					runs[part].Add(1)
				}
				return nil
			}), uint64(len(runs)), estimate, rng.IntN(4) == 0)
			for part := range runs {
				if n := runs[part].Load(); n != 1 || err != nil {
					t.Fatalf("on %d cores, part %d of %d ran %d times: %v", cores, part, len(runs), n, err)
				}
			}
		}
	}
}

// In a bubble the clock stands still unless a part sleeps.
func TestATeamGrowsWithItsJob(t *testing.T) {
	const cores, parts = 4, 64
	withCores(t, cores)
	for name, c := range map[string]struct {
		took, estimate time.Duration
		want           int32
	}{
		"short":                    {100, 100, 1},
		"short and unknown":        {100, 0, 1},
		"worth two cores":          {2 * shareTime / (parts - 1), 2 * shareTime / (parts - 1), 2},
		"long":                     {time.Millisecond, time.Millisecond, cores},
		"longer than expected":     {20 * time.Microsecond, 100, cores},
		"far longer than expected": {time.Second, 1, cores},
		"long in its first part":   {time.Hour, 0, cores},
	} {
		synctest.Test(t, func(t *testing.T) {
			var running, most atomic.Int32
			start := time.Now()
			measured, _ := new(team).do(jobFunc(func(_ *worker, first, end uint64) error {
				for n, seen := running.Add(1), most.Load(); n > seen && !most.CompareAndSwap(seen, n); {
					seen = most.Load()
				}
				time.Sleep(time.Duration(end-first) * c.took)
				running.Add(-1)
				return nil
			}), parts, float64(c.estimate), false)
			if most.Load() != c.want || time.Duration(measured) != c.took {
				t.Errorf("%s: %d members measured %v ns for a part, want %d and %v", name, most.Load(), measured, c.want, c.took)
			}
			if ideal := parts * c.took / time.Duration(c.want); c.took >= time.Millisecond && time.Since(start) > ideal+2*alarmTime {
				t.Errorf("%s: it took %v, and not %v", name, time.Since(start), ideal)
			}
			time.Sleep(2 * alarmTime)
		})
	}
}

func TestPartsCanWaitForEachOther(t *testing.T) {
	const parts = 300
	for _, c := range []struct {
		cores    int
		estimate float64
	}{{1, 1}, {3, 1}, {3, 1e6}} {
		cores, estimate := c.cores, c.estimate
		withCores(t, cores)
		var arrived atomic.Int32
		var ended [parts + 1]atomic.Bool
		for name, ready := range map[string]func(part uint64) bool{
			"all of them":    func(uint64) bool { return arrived.Load() == parts },
			"the one before": func(part uint64) bool { return part == 0 || ended[part-1].Load() },
			"the one after":  func(part uint64) bool { return part == parts-1 || ended[part+1].Load() },
		} {
			arrived.Store(0)
			clear(ended[:])
			job := waiting(func(uint64) { arrived.Add(1) }, ready, func(part uint64) { ended[part].Store(true) })
			if _, err := new(team).do(job, parts, estimate, false); err != nil || arrived.Load() != parts {
				t.Errorf("waiting for %s on %d cores, %d parts ran: %v", name, cores, arrived.Load(), err)
			}
		}
	}
}

// Parts that were given back from a later share would otherwise take all the room, and wait for ever.
func TestTheEarliestPartStartsFirstOnceOneWaits(t *testing.T) {
	var team team
	team.divide(100, 2)
	team.spun.Store(true)
	team.shares[0].next.Store(48)
	team.shares[1].next.Store(53)
	team.spare = []chunk{{51, 53}, {40, 41}}
	for _, want := range []uint64{40, 48, 49, 51, 52, 53} {
		if c, ok := team.claim(&worker{share: 1}, 8); !ok || c != (chunk{want, want + 1}) {
			t.Fatalf("got %v, want part %d", c, want)
		}
	}
}

func TestAWorkerKeepsItsShare(t *testing.T) {
	var team team
	a, b := new(worker), new(worker)
	for _, order := range [][]*worker{{a, b}, {b}, {b, a}} {
		team.divide(100, len(order))
		for _, w := range order {
			team.seat(w)
		}
		if a.share != 0 || b.share != 1 {
			t.Fatalf("the workers have the shares %d and %d", a.share, b.share)
		}
	}
}

func TestShortJobsStayAloneWhileHelpIsLate(t *testing.T) {
	var p trust
	var tries []int
	for job := range 20 {
		if p.isEager() {
			tries = append(tries, job)
			p.learn(false)
		}
	}
	if want := []int{1, 2, 4, 8, 16}; !slices.Equal(tries, want) {
		t.Errorf("the jobs %v asked for help, want %v", tries, want)
	}
	p.learn(true)
	if !p.isEager() {
		t.Error("it stays wary after a prompt helper")
	}
}

func TestWaitingPartsAreBounded(t *testing.T) {
	withCores(t, 2)
	var arrived, ended, spins atomic.Int64
	job := waiting(func(uint64) {
		if n := arrived.Add(1) - ended.Load(); n > leastResident {
			t.Errorf("%d parts run at once", n)
		}
	}, func(uint64) bool {
		return arrived.Load() >= leastResident && spins.Add(1) > 4*leastResident
	}, func(uint64) { ended.Add(1) })
	if _, err := new(team).do(job, 3*leastResident, 0, false); err != nil || ended.Load() != 3*leastResident {
		t.Errorf("%d parts ran: %v", ended.Load(), err)
	}
}

func TestAnErrorEndsAJob(t *testing.T) {
	withCores(t, 3)
	errPart := errors.New("a part failed")
	_, err := new(team).do(jobFunc(func(_ *worker, _, end uint64) error {
		if end > 1000 && end < 1<<40 {
			return errPart
		}
		return nil
	}), 1<<62, 1e6, false)
	if !errors.Is(err, errPart) {
		t.Errorf("got %v", err)
	}
}
