package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// zeroShared clears the shared memory that must start zeroed. It does so at the kernel's entry,
// where every thread of the block can take part, since none has yet returned, faulted or taken
// a branch.
func zeroShared(f *ir.Func) {
	memories := slices.DeleteFunc(f.Symbols(), func(s *ir.Symbol) bool { return !s.Zeroed })
	if len(memories) == 0 {
		return
	}
	start, entry := f.Blocks[0], f.NewBlock()
	z := &zeroer{Builder: ir.Builder{Func: f, Block: entry, At: f.At}}
	z.rank, z.threads = z.Rank()
	for _, s := range memories {
		base, size := z.Emit(ir.Value{Op: ir.Addr, Type: ir.Ptr, Sym: s}), z.Const(ir.I32, s.Size)
		if s.Size < 0 {
			size = z.Emit(ir.Value{Op: ir.Place, Type: ir.I32, Aux: ir.DynamicBytes})
		}
		whole := z.With(ir.And, size, -ir.Vector.Size())
		z.clear(base, z.Const(ir.I32, 0), whole, ir.Vector)
		if s.Size%4 == 0 {
			z.clear(base, whole, size, ir.I32)
		} else {
			z.clear(base, whole, size, ir.U8)
		}
	}
	z.To(ir.Void, ir.Barrier)
	z.Block.Link(start)
	f.Blocks[0], f.Blocks[slices.Index(f.Blocks, entry)] = entry, start
	clean(f)
}

type zeroer struct {
	ir.Builder
	rank, threads *ir.Value // a thread's number in its block, and how many there are
}

// clear has the block's threads clear the bytes from base+from up to base+to, with interleaved
// stores of mem. Its size must divide both offsets.
func (z *zeroer) clear(base, from, to *ir.Value, mem ir.Type) {
	if from == to {
		return
	}
	first, step := z.Do(ir.Add, from, z.With(ir.Mul, z.rank, mem.Size())), z.With(ir.Mul, z.threads, mem.Size())
	head := z.NewBlock()
	head.Unroll = 1 // finding the trip count would take a division
	z.Block.Link(head)
	z.Block = head
	offset := z.NewPhi(head, ir.I32)
	body, after := z.Branch(z.Test(ir.LtU, offset, to))
	z.Block = body
	z.Store(mem, z.Do(ir.Offset, base, z.To(ir.I64, ir.Zext, offset)), z.Const(mem.Loaded(), 0))
	offset.Args = []*ir.Value{first, z.Do(ir.Add, offset, step)}
	body.Link(head)
	z.Block = after
}
