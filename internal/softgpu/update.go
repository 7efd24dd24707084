package softgpu

import (
	"cmp"
	"slices"

	"github.com/gustgpu/gust/cuda/driver"
)

// obstacle returns why an executable cannot replace the command old by next, or success.
// The limits come from hardware, which has already given each node an engine and resources.
func obstacle(old, next command) driver.GraphExecUpdateResult {
	if old.nodeType() != next.nodeType() {
		return driver.GraphExecUpdateErrorNodeTypeChanged
	}
	fits := true
	switch old := old.(type) {
	case *launch:
		next := next.(*launch)
		switch {
		case old.function.ctx != next.function.ctx:
			return driver.GraphExecUpdateErrorUnsupportedFunctionChange
		case old.Cooperative != next.Cooperative:
			return driver.GraphExecUpdateErrorAttributesChanged
		}
	case *transfer:
		next := next.(*transfer)
		fits = old.dst.resembles(&next.dst) && old.src.resembles(&next.src)
	case *fill:
		next := next.(*fill)
		sameRows := old.Width == next.Width && old.Pitch == next.Pitch && old.ElementSize == next.ElementSize
		fits = old.dst.resembles(&next.dst) && old.Height == next.Height && (old.Height == 1 || sameRows)
	case batch:
		next := next.(batch)
		fits = old.ctx == next.ctx && slices.EqualFunc(old.items, next.items, func(a, b driver.StreamBatchMemOpParams) bool {
			return *a.Operation() == *b.Operation()
		})
	case conditional:
		fits = old.form == next.(conditional).form
	}
	if !fits {
		return driver.GraphExecUpdateErrorParametersChanged
	}
	return driver.GraphExecUpdateSuccess
}

// resembles reports whether two sides are the same sort of memory, in the same
// place.
func (s *side) resembles(other *side) bool {
	a, b := s.region, other.region
	if a == nil || b == nil {
		return a == b
	}
	return a.onHost() == b.onHost() && (a.kind == arrayMemory) == (b.kind == arrayMemory) &&
		a.device == b.device && (a.ctx == b.ctx || a.ctx == nil || b.ctx == nil)
}

// A matching pairs the parts of an executable with those of the graph that is
// to update it.
type matching struct {
	graphs map[*graph]*graph
	nodes  map[*node]*node
	paired map[*node]bool // the set of the map's values
	result driver.GraphExecUpdateResultInfo
}

func (m *matching) fail(why driver.GraphExecUpdateResult, n *node) bool {
	m.result.Result = why
	if n != nil {
		m.result.ErrorNode = n.id()
	}
	return false
}

// exits returns the nodes that nothing depends on.
func (g *graph) exits() []*node {
	followed := map[*node]bool{}
	for _, n := range g.nodes {
		for _, e := range n.dependencies {
			followed[e.from] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return followed[n] })
}

// matchGraphs pairs the exits in order, and from there the dependencies in order.
func (m *matching) matchGraphs(old, next *graph) bool {
	const changed = driver.GraphExecUpdateErrorTopologyChanged
	m.graphs[old] = next
	queue, exits := old.exits(), next.exits()
	switch {
	case len(old.nodes) != len(next.nodes) || len(exits) < len(queue):
		return m.fail(changed, nil)
	case len(exits) > len(queue):
		return m.fail(changed, exits[len(queue)])
	}
	for i, n := range queue {
		m.nodes[n], m.paired[exits[i]] = exits[i], true
	}
	for ; len(queue) > 0; queue = queue[1:] {
		a, b := queue[0], m.nodes[queue[0]]
		if len(a.dependencies) != len(b.dependencies) {
			return m.fail(changed, b)
		}
		for i, e := range a.dependencies {
			theirs := b.dependencies[i].from
			if m.nodes[e.from] == nil && !m.paired[theirs] {
				m.nodes[e.from], m.paired[theirs] = theirs, true
				queue = append(queue, e.from)
			}
			if m.nodes[e.from] != theirs {
				m.result.ErrorFromNode = theirs.id()
				return m.fail(changed, b)
			}
		}
		if !m.matchNodes(a, b) {
			return false
		}
	}
	return true
}

