package conformance

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/hipapi"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/launch"
)

// nativeFill returns a function that sets words through the runtime itself, as a library would. It is
// nil for a runtime without native graphs.
func (r *rig) nativeFill() func(stream uintptr, address uint64, value uint32, n int) error {
	switch {
	case !r.has.Graphs:
		return nil
	case r.dev.Info().Runtime == "hip":
		lib := hipapi.New(must(ffi.Find([]string{"libamdhip64.so.7", "libamdhip64.so.6"}, "hipMemsetD32Async"))(r))
		return func(stream uintptr, address uint64, value uint32, n int) error {
			return lib.MemsetD32Async(address, int32(value), uint64(n), hipapi.Stream(stream))
		}
	}
	lib := keep(r.dev.CUDA())(r).Lib()
	return func(stream uintptr, address uint64, value uint32, n int) error {
		return lib.MemsetD32Async(driver.DevicePtr(address), value, uint64(n), driver.Stream(stream))
	}
}

func TestDoInAGraph(t *testing.T) {
	eachKind(t, func(r *rig) {
		x, y, other, calls := upload(r, count(2)...), upload(r, count(2)...), upload(r, count(2)...), 0
		fill := r.nativeFill()
		g, err := r.q.Capture(func(q *gust.Queue) error {
			r.blend(q, y, x, 0)
			q.Do(func(stream uintptr) error { calls++; return fill(stream, uint64(x.Handle()), 7, 2) }, launch.Out(x))
			q.Do(func(uintptr) error { return nil })
			r.blend(q, y, x, 0)
			return nil
		})
		if fill == nil {
			fails(r, err, errors.ErrUnsupported, "native graphs")
			return
		}
		keep(g, err)(r)
		holds(r, x, 1, 2)
		r.q.LaunchGraph(g)
		holds(r, y, 19, 31)
		fails(r, gust.Bind(g, x, other), gust.ErrInvalid, "Do")
		r.ok(gust.Bind(g, y, other))
		r.q.LaunchGraph(g)
		holds(r, other, 37, 46)
		if calls != 1 {
			r.Errorf("the function was called %d times", calls)
		}
		for words, f := range map[string]func(uintptr) error{
			errTest.Error():   func(uintptr) error { return errTest },
			"panicked: again": func(uintptr) error { panic("again") },
		} {
			_, err = r.q.Capture(func(q *gust.Queue) error { q.Do(f); return nil })
			r.mentions(err, "native work", words)
		}
	})
}

type nativeFill = func(stream uintptr, address uint64, value uint32, n int) error

// libraryFill is a library's call that needs no scratch memory, and so can take the fast path.
type libraryFill struct {
	fill  nativeFill
	value uint32
	waits bool // and so must not take it after all
}

func (l *libraryFill) Submit(_ context.Context, stream uintptr, uses []memory.Use) error {
	return l.fill(stream, uses[0].Address, l.value, uses[0].Size/4)
}

func callLibrary(q *gust.Queue, l *libraryFill, out words) *gust.Event {
	uses := []memory.Use{memory.UseOf(launch.Out(out)), {}}
	queue := (*schedule.Queue)(q)
	var turn schedule.Turn
	if !l.waits && queue.TryCall(&turn, "library", uses) {
		stream, _ := turn.Stream()
		return (*gust.Event)(turn.End(false, l.Submit(context.Background(), stream.Handle(), uses)))
	}
	return (*gust.Event)(queue.Call(&schedule.LibraryCall{Name: "library", Uses: uses, Native: l}, nil))
}

// The calls repeat, so that all but the first take the fast path.
func TestRepeatedCallsOfALibrary(t *testing.T) {
	r := newRig(t)
	fill := r.nativeFill()
	if fill == nil {
		t.Skip("no library runs on such a device")
	}
	for _, opts := range []gust.QueueOptions{{}, {InOrder: true, DiscardEvents: true}} {
		q, x, y := r.queue(opts), upload(r, count(2)...), upload(r, count(2)...)
		r.complete(callLibrary(q, &libraryFill{fill: fill, value: 1}, x), callLibrary(q.Named("renamed"), &libraryFill{fill: fill, value: 2}, x))
		holds(r, x, 2, 2)

		refuse := func(uintptr, uint64, uint32, int) error { return errTest }
		failed := callLibrary(q, &libraryFill{fill: refuse}, x)
		r.mentions(failed.Wait(r.ctx), "native work library", errTest.Error())
		r.mentions(r.assign(q, y, x, 0).Wait(r.ctx), "depends on", errTest.Error())

		// While the library runs, its result gets a reader and is closed.
		var reader *gust.Event
		slow := callLibrary(q, &libraryFill{waits: true, value: 5, fill: func(stream uintptr, address uint64, value uint32, n int) error {
			reader = r.assign(r.q, y, x, 1)
			r.pending(reader)
			return errors.Join(x.Close(), fill(stream, address, value, n))
		}}, x)
		r.complete(slow)
		r.complete(reader)
		holds(r, y, 6, 6)
	}
}

