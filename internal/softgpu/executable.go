package softgpu

import (
	"slices"

	"github.com/gustgpu/gust/cuda/driver"
)

// An executable is a private clone of a graph, which updates change in place.
// No launch refers to its nodes, so an update affects only later launches.
type executable struct {
	owned
	graph *graph
	flags uint64
	// last is the end of the latest launch, which the next one follows.
	last syncPoint
}

// adopt makes e the one executable of g, and keeps g's allocations addressable.
func (e *executable) adopt(g *graph) {
	g.instance = e.handle
	for _, n := range g.nodes {
		if a, ok := n.command.(*graphAllocation); ok && !slices.Contains(a.holders, e.handle) {
			a.holders = append(a.holders, e.handle)
		}
	}
}

// taken reports whether g allows only one executable, and already has one other than e.
func (d *Driver) taken(g *graph, e handle) bool {
	return g.instance != e && d.exists(g.instance) && g.unique()
}

// flaw returns why g cannot be instantiated, and the node to blame if any.
func (g *graph) flaw() (driver.GraphInstantiateResult, *node) {
	hostSide := func(n *node) bool {
		return n.is(driver.GraphNodeTypeHost, driver.GraphNodeTypeEventRecord, driver.GraphNodeTypeWaitEvent, driver.GraphNodeTypeBatchMemOp)
	}
	for inner := range g.graphs() {
		if len(inner.sorted()) < len(inner.nodes) {
			return driver.GraphInstantiateInvalidStructure, nil
		}
		if slices.ContainsFunc(inner.conditions, func(c *condition) bool { return !c.used }) {
			return driver.GraphInstantiateConditionalHandleUnused, nil
		}
		if inner.parent != nil && inner.parent.is(driver.GraphNodeTypeConditional) {
			n := inner.search(hostSide)
			if n != nil {
				return driver.GraphInstantiateNodeOperationNotSupported, n
			}
		}
	}
	return driver.GraphInstantiateSuccess, nil
}

// GraphInstantiateWithParams implements cuGraphInstantiateWithParams, for graphs
// that the host launches.
func (d *Driver) GraphInstantiateWithParams(scope driver.Context, h driver.Graph, p *driver.GraphInstantiateParams) (driver.GraphExec, error) {
	const known = driver.GraphInstantiateFlagAutoFreeOnLaunch | driver.GraphInstantiateFlagUpload |
		driver.GraphInstantiateFlagDeviceLaunch | driver.GraphInstantiateFlagUseNodePriority
	if p == nil {
		return 0, driver.ErrInvalidValue
	}
	p.ResultOut, p.ErrNodeOut = driver.GraphInstantiateError, 0
	return query(d, h, func(g *graph) (driver.GraphExec, error) {
		switch {
		case p.Flags&^known != 0:
			return 0, driver.ErrInvalidValue
		case p.Flags&driver.GraphInstantiateFlagDeviceLaunch != 0:
			return 0, lacking("graphs that kernels launch")
		case g.parent != nil && g.parent.is(driver.GraphNodeTypeConditional), d.taken(g, 0):
			return 0, driver.ErrNotSupported
		case p.Flags&driver.GraphInstantiateFlagUpload != 0:
			if _, err := d.stream(scope, p.UploadStream); err != nil {
				return 0, err
			}
		}
		var culprit *node
		p.ResultOut, culprit = g.flaw()
		if culprit != nil {
			p.ErrNodeOut = culprit.id()
		}
		if p.ResultOut != driver.GraphInstantiateSuccess {
			return 0, driver.ErrInvalidValue
		}
		e := &executable{owned: owned{handle: newHandle(), noun: "executable graph"}, graph: g.clone(nil), flags: p.Flags &^ driver.GraphInstantiateFlagUpload}
		e.adopt(g)
		d.objects[e.handle] = e
		return driver.GraphExec(e.handle), nil
	})
}

// GraphInstantiate implements cuGraphInstantiateWithFlags.
func (d *Driver) GraphInstantiate(scope driver.Context, h driver.Graph, flags uint64) (driver.GraphExec, error) {
	if flags&driver.GraphInstantiateFlagUpload != 0 {
		return 0, driver.ErrInvalidValue // there is no stream to upload in
	}
	return d.GraphInstantiateWithParams(scope, h, &driver.GraphInstantiateParams{Flags: flags})
}

// GraphExecGetFlags implements cuGraphExecGetFlags.
func (d *Driver) GraphExecGetFlags(_ driver.Context, h driver.GraphExec) (uint64, error) {
	return query(d, h, func(e *executable) (uint64, error) { return e.flags, nil })
}

// GraphExecDestroy implements cuGraphExecDestroy. Pending launches still run,
// and what they allocate stays allocated.
func (d *Driver) GraphExecDestroy(_ driver.Context, h driver.GraphExec) error {
	return forget[*executable](d, h)
}

// submitGraph queues the task that prepare makes, behind the executable's
// earlier launches.
func (d *Driver) submitGraph(scope driver.Context, h driver.GraphExec, on driver.Stream, prepare func(*executable) (task, error)) error {
	return d.withStream(scope, on, func(s *stream) error {
		e, err := findValue[*executable](d, h)
		if err != nil {
			return err
		}
		if err := s.conflict("a launch of a graph"); err != nil {
			return err
		}
		t, err := prepare(e)
		if err != nil {
			return err
		}
		t.after = []syncPoint{e.last}
		e.last = s.enqueue(t)
		return nil
	})
}

// GraphUpload implements cuGraphUpload. There is nothing to upload, so it only orders work.
func (d *Driver) GraphUpload(scope driver.Context, h driver.GraphExec, on driver.Stream) error {
	return d.submitGraph(scope, h, on, func(*executable) (task, error) { return task{op: empty{}}, nil })
}

// GraphLaunch implements cuGraphLaunch.
func (d *Driver) GraphLaunch(scope driver.Context, h driver.GraphExec, on driver.Stream) error {
	return d.submitGraph(scope, h, on, func(e *executable) (task, error) {
		if e.graph.search(d.orphaned) != nil {
			return task{}, driver.ErrInvalidHandle
		}
		if err := account(e.graph.sorted(), e.flags&driver.GraphInstantiateFlagAutoFreeOnLaunch != 0); err != nil {
			return task{}, err
		}
		l := new(graphLaunch)
		l.root = l.plan(e.graph)
		return task{op: l, milestones: l.milestones}, nil
	})
}

// orphaned reports whether n has outlived its kernel or its event. What hardware
// does then is undefined.
func (d *Driver) orphaned(n *node) bool {
	switch c := n.command.(type) {
	case *launch:
		return !d.exists(c.function.handle)
	case eventRecord:
		return !d.exists(c.handle)
	case eventWait:
		return !d.exists(c.handle)
	}
	return false
}
