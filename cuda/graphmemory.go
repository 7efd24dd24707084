package cuda

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/launch"
)

// AllocIn adds nodes that allocate n elements and zero them in each launch, after the given
// nodes. The buffer exists only inside g: the nodes that use it must follow the one that is
// returned, and a [FreeOp] must follow them. It is closed with g.
//
// A graph with allocations can have only one executable at a time.
func AllocIn[T any](g *Graph, n int, after ...*Node) (*Buffer[T], *Node, error) {
	b, node, err := AllocInUninitialized[T](g, n, after...)
	if err != nil || n == 0 {
		return b, node, err
	}
	node, err = g.Add(FillOp(b, *new(T)), node)
	if err != nil {
		return nil, nil, err
	}
	return b, node, nil
}

// AllocInUninitialized is [AllocIn] without the node that zeroes.
func AllocInUninitialized[T any](g *Graph, n int, after ...*Node) (*Buffer[T], *Node, error) {
	const op = "add an allocation node"
	if g == nil {
		return nil, nil, fail(op, nil, failure.Nil("graph"))
	}
	size, err := memory.Size[T](n)
	if err != nil {
		return nil, nil, fail(op, g, err)
	}
	r := memory.Region{Size: size}
	node, err := g.Add(Op{"an allocation node", func(p *plan) error {
		empty := p.add
		p.add = func(graph driver.Graph, after *driver.GraphNode, count uint64) (node driver.GraphNode, err error) {
			if size == 0 {
				node, err = empty(graph, after, count)
			}
			if err == nil {
				err = g.allocate(&r, func() (driver.DevicePtr, error) {
					params := driver.MemAllocNodeParams{Bytesize: uint64(size)}
					params.PoolProps.AllocType, params.PoolProps.Location = driver.MemAllocationTypePinned, g.cu.device.place()
					node, err = p.lib.GraphAddMemAllocNode(graph, after, count, &params)
					return params.Dptr, err
				})
			}
			return node, err
		}
		return nil
	}}, after...)
	b, err := newBuffer[T](r, true, err)
	return b, node, err
}

// allocate makes r a region of g's own memory. The caller has locked g.
func (g *Graph) allocate(r *memory.Region, create func() (driver.DevicePtr, error)) (err error) {
	r.Lifetime, err = g.lifetime.New(func() (lifetime.Spec, error) {
		spec := lifetime.Spec{Kind: "buffer", Home: &g.home}
		if r.Size == 0 {
			return spec, nil
		}
		address, err := create()
		if err == nil {
			r.Address, g.allocations[address] = uint64(address), false
		}
		return spec, err
	})
	return err
}

// FreeOp frees a whole buffer that the graph allocates, and closes it.
func FreeOp(buffer launch.Memory) Op {
	r := memory.RegionOf(buffer)
	return Op{"a free node", func(p *plan) error {
		g := p.graph.graphState
		switch {
		case r.Err != nil:
			return r.Err
		case r.Lifetime.Home() != &g.home:
			return failure.Invalidf("the graph does not allocate %v; close that instead", r.Lifetime)
		case r.Size == 0:
			return p.idle()
		}
		p.add = func(graph driver.Graph, after *driver.GraphNode, n uint64) (driver.GraphNode, error) {
			address := driver.DevicePtr(r.Address)
			if freed, whole := p.graph.allocations[address]; freed || !whole {
				return 0, failure.Invalidf("%v is freed already, or this is a view into it; free the whole buffer, once", r.Lifetime)
			}
			node, err := p.lib.GraphAddMemFreeNode(graph, after, n, address)
			if err == nil {
				p.graph.allocations[address] = true
				r.Lifetime.Close()
			}
			return node, err
		}
		return nil
	}}
}

// checkFreed fails if a launch of the graph would leave memory allocated.
func (g *graphState) checkFreed() error {
	for _, freed := range g.allocations {
		if !freed {
			return failure.Invalidf("the graph does not free all that it allocates; add a FreeOp after the nodes that use each buffer")
		}
	}
	return nil
}
