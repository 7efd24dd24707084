package cuda

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/cudacore"
)

// Graph describes work and its order once, to be launched many times for little
// more than the cost of one kernel. Make it with [Context.Capture] or node by
// node, and [Graph.Instantiate] it.
//
// A graph keeps what it uses from being released, even after that is closed.
type Graph struct {
	_ [0]func()

	cu       *Context
	lifetime *lifetime.Object
	handle   driver.Graph
	body     bool   // it is the body of a conditional node, and lifetime is the outer graph's
	order    uint64 // the order of the conditional node, which all the nodes of its body share
	*graphState
}

// graphState is what a Graph shares with its bodies and its release.
type graphState struct {
	core   *cudacore.Context
	native nativeGraph
	home   lifetime.Home // the home of the memory that it allocates
	relay  relayOwner
	// The driver's graphs are not safe for concurrent use. A submission to this
	// timeline guards the graph and the fields below, and a capture's streams share it.
	timeline *poll.Timeline

	kept        map[driver.GraphNode]*kept // with 0 for what was captured
	allocations map[driver.DevicePtr]bool  // whether each has been freed
	conditions  map[Condition]driver.Graph // the conditions that no node has taken
	capturing   bool
}

// nativeGraph puts off the end of a driver's graph while executables do its work. Under
// compute-sanitizer, their launches crash if it ends beside them. Unlike a hold on the
// Graph, this keeps nothing that the graph uses, and does not hold up [Context.Reclaim].
type nativeGraph struct {
	users   atomic.Int32 // a Graph that does not own the handle is a user that never leaves
	destroy func()
}

func (n *nativeGraph) use() *nativeGraph {
	n.users.Add(1)
	return n
}

func (n *nativeGraph) drop() {
	if n != nil && n.users.Add(-1) == 0 {
		n.destroy()
	}
}

// Node is one operation of a [Graph], and lives as long as that.
type Node struct {
	graph  *Graph
	handle driver.GraphNode
	kind   string
	order  uint64 // the order of its [work]
	// These change under the graph's lock.
	event  *Event
	bodies []*Graph
}

// NewGraph creates an empty graph.
func (cu *Context) NewGraph() (*Graph, error) {
	g, err := cu.newGraph(Owned(), func() (driver.Graph, error) { return cu.core.Lib.GraphCreate(0) })
	return g, fail("create a graph", cu, err)
}

// WrapGraph makes a Graph from a native one, whose owner must keep alive what its
// present nodes use.
func (cu *Context) WrapGraph(handle driver.Graph, own Ownership) (*Graph, error) {
	g, err := cu.newGraph(own, given(handle))
	return g, fail("wrap a graph", cu, err)
}

func (cu *Context) newGraph(own Ownership, create func() (driver.Graph, error)) (*Graph, error) {
	return cu.adoptGraph(newGraphState(cu.core), own, create, cu.core.Lib.GraphDestroy)
}

func newGraphState(c *cudacore.Context) *graphState {
	return &graphState{
		home: lifetime.Home{IsGraph: true},
		core: c, timeline: c.Poller.Timeline(nil), kept: make(map[driver.GraphNode]*kept),
		allocations: make(map[driver.DevicePtr]bool), conditions: make(map[Condition]driver.Graph),
	}
}

func (cu *Context) adoptGraph(state *graphState, own Ownership, create func() (driver.Graph, error), destroy func(driver.Graph) error) (*Graph, error) {
	var handle driver.Graph
	object, err := cu.lifetime.New(func() (spec lifetime.Spec, err error) {
		handle, err = reclaiming(create)
		state.native.use().destroy = func() { _ = destroy(handle) }
		spec = own.inner().Destroying("graph", lifetime.Prompt, func() error { state.native.drop(); return nil })
		return spec.AndThen(func() {
			dropAll(state.kept)
			state.relay.drop()
		}), err
	})
	if err != nil {
		return nil, err
	}
	return &Graph{cu: cu, lifetime: object, handle: handle, graphState: state}, nil
}

// dropAll ends the holds of a graph's parts, after the given work.
func dropAll(parts map[driver.GraphNode]*kept, work ...lifetime.Submission) {
	for _, k := range parts {
		k.holds.Drop(work...)
	}
	clear(parts)
}

// locked runs f with the graph to itself.
func (g *Graph) locked(f func() error) error {
	return holding(g.lifetime, func() error {
		g.timeline.Begin()
		defer g.timeline.End()
		if g.lifetime.Closed() { // a capture that failed meanwhile took the handle with it
			return g.lifetime.ErrClosed()
		}
		return f()
	})
}

// whole is locked for a graph that is complete in itself.
func (g *Graph) whole(f func() error) error {
	return g.locked(func() error {
		switch {
		case g.body:
			return failure.Invalidf("this is the body of a conditional node; use the graph that has the node")
		case g.capturing:
			return failure.Invalidf("%v is still being captured; use it after Capture returns", g)
		}
		return f()
	})
}

