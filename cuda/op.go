package cuda

import (
	"cmp"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/launch"
)

// Op is what a node of a [Graph] does. The zero Op does nothing, and serves to
// join many nodes into one. Making an Op cannot fail: a mistake is reported by the
// call that uses it.
//
// What has no Op, such as a launch with options or a pitched copy, can be captured
// and added as a [ChildOp].
type Op struct {
	kind    string
	prepare func(*plan) error
}

// String names the kind of node.
func (op Op) String() string { return cmp.Or(op.kind, "an empty node") }

// plan is an Op that has been checked for one graph.
type plan struct {
	kind  string
	graph *Graph
	lib   *driver.Lib
	relay *relayOwner // for a Go kernel
	*kept

	add    func(g driver.Graph, after *driver.GraphNode, n uint64) (driver.GraphNode, error)
	edit   func(driver.GraphNode) error                   // optional: changes a graph's node
	update func(driver.GraphExec, driver.GraphNode) error // optional: changes an executable's
	end    func()                                         // optional

	event  *Event
	bodies []*Graph
}

// preparing checks op, and holds what it uses while f runs, or longer if f takes
// that. It locks no graph for f, so that an op can lock another one first.
func (g *Graph) preparing(op Op, relay *relayOwner, f func(*plan) error) error {
	if hostThreads.has() {
		return errInHostFunction
	}
	p := &plan{kind: op.String(), graph: g, lib: g.core.Lib, relay: relay, kept: &kept{graph: g.graphState}}
	p.add = p.lib.GraphAddEmptyNode
	defer func() {
		if p.end != nil {
			p.end()
		}
		if p.kept != nil {
			p.holds.Drop()
		}
	}()
	if op.prepare != nil {
		if err := op.prepare(p); err != nil {
			return err
		}
	}
	return f(p)
}

// take passes what p uses to the caller.
func (p *plan) take() (k *kept) {
	k, p.kept = p.kept, nil
	return k
}

// withParams completes a plan from the driver's three functions for a kind of node.
func withParams[P any](p *plan, params P,
	add func(driver.Graph, *driver.GraphNode, uint64, P) (driver.GraphNode, error),
	edit func(driver.GraphNode, P) error,
	update func(driver.GraphExec, driver.GraphNode, P) error,
) {
	p.add = func(g driver.Graph, after *driver.GraphNode, n uint64) (driver.GraphNode, error) {
		return add(g, after, n, params)
	}
	p.update = func(x driver.GraphExec, node driver.GraphNode) error { return update(x, node, params) }
	if edit != nil {
		p.edit = func(node driver.GraphNode) error { return edit(node, params) }
	}
}

// withContext is [withParams] for the kinds whose functions also take a context.
func withContext[P any](p *plan, params P,
	add func(driver.Graph, *driver.GraphNode, uint64, P, driver.Context) (driver.GraphNode, error),
	edit func(driver.GraphNode, P) error,
	update func(driver.GraphExec, driver.GraphNode, P, driver.Context) error,
) {
	cu := p.graph.core.Native
	withParams(p, params, func(g driver.Graph, after *driver.GraphNode, n uint64, params P) (driver.GraphNode, error) {
		return add(g, after, n, params, cu)
	}, edit, func(x driver.GraphExec, node driver.GraphNode, params P) error { return update(x, node, params, cu) })
}

// idle makes p an empty node, as the driver refuses an operation with no work.
func (p *plan) idle() error {
	p.kind += " with no work"
	p.edit = func(driver.GraphNode) error { return nil }
	p.update = func(driver.GraphExec, driver.GraphNode) error { return nil }
	return nil
}

func (p *plan) keepMemory(uses ...memory.Use) error {
	for _, r := range uses {
		if r.Err != nil {
			return r.Err
		}
		if err := p.kept.add(r.Lifetime); err != nil {
			return err
		}
	}
	p.note(uses...)
	return nil
}

// KernelOp launches a kernel, as [Stream.Launch] does. If a Go kernel faults, that launch of
// the graph fails as a whole.
func KernelOp(config launch.Config, call launch.Call) Op {
	return Op{"a kernel node", func(p *plan) error {
		c := (*kernelcall.Call)(&call)
		k, err := p.graph.cu.load(c)
		if err != nil {
			return err
		}
		var shape kernelcall.Shape
		err = (*kernelcall.Config)(&config).Resolve(&k.Limits, &shape)
		if err == nil {
			err = admit(p.graph.core, k, c, p.kept.add)
		}
		if err != nil {
			return failure.Newf(err, "%s: %w", k.Name, err)
		}
		if shape.Empty() {
			return p.idle()
		}
		p.note(c.AppendUses(nil)...)
		relay, err := p.relay.lend(p.graph.cu, k, p.kept)
		if err != nil {
			return err
		}
		params, err := cudacore.KernelNode(new(kernelcall.Frame), k, c, &shape, relay)
		withParams(p, &params, p.lib.GraphAddKernelNode, p.lib.GraphKernelNodeSetParams, p.lib.GraphExecKernelNodeSetParams)
		return err
	}}
}

