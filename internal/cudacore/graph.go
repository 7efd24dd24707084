package cudacore

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

// Graph is a [backend.Graph]. It keeps the source of its executable, whose nodes name those
// to update.
type Graph struct {
	context    *Context
	source     driver.Graph
	executable driver.GraphExec
	nodes      []driver.GraphNode
	relays     []*Relay // one, if it has Go kernels
	frame      kernelcall.Frame
	kernel     driver.KernelNodeParams
}

// NewGraph is that of a [backend.GraphDevice].
func (c *Context) NewGraph(nodes []backend.Node) (_ backend.Graph, err error) {
	g := &Graph{context: c, nodes: make([]driver.GraphNode, len(nodes))}
	g.source, err = c.Lib.GraphCreate(0)
	if err != nil {
		return nil, Failed("cuGraphCreate", err)
	}
	after := chained(nodes)
	for i := 0; i < len(nodes) && err == nil; i++ {
		g.nodes[i], err = g.add(backend.Node{Op: nodes[i].Op, After: after[i]})
	}
	if err == nil && len(g.relays) > 0 {
		_, err = c.Overlap(g.source) // an update never changes a node's kernel
	}
	if err == nil {
		g.executable, err = c.Lib.GraphInstantiate(g.source, 0)
		err = Failed("cuGraphInstantiate", err)
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// CaptureGraph is that of a [backend.GraphDevice].
func (c *Context) CaptureGraph(submit func(stream uintptr) error) (_ backend.Graph, err error) {
	g := &Graph{context: c}
	g.source, err = c.capture(submit)
	if err == nil {
		g.executable, err = c.Lib.GraphInstantiate(g.source, 0)
		err = Failed("cuGraphInstantiate", err)
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// capture returns the graph of what submit puts on a private stream, even if submit fails.
func (c *Context) capture(submit func(stream uintptr) error) (graph driver.Graph, err error) {
	stream, err := c.CreateStream(driver.StreamNonBlocking, 0)
	if err != nil {
		return 0, err
	}
	defer c.StreamOf(stream, false).destroy()
	c.Captures.Count(1)
	defer c.Captures.Count(-1)
	// Only this mode is not tied to a thread, and lets other threads allocate.
	if err := c.Lib.StreamBeginCapture(stream, driver.StreamCaptureModeRelaxed); err != nil {
		return 0, Failed("cuStreamBeginCapture", err)
	}
	defer func() { // submit may end its goroutine
		var broken error
		graph, broken = c.Lib.StreamEndCapture(stream)
		err = cmp.Or(err, Failed("cuStreamEndCapture", broken))
	}()
	return 0, submit(uintptr(stream))
}

func (g *Graph) add(node backend.Node) (added driver.GraphNode, err error) {
	var earlier []driver.GraphNode
	for _, i := range node.After {
		earlier = append(earlier, g.nodes[i])
	}
	lib, op := g.context.Lib, node.Op
	after, n := unsafe.SliceData(earlier), uint64(len(earlier))
	switch op.Kind {
	case backend.Launch:
		if err := g.describeLaunch(op); err != nil {
			return 0, err
		}
		added, err = lib.GraphAddKernelNode(g.source, after, n, &g.kernel)
		return added, Failed("cuGraphAddKernelNode", err)
	case backend.Copy, backend.CopyBox:
		added, err = lib.GraphAddMemcpyNode(g.source, after, n, describeCopy(op), g.context.Native)
		return added, Failed("cuGraphAddMemcpyNode", err)
	case backend.Fill, backend.FillRows:
		added, err = lib.GraphAddMemsetNode(g.source, after, n, new(FillNode(op)), g.context.Native)
		return added, Failed("cuGraphAddMemsetNode", err)
	case backend.Replay:
		added, err = lib.GraphAddChildGraphNode(g.source, after, n, op.Graph.(*Graph).source)
		if err != nil { // a graph with allocations or conditions cannot be a child, but runs by itself
			return 0, errors.ErrUnsupported
		}
		return added, nil
	case backend.Call:
		return 0, errors.ErrUnsupported
	}
	added, err = lib.GraphAddEmptyNode(g.source, after, n) // a graph has no place for hints
	return added, Failed("cuGraphAddEmptyNode", err)
}

// Update gives a node other addresses or other arguments.
func (g *Graph) Update(node int, op *backend.Op) error {
	lib, n := g.context.Lib, g.nodes[node]
	switch op.Kind {
	case backend.Launch:
		if err := g.describeLaunch(op); err != nil {
			return err
		}
		return Failed("cuGraphExecKernelNodeSetParams", lib.GraphExecKernelNodeSetParams(g.executable, n, &g.kernel))
	case backend.Copy, backend.CopyBox:
		return Failed("cuGraphExecMemcpyNodeSetParams", lib.GraphExecMemcpyNodeSetParams(g.executable, n, describeCopy(op), g.context.Native))
	case backend.Fill, backend.FillRows:
		return Failed("cuGraphExecMemsetNodeSetParams", lib.GraphExecMemsetNodeSetParams(g.executable, n, new(FillNode(op)), g.context.Native))
	case backend.Replay:
		return Failed("cuGraphExecChildGraphNodeSetParams", lib.GraphExecChildGraphNodeSetParams(g.executable, n, op.Graph.(*Graph).source))
	}
	return nil
}

// describeLaunch sets g.kernel.
func (g *Graph) describeLaunch(op *backend.Op) (err error) {
	if op.Options != nil {
		return errors.ErrUnsupported // so the scheduler submits the operations one by one
	}
	var relay uint64
	if op.Kernel.Compiled != nil {
		if len(g.relays) == 0 {
			r, err := g.context.NewRelay()
			if err != nil {
				return err
			}
			g.relays = append(g.relays, r)
		}
		relay = g.relays[0].Address()
	}
	g.kernel, err = KernelNode(&g.frame, op.Kernel, &op.Call, &op.Shape, relay)
	return err
}

// Close follows the end of the graph's last launch.
func (g *Graph) Close() {
	if g.executable != 0 {
		_ = g.context.Lib.GraphExecDestroy(g.executable)
	}
	if g.source != 0 {
		_ = g.context.Lib.GraphDestroy(g.source)
	}
	for _, r := range g.relays {
		r.Close()
	}
}
