package cuda

import (
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/relay"
)

// graph keeps the source of its executable, whose nodes name those to update.
type graph struct {
	*device
	source     driver.Graph
	executable driver.GraphExec
	nodes      []driver.GraphNode
	frame      kernelcall.Frame
	kernel     driver.KernelNodeParams
	relays     []*relay.Relay // one, if it has Go kernels
}

func (d *device) NewGraph(nodes []backend.Node) (_ backend.Graph, err error) {
	g := &graph{device: d, nodes: make([]driver.GraphNode, len(nodes))}
	if g.source, err = d.lib.GraphCreate(0); err != nil {
		return nil, failed("cuGraphCreate", err)
	}
	err = g.addRelay(nodes)
	for i := 0; i < len(nodes) && err == nil; i++ {
		g.nodes[i], err = g.add(nodes[i])
	}
	if err == nil {
		g.executable, err = d.lib.GraphInstantiate(g.source, 0)
		err = failed("cuGraphInstantiate", err)
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func (g *graph) addRelay(nodes []backend.Node) error {
	if !slices.ContainsFunc(nodes, func(n backend.Node) bool { return n.Op.Kind == backend.Launch && n.Op.Kernel.Reports }) {
		return nil
	}
	r, err := relay.New(g.lib, g.reports)
	if err == nil {
		g.relays = append(g.relays, r)
	}
	return failed("prepare the reports of Go kernels", err)
}

func (g *graph) launch(stream driver.Stream, report *program.Report) error {
	return failed("cuGraphLaunch", relay.Launch(g.relays, stream, report, func() error { return g.lib.GraphLaunch(g.executable, stream) }))
}

func (g *graph) add(node backend.Node) (added driver.GraphNode, err error) {
	var earlier []driver.GraphNode
	for _, i := range node.After {
		earlier = append(earlier, g.nodes[i])
	}
	after, n := unsafe.SliceData(earlier), uint64(len(earlier))
	switch op := node.Op; op.Kind {
	case backend.Launch:
		if err := allowShared(op); err != nil {
			return 0, err
		}
		added, err = g.lib.GraphAddKernelNode(g.source, after, n, g.describeLaunch(op))
		return added, failed("cuGraphAddKernelNode", err)
	case backend.Copy, backend.CopyBox:
		added, err = g.lib.GraphAddMemcpyNode(g.source, after, n, describeCopy(op), g.cu.Handle())
		return added, failed("cuGraphAddMemcpyNode", err)
	case backend.Fill:
		added, err = g.lib.GraphAddMemsetNode(g.source, after, n, describeFill(op), g.cu.Handle())
		return added, failed("cuGraphAddMemsetNode", err)
	}
	added, err = g.lib.GraphAddEmptyNode(g.source, after, n) // a graph has no place for hints
	return added, failed("cuGraphAddEmptyNode", err)
}

func (g *graph) Update(node int, op *backend.Op) error {
	switch n := g.nodes[node]; op.Kind {
	case backend.Launch:
		return failed("cuGraphExecKernelNodeSetParams", g.lib.GraphExecKernelNodeSetParams(g.executable, n, g.describeLaunch(op)))
	case backend.Copy, backend.CopyBox:
		return failed("cuGraphExecMemcpyNodeSetParams", g.lib.GraphExecMemcpyNodeSetParams(g.executable, n, describeCopy(op), g.cu.Handle()))
	case backend.Fill:
		return failed("cuGraphExecMemsetNodeSetParams", g.lib.GraphExecMemsetNodeSetParams(g.executable, n, describeFill(op), g.cu.Handle()))
	}
	return nil
}

func (g *graph) describeLaunch(op *backend.Op) *driver.KernelNodeParams {
	grid, block := op.Shape.Grid, op.Shape.Block
	g.kernel = driver.KernelNodeParams{
		Func: driver.Function(op.Kernel.Handle), SharedMemBytes: op.Shape.Shared,
		GridDimX: grid[0], GridDimY: grid[1], GridDimZ: grid[2], BlockDimX: block[0], BlockDimY: block[1], BlockDimZ: block[2],
	}
	if op.Kernel.Reports {
		g.kernel.KernelParams = g.frame.PackCompiled(&op.Call, g.relays[0].Address())
	} else {
		g.kernel.KernelParams = g.frame.Pack(&op.Call)
	}
	return &g.kernel
}

func describeFill(op *backend.Op) *driver.MemsetNodeParams {
	return &driver.MemsetNodeParams{
		Dst: driver.DevicePtr(op.Dst.Address), Value: wordOf(op.Pattern),
		ElementSize: uint32(len(op.Pattern)), Width: uint64(op.Size / len(op.Pattern)), Height: 1,
	}
}

func (g *graph) Close() {
	if g.executable != 0 {
		_ = g.lib.GraphExecDestroy(g.executable)
	}
	_ = g.lib.GraphDestroy(g.source)
	for _, r := range g.relays {
		r.Close()
	}
}
