package portable

import (
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
)

// cooperation is the state that the two lowerings of barriers share.
type cooperation struct {
	exchange
	// exit ends the kernel. Once there are barriers, all the threads of a block go there together.
	exit *ir.Block
	// stops has, for a block, where a thread goes when it ends or faults in it. The default is the exit.
	stops   map[*ir.Block]*ir.Block
	nowhere *ir.Value
}

// unused returns a value that no thread will use. For a pointer that is not nil, which would
// seem to be in another address space than the pointers that it merges with.
func (c *cooperation) unused(t ir.Type) *ir.Value {
	if t == ir.Ptr {
		return c.nowhere
	}
	return c.Const(t, 0)
}

// lowerThreads makes every thread of a block reach the same barriers, whether it has ended or not.
// It replaces the operations of warps, and the checks.
func (d *Device) lowerThreads(f *ir.Func) {
	plainWarps(f)
	Shape(f)
	u := Analyze(f)
	c := &cooperation{exchange: newExchange(newBuilder(f), min(d.Threads, maxThreads)), stops: make(map[*ir.Block]*ir.Block)}
	c.Block = f.Blocks[0]
	c.nowhere = c.To(ir.Ptr, ir.IntToPtr, c.Int(0))
	if u.Direct && !d.General && tailsAreSmall(f, u) {
		c.exit = f.NewBlock()
		lowerDirectly(c, u)
	} else {
		pauses := Pauses(f)
		c.exit = f.NewBlock()
		lowerGenerally(c, pauses)
	}
	c.stopThreads()
	opt.Mem2Reg.Run(f)
}

// maxThreads is the most threads that a block of a Go kernel has.
const maxThreads = 1024
