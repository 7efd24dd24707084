package cudacore

import (
	"errors"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

// overlappingEdge lets a kernel be launched as soon as all the blocks of the kernel before it have
// ended, while that one's writes are still being flushed.
var overlappingEdge = driver.GraphEdgeData{FromPort: driver.GraphKernelNodePortProgrammatic, Type: uint8(driver.GraphDependencyTypeProgrammatic)}

// overlappingLaunch does the same on a stream. It also takes the driver a sixth less time than an ordinary launch.
var overlappingLaunch, _ = AttributesOf(&kernelcall.Options{Overlap: true}, nil)

// BreakChain has the next Go kernel launched in the ordinary way, although the last launch through s was of
// another. Call it where foreign kernels come between the two. They may trigger their successor
// early, which is safe, but can crowd its blocks onto a few multiprocessors.
func (s *Stream) BreakChain() {
	if s.chained.Load() {
		s.chained.Store(false)
	}
}

// Overlap gives programmatic edges to the chains of Go kernels in a graph, and reports whether there
// were any. Only kernels that begin by waiting for their predecessor may then take those nodes.
// If it fails, the graph must not be used.
func (c *Context) Overlap(graph driver.Graph) (changed bool, err error) {
	from, to, err := c.chainEdges(graph)
	if len(from) == 0 || err != nil {
		return false, err
	}
	n, data := uint64(len(from)), make([]driver.GraphEdgeData, len(from))
	if err := c.Lib.GraphRemoveDependencies(graph, &from[0], &to[0], &data[0], n); err != nil {
		return false, Failed("cuGraphRemoveDependencies", err)
	}
	for i := range data {
		data[i] = overlappingEdge
	}
	return true, Failed("cuGraphAddDependencies", c.Lib.GraphAddDependencies(graph, &from[0], &to[0], &data[0], n))
}

// chainEdges returns the ordinary edges that are the only way out of one waiting kernel, and into another.
func (c *Context) chainEdges(graph driver.Graph) (from, to []driver.GraphNode, err error) {
	var n uint64
	err = c.Lib.GraphGetEdges(graph, nil, nil, nil, &n)
	if errors.Is(err, errors.ErrUnsupported) { // a driver before 12.3
		return nil, nil, nil
	}
	if n == 0 || err != nil {
		return nil, nil, Failed("cuGraphGetEdges", err)
	}
	tails, heads, data := make([]driver.GraphNode, n), make([]driver.GraphNode, n), make([]driver.GraphEdgeData, n)
	if err := c.Lib.GraphGetEdges(graph, &tails[0], &heads[0], &data[0], &n); err != nil {
		return nil, nil, Failed("cuGraphGetEdges", err)
	}
	out, in := make(map[driver.GraphNode]int, n), make(map[driver.GraphNode]int, n)
	for i := range data {
		out[tails[i]]++
		in[heads[i]]++
	}
	for i, tail := range tails {
		if head := heads[i]; data[i] == (driver.GraphEdgeData{}) && out[tail] == 1 && in[head] == 1 && c.waits(tail) && c.waits(head) {
			from, to = append(from, tail), append(to, head)
		}
	}
	return from, to, nil
}

// waits reports whether a node is known to launch a Go kernel that begins by waiting for its predecessor.
func (c *Context) waits(node driver.GraphNode) bool {
	if kind, err := c.Lib.GraphNodeGetType(node); err != nil || kind != driver.GraphNodeTypeKernel {
		return false
	}
	params, err := c.Lib.GraphKernelNodeGetParams(node)
	_, known := c.waiting.Load(params.Func)
	return err == nil && known
}
