package softgpu_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
)

func TestStreamProperties(t *testing.T) {
	r := newRig(t)
	s := keep(r, must(r.StreamCreateWithPriority(driver.StreamNonBlocking, -100)), r.StreamDestroy)
	_, greatest, err := r.CtxGetStreamPriorityRange()
	r.ok(err)
	equal(r, "the clamped priority", must(r.StreamGetPriority(s)), greatest)
	equal(r, "the flags", must(r.StreamGetFlags(s)), driver.StreamNonBlocking)
	equal(r, "the context", must(r.StreamGetCtx(s)), r.cu)
	r.want(errorOf(r.StreamCreate(0x80)), driver.ErrInvalidValue)
}

func TestOneStreamReleasesAnothersKernel(t *testing.T) {
	r := newRig(t)
	spin, store := r.warm("spin"), r.warm("store")
	a, b, c := r.stream(), r.stream(), r.cell()
	defer r.opener(c)()
	r.ok(r.launch(spin, a, c.device(), 0))
	r.held(a)
	r.ok(r.launch(store, b, c.device(), 1))
	r.ok(r.sync(a))
}

func TestLegacyStreamOrdering(t *testing.T) {
	const legacy, blocking, nonBlocking = 0, 1, 2
	for _, test := range []struct {
		name          string
		first, second int
		ordered       bool
	}{
		{"blocking after legacy", legacy, blocking, true},
		{"legacy after blocking", blocking, legacy, true},
		{"non-blocking beside legacy", legacy, nonBlocking, false},
		{"legacy beside non-blocking", nonBlocking, legacy, false},
		{"non-blocking beside blocking", blocking, nonBlocking, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := newRig(t)
			streams := []driver.Stream{0, keep(r, must(r.StreamCreate(0)), r.StreamDestroy), r.stream()}
			second, c := streams[test.second], r.cell()
			open := r.gate(streams[test.first])
			r.ok(r.StreamWriteValue32(second, c.device(), 7, 0))
			if test.ordered {
				r.held(second)
				equal(r, "the value while the gate is shut", c.Load(), 0)
				open()
			}
			r.ok(r.sync(second))
			equal(r, "the value", c.Load(), 7)
		})
	}
}

func TestDestroyedStreamFinishesItsWork(t *testing.T) {
	r := newRig(t)
	s, c := must(r.StreamCreate(driver.StreamNonBlocking)), r.cell()
	open := r.gate(s)
	r.ok(r.StreamWriteValue32(s, c.device(), 7, 0))
	r.ok(r.soon(func() error { return r.StreamDestroy(s) }))
	wait := r.blocked(r.CtxSynchronize)
	open()
	r.ok(wait.within(deadlockDelay))
	equal(r, "the value", c.Load(), 7)
}

func TestFullStreamBlocksLaunches(t *testing.T) {
	r := newRig(t)
	store, p := r.warm("store"), r.alloc(4)
	s, open := r.busy()
	const launches = 1500
	var accepted atomic.Uint32
	producer := begin(func() error {
		for accepted.Load() < launches {
			if err := r.launch(store, s, p, accepted.Load()+1); err != nil {
				return err
			}
			accepted.Add(1)
		}
		return nil
	})
	for deadline := time.Now().Add(deadlockDelay / 2); accepted.Load() < 900 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	r.want(producer.within(aWhile), errBlocked)
	if n := accepted.Load(); n < 900 || n > 1100 {
		t.Errorf("%d launches were accepted, want about 1024", n)
	}
	open()
	r.ok(producer.within(deadlockDelay))
	r.ok(r.sync(s))
	equal(r, "the last launch's value", r.read(p), launches)
}

func TestWaitValue(t *testing.T) {
	for _, test := range []struct {
		name                  string
		wide                  bool
		flags                 uint32
		value, closed, opened uint64
	}{
		{"at least", false, driver.StreamWaitValueGeq, 5, 4, 6},
		{"equal", false, driver.StreamWaitValueEq, 5, 6, 5},
		{"and", false, driver.StreamWaitValueAnd, 6, 9, 2},
		{"nor", false, driver.StreamWaitValueNor, 0xffff0000, 0xffff, 0xfffe},
		{"at least, 64 bits", true, driver.StreamWaitValueGeq, 1 << 40, 1, 1 << 41},
		{"equal, 64 bits", true, driver.StreamWaitValueEq, 1<<40 + 1, 1, 1<<40 + 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := newRig(t)
			s, writer, c := r.stream(), r.stream(), r.cell()
			word := (*atomic.Uint64)(c.host())
			word.Store(test.closed)
			defer word.Store(test.opened)
			if test.wide {
				r.ok(r.StreamWaitValue64(s, c.device(), test.value, test.flags))
			} else {
				r.ok(r.StreamWaitValue32(s, c.device(), uint32(test.value), test.flags))
			}
			r.held(s)
			r.ok(r.StreamWriteValue64(writer, c.device(), test.opened, 0))
			r.ok(r.sync(s))
		})
	}
}

func TestWaitKeepsTheRecordingThatItSaw(t *testing.T) {
	r := newRig(t)
	producer, consumer, idle := r.stream(), r.stream(), r.stream()
	open := r.gate(producer)
	defer open()
	e := r.recorded(producer)
	r.ok(r.StreamWaitEvent(consumer, e, 0))

	r.ok(r.EventRecord(e, idle))
	r.ok(r.soon(func() error { return r.EventSynchronize(e) }))
	r.held(consumer)
	open()
	r.ok(r.sync(consumer))
}

func TestOldRecordingDoesNotCompleteAnEvent(t *testing.T) {
	r := newRig(t)
	a, b, e := r.stream(), r.stream(), r.event(0)
	openA, openB := r.gate(a), r.gate(b)
	defer openA()
	defer openB()
	r.ok(r.EventRecord(e, a))
	r.ok(r.EventRecord(e, b))
	openA()
	r.ok(r.sync(a))
	r.want(r.EventQuery(e), driver.ErrNotReady)
	openB()
	r.ok(r.soon(func() error { return r.EventSynchronize(e) }))
}

func TestEventsReadTheClockWhenTheyComplete(t *testing.T) {
	var micros atomic.Int64
	r := newSoftRig(t, softgpu.Options{Clock: func() time.Time { return time.UnixMicro(micros.Load()) }})
	s := r.stream()
	start := r.recorded(s)
	r.ok(r.sync(s))
	open := r.gate(s)
	end := r.recorded(s)
	micros.Store(2500)
	open()
	r.ok(r.sync(s))
	equal(r, "the elapsed time", must(r.EventElapsedTime(start, end)), 2.5)
	equal(r, "the same by the old call", must(r.EventElapsedTimeV1(start, end)), 2.5)
}

func TestQueriesDoNotAllocate(t *testing.T) {
	r := newSoftRig(t, softgpu.Options{})
	s := r.stream()
	defer r.gate(s)()
	e := r.recorded(s)
	equal(r, "the number of allocations", testing.AllocsPerRun(100, func() {
		r.want(r.EventQuery(e), driver.ErrNotReady)
		r.want(r.StreamQuery(s), driver.ErrNotReady)
	}), 0)
}
