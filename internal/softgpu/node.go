package softgpu

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// A recipe makes a command from a call's parameters, under the lock. The calls
// that add a node, change it, and change it in an executable share one.
type recipe func() (command, error)

// from returns a recipe that builds a command from p, and fails if p is nil.
func from[P any](p *P, build func(*P) (command, error)) recipe {
	return func() (command, error) {
		if p == nil {
			return nil, driver.ErrInvalidValue
		}
		return build(p)
	}
}

// grow checks the dependencies of a new node, has complete give it its command and its
// bodies, and adds it to the graph.
func (d *Driver) grow(h driver.Graph, after nodeList, complete func(*node) error) (driver.GraphNode, error) {
	return query(d, h, func(g *graph) (driver.GraphNode, error) {
		edges, err := d.readEdges(g, after)
		if err != nil {
			return 0, err
		}
		n := g.newNode(nil, edges)
		if err := complete(n); err != nil {
			return 0, err
		}
		return d.attach(n).id(), nil
	})
}

func (d *Driver) addNode(h driver.Graph, after nodeList, build recipe) (driver.GraphNode, error) {
	return d.grow(h, after, func(n *node) (err error) {
		n.command, err = build()
		return err
	})
}

// successor builds a command to take the place of n's, whose type it must have.
func (n *node) successor(build recipe) (command, error) {
	c, err := build()
	if err != nil {
		return nil, err
	}
	if !n.is(c.nodeType()) {
		return nil, driver.ErrInvalidValue
	}
	if old, ok := n.command.(*launch); ok { // a node's parameters do not include its attributes
		return c, c.(*launch).takeAttributes(old)
	}
	return c, nil
}

func (d *Driver) setNode(h driver.GraphNode, build recipe) error {
	return change(d, h, func(n *node) error {
		c, err := n.successor(build)
		if err == nil {
			n.command = c
		}
		return err
	})
}

// readNode returns what get reads from a node's command, which must be a C.
func readNode[C command, V any](d *Driver, h driver.GraphNode, get func(C) V) (V, error) {
	return query(d, h, func(n *node) (v V, _ error) {
		c, ok := n.command.(C)
		if !ok {
			return v, driver.ErrInvalidValue
		}
		return get(c), nil
	})
}

// An empty node only gathers dependencies.
type empty struct{}

func (empty) nodeType() driver.GraphNodeType { return driver.GraphNodeTypeEmpty }
func (empty) run(executor) error             { return nil }

func emptyRecipe() (command, error) { return empty{}, nil }

// A child node runs its one body.
type child struct{}

func (child) nodeType() driver.GraphNodeType { return driver.GraphNodeTypeGraph }

// The nodes of events take their meaning from the event's state at each launch.
type (
	eventRecord struct{ *event }
	eventWait   struct{ *event }
)

func (eventRecord) nodeType() driver.GraphNodeType { return driver.GraphNodeTypeEventRecord }
func (eventWait) nodeType() driver.GraphNodeType   { return driver.GraphNodeTypeWaitEvent }

func eventRecipe[C interface {
	command
	~struct{ *event }
}](d *Driver, h driver.Event) recipe {
	return func() (command, error) {
		e, err := findValue[*event](d, h)
		return C{e}, err
	}
}

func (d *Driver) kernelRecipe(p *driver.KernelNodeParams) recipe {
	return from(p, func(p *driver.KernelNodeParams) (command, error) {
		f, err := find[*function](d, p.Func)
		if err != nil {
			return nil, err
		}
		l := shape(p.GridDimX, p.GridDimY, p.GridDimZ, p.BlockDimX, p.BlockDimY, p.BlockDimZ, p.SharedMemBytes)
		return f.newLaunch(l, p.KernelParams, (*uintptr)(unsafe.Pointer(p.Extra)))
	})
}

func (d *Driver) copyRecipe(cu driver.Context, p *driver.Memcpy3D) recipe {
	return from(p, func(p *driver.Memcpy3D) (command, error) {
		if _, err := d.current(cu); err != nil {
			return nil, err
		}
		return d.newTransfer(unpack(p))
	})
}

func (d *Driver) fillRecipe(cu driver.Context, p *driver.MemsetNodeParams) recipe {
	return from(p, func(p *driver.MemsetNodeParams) (command, error) {
		if _, err := d.current(cu); err != nil {
			return nil, err
		}
		return d.newFill(*p)
	})
}

func hostRecipe(p *driver.HostNodeParams) recipe {
	return from(p, func(p *driver.HostNodeParams) (command, error) {
		if p.Fn == 0 {
			return nil, driver.ErrInvalidValue
		}
		return hostCall(*p), nil
	})
}