func (m *matching) matchNodes(old, next *node) bool {
	why := obstacle(old.command, next.command)
	if why != driver.GraphExecUpdateSuccess {
		return m.fail(why, next)
	}
	if len(old.bodies) != len(next.bodies) {
		return m.fail(driver.GraphExecUpdateErrorParametersChanged, next)
	}
	return slices.EqualFunc(old.bodies, next.bodies, m.matchGraphs)
}

// GraphExecUpdate implements cuGraphExecUpdate. The executable still knows its
// nodes by the graph that it was made from, and those that are disabled stay so.
func (d *Driver) GraphExecUpdate(_ driver.Context, h driver.GraphExec, with driver.Graph) (driver.GraphExecUpdateResultInfo, error) {
	m := matching{graphs: map[*graph]*graph{}, nodes: map[*node]*node{}, paired: map[*node]bool{}}
	m.result.Result = driver.GraphExecUpdateError
	err := change(d, h, func(e *executable) error {
		g, err := findValue[*graph](d, with)
		if err != nil {
			return err
		}
		if d.taken(g, e.handle) {
			m.result.Result = driver.GraphExecUpdateErrorNotSupported
			return driver.ErrGraphExecUpdateFailure
		}
		if !m.matchGraphs(e.graph, g) {
			return driver.ErrGraphExecUpdateFailure
		}
		for old, next := range m.nodes {
			old.command = next.command
		}
		for old, next := range m.graphs {
			old.conditions = slices.Clone(next.conditions)
		}
		e.adopt(g)
		m.result.Result = driver.GraphExecUpdateSuccess
		return nil
	})
	return m.result, err
}

// inExecutable runs f on the executable's counterpart of a graph's node.
func (d *Driver) inExecutable(h driver.GraphExec, original driver.GraphNode, f func(*node) error) error {
	return change(d, h, func(e *executable) error {
		n, err := d.counterpart(e.graph, original)
		if err != nil {
			return err
		}
		return f(n)
	})
}

func (d *Driver) updateNode(h driver.GraphExec, original driver.GraphNode, build recipe) error {
	return d.inExecutable(h, original, func(n *node) error {
		c, err := n.successor(build)
		if err != nil {
			return err
		}
		if obstacle(n.command, c) != driver.GraphExecUpdateSuccess || hasRows(n.command) || hasRows(c) {
			return driver.ErrInvalidValue
		}
		n.command = c
		return nil
	})
}

// hasRows reports whether c is a copy in more than one dimension, which can be
// updated only with its whole graph.
func hasRows(c command) bool {
	t, ok := c.(*transfer)
	return ok && (t.height != 1 || t.depth != 1)
}

// GraphExecNodeSetParams implements cuGraphExecNodeSetParams.
func (d *Driver) GraphExecNodeSetParams(scope driver.Context, h driver.GraphExec, n driver.GraphNode, p *driver.GraphNodeParams) error {
	return d.updateNode(h, n, d.taggedRecipe(scope, p))
}

// GraphExecKernelNodeSetParams implements cuGraphExecKernelNodeSetParams.
func (d *Driver) GraphExecKernelNodeSetParams(_ driver.Context, h driver.GraphExec, n driver.GraphNode, p *driver.KernelNodeParams) error {
	return d.updateNode(h, n, d.kernelRecipe(p))
}

// GraphExecMemcpyNodeSetParams implements cuGraphExecMemcpyNodeSetParams.
func (d *Driver) GraphExecMemcpyNodeSetParams(scope driver.Context, h driver.GraphExec, n driver.GraphNode, p *driver.Memcpy3D, cu driver.Context) error {
	return d.updateNode(h, n, d.copyRecipe(cmp.Or(cu, scope), p))
}

