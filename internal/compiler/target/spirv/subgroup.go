package spirv

import (
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
)

// subGroupSize is the only one that the code is for. Every Intel GPU has it, and none has a greater.
const subGroupSize = portable.WarpSize

func (w *writer) requireSubGroups(kernel id) {
	w.version = version1_1
	for _, capability := range []word{capabilityGroups, capabilitySubgroupDispatch, capabilitySubgroupShuffleINTEL} {
		w.capabilities[capability] = true
	}
	w.extensions.add(opExtension, literal("SPV_INTEL_subgroups")...)
	w.head.add(opExecutionMode, kernel, modeSubgroupSize, subGroupSize)
}

// vote writes a ballot as a sum of bits, which needs no further extension.
func (w *writer) vote(v *ir.Value) id {
	typ, vote := w.typeOf(v), w.operand(v.Args[0])
	if v.Aux == ir.VoteAny {
		return w.do(opGroupAny, typ, w.number(scopeSubgroup), vote)
	}
	lane := w.do(opBitwiseAnd, typ, w.coordinate(ir.Thread), w.number(subGroupSize-1))
	bit := w.do(opShiftLeftLogical, typ, w.do(opSelect, typ, vote, w.number(1), w.number(0)), lane)
	return w.do(opGroupIAdd, typ, w.number(scopeSubgroup), groupReduce, bit)
}
