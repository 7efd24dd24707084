package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/stage"
)

// useEach adds the memory that a user's function declares.
func (q *queue) useEach(spans []memory.Span) (err error) {
	for i, span := range spans {
		err = cmp.Or(err, q.use(fmt.Sprint("memory ", i+1), memory.UseOf(span)))
	}
	return err
}

// Go submits a host task.
func (view *Queue) Go(task func(context.Context) error, spans []memory.Span) *Command {
	c, err := view.begin(backend.KindHost, "")
	err = cmp.Or(err, view.q.useEach(spans))
	if task == nil {
		err = cmp.Or(err, failure.Nil("task"))
	}
	c.work.site, view.q.job.task = onHost, task
	return view.commit(c, err)
}

func (q *queue) runTask(c *Command, ctx context.Context, task func(context.Context) error) { //nolint:revive // ctx is the task's
	var started Times
	if q.timed {
		started.Started = q.clock.now()
	}
	guard(func() error { return task(context.WithValue(cmp.Or(ctx, context.Background()), inTask{}, true)) }, func(err error) {
		if q.timed {
			started.Ended = q.clock.now()
		}
		q.mu.Lock()
		defer q.unlock()
		if q.timed {
			t := &c.details.times
			t.Submitted, t.Started, t.Ended = started.Started, started.Started, started.Ended
		}
		q.retire(c, err)
	})
}

// guard calls a user's function, and then end, however the function ends.
//
//go:noinline
func guard(f func() error, end func(error)) {
	err := errors.New("it ended its goroutine")
	functions.begun.Add(1)
	defer func() {
		functions.ended.Add(1)
		if value := recover(); value != nil {
			err = fmt.Errorf("it panicked: %v\n%s", value, debug.Stack())
		}
		end(err)
	}()
	err = f()
}

// byCaller commits c, waits for its turn, and has submit put its work on the stream.
func (view *Queue) byCaller(c *Command, err error, site site, submit func(*stream) error) {
	st := view.awaitTurn(c, err, site)
	switch {
	case st == nil:
	case site == bySlices:
		err := errors.New("its copy panicked")
		defer func() { view.q.endTurn(c, st, err) }()
		err = submit(st)
	default:
		guard(func() error { return submit(st) }, func(err error) { view.q.endTurn(c, st, err) })
	}
}

// awaitTurn commits c, and returns the stream for its work, or nil if it has failed.
func (view *Queue) awaitTurn(c *Command, err error, site site) *stream {
	turn := make(chan struct{})
	c.work.site, c.work.slowly().turn = site, turn
	done := c.done()
	view.commit(c, err)
	select {
	case <-turn:
		return c.work.stream // nobody else touches these while it is running
	case <-done:
		return nil
	}
}

// endTurn follows the work that a running command has put on its stream.
func (q *queue) endTurn(c *Command, st *stream, err error) {
	q.mu.Lock()
	defer q.unlock()
	st.callers--
	if c.work.site == byLibrary {
		q.calling--
	}
	seq := st.timeline.Begin()
	if err == nil {
		c.work.event, err = st.native.Submit(&markerOp, nil, q.events)
	}
	q.conclude(c, st, nil, seq, err)
}

// Native has a user's function submit work to a native queue.
func (view *Queue) Native(submit func(handle uintptr) error, spans []memory.Span) *Command {
	if view.capture != nil && view.composer == nil && submit != nil {
		l := &LibraryCall{Native: userWork(submit), fixed: true}
		for _, span := range spans {
			l.Uses = append(l.Uses, memory.UseOf(span))
		}
		return view.Call(l, nil)
	}
	c, err := view.begin(backend.KindNative, "")
	err = cmp.Or(err, view.q.useEach(spans))
	if submit == nil {
		err = cmp.Or(err, failure.Nil("function"))
	}
	listed := slices.Clone(view.q.job.claims)
	view.byCaller(c, err, byCaller, func(st *stream) error {
		defer c.work.ticket.Lend(st.native.Handle(), listed)()
		if exclusive, ok := st.native.(backend.ExclusiveStream); ok {
			return exclusive.Lend(submit)
		}
		return submit(st.native.Handle())
	})
	return c
}

