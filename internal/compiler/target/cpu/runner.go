package cpu

import (
	"cmp"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// parameter is the Aux of an [ir.Param].
type parameter int64

// The first three are fields of the block. The others differ among the threads, and a loop over those replaces them.
const (
	blockMemory parameter = iota
	blockArguments
	dynamicMemory
	threadNumber // an I64
	threadRecord // the address of the block's memory, plus the records of the threads before
)

var fields = [...]string{blockMemory: "Memory", blockArguments: "Arguments", dynamicMemory: "Dynamic"}

func (l *lowering) param(p parameter) *ir.Value {
	return l.Emit(ir.Value{Op: ir.Param, Type: ir.Pick(p == threadNumber, ir.I64, ir.Ptr), Aux: int64(p)})
}

// routine is the Aux of an [ir.Call].
type routine int64

const (
	callClear routine = iota
	callFault
	callRun
	callOver
	callRelease
	callExchange
	callLanes
	callStopped
	callMultiplyFloat32
	callMultiplyFloat64
	callMultiplyInt32
	callPrefetch
	callMove // is no method, but an assignment; see [lowering.mergeMoves]
)

var methods = [...]string{
	callClear: "Clear", callFault: "Fault", callRun: "Run", callOver: "Over", callRelease: "Release",
	callMultiplyFloat32: "MultiplyFloat32", callMultiplyFloat64: "MultiplyFloat64", callMultiplyInt32: "MultiplyInt32",
	callExchange: "Exchange", callLanes: "Lanes", callStopped: "Stop.Load", callPrefetch: "Prefetch",
}

// call adds a call of a method of the block. One that has no result is given a Bool.
func (l *lowering) call(r routine, args ...*ir.Value) *ir.Value {
	result := cmp.Or(map[routine]ir.Type{callLanes: ir.I32, callRun: ir.I64}[r], ir.Bool)
	return l.Emit(ir.Value{Op: ir.Call, Type: result, Aux: int64(r), Args: args})
}

// leaveIf ends the block's function if cond is true.
func (l *lowering) leaveIf(cond *ir.Value) {
	yes, no := l.Branch(cond)
	yes.Link(l.exit)
	l.Block = no
}

// within runs add with the builder at the end of another block.
func (l *lowering) within(b *ir.Block, add func() *ir.Value) *ir.Value {
	block, at := l.Block, l.At
	l.Block = b
	v := add()
	l.Block, l.At = block, at
	return v
}
