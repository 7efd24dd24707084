package softgpu

import (
	"iter"
	"slices"

	"github.com/gustgpu/gust/cuda/driver"
)

// A command is what a node does. It never changes, so graphs share it freely.
type command interface {
	nodeType() driver.GraphNodeType
}

// work is a command that a stream can also run as it is.
type work interface {
	command
	operation
}

type graph struct {
	owned
	// parent is the node that the graph is a body of, or nil.
	parent *node
	// nodes is in order of creation, so a node may depend on a later one.
	nodes      []*node
	conditions []*condition
	// instance is the executable that was made from the graph last.
	instance handle
}

func newGraph(parent *node) *graph { return &graph{owned: owned{handle: newHandle()}, parent: parent} }

func (g *graph) kind() string {
	if g.parent != nil {
		return ""
	}
	return "graph"
}

type node struct {
	owned
	graph        *graph
	command      command
	dependencies []edge
	// bodies holds a child graph, or the branches of a conditional.
	bodies []*graph
	// bodyHandles is the array that a conditional's caller is given. It is kept
	// here because the pointer to it lies in a union, unseen by the collector.
	bodyHandles []driver.Graph
	// original is the node that this one is a clone of.
	original handle
	disabled bool
}

func (n *node) id() driver.GraphNode { return driver.GraphNode(n.handle) }

func (n *node) is(types ...driver.GraphNodeType) bool {
	return slices.Contains(types, n.command.nodeType())
}

// graphs yields g and the bodies in it, at any depth.
func (g *graph) graphs() iter.Seq[*graph] {
	return func(yield func(*graph) bool) {
		for queue := []*graph{g}; len(queue) > 0 && yield(queue[0]); queue = queue[1:] {
			for _, n := range queue[0].nodes {
				queue = append(queue, n.bodies...)
			}
		}
	}
}

// search returns a node of g, at any depth, that matches, or nil.
func (g *graph) search(match func(*node) bool) *node {
	for inner := range g.graphs() {
		i := slices.IndexFunc(inner.nodes, match)
		if i >= 0 {
			return inner.nodes[i]
		}
	}
	return nil
}

// unique reports whether g has addresses or conditions that a copy would have
// to share. Such a graph has no clones, and one executable at a time.
func (g *graph) unique() bool {
	return g.search(func(n *node) bool {
		return n.is(driver.GraphNodeTypeMemAlloc, driver.GraphNodeTypeMemFree, driver.GraphNodeTypeConditional)
	}) != nil
}

// clone returns a deep copy of g, which no handle names yet.
func (g *graph) clone(parent *node) *graph {
	c := newGraph(parent)
	c.conditions = slices.Clone(g.conditions)
	clones := make(map[*node]*node, len(g.nodes))
	for _, n := range g.nodes {
		m := c.newNode(n.command, nil)
		m.original = n.handle
		for _, body := range n.bodies {
			m.bodies = append(m.bodies, body.clone(m))
		}
		clones[n] = m
		c.nodes = append(c.nodes, m)
	}
	for _, n := range g.nodes {
		for _, e := range n.dependencies {
			clones[n].dependencies = append(clones[n].dependencies, edge{clones[e.from], e.data})
		}
	}
	return c
}

// sorted returns the nodes in topological order. It leaves out the nodes that are in a
// cycle, or depend on one.
func (g *graph) sorted() []*node {
	order := make([]*node, 0, len(g.nodes))
	waiting, dependents := map[*node]int{}, map[*node][]*node{}
	for _, n := range g.nodes {
		waiting[n] = len(n.dependencies)
		if waiting[n] == 0 {
			order = append(order, n)
		}
		for _, e := range n.dependencies {
			dependents[e.from] = append(dependents[e.from], n)
		}
	}
	for i := 0; i < len(order); i++ {
		for _, n := range dependents[order[i]] {
			waiting[n]--
			if waiting[n] == 0 {
				order = append(order, n)
			}
		}
	}
	return order
}

// publish makes the handles of g, its nodes and its bodies valid.
func (d *Driver) publish(g *graph) *graph {
	for inner := range g.graphs() {
		d.objects[inner.handle] = inner
		for _, n := range inner.nodes {
			d.objects[n.handle] = n
		}
	}
	return g
}

// withdraw is the reverse of publish.
func (d *Driver) withdraw(g *graph) {
	for inner := range g.graphs() {
		delete(d.objects, inner.handle)
		for _, n := range inner.nodes {
			delete(d.objects, n.handle)
		}
		for _, c := range inner.conditions {
			delete(d.objects, c.handle)
		}
	}
}

// newNode returns a node for g, which is not yet a part of it.
func (g *graph) newNode(c command, dependencies []edge) *node {
	return &node{owned: owned{handle: newHandle()}, graph: g, command: c, dependencies: slices.Clone(dependencies)}
}

// attach adds a new node to its graph.
func (d *Driver) attach(n *node) *node {
	n.graph.nodes = append(n.graph.nodes, n)
	d.objects[n.handle] = n
	return n
}

// capturing reports whether a capture is adding to g or to a body in it.
func (d *Driver) capturing(g *graph) bool {
	for inner := range g.graphs() {
		if slices.ContainsFunc(d.captures, func(c *capture) bool { return c.graph == inner }) {
			return true
		}
	}
	return false
}

// GraphCreate implements cuGraphCreate.
func (d *Driver) GraphCreate(_ driver.Context, flags uint32) (driver.Graph, error) {
	return locked(d, func() (driver.Graph, error) {
		if flags != 0 {
			return 0, driver.ErrInvalidValue
		}
		return driver.Graph(d.publish(newGraph(nil)).handle), nil
	})
}

// GraphDestroy implements cuGraphDestroy. Its executables are not affected.
func (d *Driver) GraphDestroy(_ driver.Context, h driver.Graph) error {
	return change(d, h, func(g *graph) error {
		switch {
		case g.parent != nil:
			return driver.ErrInvalidValue
		case d.capturing(g):
			return driver.ErrIllegalState
		}
		d.withdraw(g)
		return nil
	})
}

// GraphClone implements cuGraphClone.
func (d *Driver) GraphClone(_ driver.Context, h driver.Graph) (driver.Graph, error) {
	return query(d, h, func(g *graph) (driver.Graph, error) {
		if g.unique() {
			return 0, driver.ErrNotSupported
		}
		return driver.Graph(d.publish(g.clone(nil)).handle), nil
	})
}

// GraphNodeFindInClone implements cuGraphNodeFindInClone.
func (d *Driver) GraphNodeFindInClone(_ driver.Context, original driver.GraphNode, h driver.Graph) (driver.GraphNode, error) {
	return query(d, h, func(g *graph) (driver.GraphNode, error) {
		n, err := d.counterpart(g, original)
		if err != nil {
			return 0, err
		}
		return n.id(), nil
	})
}

// counterpart returns the node of a clone that was made from the given one.
func (d *Driver) counterpart(clone *graph, original driver.GraphNode) (*node, error) {
	n := clone.search(func(n *node) bool { return n.original == handle(original) })
	if n == nil || !d.exists(handle(original)) {
		return nil, driver.ErrInvalidValue
	}
	return n, nil
}

// GraphNodeGetType implements cuGraphNodeGetType.
func (d *Driver) GraphNodeGetType(_ driver.Context, h driver.GraphNode) (driver.GraphNodeType, error) {
	return query(d, h, func(n *node) (driver.GraphNodeType, error) { return n.command.nodeType(), nil })
}