// CopyOp copies src to dst, as [Copy] does.
func CopyOp[T any](dst, src launch.Span[T]) Op {
	to, from := memory.RegionOf(dst), memory.RegionOf(src)
	return Op{"a copy node", func(p *plan) error {
		if err := cmp.Or(checkCopy(new(memory.RowOf(to)), new(memory.RowOf(from)), memory.SizeOf[T]()), p.keepMemory(overwriting(to), reading(from))); err != nil {
			return err
		}
		if to.Size == 0 {
			return p.idle()
		}
		withContext(p, &driver.Memcpy3D{
			SrcMemoryType: driver.MemoryTypeUnified, SrcDevice: driver.DevicePtr(from.Address),
			DstMemoryType: driver.MemoryTypeUnified, DstDevice: driver.DevicePtr(to.Address),
			WidthInBytes: uint64(to.Size), Height: 1, Depth: 1,
		}, p.lib.GraphAddMemcpyNode, p.lib.GraphMemcpyNodeSetParams, p.lib.GraphExecMemcpyNodeSetParams)
		return nil
	}}
}

// FillOp sets every element of dst to value, as [Fill] does. The driver's node
// repeats only a word of up to four bytes, so capture a Fill with any other value.
func FillOp[T any](dst launch.Span[T], value T) Op {
	r := memory.RegionOf(dst)
	return Op{"a fill node", func(p *plan) error {
		if err := p.keepMemory(overwriting(r)); err != nil {
			return err
		}
		if r.Size == 0 {
			return p.idle()
		}
		word, repeats := p.graph.core.Device.Info().Word(memory.Bytes([]T{value}), r.Address)
		if !repeats {
			return failure.Invalidf("the value does not repeat every %d bytes, as one node needs; capture a Fill instead", len(word))
		}
		params := cudacore.FillNode(&backend.Op{Kind: backend.Fill, Dst: backend.Place{Address: r.Address}, Size: r.Size, Pattern: word})
		withContext(p, &params, p.lib.GraphAddMemsetNode, p.lib.GraphMemsetNodeSetParams, p.lib.GraphExecMemsetNodeSetParams)
		return nil
	}}
}

// HostOp runs a host function, as [Stream.CallHost] does.
func HostOp(f func() error) Op {
	return Op{"a host node", func(p *plan) error {
		call, params, err := p.graph.cu.newHostCall(f, p.kept.add)
		p.calls = append(p.calls, call)
		withParams(p, &params, p.lib.GraphAddHostNode, p.lib.GraphHostNodeSetParams, p.lib.GraphExecHostNodeSetParams)
		return err
	}}
}

// ValuesOp waits on and writes values, as [Stream.Values] does.
func ValuesOp(steps ...ValueStep) Op {
	steps = append([]ValueStep(nil), steps...)
	return Op{"a values node", func(p *plan) error {
		batch, err := p.graph.cu.device.batch(steps, p.kept.add)
		if len(batch) == 0 {
			return cmp.Or(err, p.idle())
		}
		withParams(p, &driver.BatchMemOpNodeParams{Ctx: p.graph.core.Native, Count: uint32(len(batch)), ParamArray: &batch[0]},
			p.lib.GraphAddBatchMemOpNode, p.lib.GraphBatchMemOpNodeSetParams, p.lib.GraphExecBatchMemOpNodeSetParams)
		return nil
	}}
}

// RecordOp records e in each launch, for the host and for streams outside the graph.
func RecordOp(e *Event) Op {
	return Op{"a record node", func(p *plan) error {
		if err := p.keepEvent(e); err != nil {
			return err
		}
		if e.core != p.graph.core {
			return errForeign(e.lifetime)
		}
		p.records = append(p.records, e.eventState)
		withParams(p, e.expose(), p.lib.GraphAddEventRecordNode, p.lib.GraphEventRecordNodeSetEvent, p.lib.GraphExecEventRecordNodeSetEvent)
		return nil
	}}
}

// AfterOp waits for the recording of e that is current at each launch, and passes on its
// failure as [Stream.After] does.
func AfterOp(e *Event) Op {
	return Op{"a wait node", func(p *plan) error {
		if err := p.keepEvent(e); err != nil {
			return err
		}
		p.awaits = append(p.awaits, e.eventState)
		withParams(p, e.expose(), p.lib.GraphAddEventWaitNode, p.lib.GraphEventWaitNodeSetEvent, p.lib.GraphExecEventWaitNodeSetEvent)
		return nil
	}}
}

func (p *plan) keepEvent(e *Event) error {
	p.event = e
	switch {
	case e == nil:
		return failure.Nil("event")
	case !sameDriver(e.core.Bare, p.graph.core.Bare):
		return errForeign(e.lifetime)
	case !p.holds.Add(e.lifetime):
		return e.lifetime.ErrClosed()
	}
	return nil
}

// ChildOp runs a copy of child, as that is when the node is added or set. The
// child cannot have allocations or conditional nodes.
func ChildOp(child *Graph) Op {
	return Op{"a child node", func(p *plan) error {
		switch {
		case child == nil:
			return failure.Nil("graph")
		case child.core != p.graph.core:
			return errForeign(child.lifetime)
		}
		return child.whole(func() error {
			clone, err := p.lib.GraphClone(child.handle)
			if err != nil {
				return hint(err, driver.ErrNotSupported, "a child cannot have allocations or conditional nodes; add those to the parent")
			}
			p.end = func() { _ = p.lib.GraphDestroy(clone) }
			for _, k := range child.kept {
				p.addAll(k)
			}
			p.summarize()
			withParams(p, clone, p.lib.GraphAddChildGraphNode, nil, p.lib.GraphExecChildGraphNodeSetParams)
			return nil
		})
	}}
}
