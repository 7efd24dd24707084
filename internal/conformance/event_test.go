package conformance

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/core/hosttime"
)

func TestEventDescribesItsCommand(t *testing.T) {
	r := newRig(t)
	x, y := upload[uint32](r, 1), upload[uint32](r, 2)
	g := keep(r.q.Capture(func(*gust.Queue) error { return nil }))(r)
	var last uint64
	for _, c := range []struct {
		e    *gust.Event
		kind gust.Kind
		name string
	}{
		{r.touch(r.q), gust.KindLaunch, "nothing"},
		{r.touch(r.q.Named("step 2")), gust.KindLaunch, "step 2"},
		{gust.Copy(r.q, x, y), gust.KindCopy, "copy"},
		{gust.Fill(r.q, x, 1), gust.KindFill, "fill"},
		{r.q.Marker(), gust.KindMarker, "marker"},
		{r.q.Barrier(), gust.KindBarrier, "barrier"},
		{r.q.CallHost(func(context.Context) error { return nil }), gust.KindHost, "host task"},
		{r.q.Do(func(uintptr) error { return nil }), gust.KindNative, "native work"},
		{r.q.LaunchGraph(g), gust.KindGraph, "graph"},
	} {
		r.complete(c.e)
		if e := c.e; e.Kind() != c.kind || e.Name() != c.name || e.ID() <= last || e.Queue() != r.q || e.Device() != r.dev || e.Status() != gust.Complete {
			t.Errorf("%v is a %v named %q of %v on %v, and %v; want a %v named %q after #%d", e, e.Kind(), e.Name(), e.Queue(), e.Device(), e.Status(), c.kind, c.name, last)
		}
		last = c.e.ID()
	}
	if user, _ := r.userEvent(); user.Kind() != gust.KindUser || user.Queue() != nil || user.Device() != nil {
		t.Errorf("a user event is a %v of %v on %v", user.Kind(), user.Queue(), user.Device())
	}
}

func TestStatusAdvances(t *testing.T) {
	r := newRig(t)
	r.needDeviceGates()
	q := r.queue(gust.QueueOptions{InOrder: true})
	user, end := r.userEvent()
	gate, open := r.gate(q.After(user))
	behind := r.touch(q)
	statuses := func(want ...gust.Status) {
		t.Helper()
		equal(r, []gust.Status{user.Status(), gate.Status(), behind.Status()}, want...)
	}
	statuses(gust.Submitted, gust.Queued, gust.Queued)
	end(nil)
	r.eventually("the gate runs", func() bool { return gate.Status() == gust.Running })
	statuses(gust.Complete, gust.Running, gust.Submitted)
	open()
	r.eventually("asking is enough to see the end", func() bool { return behind.Status() == gust.Complete })
	statuses(gust.Complete, gust.Complete, gust.Complete)
}

func TestWaiters(t *testing.T) {
	eachKind(t, func(r *rig) {
		gate, open := r.gate(r.q)
		r.blocked(gate.Wait) // giving up loses nothing
		r.blocked(r.q.Wait)
		var waiters sync.WaitGroup
		for i := range 30 {
			waiters.Go(func() {
				if i%3 == 0 {
					<-gate.Done()
				} else if err := []func(context.Context) error{gate.Wait, r.q.Wait}[i%2](r.ctx); err != nil {
					r.Error(err)
				}
				if status := gate.Status(); status != gust.Complete {
					r.Errorf("a waiter woke, and the event is %v", status)
				}
			})
		}
		r.pending(gate)
		open()
		waiters.Wait()
		r.ok(gate.Wait(r.ctx), gate.Err())
	})
}

func TestWaitingForAnEventDoesNotWaitForLaterOnes(t *testing.T) {
	r := newRig(t)
	q := r.queue(gust.QueueOptions{InOrder: true})
	first, open := r.gate(q)
	second, _ := r.gate(q)
	open()
	r.complete(first)
	r.pending(second)
}

func TestEventsOutliveTheirQueue(t *testing.T) {
	eachKind(t, func(r *rig) {
		x, closing := upload[uint32](r, 1), r.q
		user, end := r.userEvent()
		_, open := r.gate(closing, x)
		submitted, held := r.blend(closing, x, x, 0), r.blend(closing.After(user), x, x, 0)
		r.ok(closing.Close())
		r.pending(submitted, held)
		open()
		end(nil)
		r.q = r.queue(gust.QueueOptions{})
		r.complete(r.touch(r.q.After(held, submitted)), held, submitted)
		holds(r, x, 16)
	})
}

func TestOldEventsStayCompleteWhenTheirNativeOnesAreReused(t *testing.T) {
	r := newRig(t)
	old := r.touch(r.q)
	r.complete(old)
	for range 3 {
		r.gate(r.q)
	}
	other := r.queue(gust.QueueOptions{})
	r.complete(old, r.touch(other.After(old)))
}

