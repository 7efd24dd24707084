package front

import (
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// operations are the functions that are one operation on their arguments.
var operations = map[string]ir.Op{
	"math.Abs": ir.FAbs, "math.Sqrt": ir.Sqrt, "math.FMA": ir.FMA,
	"math.Floor": ir.Floor, "math.Ceil": ir.Ceil, "math.Trunc": ir.FTrunc, "math.RoundToEven": ir.RoundEven,
	"math.Float32bits": ir.Bitcast, "math.Float32frombits": ir.Bitcast, "math.Float64bits": ir.Bitcast, "math.Float64frombits": ir.Bitcast,
	kernelPath + ".FMA": ir.FMA, kernelPath + ".Exp2": ir.NearExp2, kernelPath + ".Rsqrt": ir.NearRsqrt,
	kernelPath + ".HalfOf": ir.ToHalf, kernelPath + ".Half.Float32": ir.FromHalf,
	kernelPath + ".Sync": ir.Barrier, kernelPath + ".SyncWarp": ir.WarpBarrier, kernelPath + ".Fence": ir.Fence,
}

var (
	coordinates = map[string]ir.Coordinate{"Thread": ir.Thread, "Block": ir.BlockIndex, "BlockSize": ir.BlockSize, "GridSize": ir.GridSize}
	shuffles    = map[string]ir.ShuffleKind{"Shuffle": ir.ShuffleIndex, "ShuffleUp": ir.ShuffleUp, "ShuffleDown": ir.ShuffleDown, "ShuffleXor": ir.ShuffleXor}
	votes       = map[string]ir.VoteKind{"All": ir.VoteAll, "Any": ir.VoteAny, "Ballot": ir.VoteBallot}
	atomics     = map[string]ir.AtomicKind{
		"AtomicAdd": ir.AtomicAdd, "AtomicMin": ir.AtomicMinS, "AtomicMax": ir.AtomicMaxS,
		"AtomicAnd": ir.AtomicAnd, "AtomicOr": ir.AtomicOr, "AtomicXor": ir.AtomicXor, "AtomicSwap": ir.AtomicSwap,
		"AtomicCompareAndSwap": ir.AtomicCompareAndSwap, "AtomicLoad": ir.AtomicLoad, "AtomicStore": ir.AtomicStore,
	}
)

// intrinsic translates a call if the device has instructions for the function.
func (t *translator) intrinsic(path, name string, c *ssa.Call, args []value) (value, bool) {
	result := ir.Void
	var operands []*ir.Value
	if op, ok := operations[path+"."+name]; ok {
		if !op.HasEffect() {
			result = t.mem(c.Type()).Loaded()
		}
		for _, arg := range args {
			operands = append(operands, arg.parts[0])
		}
		return scalar(t.To(result, op, operands...)), true
	}
	switch {
	case path == kernelPath:
		return t.deviceFunction(name, c, args)
	case path == "math/bits" && len(args) > 0:
		return t.bitFunction(name, t.mem(c.Call.Args[0].Type()).Bits(), args)
	}
	return value{}, false
}

func (t *translator) bitFunction(name string, width int64, args []value) (value, bool) {
	x := args[0].parts[0]
	spare := x.Type.Bits() - width
	var count *ir.Value
	switch strings.TrimRight(name, "0123456789") {
	case "OnesCount":
		count = t.To(ir.I32, ir.OnesCount, x)
	case "LeadingZeros":
		count = t.With(ir.Add, t.To(ir.I32, ir.LeadingZeros, x), -spare)
	case "Len":
		count = t.Do(ir.Sub, t.Const(ir.I32, x.Type.Bits()), t.To(ir.I32, ir.LeadingZeros, x))
	case "TrailingZeros":
		count = t.With(ir.MinS, t.To(ir.I32, ir.LeadingZeros, t.Do(ir.Reverse, x)), width)
	case "Reverse":
		return scalar(t.With(ir.ShrU, t.Do(ir.Reverse, x), spare)), true
	case "Mul":
		y := args[1].parts[0]
		return value{tuple: []value{scalar(t.Do(ir.MulHigh, x, y)), scalar(t.Do(ir.Mul, x, y))}}, true
	default:
		return value{}, false
	}
	return scalar(t.To(ir.I64, ir.Zext, count)), true
}

func (t *translator) coordinate(c ir.Coordinate) *ir.Value {
	place := t.atEntry(ir.Value{Op: ir.Place, Type: ir.I32, Aux: c})
	return t.atEntry(ir.Value{Op: ir.Zext, Type: ir.I64, Args: []*ir.Value{place}})
}

func (t *translator) address(memory *ir.Symbol) *ir.Value {
	return t.atEntry(ir.Value{Op: ir.Addr, Type: ir.Ptr, Sym: memory})
}

func (t *translator) deviceFunction(name string, c *ssa.Call, args []value) (value, bool) {
	if x, ok := coordinates[name]; ok {
		return scalar(t.coordinate(x), t.coordinate(x+1), t.coordinate(x+2)), true
	}
	if kind, ok := shuffles[name]; ok {
		return scalar(t.shuffle(kind, args[0].parts[0], t.With(ir.And, t.To(ir.I32, ir.Trunc, args[1].parts[0]), 31))), true
	}
	if kind, ok := votes[name]; ok {
		return scalar(t.Emit(ir.Value{Op: ir.Vote, Type: t.mem(c.Type()), Aux: kind, Args: args[0].parts})), true
	}
	if kind, ok := atomics[name]; ok {
		typ, operands := elem(c.Call.Args[0].Type()), []*ir.Value{t.deref(args[0])}
		if (kind == ir.AtomicMinS || kind == ir.AtomicMaxS) && is(typ, types.IsUnsigned) {
			kind++
		}
		for _, arg := range args[1:] {
			operands = append(operands, arg.parts[0])
		}
		return scalar(t.Emit(ir.Value{Op: ir.Atomic, Type: t.mem(typ), Mem: t.mem(typ), Aux: kind, Args: operands})), true
	}
	switch name {
	case "Lane":
		return scalar(t.coordinate(ir.Lane)), true
	case "Shared", "SharedUninitialized", "DynamicShared", "DynamicSharedUninitialized":
		typ, zeroed := elem(c.Type()), !strings.HasSuffix(name, "Uninitialized")
		t.requirePlain(typ, "shared memory cannot hold", "keep indices in place of pointers")
		if strings.HasPrefix(name, "Shared") {
			return pointer(t.sharedAt(c, sizes.Sizeof(typ), zeroed)), true
		}
		n := t.With(ir.DivU, t.coordinate(ir.DynamicBytes), sizes.Sizeof(typ))
		return scalar(t.sharedAt(nil, -1, zeroed), n, n), true
	case "Printf":
		if args[1].parts != nil && !args[1].parts[1].Is(0) {
			t.refuseType(types.NewInterfaceType(nil, nil))
		}
		t.printf(args[0], args[1].boxes)
		return value{}, true
	}
	return value{}, false
}

// sharedAt returns the address of the shared memory that a call declares. A nil call stands
// for the dynamic shared memory.
func (t *translator) sharedAt(call ssa.Instruction, size int64, zeroed bool) *ir.Value {
	if t.shared[call] == nil {
		t.shared[call] = &ir.Symbol{Space: ir.Shared, Size: size, Align: widestAccess}
	}
	memory := t.shared[call]
	memory.Zeroed = memory.Zeroed || zeroed
	return t.address(memory)
}

// shuffle moves a number as words of 32 bits.
func (t *translator) shuffle(kind ir.ShuffleKind, x, lane *ir.Value) *ir.Value {
	switch x.Type {
	case ir.F32, ir.F64:
		return t.To(x.Type, ir.Bitcast, t.shuffle(kind, t.To(pick(x.Type == ir.F32, ir.I32, ir.I64), ir.Bitcast, x), lane))
	case ir.I64:
		half := func(shift int64) *ir.Value {
			moved := t.shuffle(kind, t.To(ir.I32, ir.Trunc, t.With(ir.ShrU, x, shift)), lane)
			return t.With(ir.Shl, t.To(ir.I64, ir.Zext, moved), shift)
		}
		return t.Do(ir.Or, half(0), half(32))
	}
	return t.Emit(ir.Value{Op: ir.Shuffle, Type: ir.I32, Aux: kind, Args: []*ir.Value{x, lane}})
}