func (d *Driver) batchRecipe(p *driver.BatchMemOpNodeParams) recipe {
	return from(p, func(p *driver.BatchMemOpNodeParams) (command, error) {
		c, err := d.context(p.Ctx)
		if err != nil {
			return nil, err
		}
		return c.newBatch(p.ParamArray, p.Count, p.Flags)
	})
}

// taggedRecipe is for the calls that take the parameters of any type of node.
// It covers the types that need nothing but a command.
func (d *Driver) taggedRecipe(scope driver.Context, p *driver.GraphNodeParams) recipe {
	return from(p, func(p *driver.GraphNodeParams) (command, error) {
		switch p.Type {
		case driver.GraphNodeTypeEmpty:
			return emptyRecipe()
		case driver.GraphNodeTypeKernel:
			return d.kernelRecipe((*driver.KernelNodeParams)(p.Kernel()))()
		case driver.GraphNodeTypeMemcpy:
			return d.copyRecipe(cmp.Or(p.Memcpy().CopyCtx, scope), &p.Memcpy().CopyParams)()
		case driver.GraphNodeTypeMemset:
			m := p.Memset()
			return d.fillRecipe(cmp.Or(m.Ctx, scope), &driver.MemsetNodeParams{Dst: m.Dst, Pitch: m.Pitch, Value: m.Value, ElementSize: m.ElementSize, Width: m.Width, Height: m.Height})()
		case driver.GraphNodeTypeHost:
			return hostRecipe((*driver.HostNodeParams)(p.Host()))()
		case driver.GraphNodeTypeEventRecord:
			return eventRecipe[eventRecord](d, p.EventRecord().Event)()
		case driver.GraphNodeTypeWaitEvent:
			return eventRecipe[eventWait](d, p.EventWait().Event)()
		case driver.GraphNodeTypeBatchMemOp:
			return d.batchRecipe((*driver.BatchMemOpNodeParams)(p.MemOp()))()
		case driver.GraphNodeTypeExtSemasSignal, driver.GraphNodeTypeExtSemasWait:
			return nil, lacking("external semaphores")
		}
		return nil, driver.ErrInvalidValue
	})
}

// GraphAddNode implements cuGraphAddNode_v2. A child graph is always cloned.
func (d *Driver) GraphAddNode(scope driver.Context, h driver.Graph, nodes *driver.GraphNode, data *driver.GraphEdgeData, count uint64, p *driver.GraphNodeParams) (driver.GraphNode, error) {
	after := nodeList{nodes, data, count}
	switch {
	case p == nil:
		return 0, driver.ErrInvalidValue
	case p.Type == driver.GraphNodeTypeConditional:
		return d.addConditional(h, after, p.Conditional())
	case p.Type == driver.GraphNodeTypeMemAlloc:
		return d.addAllocation(h, after, (*driver.MemAllocNodeParams)(p.Alloc()))
	case p.Type == driver.GraphNodeTypeMemFree:
		return d.addFree(h, after, p.Free().Dptr)
	case p.Type != driver.GraphNodeTypeGraph:
		return d.addNode(h, after, d.taggedRecipe(scope, p))
	case p.Graph().Ownership != driver.GraphChildGraphOwnershipClone:
		return 0, lacking("child graphs that are moved")
	}
	return d.addChild(h, after, p.Graph().Graph)
}

// GraphAddNodeV1 implements cuGraphAddNode.
func (d *Driver) GraphAddNodeV1(scope driver.Context, h driver.Graph, nodes *driver.GraphNode, count uint64, p *driver.GraphNodeParams) (driver.GraphNode, error) {
	return d.GraphAddNode(scope, h, nodes, nil, count, p)
}

// GraphNodeSetParams implements cuGraphNodeSetParams.
func (d *Driver) GraphNodeSetParams(scope driver.Context, h driver.GraphNode, p *driver.GraphNodeParams) error {
	return d.setNode(h, d.taggedRecipe(scope, p))
}

func (d *Driver) addChild(h driver.Graph, after nodeList, body driver.Graph) (driver.GraphNode, error) {
	return d.grow(h, after, func(n *node) error {
		original, err := findValue[*graph](d, body)
		switch {
		case err != nil:
			return err
		case original == n.graph:
			return driver.ErrInvalidValue
		case original.unique():
			return driver.ErrNotSupported
		}
		n.command, n.bodies = child{}, []*graph{d.publish(original.clone(n))}
		return nil
	})
}

