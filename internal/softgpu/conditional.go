package softgpu

import (
	"slices"
	"sync/atomic"

	"github.com/gustgpu/gust/cuda/driver"
)

// maxBodies bounds the cases of a switch, so that an absurd one is refused
// before it is allocated.
const maxBodies = 1 << 16

// A condition is the value that kernels set, and that one conditional node reads. The
// value can live here because its graph has one executable at a time, whose launches
// never overlap.
type condition struct {
	owned
	// initial is assigned at the start of each launch, if resets is set.
	initial uint32
	resets  bool
	used    bool
	value   atomic.Uint32
}

// setCondition is a kernel's call of cudaGraphSetConditional.
func (x executor) setCondition(h uint64, value uint32) bool {
	i := slices.IndexFunc(x.conditions, func(c *condition) bool { return c.handle == handle(h) })
	if i >= 0 {
		x.conditions[i].value.Store(value)
	}
	return i >= 0
}

// A conditional node chooses among its bodies.
type conditional struct {
	form      driver.GraphConditionalNodeType
	condition *condition
}

func (conditional) nodeType() driver.GraphNodeType { return driver.GraphNodeTypeConditional }

// A branch is the operation of a conditional node.
type branch struct {
	conditional
	bodies []schedule
}

func (b branch) run(x executor) error {
	value := &b.condition.value
	choice := uint64(value.Load())
	switch b.form {
	case driver.GraphCondTypeWhile:
		for value.Load() != 0 {
			if err := b.bodies[0].run(x); err != nil {
				return err
			}
		}
		return nil
	case driver.GraphCondTypeIf:
		choice = 1 - min(choice, 1)
	}
	if choice >= uint64(len(b.bodies)) {
		return nil
	}
	return b.bodies[choice].run(x)
}

// sees reports whether c was made for g, or for a graph that encloses it.
func (g *graph) sees(c *condition) bool {
	return slices.Contains(g.conditions, c) || g.parent != nil && g.parent.graph.sees(c)
}

func (d *Driver) addConditional(h driver.Graph, after nodeList, p *driver.ConditionalNodeParams) (driver.GraphNode, error) {
	most := map[driver.GraphConditionalNodeType]uint32{driver.GraphCondTypeIf: 2, driver.GraphCondTypeWhile: 1, driver.GraphCondTypeSwitch: maxBodies}
	return d.grow(h, after, func(n *node) error {
		c, err := findValue[*condition](d, p.Handle)
		if err != nil {
			return err
		}
		if p.Size == 0 || p.Size > most[p.Type] || c.used || !n.graph.sees(c) || handle(p.Ctx) != c.ctx.handle {
			return driver.ErrInvalidValue
		}
		c.used = true
		n.command = conditional{p.Type, c}
		for range p.Size {
			body := d.publish(newGraph(n))
			n.bodies, n.bodyHandles = append(n.bodies, body), append(n.bodyHandles, driver.Graph(body.handle))
		}
		p.GraphOut = &n.bodyHandles[0]
		return nil
	})
}

// GraphConditionalHandleCreate implements cuGraphConditionalHandleCreate.
func (d *Driver) GraphConditionalHandleCreate(_ driver.Context, h driver.Graph, cu driver.Context, initial, flags uint32) (driver.GraphConditionalHandle, error) {
	return query(d, h, func(g *graph) (driver.GraphConditionalHandle, error) {
		owner, err := d.context(cu)
		if err != nil || flags&^driver.GraphCondAssignDefault != 0 {
			return 0, driver.ErrInvalidValue
		}
		c := &condition{owned: owner.newOwned(""), initial: initial, resets: flags != 0}
		g.conditions = append(g.conditions, c)
		d.objects[c.handle] = c
		return driver.GraphConditionalHandle(c.handle), nil
	})
}
