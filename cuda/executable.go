package cuda

import (
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/outcome"
)

// Executable is a graph that is ready for [Stream.LaunchGraph]. Its launches run one
// after another, even on different streams. A change affects only later ones. Two
// executables that have a Go kernel's node in common also run one after another.
type Executable struct {
	_ [0]func()

	cu       *Context
	lifetime *lifetime.Object
	*executableState
}

// executableState is the part of an Executable that its release needs.
type executableState struct {
	handle     driver.GraphExec
	overlapped *overlapped // nil unless the graph has a chain of Go kernels
	// The driver needs the graph that it was made from in order to change a node.
	source *graphState // nil if the graph gave out no Node
	origin lifetime.Holds

	mu      sync.Mutex // the driver's executables are not safe for concurrent use
	kept    map[driver.GraphNode]*kept
	effects *effects   // the summary of kept; nil after a change
	relay   relayOwner // for the Go kernels that Set has given it
	// With either of these, kept has operations that do not run.
	disabled map[driver.GraphNode]struct{}
	replaced bool // Set has changed a node that kept knows by another graph's handle

	first, updated *nativeGraph // the graphs that it was made from, and last updated from
}

// Instantiate makes an executable from the graph as it is now.
func (g *Graph) Instantiate() (*Executable, error) {
	state, lib := new(executableState), g.core.Lib
	x, err := g.cu.newExecutable(state, Owned(), func() (handle driver.GraphExec, err error) {
		err = g.whole(func() error {
			if err := g.checkFreed(); err != nil {
				return err
			}
			if len(g.conditions) > 0 {
				return failure.Invalidf("the graph has a condition that no node takes; add its node, or leave it out")
			}
			handle, err = lib.GraphInstantiate(g.handle, 0)
			if err != nil {
				const advice = "a graph with allocations or conditional nodes can have one executable at a time: close the other, and call Context.Reclaim"
				return hint(hint(err, driver.ErrNotSupported, advice), driver.ErrInvalidValue, advice)
			}
			state.first, state.overlapped = g.native.use(), g.overlap()
			state.kept = g.keepAgain()
			if g.hasNodes() && state.origin.Add(g.lifetime) {
				state.source = g.graphState
			}
			return nil
		})
		return handle, err
	})
	return x, fail("instantiate", g, err)
}

// keepAgain returns a second claim on what a locked graph uses.
func (g *graphState) keepAgain() map[driver.GraphNode]*kept {
	parts := make(map[driver.GraphNode]*kept, len(g.kept))
	for node, k := range g.kept {
		parts[node] = new(kept)
		parts[node].addAll(k)
	}
	return parts
}

// hasNodes reports whether the graph has given out a [Node].
func (g *graphState) hasNodes() bool { return len(g.kept) > 1 || g.kept[0] == nil }

// WrapExecutable makes an Executable from a native one of this context, whose owner
// must keep alive what it uses.
func (cu *Context) WrapExecutable(handle driver.GraphExec, own Ownership) (*Executable, error) {
	x, err := cu.newExecutable(&executableState{kept: make(map[driver.GraphNode]*kept)}, own, given(handle))
	return x, fail("wrap an executable graph", cu, err)
}

func (cu *Context) newExecutable(state *executableState, own Ownership, create func() (driver.GraphExec, error)) (*Executable, error) {
	lib, device := cu.core.Lib, cu.device.Handle()
	state.disabled = make(map[driver.GraphNode]struct{})
	object, err := cu.lifetime.New(func() (spec lifetime.Spec, err error) {
		state.handle, err = reclaiming(create)
		spec = own.inner().Destroying("executable graph", lifetime.Stalling, func() error {
			_ = lib.GraphExecDestroy(state.handle)
			state.first.drop()
			// The driver would go on reserving the memory of its allocation nodes.
			return lib.DeviceGraphMemTrim(device)
		})
		return spec.AndThen(func() {
			state.overlapped.destroy(lib)
			state.updated.drop()
			dropAll(state.kept)
			state.relay.drop()
			state.origin.Drop()
		}), err
	})
	if err != nil {
		return nil, err
	}
	return &Executable{cu: cu, lifetime: object, executableState: state}, nil
}

// LaunchGraph submits the work of x.
func (s *Stream) LaunchGraph(x *Executable) error {
	if hostThreads.has() {
		return fail("launch a graph", s, errInHostFunction)
	}
	seq := s.timeline.Begin()
	err := s.lockGraph(x, seq)
	if err == nil {
		e := x.effects
		if e == nil {
			e = x.summarize()
		}
		switch {
		case x.overlapped != nil:
			err = x.launchInTurn(s, e, seq)
		case s.tap != nil || e.involvesHost() || outcome.AnyTracked(e.work[0].uses) && s.journal.Needs(e.work[0].uses):
			err = e.launch(s, x.handle, seq)
		default:
			err = s.native.LaunchPlainGraph(x.handle)
		}
		x.mu.Unlock()
	}
	s.timeline.End()
	if err != nil {
		return fail("launch a graph", s, err)
	}
	return nil
}

// summarize works out the effects of x, which is locked.
func (x *Executable) summarize() *effects {
	x.effects = new(effects)
	for _, k := range x.kept {
		x.effects.join(&k.effects)
	}
	if len(x.disabled) > 0 || x.replaced {
		x.effects.mayNotRun()
	}
	x.effects.summarize()
	return x.effects
}

// UploadGraph sends x to the device without running it, which its first launch would
// otherwise have to do.
func (s *Stream) UploadGraph(x *Executable) error {
	return fail("upload a graph", s, s.submit(func(seq uint64) error {
		if err := s.lockGraph(x, seq); err != nil {
			return err
		}
		defer x.mu.Unlock()
		return s.core.Lib.GraphUpload(x.current(), s.handle)
	}))
}