func TestUserEvents(t *testing.T) {
	r := newRig(t)
	e, end := gust.NewUserEvent()
	end(errTest)
	end(nil)
	fails(t, e.Wait(r.ctx), errTest)
	fails(t, r.touch(r.q.After(e)).Err(), gust.ErrDependency, errTest.Error())
	_, err := e.Handle(r.ctx)
	fails(t, err, errors.ErrUnsupported)

	dropped, _ := gust.NewUserEvent()
	held := r.touch(r.q.After(dropped))
	r.eventually("a dropped function fails its event", func() bool { runtime.GC(); return held.Status() == gust.Failed })
	fails(t, held.Err(), gust.ErrDependency, "dropped")
}

func TestTimes(t *testing.T) {
	r := newRig(t)
	q := r.queue(gust.QueueOptions{Timed: true, InOrder: true})
	x, host := upload(r, count(1<<12)...), pinned(r, count(1<<12)...)
	wide := keep(gust.Alloc[[3]uint32](r.dev, 100))(r)
	g := keep(q.Capture(func(q *gust.Queue) error { r.blend(q, x, x, 1); return nil }))(r)

	before := hosttime.Now()
	gate, open := r.gate(q)
	events := []*gust.Event{
		gate, r.blend(q, x, x, 0), gust.Copy(q, host, x), gust.Fill(q, x, 1), gust.Fill(q, wide, [3]uint32{1, 2, 3}), q.Marker(), q.LaunchGraph(g),
		q.CallHost(func(context.Context) error { time.Sleep(moment); return nil }), q.Barrier(),
	}
	_, err := gate.Times()
	fails(t, err, gust.ErrNotFinished)
	r.pending(gate)
	opened := hosttime.Now()
	open()
	r.complete(events...)
	after := hosttime.Now()

	// The clocks are related by a round trip, which a loaded machine can stretch.
	slack := after.Sub(before) / 4
	var previous gust.Times
	for _, e := range events {
		times := must(e.Times())(t)
		moments := []time.Time{before, times.Queued, times.Submitted, times.Started, times.Ended, after}
		for i := range len(moments) - 1 {
			if moments[i].After(moments[i+1]) {
				t.Errorf("%v has its times out of order: %v", e, moments)
			}
		}
		if times.Ended.Before(opened.Add(-slack)) || times.Started.Before(previous.Ended.Add(-slack)) {
			t.Errorf("%v ran from %v to %v; the gate opened at %v, and the command before ended at %v", e, times.Started, times.Ended, opened, previous.Ended)
		}
		previous = times
	}
	if took := must(events[7].Times())(t).Duration(); took < moment {
		t.Errorf("a host task that slept for %v took %v", moment, took)
	}

	untimed := r.touch(r.q)
	r.complete(untimed)
	_, err = untimed.Times()
	fails(t, err, gust.ErrUntimed, "Timed")
	failed := r.failing(q)
	<-failed.Done()
	_, err = failed.Times()
	fails(t, err, errTest)
}

func TestDurationIsTheKernelsAlone(t *testing.T) {
	r := newRig(t)
	r.needDeviceGates()
	q := r.queue(gust.QueueOptions{Timed: true, InOrder: true})
	gate, open := r.gate(q)
	behind := r.touch(q)
	time.Sleep(10 * moment)
	open()
	r.complete(behind)
	if long, short := must(gate.Times())(t).Duration(), must(behind.Times())(t).Duration(); long < moment || short > long/2 {
		t.Errorf("a kernel that was held for %v took %v, and the empty one behind it %v", 10*moment, long, short)
	}
}

func TestNativeEvents(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.needDeviceGates()
		gate, open := r.gate(r.q)
		released := make(chan struct{})
		wrapped := must(r.dev.WrapEvent(must(gate.Handle(r.ctx))(r), gust.ReleasedBy(func() { close(released) })))(r)
		follower := r.touch(r.queue(gust.QueueOptions{}).After(wrapped))
		r.pending(follower, wrapped)
		if wrapped.Kind() != gust.KindForeign || wrapped.Device() != r.dev || must(wrapped.Handle(r.ctx))(r) != must(gate.Handle(r.ctx))(r) {
			r.Errorf("the wrapped event is a %v of %v", wrapped.Kind(), wrapped.Device())
		}
		open()
		r.complete(wrapped, follower)

		// The native event of a command that has ended is back in its pool.
		r.complete(must(r.dev.WrapEvent(must(follower.Handle(r.ctx))(r), gust.Borrowed()))(r))
		_, err := r.dev.WrapEvent(0, gust.Borrowed())
		fails(r, err, gust.ErrInvalid, "handle")

		r.ok(r.dev.Close(), r.dev.Reclaim(r.ctx))
		<-released
		_, err = gate.Handle(r.ctx)
		fails(r, err, gust.ErrClosed)
		runtime.KeepAlive(follower)
	})
}