// GraphExecMemsetNodeSetParams implements cuGraphExecMemsetNodeSetParams.
func (d *Driver) GraphExecMemsetNodeSetParams(scope driver.Context, h driver.GraphExec, n driver.GraphNode, p *driver.MemsetNodeParams, cu driver.Context) error {
	return d.updateNode(h, n, d.fillRecipe(cmp.Or(cu, scope), p))
}

// GraphExecHostNodeSetParams implements cuGraphExecHostNodeSetParams.
func (d *Driver) GraphExecHostNodeSetParams(_ driver.Context, h driver.GraphExec, n driver.GraphNode, p *driver.HostNodeParams) error {
	return d.updateNode(h, n, hostRecipe(p))
}

// GraphExecBatchMemOpNodeSetParams implements cuGraphExecBatchMemOpNodeSetParams.
func (d *Driver) GraphExecBatchMemOpNodeSetParams(_ driver.Context, h driver.GraphExec, n driver.GraphNode, p *driver.BatchMemOpNodeParams) error {
	return d.updateNode(h, n, d.batchRecipe(p))
}

// GraphExecEventRecordNodeSetEvent implements cuGraphExecEventRecordNodeSetEvent.
func (d *Driver) GraphExecEventRecordNodeSetEvent(_ driver.Context, h driver.GraphExec, n driver.GraphNode, e driver.Event) error {
	return d.updateNode(h, n, eventRecipe[eventRecord](d, e))
}

// GraphExecEventWaitNodeSetEvent implements cuGraphExecEventWaitNodeSetEvent.
func (d *Driver) GraphExecEventWaitNodeSetEvent(_ driver.Context, h driver.GraphExec, n driver.GraphNode, e driver.Event) error {
	return d.updateNode(h, n, eventRecipe[eventWait](d, e))
}

// withSwitch is inExecutable for the types of node that can be disabled.
func (d *Driver) withSwitch(h driver.GraphExec, original driver.GraphNode, f func(disabled *bool)) error {
	return d.inExecutable(h, original, func(n *node) error {
		if !n.is(driver.GraphNodeTypeKernel, driver.GraphNodeTypeMemcpy, driver.GraphNodeTypeMemset) {
			return driver.ErrInvalidValue
		}
		f(&n.disabled)
		return nil
	})
}

// GraphNodeSetEnabled implements cuGraphNodeSetEnabled.
func (d *Driver) GraphNodeSetEnabled(_ driver.Context, h driver.GraphExec, n driver.GraphNode, enabled uint32) error {
	return d.withSwitch(h, n, func(disabled *bool) { *disabled = enabled == 0 })
}

// GraphNodeGetEnabled implements cuGraphNodeGetEnabled.
func (d *Driver) GraphNodeGetEnabled(_ driver.Context, h driver.GraphExec, n driver.GraphNode) (enabled uint32, err error) {
	err = d.withSwitch(h, n, func(disabled *bool) { enabled = truth[uint32](!*disabled) })
	return enabled, err
}

// truth converts b to C's 0 or 1.
func truth[N int32 | uint32](b bool) N {
	if b {
		return 1
	}
	return 0
}

// GraphExecChildGraphNodeSetParams implements cuGraphExecChildGraphNodeSetParams.
func (d *Driver) GraphExecChildGraphNodeSetParams(_ driver.Context, h driver.GraphExec, original driver.GraphNode, with driver.Graph) error {
	return d.inExecutable(h, original, func(n *node) error {
		g, err := findValue[*graph](d, with)
		if err != nil {
			return err
		}
		m := matching{graphs: map[*graph]*graph{}, nodes: map[*node]*node{}, paired: map[*node]bool{}}
		if !n.is(driver.GraphNodeTypeGraph) || !m.matchGraphs(n.bodies[0], g) {
			return driver.ErrInvalidValue
		}
		for old, next := range m.nodes {
			old.command = next.command
		}
		return nil
	})
}