// userWork is the function of a [Queue.Native] that is captured.
type userWork func(handle uintptr) error

func (f userWork) Submit(_ context.Context, stream uintptr, _ []memory.Use) (err error) {
	guard(func() error { return f(stream) }, func(failed error) { err = failed })
	return err
}

// Transfer copies between r and the bytes of a Go slice that layout covers. The
// error bad, if any, is what is wrong with the slice.
func (view *Queue) Transfer(ctx context.Context, dir stage.Direction, r memory.Rect, host []byte, layout memory.Layout, bad error) error {
	kind, class, use := backend.KindRead, reads, r.Use(memory.Read)
	if dir == stage.ToDevice {
		kind, class, use = backend.KindWrite, writes, r.Use(memory.Overwrite)
	}
	switch {
	case view == nil && dir == stage.ToDevice:
		return Refused(kind, failure.Nil("queue"), use).Err()
	case view == nil:
		return Refused(kind, failure.Nil("queue")).Err()
	}
	derived := view.WithContext(ctx)
	if view.ctx != nil && view.ctx != ctx && view.ctx.Done() != nil { // either ends it
		both, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(view.ctx, cancel)()
		derived.ctx = both
		if view.ctx.Err() != nil {
			derived.ctx = view.ctx
		}
	}
	c, err := derived.begin(kind, "")
	err = cmp.Or(err, view.q.use("the buffer", use), bad, r.CheckPitch(view.q.info.MaxPitch))
	view.q.job.class, view.q.job.bytes = class, r.Bytes()
	derived.byCaller(c, err, bySlices, func(st *stream) error {
		// Staging would copy twice. Its only gain here is that a short write need not wait.
		if device, ok := view.q.adapter.(backend.HostDevice); ok && (dir == stage.FromDevice || r.Bytes() > stage.MaxUnwaited || st.idle()) {
			slice := memory.Rect{Region: memory.Region{Host: unsafe.Pointer(unsafe.SliceData(host)), Size: layout.Span()}, Layout: layout}
			return c.copyDirectly(derived.ctx, device, dir, r, slice)
		}
		remote := &remote{rect: r, command: c.work.slow}
		remote.Emit = func(op *backend.Op) error {
			_, err := st.native.Submit(op, nil, backend.NoEvent)
			return err
		}
		return view.q.Staging.TransferPitched(derived.ctx, dir, st.timeline, remote, host, layout)
	})
	if dir == stage.FromDevice { // only its retirement shows whether the data is good
		return c.Wait(ctx)
	}
	if c.settled.Load() {
		return c.outcome()
	}
	return nil
}

// ReadPinned copies pinned memory to a Go slice, which it may still write if ctx ends first.
func (view *Queue) ReadPinned(ctx context.Context, r memory.Region, host []byte) error {
	derived := view.WithContext(ctx)
	c, err := derived.begin(backend.KindRead, "")
	j := &view.q.job
	c.work.site, j.bytes, j.task = onHost, r.Size, func(context.Context) error {
		copy(host, hostBytes(r.Host, r.Size))
		return nil
	}
	return derived.commit(c, cmp.Or(err, view.q.use("the buffer", memory.Use{Region: r, Access: memory.Read}))).Wait(ctx)
}

// copyDirectly copies between r and a Go slice, after the earlier work of c's stream.
func (c *Command) copyDirectly(ctx context.Context, device backend.HostDevice, dir stage.Direction, r, slice memory.Rect) error {
	if err := ctx.Err(); err != nil || r.Bytes() == 0 {
		return err
	}
	if err := c.work.stream.timeline.Wait(ctx); err != nil {
		return err
	}
	op := new(backend.Op)
	if dir == stage.ToDevice {
		op.SetCopy(&r, &slice)
	} else {
		op.SetCopy(&slice, &r)
	}
	return device.TransferNow(ctx, op)
}

// remote is the device's side of a transfer. Its command holds the memory.
type remote struct {
	backend.Encoder
	rect    memory.Rect
	command *slowWork
}

func (r *remote) Copy(dir stage.Direction, pinned []byte, offset int, _ uint64) error {
	r.command.copied = true
	return r.CopyStaged(&r.rect, offset, pinned, dir == stage.ToDevice)
}
