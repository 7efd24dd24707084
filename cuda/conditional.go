package cuda

import (
	"math"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
)

// Condition is a number on the device that steers one conditional node. A kernel of
// the graph takes it as an argument of type cudaGraphConditionalHandle, and sets it
// with cudaGraphSetConditional.
type Condition uint64

// NewCondition creates a condition for a node of g, which has the initial value at
// the start of each launch. It needs CUDA 12.3.
func (g *Graph) NewCondition(initial uint32) (c Condition, err error) {
	err = g.locked(func() error {
		handle, err := g.core.Lib.GraphConditionalHandleCreate(g.handle, g.core.Native, initial, driver.GraphCondAssignDefault)
		c = Condition(handle)
		if err == nil {
			g.conditions[c] = g.handle
		}
		return err
	})
	return c, fail("create a condition", g, err)
}

// IfOp runs its one body if c is not zero. See [Node.Bodies].
func IfOp(c Condition) Op { return conditionalOp("an if node", c, driver.GraphCondTypeIf, 1) }

// IfElseOp runs its first body if c is not zero, and else its second. It needs CUDA 12.8.
func IfElseOp(c Condition) Op { return conditionalOp("an if node", c, driver.GraphCondTypeIf, 2) }

// WhileOp runs its one body for as long as c is not zero.
func WhileOp(c Condition) Op { return conditionalOp("a while node", c, driver.GraphCondTypeWhile, 1) }

// SwitchOp runs that one of its n bodies whose index is c, if there is one. It needs
// CUDA 12.8.
func SwitchOp(c Condition, n int) Op {
	return conditionalOp("a switch node", c, driver.GraphCondTypeSwitch, n)
}

func conditionalOp(name string, c Condition, kind driver.GraphConditionalNodeType, bodies int) Op {
	return Op{name, func(p *plan) error {
		g := p.graph
		if bodies < 1 || bodies > math.MaxUint16 {
			return failure.Invalidf("it has %d bodies; give it 1 to %d", bodies, math.MaxUint16)
		}
		if kind == driver.GraphCondTypeSwitch || bodies > 1 {
			if err := g.cu.device.requireDriver(Version{12, 8}, "a switch or an else"); err != nil {
				return err
			}
		}
		p.add = func(graph driver.Graph, after *driver.GraphNode, n uint64) (driver.GraphNode, error) {
			if g.conditions[c] != graph {
				return 0, failure.Invalidf("the condition is another graph's, or has a node already; call NewCondition on this graph for each node")
			}
			params := &driver.GraphNodeParams{Type: driver.GraphNodeTypeConditional}
			conditional := params.Conditional()
			*conditional = driver.ConditionalNodeParams{Handle: driver.GraphConditionalHandle(c), Type: kind, Size: uint32(bodies), Ctx: g.core.Native}
			node, err := p.lib.GraphAddNodeV1(graph, after, n, params)
			if err != nil {
				return 0, err
			}
			delete(g.conditions, c)
			for _, handle := range unsafe.Slice(conditional.GraphOut, bodies) {
				p.bodies = append(p.bodies, &Graph{cu: g.cu, lifetime: g.lifetime, handle: handle, body: true, graphState: g.graphState})
			}
			return node, nil
		}
		return nil
	}}
}
