package spirv

import (
	"fmt"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
)

// instructions has the operations that are one instruction on the same arguments.
var instructions = map[ir.Op]opcode{
	ir.Add: opIAdd, ir.Sub: opISub, ir.Mul: opIMul, ir.DivS: opSDiv, ir.DivU: opUDiv, ir.RemS: opSRem, ir.RemU: opUMod,
	ir.And: opBitwiseAnd, ir.Or: opBitwiseOr, ir.Xor: opBitwiseXor,
	ir.Eq: opIEqual, ir.Ne: opINotEqual, ir.LtS: opSLessThan, ir.LeS: opSLessThanEqual, ir.LtU: opULessThan, ir.LeU: opULessThanEqual,
	ir.FAdd: opFAdd, ir.FSub: opFSub, ir.FMul: opFMul, ir.FDiv: opFDiv, ir.FNeg: opFNegate,
	ir.FEq: opFOrdEqual, ir.FNe: opFUnordNotEqual, ir.FLt: opFOrdLessThan, ir.FLe: opFOrdLessThanEqual,
	ir.Sext: opSConvert, ir.Zext: opUConvert, ir.Trunc: opUConvert, ir.FConv: opFConvert, ir.Bitcast: opBitcast,
	ir.SToF: opConvertSToF, ir.UToF: opConvertUToF, ir.FToS: opConvertFToS, ir.FToU: opConvertFToU,
	ir.Select: opSelect, ir.Offset: opPtrAccessChain, ir.PtrToInt: opConvertPtrToU, ir.IntToPtr: opConvertUToPtr,
}

// logical has those that differ for Bools.
var logical = map[ir.Op]opcode{ir.And: opLogicalAnd, ir.Or: opLogicalOr, ir.Xor: opLogicalNotEqual}

var shifts = map[ir.Op]opcode{ir.Shl: opShiftLeftLogical, ir.ShrS: opShiftRightArithmetic, ir.ShrU: opShiftRightLogical}

// libraryFunctions has the operations that OpenCL.std has. Each result has the type of the arguments.
var libraryFunctions = map[ir.Op]word{
	ir.MulHigh: stdUMulHi, ir.MinS: stdSMin, ir.MaxS: stdSMax, ir.MinU: stdUMin, ir.MaxU: stdUMax,
	ir.OnesCount: stdPopcount, ir.LeadingZeros: stdClz,
	ir.FMA: stdFMA, ir.FAbs: stdFabs, ir.Sqrt: stdSqrt, ir.NearRsqrt: stdRsqrt,
	ir.Floor: stdFloor, ir.Ceil: stdCeil, ir.FTrunc: stdTrunc, ir.RoundEven: stdRint,
}

// value writes the code of v, and returns its result, if it has one.
func (w *writer) value(v *ir.Value) id {
	switch {
	case v.Type == ir.Bool && logical[v.Op] != 0:
		return w.do(logical[v.Op], w.typeOf(v), w.operands(v)...)
	case instructions[v.Op] != 0:
		return w.do(instructions[v.Op], w.typeOf(v), w.operands(v)...)
	case shifts[v.Op] != 0:
		// SPIR-V allows a count of another width, but the LLVM within a driver does not.
		return w.do(shifts[v.Op], w.typeOf(v), w.operand(v.Args[0]), w.resized(v.Args[1], v.Type))
	case libraryFunctions[v.Op] != 0:
		return w.call(v)
	}
	switch v.Op {
	case ir.Param:
		return w.parameters[portable.ParameterOf(v)]
	case ir.Place:
		return w.coordinate(v.Aux)
	case ir.Addr:
		return w.do(opBitcast, w.typeOf(v), w.symbols[v.Sym])
	case ir.Load:
		return w.load(v)
	case ir.Atomic:
		return w.atomic(v)
	case ir.Shuffle:
		return w.do(opSubgroupShuffleINTEL, w.typeOf(v), w.operands(v)...)
	case ir.Vote:
		return w.vote(v)
	case ir.WarpBarrier:
		w.code.add(opControlBarrier, w.number(scopeSubgroup), w.number(scopeSubgroup), w.number(ordersAll))
	case ir.Store:
		w.store(v)
	case ir.Barrier:
		w.barrier()
	case ir.Fence:
		w.code.add(opMemoryBarrier, w.number(scopeDevice), w.number(ordersAll))
	default:
		panic(fmt.Sprintf("spirv: no code for operation %v", v.Op))
	}
	return 0
}

func (w *writer) operand(v *ir.Value) id {
	if v.IsConst() {
		return w.constant(v.Type, v.Aux)
	}
	return w.values[v.ID]
}

func (w *writer) operands(v *ir.Value) []id {
	operands := make([]id, len(v.Args))
	for i, arg := range v.Args {
		operands[i] = w.operand(arg)
	}
	return operands
}

// number returns a scope or a set of semantics, which instructions take as constants.
func (w *writer) number(n int64) id { return w.constant(ir.I32, n) }

// resized returns a number as a t. If that is wider, the number must not be negative.
func (w *writer) resized(v *ir.Value, t ir.Type) id {
	switch {
	case v.Type == t:
		return w.operand(v)
	case v.IsConst() && v.Type.Size() < t.Size():
		return w.constant(t, v.Aux)
	}
	return w.do(opUConvert, w.typeFor(t), w.operand(v))
}

func (w *writer) call(v *ir.Value) id {
	result := w.do(opExtInst, w.typeOf(v.Args[0]), append([]word{w.library, libraryFunctions[v.Op]}, w.operands(v)...)...)
	if v.Type != v.Args[0].Type { // a count of bits
		return w.do(opUConvert, w.typeOf(v), result)
	}
	return result
}
