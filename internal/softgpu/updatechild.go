package softgpu

import "github.com/gustgpu/gust/cuda/driver"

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