// GraphAddChildGraphNode implements cuGraphAddChildGraphNode.
func (d *Driver) GraphAddChildGraphNode(_ driver.Context, h driver.Graph, after *driver.GraphNode, count uint64, body driver.Graph) (driver.GraphNode, error) {
	return d.addChild(h, nodeList{after, nil, count}, body)
}

// GraphChildGraphNodeGetGraph implements cuGraphChildGraphNodeGetGraph.
func (d *Driver) GraphChildGraphNodeGetGraph(_ driver.Context, h driver.GraphNode) (driver.Graph, error) {
	return query(d, h, func(n *node) (driver.Graph, error) {
		if !n.is(driver.GraphNodeTypeGraph) {
			return 0, driver.ErrInvalidValue
		}
		return driver.Graph(n.bodies[0].handle), nil
	})
}

// GraphAddEmptyNode implements cuGraphAddEmptyNode.
func (d *Driver) GraphAddEmptyNode(_ driver.Context, h driver.Graph, after *driver.GraphNode, count uint64) (driver.GraphNode, error) {
	return d.addNode(h, nodeList{after, nil, count}, emptyRecipe)
}

// GraphAddKernelNode implements cuGraphAddKernelNode.
func (d *Driver) GraphAddKernelNode(_ driver.Context, h driver.Graph, after *driver.GraphNode, count uint64, p *driver.KernelNodeParams) (driver.GraphNode, error) {
	return d.addNode(h, nodeList{after, nil, count}, d.kernelRecipe(p))
}

// GraphKernelNodeSetParams implements cuGraphKernelNodeSetParams.
func (d *Driver) GraphKernelNodeSetParams(_ driver.Context, h driver.GraphNode, p *driver.KernelNodeParams) error {
	return d.setNode(h, d.kernelRecipe(p))
}

// GraphKernelNodeGetParams implements cuGraphKernelNodeGetParams.
func (d *Driver) GraphKernelNodeGetParams(_ driver.Context, h driver.GraphNode) (driver.KernelNodeParams, error) {
	return readNode(d, h, func(l *launch) driver.KernelNodeParams {
		// The spare byte keeps the address of an empty last parameter in bounds.
		values := append(slices.Clone(l.Params), 0)
		var args []unsafe.Pointer
		for _, p := range l.function.kernel.Params {
			args = append(args, unsafe.Pointer(&values[p.Offset]))
		}
		return driver.KernelNodeParams{
			Func: driver.Function(l.function.handle), Ctx: driver.Context(l.function.ctx.handle),
			GridDimX: l.Grid.X, GridDimY: l.Grid.Y, GridDimZ: l.Grid.Z,
			BlockDimX: l.Block.X, BlockDimY: l.Block.Y, BlockDimZ: l.Block.Z,
			SharedMemBytes: uint32(l.DynamicShared), KernelParams: unsafe.SliceData(args),
		}
	})
}

// GraphAddMemcpyNode implements cuGraphAddMemcpyNode.
func (d *Driver) GraphAddMemcpyNode(scope driver.Context, h driver.Graph, after *driver.GraphNode, count uint64, p *driver.Memcpy3D, cu driver.Context) (driver.GraphNode, error) {
	return d.addNode(h, nodeList{after, nil, count}, d.copyRecipe(cmp.Or(cu, scope), p))
}

// GraphMemcpyNodeSetParams implements cuGraphMemcpyNodeSetParams.
func (d *Driver) GraphMemcpyNodeSetParams(scope driver.Context, h driver.GraphNode, p *driver.Memcpy3D) error {
	return d.setNode(h, d.copyRecipe(scope, p))
}

// GraphMemcpyNodeGetParams implements cuGraphMemcpyNodeGetParams.
func (d *Driver) GraphMemcpyNodeGetParams(_ driver.Context, h driver.GraphNode) (driver.Memcpy3D, error) {
	return readNode(d, h, (*transfer).pack)
}

// GraphAddMemsetNode implements cuGraphAddMemsetNode.
func (d *Driver) GraphAddMemsetNode(scope driver.Context, h driver.Graph, after *driver.GraphNode, count uint64, p *driver.MemsetNodeParams, cu driver.Context) (driver.GraphNode, error) {
	return d.addNode(h, nodeList{after, nil, count}, d.fillRecipe(cmp.Or(cu, scope), p))
}

// GraphMemsetNodeSetParams implements cuGraphMemsetNodeSetParams.
func (d *Driver) GraphMemsetNodeSetParams(scope driver.Context, h driver.GraphNode, p *driver.MemsetNodeParams) error {
	return d.setNode(h, d.fillRecipe(scope, p))
}

