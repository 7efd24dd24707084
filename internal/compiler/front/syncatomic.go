package front

import (
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/compiler/ir"
)

// syncAtomics has the functions of package sync/atomic, by the start of their names. The methods
// of its types call them.
var syncAtomics = map[string]ir.AtomicKind{
	"Add": ir.AtomicAdd, "And": ir.AtomicAnd, "Or": ir.AtomicOr, "Swap": ir.AtomicSwap,
	"CompareAndSwap": ir.AtomicCompareAndSwap, "Load": ir.AtomicLoad, "Store": ir.AtomicStore,
}

// syncAtomic translates a function of package sync/atomic.
func (t *translator) syncAtomic(name string, fn *ssa.Function, args []value) (value, bool) {
	if strings.HasPrefix(name, "*Value.") {
		t.refuse("a kernel cannot use an atomic.Value", "use an atomic number, such as an index into a slice")
	}
	for prefix, kind := range syncAtomics {
		if strings.HasPrefix(name, prefix) {
			return t.sequentialAtomic(kind, gotype.Elem(fn.Signature.Params().At(0).Type()), args), true
		}
	}
	return value{}, false
}

// sequentialAtomic adds an atomic operation that is sequentially consistent, as Go's are.
func (t *translator) sequentialAtomic(kind ir.AtomicKind, typ types.Type, args []value) value {
	mem, operands := t.mem(typ), []*ir.Value{t.deref(args[0])}
	for _, arg := range args[1:] {
		operands = append(operands, arg.parts[0])
	}
	var old *ir.Value
	if mem == ir.Ptr {
		old = t.exchangePointer(kind, operands)
	} else {
		t.fenceFor(operands[0])
		old = t.Emit(ir.Value{Op: ir.Atomic, Type: mem, Mem: mem, Aux: kind, Args: operands})
		t.fenceFor(operands[0])
	}
	switch kind {
	case ir.AtomicAdd:
		return scalar(t.Do(ir.Add, old, operands[1]))
	case ir.AtomicCompareAndSwap:
		return scalar(t.Test(ir.Eq, old, operands[1]))
	case ir.AtomicStore:
		return value{}
	}
	return scalar(old)
}

// fenceFor adds a fence, unless p evidently points where no other thread can write.
func (t *translator) fenceFor(p *ir.Value) {
	memory := root(p).Sym
	if memory == nil || memory.Space&(ir.Global|ir.Shared) != 0 {
		t.To(ir.Void, ir.Fence)
	}
}

// exchangePointer uses plain accesses, since the only memory that can hold a pointer and be
// written is a thread's own.
func (t *translator) exchangePointer(kind ir.AtomicKind, operands []*ir.Value) (old *ir.Value) {
	old = t.Load(ir.Ptr, operands[0])
	switch kind {
	case ir.AtomicCompareAndSwap:
		t.Store(ir.Ptr, operands[0], t.Choose(t.Test(ir.Eq, old, operands[1]), operands[2], old))
	case ir.AtomicSwap, ir.AtomicStore:
		t.Store(ir.Ptr, operands[0], operands[1])
	}
	return old
}
