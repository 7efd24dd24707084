package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/failure"
	"github.com/gustgpu/gust/internal/lifetime"
	"github.com/gustgpu/gust/internal/memory"
	"github.com/gustgpu/gust/internal/pack"
)

// Graph is a captured sequence of commands.
type Graph struct {
	_ [0]func()

	g    *graph
	life *lifetime.Object
}

// graph is the part of a Graph that its release may refer to.
type graph struct {
	*device
	inOrder bool
	// The scheduler's lock guards these, and the steps, during the capture.
	ended bool
	err   error

	changing sync.Mutex // guards the rest; it is taken before the scheduler's lock
	closed   bool
	steps    []*step
	bindings []*binding
	plan     *plan // nil after a change of memory
	native   *nativeGraph
}

// step is a captured command.
type step struct {
	op     *backend.Op
	uses   []memory.Use
	copied *[2]Rect // the destination and the source of a copy
	after  []int    // the steps of its wait list
	// joins is whether it follows all earlier steps, and gates whether all later
	// ones follow it.
	joins, gates bool
	holds        lifetime.Holds
}

// binding puts other memory in the place of a captured range.
type binding struct {
	captured, actual memory.Region
	holds            lifetime.Holds
}

var (
	errCaptured     = failure.Invalidf("it is captured for a graph, and does not run by itself; wait for the event of LaunchGraph")
	errCaptureEnded = failure.Invalidf("the capture has ended; use the queue that Capture was called on")
	errNoGraph      = ErrNil("graph")
)

// Capture makes a graph of the commands that f submits to its argument.
func (v *Queue) Capture(f func(*Queue) error) (*Graph, error) {
	fail := func(err error) (*Graph, error) { return nil, Fail("capture", v, err) }
	switch {
	case f == nil:
		return fail(ErrNil("function"))
	case v.capture != nil:
		return fail(failure.Invalidf("the queue is capturing already"))
	}
	g := &graph{device: v.q.device, inOrder: v.q.only != nil}
	life, err := v.device.life.New(func() (lifetime.Spec, error) {
		if v.life.Closed() {
			return lifetime.Spec{}, v.life.ErrClosed()
		}
		return lifetime.Spec{Kind: "graph", Closing: g.close}, nil
	})
	if err != nil {
		return fail(err)
	}
	complete := false
	defer func() { // f may panic
		if !complete {
			life.Close()
		}
	}()
	err = f(&Queue{q: v.q, root: v.root, device: v.device, life: v.life, capture: g})
	if mistake := g.end(); mistake != nil {
		return fail(mistake)
	}
	if err != nil {
		return nil, err
	}
	p, err := g.acquire(life)
	if err != nil {
		return fail(err)
	}
	g.release(p)
	complete = true
	return &Graph{g: g, life: life}, nil
}

// end ends the capture, and returns its first mistake.
func (g *graph) end() error {
	g.mu.Lock()
	defer g.unlock()
	g.ended = true
	return g.err
}

func (g *graph) close() {
	_ = g.end()
	g.changing.Lock()
	defer g.changing.Unlock()
	g.closed = true
	g.setPlan(nil)
	g.setNative(nil)
	for _, s := range g.steps {
		s.holds.Drop()
	}
	for _, b := range g.bindings {
		b.holds.Drop()
	}
	g.steps, g.bindings = nil, nil
}

// add takes the place of the submission of c, which ends at once.
func (g *graph) add(v *Queue, c *Command, err error) {
	switch {
	case g.ended:
		err = errCaptureEnded
	case err == nil:
		err = g.addStep(v, c)
	}
	if err != nil && !g.ended && g.err == nil {
		g.err = describe(fmt.Sprintf("command %d, %s", len(g.steps)+1, c.action()), nil, err)
	}
	v.q.job.forget()
	g.unpin(c.work)
	c.work, c.stage, c.failure = nil, retired, c.mishap(cmp.Or(err, errCaptured))
	c.settled.Store(true)
	if c.details != nil && c.details.done != nil {
		close(c.details.done)
	}
}

func (g *graph) addStep(v *Queue, c *Command) error {
	j := &v.q.job
	if c.work.site != onDevice || c.kind == KindGraph {
		return failure.Invalidf("a graph holds only launches, copies, fills, hints, markers and barriers that the device does itself")
	}
	s := &step{
		op: new(j.op), uses: slices.Clone(j.uses), copied: j.copied,
		joins: c.kind == KindBarrier || c.kind == KindMarker && len(v.after) == 0, gates: g.inOrder || c.kind == KindBarrier,
	}
	for i, d := range v.after {
		if d == nil || !d.settled.Load() || d.captor() != g {
			return failure.Invalidf("event %d of the wait list is not of this capture; give it to LaunchGraph's instead", i+1)
		}
		s.after = append(s.after, d.details.node)
	}
	if err := holdAll(&s.holds, j.lives); err != nil {
		return err
	}
	details := c.detailed()
	details.graph, details.node, c.captured = g, len(g.steps), true
	g.steps = append(g.steps, s)
	return nil
}

// captor returns the graph that captured c, or nil.
func (c *Command) captor() *graph {
	if !c.captured {
		return nil
	}
	return c.details.graph
}

func holdAll(holds *lifetime.Holds, lives []*lifetime.Object) error {
	for _, life := range lives {
		if !holds.Add(life) {
			holds.Drop()
			return life.ErrClosed()
		}
	}
	return nil
}

