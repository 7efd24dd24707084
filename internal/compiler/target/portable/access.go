package portable

import "github.com/gustgpu/gust/internal/compiler/ir"

// plainAccesses leaves no Bool and no Vector in memory, and no atomic operation on a float.
func plainAccesses(f *ir.Func) {
	b := newBuilder(f)
	b.replace(func(v *ir.Value) bool {
		return v.Op == ir.Atomic && v.Mem.IsFloat() || (v.Op == ir.Load || v.Op == ir.Store) && (v.Mem == ir.Bool || v.Mem == ir.Vector)
	}, func(v *ir.Value) *ir.Value {
		if v.Op == ir.Atomic {
			return b.floatAtomic(v)
		}
		p := b.Plus(v.Args[0], v.Aux)
		switch {
		case v.Op == ir.Load:
			return b.Not(b.is(b.Load(ir.U8, p), 0))
		case v.Mem == ir.Bool:
			b.Store(ir.U8, p, b.bit(v.Args[1]))
		default: // only the zeroing of shared memory makes vectors here
			b.Store(ir.I64, p, b.Int(0))
			b.Store(ir.I64, b.Plus(p, 8), b.Int(0))
		}
		return nil
	})
}

// floatAtomic works on the bits of the float. A sum takes a loop, which some thread always gets out of.
func (b *builder) floatAtomic(v *ir.Value) *ir.Value {
	p, bits := v.Args[0], ir.I32
	if v.Mem == ir.F64 {
		bits = ir.I64
	}
	if v.Aux != ir.AtomicAdd {
		args := []*ir.Value{p}
		for _, arg := range v.Args[1:] {
			args = append(args, b.To(bits, ir.Bitcast, arg))
		}
		return b.To(v.Mem, ir.Bitcast, b.atomic(v.Aux, bits, args...))
	}
	first, again := b.atomic(ir.AtomicLoad, bits, p), b.NewBlock()
	b.Block.Link(again)
	b.Block = again
	expected := b.NewPhi(again, bits)
	old := b.To(v.Mem, ir.Bitcast, expected)
	seen := b.atomic(ir.AtomicCompareAndSwap, bits, p, expected, b.To(bits, ir.Bitcast, b.Do(ir.FAdd, old, v.Args[1])))
	expected.Args = []*ir.Value{first, seen}
	b.leaveUnless(b.Test(ir.Eq, seen, expected), again)
	return old
}