// slowLibrary fills scratch memory and its result, and may be slow to submit that.
type slowLibrary struct {
	fill             nativeFill
	value            uint32
	entered, proceed chan struct{} // may be nil
	inside           *atomic.Int32
}

func (l *slowLibrary) Submit(_ context.Context, stream uintptr, uses []memory.Use) error {
	defer l.inside.Add(-1)
	if l.inside.Add(1) > 1 {
		return errors.New("two calls have the scratch memory at once")
	}
	if l.entered != nil {
		close(l.entered)
		<-l.proceed
	}
	return errors.Join(l.fill(stream, uses[1].Address, l.value, 1), l.fill(stream, uses[0].Address, l.value, uses[0].Size/4))
}

// A library may take long to load its kernels. That holds up only what must follow its call.
func TestALibraryThatIsSlowToSubmit(t *testing.T) {
	r := newRig(t)
	fill := r.nativeFill()
	if fill == nil {
		t.Skip("no library runs on such a device")
	}
	x, y, z, inside := upload(r, count(2)...), upload(r, count(2)...), upload(r, count(2)...), new(atomic.Int32)
	call := func(q *gust.Queue, out *gust.Buffer[uint32], l *slowLibrary) *gust.Event {
		l.fill, l.inside = fill, inside
		const shared = 5 << 20 // so much that commands take turns with it
		uses := []memory.Use{memory.UseOf(launch.Out(out))}
		return (*gust.Event)((*schedule.Queue)(q).Call(&schedule.LibraryCall{Uses: uses, Scratch: shared, Native: l}, nil))
	}
	slow, submitted := &slowLibrary{value: 7, entered: make(chan struct{}), proceed: make(chan struct{})}, make(chan *gust.Event)
	go func() {
		submitted <- r.q.Compose("slow", func(q *gust.Queue) error {
			gust.Fill(q, x, 0)
			call(q, x, slow)
			return r.blend(q, x, x, 0).Err()
		})
	}()
	<-slow.entered
	reader, sharer := r.assign(r.q, y, x, 1), call(r.q, z, &slowLibrary{value: 9})
	r.complete(r.touch(r.q))
	r.pending(reader, sharer)
	close(slow.proceed)
	r.complete(<-submitted)
	holds(r, y, 29, 29)
	holds(r, z, 9, 9)

	g := r.capture(func(q *gust.Queue) { call(q, y, &slowLibrary{value: 3}) })
	for _, bound := range []*gust.Buffer[uint32]{x, y, z, z} {
		r.ok(gust.Bind(g, y, bound))
		r.q.LaunchGraph(g)
		holds(r, bound, 3, 3)
	}
}

func TestTheStepsOfALibraryAreTimed(t *testing.T) {
	r := newRig(t)
	l := &slowLibrary{fill: r.nativeFill(), inside: new(atomic.Int32)}
	if l.fill == nil {
		t.Skip("no library runs on such a device")
	}
	q, x := r.queue(gust.QueueOptions{Timed: true}), upload(r, count(2)...)
	var names []string
	stop := must((*schedule.Queue)(q).ObserveSteps(func(command *schedule.Record) {
		for _, step := range command.Steps {
			names = append(names, step.Name)
		}
	}))(r)
	r.complete(q.Compose("both", func(q *gust.Queue) error {
		(*schedule.Queue)(q).Call(&schedule.LibraryCall{Name: "library", Uses: []memory.Use{memory.UseOf(x)}, Scratch: 4, Native: l}, nil)
		return r.touch(q, x).Err()
	}))
	stop()
	equal(r, names, "library", "nothing")
}