// Life returns the graph's life.
func (gr *Graph) Life() *lifetime.Object { return gr.life }

func (gr *Graph) change(op string, f func(*graph) error) error {
	g := gr.g
	g.changing.Lock()
	defer g.changing.Unlock()
	if g.closed {
		return Fail(op, gr.life, gr.life.ErrClosed())
	}
	return Fail(op, gr.life, f(g))
}

func within(part, whole memory.Region) bool {
	return part.Life == whole.Life && whole.Address <= part.Address && part.Address+uint64(part.Size) <= whole.Address+uint64(whole.Size)
}

// Bind makes later launches use actual in the place of captured.
func (gr *Graph) Bind(captured, actual memory.Region) error {
	return gr.change("bind a buffer", func(g *graph) error {
		if err := g.checkBinding(captured, actual); err != nil {
			return err
		}
		i := slices.IndexFunc(g.bindings, func(b *binding) bool { return b.captured.Life == captured.Life && b.captured.Overlaps(captured) })
		b := &binding{captured: captured, actual: actual}
		switch {
		case i >= 0 && g.bindings[i].captured != captured:
			return failure.Invalidf("the captured buffer overlaps another view of %v that is bound already", captured.Life)
		case !b.holds.Add(actual.Life):
			return actual.Life.ErrClosed()
		case i >= 0:
			g.bindings[i].holds.Drop()
			g.bindings[i] = b
		default:
			g.bindings = append(g.bindings, b)
		}
		g.setPlan(nil)
		return nil
	})
}

func (g *graph) checkBinding(captured, actual memory.Region) error {
	switch {
	case captured.Err != nil:
		return fmt.Errorf("the captured buffer: %w", captured.Err)
	case actual.Err != nil:
		return fmt.Errorf("the new buffer: %w", actual.Err)
	case captured.Size != actual.Size:
		return failure.Invalidf("the captured buffer has %d bytes and the new one %d; slice it to match", captured.Size, actual.Size)
	case (captured.Host == nil) != (actual.Host == nil):
		return failure.Invalidf("%v and %v must both be pinned, or neither", captured.Life, actual.Life)
	}
	if err := g.check(actual.Life); err != nil {
		return fmt.Errorf("the new buffer: %w", err)
	}
	used := false
	for i, s := range g.steps {
		for _, use := range s.uses {
			if within(use.Region, captured) {
				used = true
			} else if use.Life == captured.Life && use.Size > 0 && use.Overlaps(captured) {
				return failure.Invalidf("command %d uses more of %v than the captured view; bind the whole of what it uses", i+1, use.Life)
			}
		}
	}
	if !used {
		return failure.Invalidf("no captured command uses that part of %v", captured.Life)
	}
	return nil
}

// bound returns the memory that stands in for a captured region.
func (g *graph) bound(r memory.Region) memory.Region {
	for _, b := range g.bindings {
		if within(r, b.captured) {
			offset := int(r.Address - b.captured.Address)
			return memory.Slice[byte](b.actual, offset, offset+r.Size)
		}
	}
	return r
}

// SetCall gives a captured launch other arguments.
func (gr *Graph) SetCall(launch *Command, call *pack.Call) error {
	return gr.change("set a call", func(g *graph) error {
		if launch == nil || !launch.settled.Load() || launch.captor() != g || launch.kind != KindLaunch {
			return failure.Invalidf("the event is not that of a launch which this graph captured")
		}
		index := launch.details.node
		old := g.steps[index]
		k, err := launch.queue.q.kernelOf(call)
		if err != nil {
			return err
		}
		if k.Handle != old.op.Kernel.Handle {
			return failure.Invalidf("the call is of kernel %s, and the captured one of %s", k.Name, old.op.Kernel.Name)
		}
		g.mu.Lock()
		err = call.Use(g.checkArgument)
		g.unlock()
		if err != nil {
			return err
		}
		s := *old
		s.op, s.uses = new(*old.op), call.AppendUses(nil)
		s.op.Call = *call
		if slices.Equal(s.uses, old.uses) { // only scalars differ, so the rest of the plan stands
			if g.steps[index] = &s; g.plan != nil {
				g.plan = g.plan.with(index, g.boundOps(&s)[0])
			}
			return nil
		}
		lives := []*lifetime.Object{k.Life}
		for _, use := range s.uses {
			for _, b := range g.bindings {
				if use.Life == b.captured.Life && use.Size > 0 && use.Overlaps(b.captured) && !within(use.Region, b.captured) {
					return failure.Invalidf("the call uses more of %v than the view that is bound", use.Life)
				}
			}
			lives = append(lives, use.Life)
		}
		s.holds = lifetime.Holds{}
		if err := holdAll(&s.holds, lives); err != nil {
			return err
		}
		old.holds.Drop()
		g.steps[index] = &s
		g.setPlan(nil)
		return nil
	})
}

// LaunchGraph submits the commands of a graph, as one.
func (v *Queue) LaunchGraph(gr *Graph) *Command {
	var p *plan
	bad := errNoGraph
	if gr != nil {
		if bad = v.q.check(gr.life); bad == nil {
			p, bad = gr.g.acquire(gr.life)
		}
	}
	c, err := v.begin(KindGraph, "")
	if j := &v.q.job; bad == nil {
		defer gr.g.release(p)
		j.uses, j.lives, j.replay = append(j.uses, p.uses...), append(j.lives, p.life), p
	}
	return v.commit(c, cmp.Or(err, bad))
}
