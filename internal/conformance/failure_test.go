package conformance

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/launch"
)

func TestFailuresTravelByData(t *testing.T) {
	eachKind(t, func(r *rig) {
		other := r.queue(gust.QueueOptions{})
		source, bad, derived, apart := upload[uint32](r, 1), upload[uint32](r, 2, 3), upload[uint32](r, 0), upload[uint32](r, 4)
		_, open := r.gate(r.q, source)
		r.failing(r.q.Named("origin"), launch.In(source), bad.Slice(0, 1))
		reader := r.assign(other, derived, bad.Slice(0, 1), 0)
		second := r.blend(r.q, derived, derived, 0)
		waiter := r.touch(other.After(second))
		r.blend(r.q, apart, source, 0)
		r.pending(reader, second, waiter)
		open()
		for _, e := range []*gust.Event{reader, second, waiter} {
			fails(r, e.Wait(r.ctx), errTest, "origin")
			fails(r, e.Err(), gust.ErrDependency)
		}
		fails(r, bad.Read(r.ctx, r.q, make([]uint32, 2)), errTest, "origin")
		holds(r, apart, 13)
		holds(r, source, 1)
		holds(r, bad.Slice(1, 2), 3)

		r.complete(gust.Fill(r.q, bad.Slice(0, 1), 5), r.assign(r.q, derived, bad.Slice(0, 1), 1))
		holds(r, bad, 5, 3)
		holds(r, derived, 6)
		r.ok(r.q.Wait(r.ctx), other.Wait(r.ctx))
	})
}

func TestPartOfAFailedBufferStaysFailed(t *testing.T) {
	r := newRig(t)
	x := upload(r, count(4)...)
	r.failing(r.q, x)
	r.ok(x.Slice(0, 3).Write(r.ctx, r.q, []uint32{7, 8, 9}))
	holds(r, x.Slice(0, 3), 7, 8, 9)
	fails(t, x.Read(r.ctx, r.q, make([]uint32, 4)), errTest)
}

func TestFailedCommandKeepsItsPlace(t *testing.T) {
	eachKind(t, func(r *rig) {
		x := upload[uint32](r, 1)
		user, end := r.userEvent()
		_, open := r.gate(r.q, x)
		r.blend(r.q, x, x, 0)
		failed := gust.Fill(r.q.After(user), x, 2)
		last := gust.Fill(r.q, x, 3)
		end(errTest)
		fails(r, failed.Wait(r.ctx), errTest)
		r.pending(last)
		open()
		holds(r, x, 3)
	})
}

func TestBarrierPassesNoFailureOn(t *testing.T) {
	eachKind(t, func(r *rig) {
		failed := r.failing(r.q)
		r.q.Barrier()
		r.complete(r.touch(r.q))
		fails(r, r.q.After(failed).Barrier().Wait(r.ctx), errTest)
		r.complete(r.touch(r.q))
	})
}

func TestQueueReportsWhatNobodyLookedAt(t *testing.T) {
	r := newRig(t)
	x := upload[uint32](r, 1)
	r.failing(r.q, x)
	r.blend(r.q, x, x, 0)
	gust.Fill(r.q, x.Slice(0, 2), 0)
	err := r.q.Wait(r.ctx)
	fails(t, err, errTest)
	fails(t, err, gust.ErrInvalid, "[0:2]")
	if n := strings.Count(err.Error(), errTest.Error()); n != 1 {
		t.Errorf("the first cause is reported %d times: %v", n, err)
	}
	r.ok(r.q.Wait(r.ctx))

	r.failing(r.q, launch.Out(x))
	fails(t, r.blend(r.q, x, x, 0).Wait(r.ctx), errTest) // this tells of the first too
	r.ok(r.q.Wait(r.ctx))
}

func TestMisbehavingFunctionsFailTheirEvents(t *testing.T) {
	eachKind(t, func(r *rig) {
		for want, e := range map[string]*gust.Event{
			"panicked: oops":      r.q.CallHost(func(context.Context) error { panic("oops") }),
			"ended its goroutine": r.q.CallHost(func(context.Context) error { runtime.Goexit(); return nil }),
			"panicked: again":     r.q.Do(func(uintptr) error { panic("again") }),
			errTest.Error():       r.q.Do(func(uintptr) error { return errTest }),
		} {
			if err := e.Wait(r.ctx); err == nil || !strings.Contains(err.Error(), want) {
				r.Errorf("got %v, want an error with %q", err, want)
			}
		}
		r.complete(r.touch(r.q))
	})
}