// GraphMemsetNodeGetParams implements cuGraphMemsetNodeGetParams.
func (d *Driver) GraphMemsetNodeGetParams(_ driver.Context, h driver.GraphNode) (driver.MemsetNodeParams, error) {
	return readNode(d, h, func(f *fill) driver.MemsetNodeParams { return f.MemsetNodeParams })
}

// GraphAddHostNode implements cuGraphAddHostNode.
func (d *Driver) GraphAddHostNode(_ driver.Context, h driver.Graph, after *driver.GraphNode, count uint64, p *driver.HostNodeParams) (driver.GraphNode, error) {
	return d.addNode(h, nodeList{after, nil, count}, hostRecipe(p))
}

// GraphHostNodeSetParams implements cuGraphHostNodeSetParams.
func (d *Driver) GraphHostNodeSetParams(_ driver.Context, h driver.GraphNode, p *driver.HostNodeParams) error {
	return d.setNode(h, hostRecipe(p))
}

// GraphHostNodeGetParams implements cuGraphHostNodeGetParams.
func (d *Driver) GraphHostNodeGetParams(_ driver.Context, h driver.GraphNode) (driver.HostNodeParams, error) {
	return readNode(d, h, func(c hostCall) driver.HostNodeParams { return driver.HostNodeParams(c) })
}

// GraphAddBatchMemOpNode implements cuGraphAddBatchMemOpNode.
func (d *Driver) GraphAddBatchMemOpNode(_ driver.Context, h driver.Graph, after *driver.GraphNode, count uint64, p *driver.BatchMemOpNodeParams) (driver.GraphNode, error) {
	return d.addNode(h, nodeList{after, nil, count}, d.batchRecipe(p))
}

// GraphBatchMemOpNodeSetParams implements cuGraphBatchMemOpNodeSetParams.
func (d *Driver) GraphBatchMemOpNodeSetParams(_ driver.Context, h driver.GraphNode, p *driver.BatchMemOpNodeParams) error {
	return d.setNode(h, d.batchRecipe(p))
}

// GraphBatchMemOpNodeGetParams implements cuGraphBatchMemOpNodeGetParams.
func (d *Driver) GraphBatchMemOpNodeGetParams(_ driver.Context, h driver.GraphNode) (driver.BatchMemOpNodeParams, error) {
	return readNode(d, h, func(b batch) driver.BatchMemOpNodeParams {
		return driver.BatchMemOpNodeParams{Ctx: driver.Context(b.ctx.handle), Count: uint32(len(b.items)), ParamArray: unsafe.SliceData(slices.Clone(b.items))}
	})
}

// GraphAddEventRecordNode implements cuGraphAddEventRecordNode.
func (d *Driver) GraphAddEventRecordNode(_ driver.Context, h driver.Graph, after *driver.GraphNode, count uint64, e driver.Event) (driver.GraphNode, error) {
	return d.addNode(h, nodeList{after, nil, count}, eventRecipe[eventRecord](d, e))
}

// GraphEventRecordNodeSetEvent implements cuGraphEventRecordNodeSetEvent.
func (d *Driver) GraphEventRecordNodeSetEvent(_ driver.Context, h driver.GraphNode, e driver.Event) error {
	return d.setNode(h, eventRecipe[eventRecord](d, e))
}

// GraphEventRecordNodeGetEvent implements cuGraphEventRecordNodeGetEvent.
func (d *Driver) GraphEventRecordNodeGetEvent(_ driver.Context, h driver.GraphNode) (driver.Event, error) {
	return readNode(d, h, func(c eventRecord) driver.Event { return driver.Event(c.handle) })
}

// GraphAddEventWaitNode implements cuGraphAddEventWaitNode.
func (d *Driver) GraphAddEventWaitNode(_ driver.Context, h driver.Graph, after *driver.GraphNode, count uint64, e driver.Event) (driver.GraphNode, error) {
	return d.addNode(h, nodeList{after, nil, count}, eventRecipe[eventWait](d, e))
}

// GraphEventWaitNodeSetEvent implements cuGraphEventWaitNodeSetEvent.
func (d *Driver) GraphEventWaitNodeSetEvent(_ driver.Context, h driver.GraphNode, e driver.Event) error {
	return d.setNode(h, eventRecipe[eventWait](d, e))
}

// GraphEventWaitNodeGetEvent implements cuGraphEventWaitNodeGetEvent.
func (d *Driver) GraphEventWaitNodeGetEvent(_ driver.Context, h driver.GraphNode) (driver.Event, error) {
	return readNode(d, h, func(c eventWait) driver.Event { return driver.Event(c.handle) })
}
