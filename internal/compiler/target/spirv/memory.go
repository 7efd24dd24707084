package spirv

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// ordersAll is the semantics of a barrier and of a fence.
const ordersAll = semanticsSequentiallyConsistent | semanticsWorkgroupMemory | semanticsCrossWorkgroupMemory

// variables declares the static memory. A thread's own must come first in the first block.
func (w *writer) variables(f *ir.Func) {
	for _, s := range slices.DeleteFunc(f.Symbols(), isDynamic) {
		where, name := &w.globals, "shared"
		if s.Space == ir.Private {
			where, name = &w.code, "private"
		}
		length := max(1, (s.Size+ir.Vector.Size()-1)/ir.Vector.Size())
		array := w.declare(opTypeArray, 0, w.typeFor(ir.Vector), w.constant(ir.I64, length))
		w.symbols[s] = w.define(where, opVariable, w.declare(opTypePointer, 0, storageOf(s.Space), array), storageOf(s.Space))
		w.decorations.add(opDecorate, w.symbols[s], decorationAlignment, ir.MaxAlign)
		w.name(w.symbols[s], name)
		if s.Space == ir.Private {
			// Without this, Intel's compiler for CPUs loses stores of zeros when it makes vector code.
			const wholeVariable = 0
			w.code.add(opLifetimeStart, w.symbols[s], wholeVariable)
		}
	}
}

func (w *writer) barrier() {
	w.code.add(opControlBarrier, w.number(scopeWorkgroup), w.number(scopeWorkgroup), w.number(ordersAll))
	for _, s := range w.touched { // no optimization can move this use of the array
		w.do(opLoad, w.typeFor(ir.I64), w.do(opBitcast, w.pointerTo(ir.I64, ir.Private), w.symbols[s]), memoryVolatile)
	}
}

// address returns a pointer to the Mem that v accesses.
func (w *writer) address(v *ir.Value, offset int64) id {
	base := v.Args[0]
	p := w.operand(base)
	if offset != 0 {
		p = w.do(opPtrAccessChain, w.typeOf(base), p, w.constant(ir.I64, offset))
	}
	if v.Mem.Size() == 1 {
		return p
	}
	return w.do(opBitcast, w.pointerTo(v.Mem, base.Space), p)
}

func (w *writer) load(v *ir.Value) id {
	loaded := w.do(opLoad, w.typeFor(v.Mem), w.address(v, v.Aux), memoryAligned, word(v.Mem.Size()))
	switch v.Mem {
	case ir.I8, ir.I16:
		return w.do(opSConvert, w.typeOf(v), loaded)
	case ir.U8, ir.U16:
		return w.do(opUConvert, w.typeOf(v), loaded)
	}
	return loaded
}

func (w *writer) store(v *ir.Value) {
	w.code.add(opStore, w.address(v, v.Aux), w.resized(v.Args[1], v.Mem), memoryAligned, word(v.Mem.Size()))
}

var atomics = [...]opcode{
	ir.AtomicAdd: opAtomicIAdd, ir.AtomicMinS: opAtomicSMin, ir.AtomicMinU: opAtomicUMin, ir.AtomicMaxS: opAtomicSMax, ir.AtomicMaxU: opAtomicUMax,
	ir.AtomicAnd: opAtomicAnd, ir.AtomicOr: opAtomicOr, ir.AtomicXor: opAtomicXor, ir.AtomicSwap: opAtomicExchange,
	ir.AtomicCompareAndSwap: opAtomicCompareExchange, ir.AtomicLoad: opAtomicLoad, ir.AtomicStore: opAtomicStore,
}

func (w *writer) atomic(v *ir.Value) id {
	if v.Mem == ir.I64 {
		w.capabilities[capabilityInt64Atomics] = true
	}
	scope := int64(scopeDevice)
	if v.Args[0].Space == ir.Shared {
		scope = scopeWorkgroup
	}
	relaxed, values := w.number(semanticsRelaxed), w.operands(v)[1:]
	if v.Aux == ir.AtomicCompareAndSwap {
		values = []id{relaxed, values[1], values[0]} // the semantics of a failure, the new value and the old one
	}
	operands := append([]id{w.address(v, 0), w.number(scope), relaxed}, values...)
	if v.Aux == ir.AtomicStore {
		w.code.add(opAtomicStore, operands...)
		return 0
	}
	return w.do(atomics[v.Aux], w.typeOf(v), operands...)
}