// Add adds a node that does op after the given nodes of g.
func (g *Graph) Add(op Op, after ...*Node) (node *Node, err error) {
	err = g.preparing(op, &g.relay, func(p *plan) error {
		return g.locked(func() error {
			earlier, err := g.handles(after)
			if err == nil {
				node, err = g.add(p, earlier)
			}
			return err
		})
	})
	return node, fail("add "+op.String(), g, err)
}

// add is for a caller that has locked g.
func (g *Graph) add(p *plan, after []driver.GraphNode) (*Node, error) {
	handle, err := p.add(g.handle, unsafe.SliceData(after), uint64(len(after)))
	if err != nil {
		if g.body {
			err = hint(err, driver.ErrNotSupported, "a body can hold kernels, copies, fills, children and conditional nodes")
		}
		return nil, err
	}
	n := &Node{graph: g, handle: handle, kind: p.kind, order: cmp.Or(g.order, outcome.NewID()), event: p.event, bodies: p.bodies}
	for _, body := range n.bodies {
		body.order = n.order
	}
	g.kept[handle] = n.take(p)
	return n, nil
}

// take returns what p uses, as that of n.
func (n *Node) take(p *plan) *kept {
	k := p.take()
	for i := range k.work {
		k.work[i].order = n.order
	}
	if n.graph.body {
		k.mayNotRun()
	}
	return k
}

// handles returns those of nodes, each once.
func (g *Graph) handles(nodes []*Node) ([]driver.GraphNode, error) {
	handles := make([]driver.GraphNode, len(nodes))
	for i, n := range nodes {
		switch {
		case n == nil:
			return nil, failure.Nil("node")
		case n.graph != g:
			return nil, failure.Invalidf("a node is from another graph, or from another body; order the nodes that hold those instead")
		}
		handles[i] = n.handle
	}
	slices.Sort(handles)
	return slices.Compact(handles), nil
}

// WriteDOT describes the graph in Graphviz's language.
func (g *Graph) WriteDOT(w io.Writer) error {
	var text []byte
	err := g.locked(func() error {
		folder, err := os.MkdirTemp("", "gust-graph") // the driver writes only to a path
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(folder) }()
		path := filepath.Join(folder, "graph.dot")
		if err := g.core.Lib.GraphDebugDotPrint(g.handle, path, uint32(driver.GraphDebugDotFlagsVerbose)); err != nil {
			return err
		}
		text, err = os.ReadFile(path)
		return err
	})
	if err == nil {
		_, err = w.Write(text)
	}
	return fail("write DOT", g, err)
}

// Len returns the number of nodes, without those of children and bodies.
func (g *Graph) Len() (int, error) {
	var n uint64
	err := g.locked(func() error { return g.core.Lib.GraphGetNodes(g.handle, nil, &n) })
	return int(n), fail("count the nodes", g, err)
}

// Context returns the context that made the graph.
func (g *Graph) Context() *Context { return g.cu }

// Handle returns the native graph, which is valid until Close.
func (g *Graph) Handle() driver.Graph { return g.handle }

// String names the graph as errors do.
func (g *Graph) String() string { return g.lifetime.String() }

// Close closes the graph. Executables that were made from it go on working. A body
// cannot be closed by itself.
func (g *Graph) Close() error {
	if g.body {
		return fail("close", nil, failure.Invalidf("this is a body in %v; close that instead", g))
	}
	return closeObject(g.lifetime)
}

// Set changes what n does, to an operation of the same kind. Executables that
// exist already are not affected; see [Executable.Set] for those.
func (n *Node) Set(op Op) error {
	g := n.graph
	return fail("change "+n.kind, g, g.preparing(op, &g.relay, func(p *plan) error {
		return g.locked(func() error {
			if err := n.checkChange(p, p.edit != nil); err != nil {
				return err
			}
			if err := p.edit(n.handle); err != nil {
				return err
			}
			g.kept[n.handle].holds.Drop()
			g.kept[n.handle], n.event = n.take(p), p.event
			return nil
		})
	}))
}

func (n *Node) checkChange(p *plan, possible bool) error {
	switch {
	case p.kind != n.kind:
		return failure.Invalidf("it cannot become %s; add another node", p.kind)
	case !possible:
		return failure.Invalidf("such a node cannot be changed; build the graph anew")
	}
	return nil
}

// Event returns the event of a [RecordOp] or an [AfterOp], and nil for other nodes.
func (n *Node) Event() *Event {
	n.graph.timeline.Begin()
	defer n.graph.timeline.End()
	return n.event
}

// Bodies returns the graphs of a conditional node, which start empty and are filled
// like any other. Other nodes have none.
func (n *Node) Bodies() []*Graph { return slices.Clone(n.bodies) }

// Handle returns the native node.
func (n *Node) Handle() driver.GraphNode { return n.handle }