// lockGraph locks x, and keeps it for the submission seq.
func (s *Stream) lockGraph(x *Executable, seq uint64) error {
	switch {
	case s.lifetime.Closed():
		return s.lifetime.ErrClosed()
	case x == nil:
		return failure.Nil("executable")
	case s.capture != nil:
		return failure.Invalidf("an executable cannot be part of a graph; add its Graph as a ChildOp")
	case x.cu.core != s.core:
		return errForeign(x.lifetime)
	}
	x.mu.Lock()
	if !x.lifetime.Reuse(s.timeline, seq) && !x.lifetime.Use(s.timeline, seq) {
		x.mu.Unlock()
		return x.lifetime.ErrClosed()
	}
	return nil
}

// changing runs f with the executable to itself.
func (x *Executable) changing(f func() error) error {
	return holding(x.lifetime, func() error {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.overlapped.retire()
		return f()
	})
}

// changingNode is changing for a node of the graph that x was made from, which may
// be closed by now.
func (x *Executable) changingNode(n *Node, f func() error) error {
	return x.changing(func() error {
		n.graph.timeline.Begin()
		defer n.graph.timeline.End()
		return hint(f(), driver.ErrInvalidValue, "the node must be older than the executable, and keep its kinds of memory and its context")
	})
}

func (x *Executable) checkNode(n *Node) error {
	switch {
	case n == nil:
		return failure.Nil("node")
	case n.graph.graphState != x.source:
		return failure.Invalidf("the node is not one of the graph that the executable was made from")
	}
	return nil
}

// Set changes what one node does, to an operation of the same kind. The node is one
// of the graph that x was made from, which does not change.
func (x *Executable) Set(n *Node, op Op) error {
	err := x.checkNode(n)
	if err != nil {
		return fail("change a node", x, err)
	}
	return fail("change "+n.kind, x, n.graph.preparing(op, &x.relay, func(p *plan) error {
		if err := n.checkChange(p, p.update != nil); err != nil {
			return err
		}
		return x.changingNode(n, func() error {
			if err := p.update(x.handle, n.handle); err != nil {
				return err
			}
			k, old := n.take(p), x.kept[n.handle]
			if old == nil || !k.sameAs(&old.effects) {
				x.effects = nil
			}
			if old == nil {
				x.replaced = true
			} else {
				old.holds.Drop(x.lifetime.Pending()...)
			}
			x.kept[n.handle] = k
			return nil
		})
	}))
}

// SetEnabled says whether a kernel, copy or fill node does its work.
func (x *Executable) SetEnabled(n *Node, enabled bool) error {
	err := x.checkNode(n)
	if err == nil {
		var flag uint32
		if enabled {
			flag = 1
		}
		err = x.changingNode(n, func() error {
			if err := x.cu.core.Lib.GraphNodeSetEnabled(x.handle, n.handle, flag); err != nil {
				return err
			}
			whole := len(x.disabled) == 0
			if enabled {
				delete(x.disabled, n.handle)
			} else {
				x.disabled[n.handle] = struct{}{}
			}
			if whole != (len(x.disabled) == 0) {
				x.effects = nil
			}
			return nil
		})
	}
	return fail("enable or disable a node", x, err)
}

var updateRefusals = map[driver.GraphExecUpdateResult]string{
	driver.GraphExecUpdateErrorTopologyChanged:           "its nodes or their order differ",
	driver.GraphExecUpdateErrorNodeTypeChanged:           "a node is of another kind",
	driver.GraphExecUpdateErrorFunctionChanged:           "a node has another kernel",
	driver.GraphExecUpdateErrorUnsupportedFunctionChange: "a node has a kernel that cannot replace the old one",
	driver.GraphExecUpdateErrorParametersChanged:         "a copy or a fill differs in more than its addresses",
	driver.GraphExecUpdateErrorAttributesChanged:         "a launch has other options",
	driver.GraphExecUpdateErrorNotSupported:              "it has a node that cannot be updated",
}

// Update makes x do the work of g, which must have the same nodes in the same
// order, as a second capture of the same function does. That is cheaper than
// instantiating g. If it fails, x is as it was.
func (x *Executable) Update(g *Graph) error {
	return fail("update", x, x.changing(func() error {
		switch {
		case g == nil:
			return failure.Nil("graph")
		case g.core != x.cu.core:
			return errForeign(g.lifetime)
		}
		return g.whole(func() error {
			if err := g.checkFreed(); err != nil {
				return err
			}
			info, err := g.core.Lib.GraphExecUpdate(x.handle, g.handle)
			if err != nil {
				if why, ok := updateRefusals[info.Result]; ok {
					return failure.Invalidf("%v does not fit, as %s (%w); instantiate it instead", g, why, err)
				}
				return hint(err, driver.ErrGraphExecUpdateFailure, "instantiate the graph instead")
			}
			old := x.kept
			x.effects, x.replaced = nil, false
			x.updated.drop()
			x.kept, x.updated = g.keepAgain(), g.native.use()
			dropAll(old, x.lifetime.Pending()...)
			return nil
		})
	}))
}

// Context returns the context that made the executable.
func (x *Executable) Context() *Context { return x.cu }

// Handle returns the native executable graph, which is valid until Close.
func (x *Executable) Handle() driver.GraphExec {
	x.overlapped.retire() // foreign code may change it
	return x.handle
}

// String names the executable as errors do.
func (x *Executable) String() string { return x.lifetime.String() }

// Close closes the executable. Its pending launches go on.
func (x *Executable) Close() error { return closeObject(x.lifetime) }
