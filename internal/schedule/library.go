package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
)

// LibraryCall is a call of a vendor's library, which becomes a step of a composed command.
// Its maker must not change it once it is submitted.
type LibraryCall struct {
	Name string
	// Uses is its memory. The library's own objects are listed too, as empty regions, or as one
	// byte that is read and written if their calls must keep their order. A zero Use holds a place.
	Uses  []memory.Use
	Names []string // of the uses, in errors; may be nil
	// Scratch is how many bytes of scratch memory it needs, which then are a further use.
	Scratch int
	// Exactly one of these is set. Each gets the uses, which a graph may have bound to other memory.
	Native NativeWork
	Host   HostWork

	Waits  bool            // Native may wait for other processes, so it gets a goroutine of its own
	Hazard *outcome.Hazard // fails the work that has not ended; may be nil
	fixed  bool            // Native can be called only once, so its memory cannot be bound
}

// NativeWork is work that a library submits to a native queue, which a graph may be capturing.
type NativeWork interface {
	Submit(ctx context.Context, stream uintptr, uses []memory.Use) error
}

// HostWork is what stands in for a library on a device without one. It runs in the order of a
// stream, and each use has its Host.
type HostWork interface {
	Run(uses []memory.Use)
}

// IsHost reports whether the device's memory is the host's.
func (dev *Device) IsHost() bool {
	_, ok := dev.d.adapter.(backend.HostDevice)
	return ok
}

// Capturing reports whether the queue's commands go to a graph.
func (view *Queue) Capturing() bool { return view != nil && view.capture != nil }

// Call submits a call of a library. The error bad, if any, refuses it. Where [Queue.TryCall]
// applies, try that first.
func (view *Queue) Call(l *LibraryCall, bad error) *Command {
	if view == nil {
		return Refused(backend.KindNative, failure.Nil("queue"), l.Uses...)
	}
	return view.compose(backend.KindNative, l.Name, func(steps *Queue) error { return steps.composer.call(l, bad) }, nil)
}

// call records the steps of l.
func (co *composer) call(l *LibraryCall, bad error) error {
	view, uses := &co.view, l.Uses
	live := bad == nil && l.Native != nil && view.capture == nil
	if live && l.Scratch == 0 { // the usual call takes the lock only once
		return co.addCall(part{call: l}, l.Names, uses, nil)
	}
	if err := co.addCall(part{declares: l}, l.Names, uses, nil); err != nil || bad != nil {
		return cmp.Or(bad, err)
	}
	if l.Scratch > 0 {
		m, err := view.Scratch(l.Scratch, Uninitialized)
		if err != nil {
			return err
		}
		uses = append(uses, memory.Use{Region: m.Region, Access: memory.Overwrite})
	}
	switch {
	case live:
		return co.addCall(part{call: l}, l.Names, uses, nil)
	case l.Native != nil:
		op, object, err := view.q.captureCall(view.context(), l, uses)
		if err != nil {
			return err
		}
		defer object.Close() // the step holds it
		return co.addCall(part{call: l}, l.Names, append(slices.Clip(uses), memory.Use{Region: memory.Region{Lifetime: object}}), op)
	case view.device.IsHost():
		return co.addCall(part{call: l}, l.Names, uses, hostOp(l, uses))
	}
	return co.stage(l)
}

// addCall adds a part that makes a call, or only declares its uses. If a call has no operation,
// the library is called when the command goes to its stream.
func (co *composer) addCall(p part, names []string, uses []memory.Use, op *backend.Op) (err error) {
	q := co.view.q
	q.mu.Lock()
	defer q.unlock()
	r := co.recording
	if r == nil {
		return errComposeEnded
	}
	for i := range uses {
		err = cmp.Or(err, r.declare(q.device, &uses[i], i, names))
	}
	if op != nil {
		*r.addOp() = *op
	}
	l, added := p.call, r.endPart()
	added.call, added.declares = l, p.declares
	if l != nil && op == nil {
		r.load += libraryLoad
		r.calls, r.waits = true, r.waits || l.Waits
	}
	if l != nil && l.Hazard != nil {
		r.hazards = append(r.hazards, l.Hazard)
	}
	return err
}

// libraryLoad is how many operations a library's call is taken to put on a stream.
const libraryLoad = 2

// hostOp returns the operation that runs l on memory that the host can reach.
func hostOp(l *LibraryCall, uses []memory.Use) *backend.Op {
	uses = slices.Clone(uses)
	for i := range uses {
		if use := &uses[i]; use.Host == nil {
			use.Host = *(*unsafe.Pointer)(unsafe.Pointer(&use.Address))
		}
	}
	return &backend.Op{Kind: backend.Call, Name: l.Name, Func: func() { l.Host.Run(uses) }}
}

// stage runs host work on copies of its memory, for the software device. The device's checks
// then see ordinary copies, and need know nothing of the library.
func (co *composer) stage(l *LibraryCall) error {
	view, staged := &co.view, slices.Clone(l.Uses)
	for i, use := range l.Uses {
		if use.Size == 0 {
			continue
		}
		m, err := view.device.AllocPinned(use.Size)
		if err != nil {
			return err
		}
		defer m.Lifetime.Close() // the steps hold it
		staged[i].Region = m.Region
		if use.Access != memory.Overwrite {
			view.copyRows(&staged[i], &use)
		}
	}
	if err := co.addCall(part{call: l}, l.Names, staged, hostOp(l, staged)); err != nil {
		return err
	}
	for i, use := range l.Uses {
		if use.Size > 0 && use.Access != memory.Read {
			view.copyRows(&use, &staged[i])
		}
	}
	return nil
}