func TestWrongCommandsFailAtSubmission(t *testing.T) {
	foreigner := newRig(t)
	foreign := upload(foreigner, count(4)...)
	eachKind(t, func(r *rig) {
		x, y, closed := upload(r, count(4)...), upload(r, count(4)...), upload(r, count(4)...)
		closedModule := r.load()
		closedKernel := must(closedModule.Kernel("nothing"))(r)
		r.ok(closed.Close(), closedModule.Close())
		q, assign := r.q, r.kernel("assign")
		var none *gust.Buffer[uint32]
		type refusal struct {
			e     *gust.Event
			cause error
			words string
		}
		refusals := []refusal{
			{gust.Copy(q, x, y.Slice(2, 5)), gust.ErrInvalid, "the source: the view [2:5]"},
			{gust.Copy(q, x.Slice(-1, 2), y), gust.ErrInvalid, "the destination: the view [-1:2]"},
			{gust.Copy(q, x, y.Slice(0, 3)), gust.ErrInvalid, "has 4 elements and the source has 3"},
			{gust.Copy(q, x.Slice(0, 2), x.Slice(1, 3)), gust.ErrInvalid, "overlap"},
			{gust.Copy(q, x, none), gust.ErrInvalid, "the source: the buffer is nil"},
			{gust.Copy(q, closed, y), gust.ErrClosed, "the destination"},
			{gust.Copy(nil, x, y), gust.ErrInvalid, "queue is nil"},
			{gust.Fill(q, closed, 0), gust.ErrClosed, "the destination"},
			{gust.Fill(q, keep(gust.Alloc[byte](r.dev, 1))(r).Slice(0, 2), 0), gust.ErrInvalid, "[0:2]"},
			{gust.CopyRect(q, gust.Reshape(x, 3, 2), gust.Reshape(y, 2, 2)), gust.ErrInvalid, "the destination: 4 elements"},
			{gust.CopyRect(q, gust.Reshape(x, 4, 1), gust.Reshape(y, 2, 2)), gust.ErrInvalid, "the source has 2×2×1"},
			{gust.CopyRect(q, gust.Reshape(x, 2, 2), gust.Reshape(y, 2, 2).Rows(1, 3)), gust.ErrInvalid, "the source: the view [1:3] is out of range for 2 rows"},
			{gust.CopyRect(q, gust.Reshape(x, 2, 2), nil), gust.ErrInvalid, "the source"},
			{q.Launch(one, assign.With(x, y, 1)), gust.ErrInvalid, "got 3 arguments"},
			{q.Launch(one, assign.With(x, y, 1<<40, 1)), gust.ErrInvalid, "argument 3"},
			{q.Launch(one, assign.With(x, []uint32{1}, 1, 1)), gust.ErrInvalid, "argument 2"},
			{q.Launch(one, assign.With(x, closed, 1, 1)), gust.ErrClosed, "argument 2"},
			{q.Launch(one, closedKernel.With()), gust.ErrClosed, "module"},
			{q.Launch(one, launch.Call{}), gust.ErrInvalid, "no kernel"},
			{q.Launch(launch.Config{}, r.kernel("nothing").With()), gust.ErrInvalid, "no size"},
			{q.Launch(launch.Grid(1).Block(1<<20), r.kernel("nothing").With()), gust.ErrInvalid, "a block of 1048576"},
			{q.Launch(launch.Over(-1), r.kernel("nothing").With()), gust.ErrInvalid, "negative"},
			{q.After(nil).Marker(), gust.ErrInvalid, "event 1 of the wait list"},
			{q.CallHost(nil), gust.ErrInvalid, "task is nil"},
			{q.CallHost(func(context.Context) error { return nil }, closed), gust.ErrClosed, "memory 1"},
			{q.Do(nil), gust.ErrInvalid, "function is nil"},
			{q.LaunchGraph(nil), gust.ErrInvalid, "graph is nil"},
		}
		if r.dev.Handle() != foreigner.dev.Handle() { // two devices may share a native context
			refusals = append(refusals,
				refusal{gust.Copy(q, x, foreign), gust.ErrWrongContext, "the source"},
				refusal{q.Launch(one, assign.With(foreign, y, 1, 1)), gust.ErrWrongContext, "argument 1"},
				refusal{foreigner.touch(q), gust.ErrWrongContext, "module"})
		}
		for _, c := range refusals {
			fails(r, c.e.Err(), c.cause, c.words)
		}
		fails(r, x.Write(r.ctx, q, count(5)), gust.ErrInvalid, "the slice has 5 elements")
		fails(r, y.Read(r.ctx, nil, count(4)), gust.ErrInvalid, "queue is nil")
		fails(r, gust.Reshape(y, 2, 2).Read(r.ctx, q, count(4), 1), gust.ErrInvalid, "stride")
		fails(r, gust.Reshape(y, 2, 2).Read(r.ctx, q, count(4), 3), gust.ErrInvalid, "slice")
		r.ok(q.Wait(r.ctx))

		// A refused command wrote nothing, so what reads its output must not go on.
		fails(r, x.Read(r.ctx, q, count(4)), gust.ErrDependency)
		r.ok(y.Write(r.ctx, q, count(4)))
		r.assign(q, x, y, 1)
		holds(r, x, 2, 3, 4, 5)
		if r.dev.Handle() != foreigner.dev.Handle() {
			fails(r, foreign.Read(r.ctx, foreigner.q, count(4)), gust.ErrWrongContext)
			r.ok(gust.ClearFailure(foreign))
		}
		holds(foreigner, foreign, 1, 2, 3, 4)
	})
}

