package cuda_test

import (
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/core/hosttime"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func TestEventNeverRecorded(t *testing.T) {
	r := cudatest.New(t)
	e := r.Event()
	if !cudatest.Must(e.Query())(t) {
		t.Error("it is not complete")
	}
	r.OK(e.Wait(r.Ctx), cudatest.Channel(e.Done())(r.Ctx), e.Err(), r.S.After(e), r.S.Wait(r.Ctx))
}

func TestEventFollowsItsStream(t *testing.T) {
	r := cudatest.New(t)
	before, after := r.Event(), r.Event()
	r.OK(r.S.Record(before))
	open := r.Gate(r.S)
	r.OK(r.S.Record(after), before.Wait(r.Ctx))
	done := after.Done()
	r.Pending(after.Wait)
	r.Pending(cudatest.Channel(done))
	r.Pending(r.S.Wait)
	if cudatest.Must(after.Query())(t) || cudatest.Must(r.S.Query())(t) || after.Err() != nil {
		t.Error("pending work counts as complete or failed")
	}
	open()
	r.OK(cudatest.Channel(done)(r.Ctx), after.Err(), after.Wait(r.Ctx), r.S.Wait(r.Ctx))
	if !cudatest.Must(after.Query())(t) || !cudatest.Must(r.S.Query())(t) {
		t.Error("complete work counts as pending")
	}
}

func TestAfterOrdersStreams(t *testing.T) {
	r := cudatest.New(t)
	producer, ready, value := r.Stream(), r.Event(), cudatest.Upload[uint32](r, 0)
	open := r.Gate(producer)
	r.OK(cuda.Fill(producer, value, 41), producer.Record(ready), r.S.After(ready), r.S.Launch(one, r.Kernel("count").With(value)))
	r.Pending(r.S.Wait)
	open()
	equal(t, cudatest.Download(r, value), 42)
}

func TestWaitersKeepTheirRecording(t *testing.T) {
	for _, kind := range []string{"private", "exposed"} {
		for _, order := range []string{"old first", "new first"} {
			t.Run(kind+"/"+order, func(t *testing.T) {
				r := cudatest.New(t)
				e, other := r.Event(), r.Stream()
				if kind == "exposed" {
					handle := e.Handle()
					defer func() {
						if e.Handle() != handle {
							t.Error("the handle changed")
						}
					}()
				}
				opens := []func(){r.Gate(r.S), r.Gate(other)}
				r.OK(r.S.Record(e))
				old := e.Done()
				r.OK(other.Record(e))
				dones := []<-chan struct{}{old, e.Done()}
				first := 0
				if order == "new first" {
					first = 1
				}
				opens[first]()
				r.OK(cudatest.Channel(dones[first])(r.Ctx))
				r.Pending(cudatest.Channel(dones[1-first]))
				opens[1-first]()
				r.OK(cudatest.Channel(dones[1-first])(r.Ctx), e.Wait(r.Ctx))
			})
		}
	}
}

func TestWaitsOutliveClose(t *testing.T) {
	r := cudatest.New(t)
	e := r.Event()
	open := r.Gate(r.S)
	r.OK(r.S.Record(e))
	done := e.Done()
	r.OK(e.Close(), r.S.Close(), r.Cu.Close())
	r.Pending(cudatest.Channel(done))
	open()
	r.OK(cudatest.Channel(done)(r.Ctx))
}

func TestSince(t *testing.T) {
	r := cudatest.New(t)
	timed := func() *cuda.Event { return cudatest.Keep(r.Cu.NewEvent(&cuda.EventOptions{Timed: true}))(t) }
	start, end, untimed := timed(), timed(), r.Event()
	fails(t, errOf(end.Since(start)), cuda.ErrNotRecorded, start.String())

	began := hosttime.Now()
	r.OK(r.S.Record(start), r.S.Record(untimed), start.Wait(r.Ctx))
	open := r.Gate(r.S)
	r.OK(r.S.Record(end))
	fails(t, errOf(end.Since(start)), cuda.ErrNotFinished, "wait")
	fails(t, errOf(end.Since(untimed)), cuda.ErrUntimed, "Timed")
	const held = 30 * time.Millisecond
	for shut := hosttime.Now(); hosttime.Since(shut) < held; { // a sleep on Windows can be short
		time.Sleep(held / 10)
	}
	open()
	r.OK(end.Wait(r.Ctx))

	elapsed := cudatest.Must(end.Since(start))(t)
	if most := hosttime.Since(began); elapsed < held || elapsed > most {
		t.Errorf("measured %v, want between %v and %v", elapsed, held, most)
	}
	if back := cudatest.Must(start.Since(end))(t); back != -elapsed {
		t.Errorf("backwards it is %v, forwards %v", back, elapsed)
	}
	if same := cudatest.Must(end.Since(end))(t); same != 0 {
		t.Errorf("an event is %v from itself", same)
	}
}

func TestCrowdOfWaitersTakesNoThreads(t *testing.T) {
	r := cudatest.New(t)
	e := r.Event()
	open := r.Gate(r.S)
	r.OK(r.S.Record(e))
	r.S.Handle() // an exposed stream cannot share one fence for ever
	threads := pprof.Lookup("threadcreate")
	before := threads.Count()
	var started, finished sync.WaitGroup
	for i := range 3000 {
		started.Add(1)
		wait := [...]func() error{
			func() error { return e.Wait(r.Ctx) },
			func() error { return r.S.Wait(r.Ctx) },
			func() error { return cudatest.Channel(e.Done())(r.Ctx) },
		}[i%3]
		finished.Go(func() {
			started.Done()
			if err := wait(); err != nil {
				t.Error(err)
			}
		})
	}
	started.Wait()
	r.Pending(e.Wait)
	if made := threads.Count() - before; made > runtime.GOMAXPROCS(0)+8 {
		t.Errorf("the waiters took %d new threads", made)
	}
	open()
	finished.Wait()
}

func TestPollerSleepsWhenNobodyWaits(t *testing.T) {
	r := cudatest.New(t)
	polling := func() bool {
		stacks := make([]byte, 1<<20)
		return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "poll.(*Poller).run")
	}
	e := r.Event()
	r.Gate(r.S)
	r.OK(r.S.Record(e))
	r.Pending(e.Wait)
	r.Pending(r.S.Wait)
	for polling() {
		r.OK(r.Ctx.Err())
		time.Sleep(time.Millisecond)
	}
	r.Pending(cudatest.Channel(e.Done()))
	if !polling() {
		t.Error("nothing polls for a channel that was handed out")
	}
}