// copyRows copies between two uses of one shape, and leaves their gaps alone.
func (view *Queue) copyRows(to, from *memory.Use) {
	rows := to.Rows
	if rows == nil {
		view.Copy(memory.RowOf(to.Region), memory.RowOf(from.Region), 1)
		return
	}
	plane := memory.Layout{Box: memory.Box{Width: int(rows.Width), Height: int(rows.Height), Depth: 1}, Row: int(rows.RowPitch), Plane: int(rows.RowPitch * rows.Height)}
	for at := 0; at < to.Size; at += int(rows.PlanePitch) { // which need not be a multiple of a row's
		cut := func(r memory.Region) memory.Rect {
			return memory.Rect{Region: memory.Slice[byte](r, at, at+plane.Span()), Layout: plane}
		}
		view.Copy(cut(to.Region), cut(from.Region), 1)
	}
}

// captureCall returns an operation that replays what l submits, and the lifetime of its graph.
func (d *device) captureCall(ctx context.Context, l *LibraryCall, uses []memory.Use) (op *backend.Op, _ *lifetime.Object, err error) {
	if d.info.Features&backend.Graphs == 0 {
		return nil, nil, failure.Newf(errors.ErrUnsupported, "%s lacks native graphs, without which native work cannot be captured; submit it beside the graph", d.info.ID)
	}
	object, err := d.inner.New(func() (lifetime.Spec, error) {
		native, err := d.adapter.(backend.GraphDevice).CaptureGraph(func(stream uintptr) error { return l.Native.Submit(ctx, stream, uses) })
		if err != nil {
			return lifetime.Spec{}, err
		}
		op = &backend.Op{Kind: backend.Replay, Name: l.Name, Graph: native}
		return lifetime.Owned().Spec("graph", lifetime.Stalling, native.Close), nil
	})
	return op, object, err
}

// checkOverlaps fails if binding has made the result of a library's call overlap its other memory in a new way.
func (g *graph) checkOverlaps(s *step) error {
	uses := g.boundUses(s)
	for i, a := range uses {
		for k, b := range uses {
			moved := a.Address-b.Address != s.uses[i].Address-s.uses[k].Address
			if moved && a.Access != memory.Read && a.Size > 0 && b.Size > 0 && a.Overlaps(b.Region) {
				return failure.Invalidf("the result of %s overlaps another of its buffers in %v", s.declares.Name, a.Lifetime)
			}
		}
	}
	return nil
}

// rebind gives the step of a library's call the operation for the memory that is bound now.
func (g *graph) rebind(s *step) error {
	uses := g.boundUses(s)
	sameAddress := func(a, b memory.Use) bool { return a.Address == b.Address }
	if slices.EqualFunc(uses, s.uses, sameAddress) || slices.EqualFunc(uses, s.rebound.uses, sameAddress) {
		return nil
	}
	if s.call.Host != nil {
		s.rebound.op, s.rebound.uses = hostOp(s.call, uses), uses
		return nil
	}
	op, object, err := g.captureCall(context.Background(), s.call, uses)
	if err != nil {
		return fmt.Errorf("%s: %w", s.call.Name, err)
	}
	defer object.Close()
	s.holds.Drop()
	s.holds.AddHeld(object)
	s.rebound.op, s.rebound.uses = op, uses
	return nil
}

// submitCalls puts a command whose turn has come on its stream. It does not have the scheduler's
// lock, as a library may wait while it loads its kernels, or while it connects.
func (q *queue) submitCalls(c *Command) {
	r, st := c.work.steps, c.work.stream // nobody else touches these while it is running
	var err error
	var before part
	for _, p := range r.parts {
		if err == nil && p.call != nil && p.ops == before.ops {
			call := func() error { return p.call.Native.Submit(r.ctx, st.native.Handle(), r.uses[before.uses:p.uses]) }
			if r.stepwise {
				err = c.work.timeCall(st, p.call.Name, call)
			} else {
				err = call()
			}
		}
		for i := before.ops; i < p.ops && err == nil; i++ {
			r.ops[i].Report = r.report
			st.timeline.Begin()
			if r.stepwise {
				_, err = c.work.submitStep(st, &r.ops[i], nil, backend.NoEvent)
			} else {
				_, err = st.native.Submit(&r.ops[i], nil, backend.NoEvent)
			}
			st.timeline.End()
		}
		before = p
	}
	q.endTurn(c, st, err)
}

// exposeToHazards has c fail with the hazards of its libraries. It returns one that has failed already.
func (c *Command) exposeToHazards(j *job) (err error) {
	var hazards []*outcome.Hazard
	if j.replay != nil {
		hazards = j.replay.hazards
	} else if r := c.work.steps; r != nil {
		hazards = r.hazards
	}
	for _, h := range hazards {
		err = cmp.Or(err, h.Expose(c.work.ticket))
	}
	return err
}
