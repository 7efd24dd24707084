package softgpu

import (
	"cmp"
	"slices"

	"github.com/gustgpu/gust/cuda/driver"
)

// An edge is a dependency, kept by the node that waits. Its data may allow that
// node to start early, which it never does here.
type edge struct {
	from *node
	data driver.GraphEdgeData
}

func leadsFrom(edges []edge, n *node) bool {
	return slices.ContainsFunc(edges, func(e edge) bool { return e.from == n })
}

func splitEdges(edges []edge) (nodes []driver.GraphNode, data []driver.GraphEdgeData) {
	for _, e := range edges {
		nodes, data = append(nodes, e.from.id()), append(data, e.data)
	}
	return nodes, data
}

// plain reports whether all the edges are of the default kind, so that their data is zero.
func plain(data []driver.GraphEdgeData) bool {
	return !slices.ContainsFunc(data, func(d driver.GraphEdgeData) bool { return d != driver.GraphEdgeData{} })
}

// A nodeList is the C arrays in which a call names dependencies. The data is
// optional.
type nodeList struct {
	nodes *driver.GraphNode
	data  *driver.GraphEdgeData
	count uint64
}

// readList returns an edge from each of the listed nodes, which must be in g.
func (d *Driver) readList(g *graph, list nodeList) ([]edge, error) {
	handles, err := elements(list.nodes, list.count)
	data, _ := elements(list.data, list.count)
	edges := make([]edge, len(handles))
	for i, h := range handles {
		e := &edges[i]
		e.from, _ = d.objects[handle(h)].(*node)
		if e.from == nil || e.from.graph != g {
			return nil, driver.ErrInvalidValue
		}
		if data != nil {
			e.data = data[i]
		}
		valid := e.data.ToPort == 0 && e.data.FromPort <= driver.GraphKernelNodePortLaunchOrder && e.data.Type <= uint8(driver.GraphDependencyTypeProgrammatic)
		if !valid || e.data != (driver.GraphEdgeData{}) && !e.from.is(driver.GraphNodeTypeKernel) {
			return nil, driver.ErrInvalidValue
		}
	}
	return edges, err
}

// readEdges is like readList, for the dependencies of one node: no node may be listed twice.
func (d *Driver) readEdges(g *graph, list nodeList) ([]edge, error) {
	edges, err := d.readList(g, list)
	for i, e := range edges {
		if leadsFrom(edges[:i], e.from) {
			return nil, driver.ErrInvalidValue
		}
	}
	return edges, err
}

// GraphAddDependencies implements cuGraphAddDependencies_v2. A cycle is found
// only when the graph is instantiated.
func (d *Driver) GraphAddDependencies(_ driver.Context, h driver.Graph, from, to *driver.GraphNode, data *driver.GraphEdgeData, count uint64) error {
	return change(d, h, func(g *graph) error {
		edges, fromErr := d.readList(g, nodeList{from, data, count})
		targets, toErr := d.readList(g, nodeList{nodes: to, count: count})
		if err := cmp.Or(fromErr, toErr); err != nil {
			return err
		}
		added := map[*node][]edge{}
		for i, e := range edges {
			n := targets[i].from
			if n == e.from || leadsFrom(n.dependencies, e.from) || leadsFrom(added[n], e.from) {
				return driver.ErrInvalidValue
			}
			added[n] = append(added[n], e)
		}
		for n, edges := range added {
			n.dependencies = append(n.dependencies, edges...)
		}
		return nil
	})
}

// GraphAddDependenciesV1 implements cuGraphAddDependencies.
func (d *Driver) GraphAddDependenciesV1(scope driver.Context, h driver.Graph, from, to *driver.GraphNode, count uint64) error {
	return d.GraphAddDependencies(scope, h, from, to, nil, count)
}

