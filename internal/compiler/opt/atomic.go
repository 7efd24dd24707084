package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

var atomicOps = map[ir.AtomicKind]ir.Op{
	ir.AtomicAdd: ir.Add, ir.AtomicMinS: ir.MinS, ir.AtomicMinU: ir.MinU, ir.AtomicMaxS: ir.MaxS, ir.AtomicMaxU: ir.MaxU,
	ir.AtomicAnd: ir.And, ir.AtomicOr: ir.Or, ir.AtomicXor: ir.Xor,
}

// plainAtomics turns the atomic operations on memory that no other thread can write into plain
// loads and stores.
func plainAtomics(f *ir.Func) {
	var of *pointers
	plans := newRewrites(f)
	defer plans.release()
	for v := range f.All {
		if v.Op != ir.Atomic {
			continue
		}
		if of == nil {
			of = pointsTo(f)
		}
		common := func(s *ir.Symbol) bool { return s.Space&(ir.Global|ir.Shared) != 0 }
		if !slices.ContainsFunc(slices.Collect(of.targets(v.Args[0])), common) {
			plans[v.ID] = plainAtomic
		}
	}
	if of != nil {
		cleanWith(f, plans.apply)
	}
}

func plainAtomic(b *ir.Builder, v *ir.Value) *ir.Value {
	old, stored := b.Load(v.Mem, v.Args[0]), v.Args[len(v.Args)-1]
	switch {
	case v.Aux == ir.AtomicLoad:
		return old
	case v.Aux == ir.AtomicCompareAndSwap:
		bits := integerOfSize[v.Mem.Size()]
		stored = b.Choose(b.Test(ir.Eq, b.To(bits, ir.Bitcast, old), b.To(bits, ir.Bitcast, v.Args[1])), stored, old)
	case v.Aux == ir.AtomicAdd && v.Mem.IsFloat():
		stored = b.Do(ir.FAdd, old, stored)
	case v.Aux != ir.AtomicSwap && v.Aux != ir.AtomicStore:
		stored = b.Do(atomicOps[v.Aux], old, stored)
	}
	b.Store(v.Mem, v.Args[0], stored)
	return old
}