func TestWrongOptionsAndObjects(t *testing.T) {
	r := newRig(t)
	second := func(_ any, err error) error { return err }
	fails(t, second(r.dev.NewQueue(&gust.QueueOptions{Timed: true, DiscardEvents: true})), gust.ErrInvalid, "Timed", "DiscardEvents")
	fails(t, second(r.dev.NewQueue(&gust.QueueOptions{MaxInFlight: -1})), gust.ErrInvalid, "MaxInFlight")
	fails(t, second(r.dev.WrapQueue(0, gust.Borrowed(), nil)), gust.ErrInvalid, "handle")
	fails(t, second(r.q.Handle()), gust.ErrInvalid, "InOrder")
	fails(t, second(gust.Alloc[byte](r.dev, -1)), gust.ErrInvalid, "-1")
	fails(t, second(gust.Alloc[*int](r.dev, 1)), gust.ErrInvalid, "pointer")
	fails(t, second(gust.Alloc[byte](nil, 1)), gust.ErrInvalid, "device is nil")
	fails(t, second(gust.Alloc[byte](r.dev, 1<<50)), gust.ErrOutOfMemory)
	fails(t, second(r.module.Kernel("absent")), gust.ErrNotFound, "absent")
	fails(t, second(r.dev.LoadModule(nil, nil)), gust.ErrInvalid, "empty")
	if source := r.language().broken; source != "" {
		_, err := r.dev.LoadModule([]byte(source), nil)
		if refusal, ok := errors.AsType[*gust.CompileError](err); !ok || !strings.Contains(refusal.Log, "nonsense") {
			t.Errorf("broken code gives %v, without the compiler's log", err)
		}
	}
	x := upload[uint32](r, 1)
	fails(t, x.Slice(0, 1).Close(), gust.ErrInvalid, "view")

	r.ok(r.dev.Close())
	for _, err := range []error{
		r.dev.Close(), r.q.Close(), x.Close(), r.module.Close(), r.q.Marker().Err(), r.q.Wait(r.ctx), x.Read(r.ctx, r.q, count(1)),
		second(r.dev.NewQueue(nil)), second(gust.Alloc[byte](r.dev, 1)), second(r.module.Kernel("nothing")),
		second(r.q.Capture(func(*gust.Queue) error { return nil })),
	} {
		fails(t, err, gust.ErrClosed)
	}
}