// GraphRemoveDependencies implements cuGraphRemoveDependencies_v2. Each edge must exist, with that data.
func (d *Driver) GraphRemoveDependencies(_ driver.Context, h driver.Graph, from, to *driver.GraphNode, data *driver.GraphEdgeData, count uint64) error {
	return change(d, h, func(g *graph) error {
		edges, fromErr := d.readList(g, nodeList{from, data, count})
		targets, toErr := d.readList(g, nodeList{nodes: to, count: count})
		if err := cmp.Or(fromErr, toErr); err != nil {
			return err
		}
		for i, e := range edges {
			n := targets[i].from
			at := slices.Index(n.dependencies, e)
			if at < 0 {
				return driver.ErrInvalidValue
			}
			n.dependencies = slices.Delete(n.dependencies, at, at+1)
		}
		return nil
	})
}

// report answers a call that lists things. If out is nil, it stores their number in *count.
// Otherwise it fills the *count elements at out, with zeros after the last item.
func report[T any](items []T, out *T, count *uint64) error {
	if count == nil {
		return driver.ErrInvalidValue
	}
	if out == nil {
		*count = uint64(len(items))
		return nil
	}
	room, err := elements(out, *count)
	clear(room)
	*count = uint64(copy(room, items))
	return err
}

// reportEdges is report for the nodes that edges come from, and their data.
func reportEdges(edges []edge, nodes *driver.GraphNode, data *driver.GraphEdgeData, count *uint64) error {
	handles, details := splitEdges(edges)
	switch {
	case count == nil, data != nil && nodes == nil:
		return driver.ErrInvalidValue
	case data != nil:
		return cmp.Or(report(details, data, new(*count)), report(handles, nodes, count))
	case nodes != nil && !plain(details):
		return driver.ErrLossyQuery
	}
	return report(handles, nodes, count)
}

func (d *Driver) reportNodes(h driver.Graph, out *driver.GraphNode, count *uint64, match func(*node) bool) error {
	return change(d, h, func(g *graph) error {
		var handles []driver.GraphNode
		for _, n := range g.nodes {
			if match(n) {
				handles = append(handles, n.id())
			}
		}
		return report(handles, out, count)
	})
}

// GraphGetNodes implements cuGraphGetNodes.
func (d *Driver) GraphGetNodes(_ driver.Context, h driver.Graph, nodes *driver.GraphNode, count *uint64) error {
	return d.reportNodes(h, nodes, count, func(*node) bool { return true })
}

// GraphGetRootNodes implements cuGraphGetRootNodes.
func (d *Driver) GraphGetRootNodes(_ driver.Context, h driver.Graph, nodes *driver.GraphNode, count *uint64) error {
	return d.reportNodes(h, nodes, count, func(n *node) bool { return len(n.dependencies) == 0 })
}

// GraphGetEdges implements cuGraphGetEdges_v2.
func (d *Driver) GraphGetEdges(_ driver.Context, h driver.Graph, from, to *driver.GraphNode, data *driver.GraphEdgeData, count *uint64) error {
	return change(d, h, func(g *graph) error {
		if count == nil || (from == nil) != (to == nil) {
			return driver.ErrInvalidValue
		}
		var edges []edge
		var targets []driver.GraphNode
		for _, n := range g.nodes {
			for _, e := range n.dependencies {
				edges, targets = append(edges, e), append(targets, n.id())
			}
		}
		return cmp.Or(report(targets, to, new(*count)), reportEdges(edges, from, data, count))
	})
}

// GraphGetEdgesV1 implements cuGraphGetEdges.
func (d *Driver) GraphGetEdgesV1(scope driver.Context, h driver.Graph, from, to *driver.GraphNode, count *uint64) error {
	return d.GraphGetEdges(scope, h, from, to, nil, count)
}

// GraphNodeGetDependencies implements cuGraphNodeGetDependencies_v2.
func (d *Driver) GraphNodeGetDependencies(_ driver.Context, h driver.GraphNode, nodes *driver.GraphNode, data *driver.GraphEdgeData, count *uint64) error {
	return change(d, h, func(n *node) error { return reportEdges(n.dependencies, nodes, data, count) })
}

// GraphNodeGetDependenciesV1 implements cuGraphNodeGetDependencies.
func (d *Driver) GraphNodeGetDependenciesV1(scope driver.Context, h driver.GraphNode, nodes *driver.GraphNode, count *uint64) error {
	return d.GraphNodeGetDependencies(scope, h, nodes, nil, count)
}
